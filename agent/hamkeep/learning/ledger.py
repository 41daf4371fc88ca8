"""Which lessons a model holds, in the order in which it learned them."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hamkeep.api import Label, State
from hamkeep.store.records import Lesson


class Held(NamedTuple):
    number: int
    key: bytes
    label: Label
    learned: bool  # False if it was unreadable, so that there is nothing to unlearn


def digest(lessons: Iterable[Lesson | Held]) -> str:
    # Numbers alone would not tell this log from another one, restored or imported in its place.
    spelt = (b"%d %b %b" % (lesson.number, lesson.key, lesson.label.encode()) for lesson in lessons)
    return hashlib.sha256(b"".join(spelt)).hexdigest()


def pack(held: Sequence[Held]) -> State:
    rows = [(entry.number, len(entry.key), entry.label == Label.SPAM, entry.learned) for entry in held]
    return {
        "held": np.array(rows, np.int64).reshape(-1, 4),
        "keys": np.frombuffer(b"".join(entry.key for entry in held), np.uint8),
    }


def unpack(arrays: State) -> list[Held]:
    keys = arrays["keys"].tobytes()
    numbers, lengths, spam, learned = arrays["held"].T
    ends = np.cumsum(lengths)
    return list(
        map(
            Held,
            numbers.tolist(),
            (keys[start:end] for start, end in zip((ends - lengths).tolist(), ends.tolist(), strict=True)),
            map((Label.HAM, Label.SPAM).__getitem__, spam.tolist()),
            (learned > 0).tolist(),
        )
    )
