"""A lesson log in memory, so that a replay touches no account's state."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

from hamkeep.store.lessons import changes
from hamkeep.store.records import Lesson, NewLesson


def key_at(position: int) -> bytes:
    """For a message of a corpus. A hash, as real keys are, since lessons are shuffled by them."""
    return blake2b(b"%d" % position, digest_size=8).digest()


class MemoryLog:
    """Holds only what stands, since nothing is undone in a replay."""

    def __init__(self) -> None:
        self._standing: dict[bytes, Lesson] = {}
        self._extracts: dict[bytes, bytes] = {}
        self._entries = 0

    def active(self) -> list[Lesson]:
        return list(self._standing.values())

    def version(self) -> tuple[int, ...]:
        return self._entries, len(self._standing)

    def extracts(self, keys: Iterable[bytes]) -> Iterator[bytes | None]:
        return map(self._extracts.get, keys)

    def append(self, offered: Iterable[NewLesson]) -> None:
        for key, label, source, at, extract in offered:
            if changes(self._standing.get(key), label, source):
                self._entries += 1
                self._standing.pop(key, None)
                self._standing[key] = Lesson(self._entries, key, label, source, at)
                self._extracts.setdefault(key, extract)

    def trim(self, keys: Iterable[bytes]) -> None:
        for key in keys:
            del self._standing[key], self._extracts[key]

    def compact(self, before: float) -> None:
        """There is nothing to drop: a lesson that is replaced goes at once."""
