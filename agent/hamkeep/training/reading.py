"""From lessons to documents. They stream, since a full log of them would not fit in memory."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from hamkeep.api import Document, Label
from hamkeep.mail.document import build_documents
from hamkeep.mail.extract import Extract
from hamkeep.parallel import map_batches
from hamkeep.store.records import Lesson

#: The document for each of these packed extracts, or None where one is missing or damaged.
Decode = Callable[[list[bytes | None]], Sequence[Document | None]]

logger = logging.getLogger(__name__)


class Case(NamedTuple):
    """A lesson with its message."""

    lesson: Lesson
    document: Document


#: The cases for these lessons, in order, without any that cannot be read.
Read = Callable[[Sequence[Lesson]], Iterator[Case]]


class Log(Protocol):
    """What a learner needs of `LessonLog`."""

    def active(self) -> list[Lesson]: ...
    def version(self) -> tuple[int, ...]: ...
    def extracts(self, keys: Iterable[bytes]) -> Iterator[bytes | None]: ...
    def trim(self, keys: Iterable[bytes]) -> None: ...
    def compact(self, before: float) -> None: ...


def decode_extracts(packed: list[bytes | None]) -> list[Document | None]:
    extracts = [_unpack(data) for data in packed]
    documents = build_documents(extract for extract in extracts if extract)
    return [next(documents) if extract else None for extract in extracts]


class Reader(NamedTuple):
    log: Log
    decode: Decode
    workers: int

    def read(self, lessons: Sequence[Lesson]) -> Iterator[Case]:
        documents = map_batches(
            self.decode, self.log.extracts(lesson.key for lesson in lessons), self.workers
        )
        return (Case(lesson, found) for lesson, found in zip(lessons, documents, strict=True) if found)


class Rereading:
    """A collection of labelled documents that are read again for each pass over it."""

    def __init__(self, read: Read, lessons: Sequence[Lesson]) -> None:
        self._read = read
        self._lessons = lessons

    def __len__(self) -> int:
        return len(self._lessons)

    def __iter__(self) -> Iterator[tuple[Document, Label]]:
        return ((document, lesson.label) for lesson, document in self._read(self._lessons))

    def __contains__(self, lesson: object) -> bool:
        return any(lesson == other for other in self)


def _unpack(data: bytes | None) -> Extract | None:
    try:
        return None if data is None else Extract.unpack(data)
    except ValueError:
        logger.warning("A stored lesson is damaged, and is left out")
        return None
