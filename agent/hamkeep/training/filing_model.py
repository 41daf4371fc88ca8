"""Where good mail belongs: a filer, and the record of its predictions that says when to believe it."""

import json
from collections.abc import Container, Sequence
from typing import NamedTuple, Self

import numpy as np

from hamkeep.api import Document, State
from hamkeep.training.filing_record import FolderRecord as FolderRecord
from hamkeep.training.filing_record import Record
from hamkeep.training.guarded_filer import GuardedFiler
from hamkeep.training.registry import FilerRecipe

#: The folder of a lesson that says "this stays here".
INBOX = "INBOX"
_LIKELIEST, _MOST_CLUES = 3, 3
_FILER = "filer_"


class Suggestion(NamedTuple):
    folder: str | None  # where to file it, if the model is sure enough
    likeliest: tuple[tuple[str, float], ...] = ()  # folders with their probabilities, likeliest first
    clues: tuple[str, ...] = ()  # what speaks for the first of those


class FilingModel:
    """The same lessons in the same order give the same model, whether or not it was saved in between."""

    def __init__(self, recipe: FilerRecipe) -> None:
        self._filer = GuardedFiler(recipe)
        self._folders = [INBOX]
        self._record = Record()

    @property
    def absent(self) -> bool:
        """Whether the filer failed to start, or to save or load its state. Such a model files nothing."""
        return not self._filer.started

    def learn(self, document: Document, folder: str, *, explicit: bool) -> None:
        """Record how the prediction for this message fared, and then learn where it belongs."""
        self.learn_together([(document, folder)], explicit=explicit)

    def learn_together(self, lessons: Sequence[tuple[Document, str]], *, explicit: bool) -> None:
        """As `learn`, for messages that the user has moved at one sitting.

        All are predicted first, as they were on arrival. Otherwise a run of like errors would count as one.
        """
        predictions = [self._filer.predict(document, len(self._folders)) for document, _ in lessons]
        for (document, folder), probabilities in zip(lessons, predictions, strict=True):
            if folder not in self._folders:
                self._filer.name_folder(len(self._folders), folder)
                self._folders.append(folder)
            number, choice = self._folders.index(folder), int(probabilities.argmax())
            self._record.add(number, choice, probabilities.item(choice))
            self._filer.learn(document, number, explicit=explicit)

    def suggest(
        self, document: Document, folders: Container[str], precision: float, *, explain: bool = False
    ) -> Suggestion:
        """Say where a message belongs, of the `folders` that may get mail now.

        One that belongs in any other is not filed, and never goes to the second best.
        """
        probabilities = self._filer.predict(document, len(self._folders))
        ranked = (-probabilities).argsort(kind="stable")[: np.count_nonzero(probabilities)].tolist()
        offered = [number for number in ranked if self._folders[number] in folders][:_LIKELIEST]
        if not offered:
            return Suggestion(None)
        choice = offered[0]
        sure = choice == ranked[0] and self._record.is_sure(choice, probabilities.item(choice), precision)
        return Suggestion(
            self._folders[choice] if sure else None,
            tuple((self._folders[number], probabilities.item(number)) for number in offered),
            tuple(self._filer.clues(document, choice)[:_MOST_CLUES]) if explain else (),
        )

    def record(self, precision: float) -> dict[str, FolderRecord]:
        """Return the record of each folder that has a lesson. Nothing is ever filed into `INBOX`."""
        records = self._record.by_folder(precision)
        return {name: record for name, record in zip(self._folders, records, strict=True) if record.lessons}

    def export_state(self) -> State:
        learned = self._filer.export_state()
        return {
            "folders": np.frombuffer(json.dumps(self._folders).encode(), np.uint8),
            "has_filer": np.array([learned is not None]),
            **self._record.export_state(),
            **{_FILER + name: array for name, array in (learned or {}).items()},
        }

    @classmethod
    def from_state(cls, recipe: FilerRecipe, state: State) -> Self:
        """The arrays become the model's own, to keep and to write to."""
        model = cls(recipe)
        model._folders = json.loads(state["folders"].tobytes())
        model._record.load_state(state)
        learned = {
            name.removeprefix(_FILER): array for name, array in state.items() if name.startswith(_FILER)
        }
        model._filer.load_state(learned if state["has_filer"][0] else None)
        return model
