"""Where good mail belongs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from hamkeep.api import Document


class Filing(NamedTuple):
    folder: str | None  # None leaves it in the inbox
    likeliest: Sequence[tuple[str, float]]  # up to three of the user's folders, each with its probability
    clues: Sequence[str] = ()  # for the likeliest, and only where the decision is to be explained


#: From a message, and whether clues are wanted.
ChooseFolder = Callable[[Document, bool], Filing]
