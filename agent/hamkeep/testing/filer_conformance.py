"""The promises of the contract for filers, each as a check."""

from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any

from hamkeep.api import Document, Filer
from hamkeep.testing.checks import Nonconforming, copy_of_state, require, run_checks
from hamkeep.testing.samples import FilingLessons, generated_filing_lessons, odd_documents
from hamkeep.training.filing_model import INBOX
from hamkeep.training.guarded_filer import checked_probabilities

_MANY_FOLDERS = 300


def check_filer(
    kind: type[Filer], options: Mapping[str, Any] | None = None, lessons: FilingLessons | None = None
) -> None:
    """Raise `Nonconforming` unless it keeps every promise with these options.

    A lesson is a message and the name of its folder, which is `INBOX` for mail that stays. The filer is
    taught the first two thirds and tried on the rest. The default is generated English mail.
    """
    run_checks(kind, _CHECKS, _Trial(kind, options or {}, lessons or generated_filing_lessons(90, seed=1)))


class _Pupil:
    """A filer, called in the order in which hamkeep calls it."""

    def __init__(self, filer: Filer, folders: list[str]) -> None:
        self.filer, self.folders = filer, folders

    def predict(self, document: Document) -> list[float]:
        prediction = self.filer.predict(document)
        try:
            return [*checked_probabilities(prediction, len(self.folders)).tolist()]
        except ValueError as fault:
            raise Nonconforming(f"{fault}; it gave {prediction!r}") from None

    def clues(self, document: Document) -> None:
        for folder, probability in enumerate(self.predict(document)):
            clues = self.filer.clues(document, folder) if probability else ()
            readable = not isinstance(clues, str) and all(
                isinstance(each, str) and each.strip() for each in clues
            )
            require(readable, f"clues gave {clues!r}; give a sequence of phrases")

    def learn(self, lessons: FilingLessons, *, explicit: bool = False) -> "_Pupil":
        for document, folder in lessons:
            self.predict(document)
            if folder not in self.folders:
                self.filer.name_folder(len(self.folders), folder)
                self.folders.append(folder)
            self.filer.learn(document, self.folders.index(folder), explicit=explicit)
        return self


class _Trial:
    def __init__(self, kind: type[Filer], options: Mapping[str, Any], lessons: FilingLessons) -> None:
        cut = len(lessons) * 2 // 3
        self.lessons, self.unseen = lessons[:cut], lessons[cut:]
        if len({folder for _, folder in self.lessons} & {folder for _, folder in self.unseen}) < 2:
            raise ValueError(
                "lessons must have two folders that occur both in their first two thirds and in the rest"
            )
        self._kind = kind
        self._options = kind.options_type.model_validate(options)

    def new(self) -> _Pupil:
        return _Pupil(self._kind(self._options), [INBOX])

    def taught(self) -> _Pupil:
        return self.new().learn(self.lessons)

    def predictions(self, pupil: _Pupil) -> list[list[float]]:
        return [pupil.predict(document) for document, _ in self.unseen]


def works_from_its_first_lesson(trial: _Trial) -> None:
    """The inbox has a number whether or not it has a lesson."""
    document = trial.lessons[0][0]
    for lessons in ([], [(document, INBOX)], [(document, "Receipts")]):
        pupil = trial.new().learn(lessons, explicit=True)
        trial.predictions(pupil)
        pupil.clues(document)


def takes_odd_mail_and_odd_names(trial: _Trial) -> None:
    pupil = trial.taught()
    for document, name in zip(
        odd_documents(), cycle(["-", "Lists/日本語", "a b.c", "x" * 500]), strict=False
    ):
        pupil.clues(document)
        pupil.learn([(document, name)], explicit=True).clues(document)
    trial.predictions(pupil)


def takes_many_folders(trial: _Trial) -> None:
    documents = cycle(document for document, _ in trial.lessons)
    trial.predictions(
        trial.new().learn([(next(documents), f"Folder {number}") for number in range(_MANY_FOLDERS)])
    )


def learns_what_it_is_taught(trial: _Trial) -> None:
    pupil = trial.taught()
    choices = [pupil.folders[each.index(max(each))] for each in trial.predictions(pupil)]
    folders = [folder for _, folder in trial.unseen]
    right = sum(choice == folder for choice, folder in zip(choices, folders, strict=True))
    require(right > max(map(folders.count, folders)), "it does no better than choosing the fullest folder")


def repeats_itself(trial: _Trial) -> None:
    empty = trial.predictions(trial.new())
    same = trial.predictions(trial.taught()) == trial.predictions(trial.taught())
    require(
        same, "the same lessons gave other predictions; it must not use the clock, chance or shared state"
    )
    require(trial.predictions(trial.new()) == empty, "a new instance knows what another learned")


def predicts_without_changing(trial: _Trial) -> None:
    pupil = trial.new()
    for lesson, (other, _) in zip(trial.lessons, cycle(trial.unseen), strict=False):
        pupil.clues(other)
        pupil.learn([lesson])
    same = trial.predictions(pupil) == trial.predictions(pupil) == trial.predictions(trial.taught())
    require(same, "asking for a prediction or for clues changed later predictions")


def survives_a_restart(trial: _Trial) -> None:
    for original in (trial.new(), trial.taught()):
        restored = _Pupil(trial.new().filer, [*original.folders])
        restored.filer.load_state(copy_of_state(original.filer.export_state()))
        require(
            trial.predictions(restored) == trial.predictions(original),
            "predictions changed in export and load",
        )
        for pupil in (original, restored):
            pupil.learn(trial.unseen[:6]).learn(
                [(document, "New") for document, _ in trial.unseen[:3]], explicit=True
            )
        require(
            trial.predictions(restored) == trial.predictions(original), "it learns differently after a load"
        )


_CHECKS: tuple[Callable[[_Trial], None], ...] = (
    works_from_its_first_lesson,
    takes_odd_mail_and_odd_names,
    takes_many_folders,
    learns_what_it_is_taught,
    repeats_itself,
    predicts_without_changing,
    survives_a_restart,
)
