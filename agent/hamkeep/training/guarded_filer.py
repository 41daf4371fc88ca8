"""A plugin's filer, held so that its faults stay its own."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from hamkeep.api import Document, Filer, State
from hamkeep.training.arrays import Floats
from hamkeep.training.faults import attempt
from hamkeep.training.guarded import checked_state
from hamkeep.training.registry import FilerRecipe

T = TypeVar("T")
_ROUNDING = 1e-4


class GuardedFiler:
    """One that fails to start, or to load its state, abstains from everything."""

    def __init__(self, recipe: FilerRecipe) -> None:
        self._name = recipe.name
        self._filer: Filer | None = attempt(
            recipe.name, "start", lambda: recipe.kind(recipe.options), None, "filer"
        )

    @property
    def started(self) -> bool:
        return self._filer is not None

    def name_folder(self, folder: int, name: str) -> None:
        self._attempt("learn", lambda filer: filer.name_folder(folder, name), None)

    def predict(self, document: Document, folders: int) -> Floats:
        """Return a probability for each of this many folders: all 0 if it abstains."""
        return self._attempt(
            "predict",
            lambda filer: checked_probabilities(filer.predict(document), folders),
            np.zeros(folders),
        )

    def clues(self, document: Document, folder: int) -> list[str]:
        return self._attempt("give clues", lambda filer: [*map(str, filer.clues(document, folder))], [])

    def learn(self, document: Document, folder: int, *, explicit: bool) -> None:
        self._attempt("learn", lambda filer: filer.learn(document, folder, explicit=explicit), None)

    def export_state(self) -> State | None:
        return self._attempt("export its state", lambda filer: checked_state(filer.export_state()), None)

    def load_state(self, state: State | None) -> None:
        """Adopt what `export_state` gave."""

        def load(filer: Filer) -> Filer | None:
            if state is None:
                return None
            filer.load_state(state)
            return filer

        self._filer = self._attempt("load its state", load, None)

    def _attempt(self, task: str, call: Callable[[Filer], T], otherwise: T) -> T:
        filer = self._filer
        return (
            otherwise if filer is None else attempt(self._name, task, lambda: call(filer), otherwise, "filer")
        )


def checked_probabilities(prediction: object, folders: int) -> Floats:
    """Return a filer's prediction with an entry for each folder. Raise ValueError if it is not one."""
    given = np.asarray(prediction, np.float64)
    if given.ndim != 1 or len(given) > folders:
        raise ValueError("predict must give one number for each folder at most")
    if not (given.min(initial=0) >= 0 and given.sum() <= 1 + _ROUNDING):  # NaN too
        raise ValueError("predict must give probabilities that add up to 1 at most")
    probabilities = np.zeros(folders)
    np.minimum(given, 1, out=probabilities[: len(given)])
    return probabilities
