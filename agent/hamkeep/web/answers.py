"""The answers that each session has given, so that Undo can go back through them one by one."""

import threading
from collections import OrderedDict, deque

_MOST_ANSWERS = 100
_MOST_SESSIONS = 1000


class Answers:
    """An answer is the entries that one form made, each as ACCOUNT:NUMBER. They are kept in memory alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._given: OrderedDict[str, deque[list[str]]] = OrderedDict()

    def add(self, session: str, entries: list[str]) -> None:
        with self._lock:
            self._given.setdefault(session, deque(maxlen=_MOST_ANSWERS)).append(entries)
            self._given.move_to_end(session)
            if len(self._given) > _MOST_SESSIONS:
                self._given.popitem(last=False)

    def newest_first(self, session: str) -> list[list[str]]:
        with self._lock:
            return list(reversed(self._given.get(session, ())))

    def discard(self, session: str, entries: list[str]) -> None:
        with self._lock:
            if entries in (given := self._given.get(session, deque())):
                given.remove(entries)
