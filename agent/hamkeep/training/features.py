"""Lessons with their documents, which come from the cache of features or else from the extracts."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from hamkeep.api import Document, Label
from hamkeep.batching import batches
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract
from hamkeep.mail.features import pack_features, unpack_features
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Derived, Lesson, NewLesson, Sender
from hamkeep.terms import Progress, Source
from hamkeep.training.preparations import cache_version, prepare_all

logger = logging.getLogger(__name__)

_SAVED_AT_ONCE = 128  # a pass may be waiting to write


class Case(NamedTuple):
    """A lesson with its message."""

    lesson: Lesson
    document: Document


#: Yields the cases for these lessons, in order, without any that cannot be read.
Read = Callable[[Sequence[Lesson]], Iterator[Case]]


def new_lesson(key: bytes, label: Label, source: Source, at: float, message: ParsedMessage) -> NewLesson:
    return NewLesson(key, label, source, at, message.extract.pack(), derive(message))


def derive(message: ParsedMessage) -> Derived:
    return Derived(sender_of(message), cache_version(), pack_features(message, prepare_all(message)))


def sender_of(message: Document) -> Sender:
    origin = message.origin
    checks = origin.authentication
    return Sender(origin.author.address, checks.failed_dmarc, checks.vouches, origin.on_behalf_of)


def read_cases(log: LessonLog, lessons: Sequence[Lesson]) -> Iterator[Case]:
    """A `Read`. It streams, since a full log of documents would not fit in memory."""
    documents = read_documents(log, [lesson.key for lesson in lessons])
    return (Case(lesson, document) for lesson, document in zip(lessons, documents, strict=True) if document)


def read_documents(log: LessonLog, keys: Sequence[bytes]) -> Iterator[Document | None]:
    """Yield each message's document, or None if it cannot be read."""
    for key, packed in zip(keys, log.features(keys, cache_version()), strict=True):
        if packed and (document := unpack_features(packed)):
            yield document
        else:
            yield next((ParsedMessage(found) for _, found in read_extracts(log, [key])), None)


def read_extracts(log: LessonLog, keys: Sequence[bytes]) -> Iterator[tuple[bytes, Extract]]:
    """Yield each key with its extract, leaving out those that are damaged or have just been trimmed."""
    for key, packed in zip(keys, log.extracts(keys), strict=True):
        try:
            if packed is not None:
                yield key, Extract.unpack(packed)
        except ValueError:
            logger.warning("A stored lesson is damaged, and is left out")


def cache_missing_features(log: LessonLog, progress: Progress) -> None:
    """Parse the lessons that were imported, or stored under another version of the features."""
    keys = log.keys_without_features(cache_version())
    extracts: Iterable[tuple[bytes, Extract]] = read_extracts(log, keys)
    for batch in batches(progress(extracts, "Reading lessons", len(keys)) if keys else (), _SAVED_AT_ONCE):
        log.save_derived([(key, derive(ParsedMessage(extract))) for key, extract in batch])
