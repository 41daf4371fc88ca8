"""The messages that hamkeep has identified: their copies, their placement and any move under way."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    bindparam,
    delete,
    func,
    insert,
    select,
    text,
    union,
    update,
)

from hamkeep.store.database import Database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.readers import MAY_BE_GOOD, MessageReader
from hamkeep.store.records import (
    Copy,
    Entry,
    Flags,
    Folder,
    Message,
    MoveStatus,
    PendingMove,
    Placement,
    Placer,
    UserMove,
)
from hamkeep.store.schema import copies, folders, history, messages, pending_moves
from hamkeep.store.user_moves import UserMoves
from hamkeep.terms import Role

_PLACEMENT = [field.name for field in fields(Placement)]
_PENDING_MOVE = [field.name for field in fields(PendingMove)]
_COPY = ("received_at", "found_at", "size", "origin", "saved_at", "brought")
_IDS: BindParameter[list[int]] = bindparam("ids", expanding=True)
_HAS_PENDING_MOVE = messages.c.id.in_(select(pending_moves.c.message_id))
_HAS_COPY = select(copies.c.uid).where(copies.c.message_id == messages.c.id, ~copies.c.deleted).exists()
_IS_REQUESTED = messages.c.id.in_(
    union(
        select(pending_moves.c.message_id).where(pending_moves.c.requested),
        # Not a mark that was taken back before anything moved.
        select(messages.c.id)
        .join(history, history.c.id == messages.c.request)
        .where(messages.c.request > 0, ~history.c.undone | history.c.target.is_not(None))
        .correlate(None),
    )
)
UNANSWERED = ((messages.c.role == Role.UNSURE) | text(MAY_BE_GOOD)) & _HAS_COPY & ~_IS_REQUESTED

# Built once, because these run for every message or on every poll.
_LOAD = select(messages).where(messages.c.id.in_(_IDS)).order_by(messages.c.id)
_LOAD_PENDING_MOVES = select(pending_moves).where(pending_moves.c.message_id.in_(_IDS))
_LOAD_COPIES = (
    select(copies, folders.c.name, folders.c.role)
    .join(folders)
    .where(copies.c.message_id.in_(_IDS))
    .order_by(copies.c.folder_id, copies.c.uid)
)
_NAMESAKES = select(
    messages.c.id,
    messages.c.key,
    messages.c.body_hash,
    messages.c.role,
    messages.c.since,
    _HAS_COPY,
    _HAS_PENDING_MOVE,
).where(messages.c.header_hash == bindparam("header_hash"))
_LOAD_REQUESTS = select(*(history.c[field.name] for field in fields(Entry))).where(history.c.id.in_(_IDS))
_DUE = union(
    select(messages.c.id).where(messages.c.review_at <= bindparam("now")),
    select(messages.c.id).where(messages.c.request > 0),
    select(pending_moves.c.message_id),
)
_IN_FLIGHT = select(pending_moves.c.target).where(pending_moves.c.stage == MoveStatus.SENT)
_ADD = insert(messages).returning(messages.c.id)
_ADD_COPY = insert(copies).prefix_with("OR IGNORE")
_CHANGE = update(messages).where(messages.c.id == bindparam("which"))
_CHANGE_COPY = update(copies).where(
    copies.c.folder_id == bindparam("in_folder"), copies.c.uid == bindparam("which")
)
_SAVE_PENDING_MOVE = insert(pending_moves).prefix_with("OR REPLACE")
_DROP_PENDING_MOVE = delete(pending_moves).where(pending_moves.c.message_id == bindparam("which"))


class Namesake(NamedTuple):
    """A known message with the same headers as one just seen."""

    id: int
    key: bytes
    body_hash: bytes
    role: Role | None
    since: float | None
    live: bool
    moving: bool


class Messages(MessageReader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._database = database

    def namesakes(self, header_hash: bytes) -> list[Namesake]:
        return [Namesake(*row) for row in self._database.rows(_NAMESAKES, {"header_hash": header_hash})]

    def add(self, key: bytes, header_hash: bytes, body_hash: bytes, received_at: float, now: float) -> int:
        row = {"key": key, "header_hash": header_hash, "body_hash": body_hash, "received_at": received_at}
        number: int = self._database.scalar(_ADD, row | {"changed_at": now, "review_at": 0})
        return number

    def note_digest(self, message_id: int) -> None:
        self._database.execute(_CHANGE, {"which": message_id, "is_digest": True})

    def seen_again(self, message_id: int, body_hash: bytes, now: float) -> None:
        changes = {"body_hash": body_hash, "changed_at": now, "review_at": 0}
        self._database.execute(_CHANGE, {"which": message_id} | changes)

    def add_copy(self, message_id: int, folder: Folder, copy: Copy) -> None:
        where = {"message_id": message_id, "folder_id": folder.id, "uid": copy.uid}
        facts = {
            "received_at": copy.received_at,
            "found_at": copy.found_at,
            "size": copy.size,
            "origin": copy.origin,
            "saved_at": copy.saved_at,
        }
        self._database.execute(_ADD_COPY, where | facts | copy.flags._asdict())

    def update_copies(self, known: Mapping[str, Folder], changed: Iterable[Copy]) -> None:
        rows = [
            {
                "in_folder": known[copy.folder].id,
                "which": copy.uid,
                "brought": copy.brought,
                **copy.flags._asdict(),
            }
            for copy in changed
        ]
        if rows:
            with self._database.transaction():
                self._database.execute(_CHANGE_COPY, rows)

    def load(self, ids: Sequence[int]) -> list[Message]:
        wanted = {"ids": ids}
        located: dict[int, list[Copy]] = defaultdict(list)
        for row in self._database.rows(_LOAD_COPIES, wanted):
            flags = Flags(*_values(row, Flags._fields))
            located[row.message_id].append(Copy(row.name, row.uid, row.role, flags, *_values(row, _COPY)))
        moves = {
            row.message_id: PendingMove(*_values(row, _PENDING_MOVE))
            for row in self._database.rows(_LOAD_PENDING_MOVES, wanted)
        }
        rows = self._database.rows(_LOAD, wanted)
        lessons = LessonLog(self._database).active_for([row.key for row in rows])
        requested = {"ids": [row.request for row in rows if row.request]}
        requests = {row.id: Entry(*row) for row in self._database.rows(_LOAD_REQUESTS, requested)}
        return [
            Message(
                row.id,
                row.key,
                tuple(located[row.id]),
                Placement(*_values(row, _PLACEMENT)) if row.role else None,
                moves.get(row.id),
                row.displaced,
                row.received_at,
                lessons.get(row.key),
                requests.get(row.request),
                row.is_digest,
            )
            for row in rows
        ]

    def due(self, now: float) -> list[int]:
        """Those whose copies have changed, whose time has come, or that are to be moved."""
        return sorted(number for (number,) in self._database.rows(_DUE, {"now": now}))

    def in_flight(self) -> list[str]:
        """The target of each move whose answer never came."""
        return [target for (target,) in self._database.rows(_IN_FLIGHT)]

    def with_key(self, key: bytes) -> Message | None:
        return next(iter(self.load(self._ids(messages.c.key == key))), None)

    def keys_in(self, folder: Folder) -> list[bytes]:
        query = select(messages.c.key).join(copies).where(copies.c.folder_id == folder.id)
        return [key for (key,) in self._database.rows(query)]

    def found(self, roles: Sequence[Role]) -> list[int]:
        """Those that are still where they were before hamkeep could judge them."""
        return self._ids((messages.c.by == Placer.UNKNOWN) & messages.c.role.in_(roles) & _HAS_COPY)

    def count_unanswered(self) -> int:
        count: int = self._database.scalar(select(func.count()).select_from(messages).where(UNANSWERED))
        return count

    def count_requested(self) -> int:
        """Those that have yet to go where the user has asked."""
        count: int = self._database.scalar(select(func.count()).select_from(messages).where(_IS_REQUESTED))
        return count

    def place(
        self,
        message: Message,
        placement: Placement | None,
        review_at: float | None,
        move: UserMove | None = None,
    ) -> None:
        """Store where the message is, together with the user's move that took it there."""
        changes: dict[str, Any] = {"review_at": review_at, **(vars(placement) if placement else {})}
        if message.copies:
            changes["displaced"] = None
        with self._database.transaction():
            self._database.execute(_CHANGE, {"which": message.id} | changes)
            if move:
                UserMoves(self._database).add(move)

    def give_up(self, message: Message, placement: Placement | None, move: UserMove | None) -> None:
        """Place a message that cannot be fetched, and neither review it nor follow a request for it."""
        with self._database.transaction():
            self.place(message, placement, None, move)
            if message.request:
                self.drop_request(message)

    def review(self, message_id: int, at: float | None) -> None:
        self._database.execute(_CHANGE, {"which": message_id, "review_at": at})

    def save_pending_move(self, message_id: int, pending: PendingMove) -> None:
        with self._database.transaction():
            self._database.execute(_SAVE_PENDING_MOVE, asdict(pending) | {"message_id": message_id})

    def request(self, message_id: int, entry_id: int) -> None:
        self._database.execute(_CHANGE, {"which": message_id, "request": entry_id})

    def drop_request(self, message: Message) -> bool:
        """Returns whether it still stood as loaded: the user may change their mind during a pass."""
        assert message.request
        unchanged = select(history.c.id).where(
            history.c.id == message.request.id, history.c.undone == message.request.undone
        )
        active = (messages.c.id == message.id) & messages.c.request.in_(unchanged)
        return bool(self._database.execute(update(messages).where(active).values(request=None)).rowcount)

    def close_pending_move(self, message_id: int, placement: Placement | None, review_at: float = 0) -> None:
        with self._database.transaction():
            self._database.execute(_DROP_PENDING_MOVE, {"which": message_id})
            changes = {"review_at": review_at, **(vars(placement) if placement else {})}
            self._database.execute(_CHANGE, {"which": message_id} | changes)

    def prune(self, before: float, keep: int) -> None:
        """Forget old messages that have gone, and know by UID alone those beyond the newest `keep`."""
        newest = select(messages.c.id).order_by(messages.c.changed_at.desc()).limit(keep)
        idle = (messages.c.changed_at < before) & messages.c.review_at.is_(None) & ~_HAS_PENDING_MOVE
        surplus = messages.c.id.not_in(newest) & (messages.c.role != Role.UNSURE)
        self._database.execute(delete(messages).where(idle, ~_HAS_COPY | surplus))

    def _ids(self, condition: ColumnElement[bool]) -> list[int]:
        return [number for (number,) in self._database.rows(select(messages.c.id).where(condition))]


def _values(row: object, names: Sequence[str]) -> list[Any]:
    return [getattr(row, name) for name in names]
