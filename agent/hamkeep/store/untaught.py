"""The messages that have yet to give a filing lesson for the folder that they are in."""

from collections.abc import Iterable
from typing import NamedTuple

from hamkeep.store.records import Event, Placer
from hamkeep.store.sqlite_file import SqliteFile
from hamkeep.terms import Role, Verdict

_UNTAUGHT = f"""
SELECT messages.id, messages.key, folders.name, folders.role = '{Role.INBOX}', copies.received_at, since,
    max(copies.seen), settled, "by" = '{Placer.UNKNOWN}',
    "by" = '{Placer.HAMKEEP}' OR EXISTS (
        SELECT 1 FROM history WHERE history.key = messages.key
        AND event = '{Event.SORTED}' AND verdict = '{Verdict.HAM}' AND target NOT NULL AND NOT undone),
    move.source, move.at
FROM folders CROSS JOIN copies ON copies.folder_id = folders.id
CROSS JOIN messages ON messages.id = copies.message_id
LEFT JOIN user_moves AS move ON move.target = folders.name
    AND move.id = (SELECT max(id) FROM user_moves WHERE user_moves.key = messages.key)
WHERE (folders.filed_into OR folders.role = '{Role.INBOX}') AND NOT copies.deleted
    AND messages.folder = folders.name AND messages.role = folders.role
    AND taught_folder IS NOT folders.name AND NOT is_digest AND request IS NULL
    AND messages.id NOT IN (SELECT message_id FROM pending_moves)
GROUP BY messages.id"""


class Untaught(NamedTuple):
    id: int
    key: bytes
    folder: str
    in_inbox: bool
    received_at: float
    since: float  # as in its placement
    seen: bool
    settled: bool
    found: bool  # it was there before hamkeep could judge it
    moved_by_hamkeep: bool
    # Of the user's move that took it there, if one did.
    moved_from: str | None
    moved_at: float | None


class UntaughtMessages:
    def __init__(self, file: SqliteFile) -> None:
        self._file = file

    def all(self) -> list[Untaught]:
        return [Untaught(*row) for row in self._file.query(_UNTAUGHT)]

    def note_taught(self, folders: Iterable[tuple[int, str]]) -> None:
        """Record that each of these messages has nothing more to teach while it is in that folder."""
        self._file.execute_many("UPDATE messages SET taught_folder = ?2 WHERE id = ?1", folders)
