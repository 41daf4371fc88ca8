"""A rebuild asks about each message several times. What follows from the message alone is worked out once."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from hamkeep.api import Document

T = TypeVar("T")

_MOST = 512  # an experiment may hold a whole corpus of documents


def remembered(work_out: Callable[[Document], T]) -> Callable[[Document], T]:
    """A result goes when its document does, so it must not refer to it. Nor may its users change it."""
    results: WeakKeyDictionary[Document, T] = WeakKeyDictionary()

    def recall(document: Document) -> T:
        if (result := results.get(document)) is None:
            if len(results) >= _MOST:
                results.clear()
            result = results[document] = work_out(document)
        return result

    return recall
