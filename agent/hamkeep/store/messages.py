"""The messages that hamkeep has identified: their copies, their placement and any move under way."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from sqlalchemy import (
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
    Delivery,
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
from hamkeep.store.statements import is_among
from hamkeep.store.user_moves import UserMoves
from hamkeep.terms import Role

_PLACEMENT = [messages.c[field.name] for field in fields(Placement)]
_PENDING_MOVE = [pending_moves.c[field.name] for field in fields(PendingMove)]
_FLAGS = [copies.c[name] for name in Flags._fields]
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
_LOAD = (
    select(*messages.c["id", "key", "displaced", "received_at", "request", "is_digest"])
    .add_columns(*messages.c["delivery_verdict", "delivery_folder"], *_PLACEMENT)
    .where(is_among(messages.c.id, "ids"))
    .order_by(messages.c.id)
)
_LOAD_PENDING_MOVES = select(pending_moves.c.message_id, *_PENDING_MOVE).where(
    is_among(pending_moves.c.message_id, "ids")
)
_LOAD_COPIES = (
    select(copies.c.message_id, folders.c.name, copies.c.uid, folders.c.role, *_FLAGS)
    .add_columns(*copies.c["received_at", "found_at", "size", "origin", "saved_at", "brought"])
    .join_from(copies, folders)
    .where(is_among(copies.c.message_id, "ids"))
    .order_by(copies.c.folder_id, copies.c.uid)
)
_WITH_KEY = select(messages.c.id).where(messages.c.key == bindparam("key"))
_NAMESAKES = select(
    messages.c.id,
    messages.c.key,
    messages.c.body_hash,
    messages.c.role,
    messages.c.since,
    _HAS_COPY,
    _HAS_PENDING_MOVE,
).where(messages.c.header_hash == bindparam("header_hash"))
_LOAD_REQUEST = select(*(history.c[field.name] for field in fields(Entry))).where(
    history.c.id == bindparam("id")
)
_DUE = union(
    select(messages.c.id).where(messages.c.review_at <= bindparam("now")),
    select(messages.c.id).where(messages.c.request > 0),
    select(pending_moves.c.message_id),
)
_IN_FLIGHT = select(pending_moves.c.target).where(pending_moves.c.stage == MoveStatus.SENT)
_ADD = insert(messages)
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
        return self._database.insert(_ADD, row | {"changed_at": now, "review_at": 0})

    def note_digest(self, message_id: int) -> None:
        self._database.execute(_CHANGE, {"which": message_id, "is_digest": True})

    def note_delivery(self, message_id: int, delivery: Delivery) -> None:
        changes = {"delivery_verdict": delivery.verdict, "delivery_folder": delivery.folder}
        self._database.execute(_CHANGE, {"which": message_id} | changes)

    def note_departure(self, message_id: int, placement: Placement) -> None:
        """Store where it was before it was first seen. It stays due."""
        self._database.execute(_CHANGE, {"which": message_id} | vars(placement))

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
        with self._database.transaction():
            for copy in changed:
                which = {"in_folder": known[copy.folder].id, "which": copy.uid}
                facts = {"brought": copy.brought, "origin": copy.origin}
                self._database.execute(_CHANGE_COPY, which | copy.flags._asdict() | facts)

    def load(self, ids: Sequence[int]) -> list[Message]:
        wanted = {"ids": json.dumps(ids)}
        located: dict[int, list[Copy]] = defaultdict(list)
        for message_id, folder, uid, role, *rest in self._database.rows(_LOAD_COPIES, wanted):
            flags, facts = rest[: len(_FLAGS)], rest[len(_FLAGS) :]
            located[message_id].append(Copy(folder, uid, role, Flags(*flags), *facts))
        moves = {row[0]: PendingMove(*row[1:]) for row in self._database.rows(_LOAD_PENDING_MOVES, wanted)}
        rows = self._database.rows(_LOAD, wanted)
        lessons = LessonLog(self._database).active_for([key for _, key, *_ in rows])
        return [
            Message(
                message_id,
                key,
                tuple(located[message_id]),
                Placement(role, *placement) if role else None,
                moves.get(message_id),
                displaced,
                received_at,
                lessons.get(key),
                self._request(request) if request else None,
                is_digest,
                Delivery(verdict, folder) if verdict else None,
            )
            for (
                message_id,
                key,
                displaced,
                received_at,
                request,
                is_digest,
                verdict,
                folder,
                role,
                *placement,
            ) in rows
        ]

    def due(self, now: float) -> list[int]:
        """Those whose copies have changed, whose time has come, or that are to be moved."""
        return sorted(number for (number,) in self._database.rows(_DUE, {"now": now}))

    def in_flight(self) -> list[str]:
        """The target of each move whose answer never came."""
        return [target for (target,) in self._database.rows(_IN_FLIGHT)]

    def with_key(self, key: bytes) -> Message | None:
        ids = [number for (number,) in self._database.rows(_WITH_KEY, {"key": key})]
        return next(iter(self.load(ids)), None)

    def at(self, folder: Folder, uids: Sequence[int]) -> list[int]:
        """Those that have a copy under one of these UIDs."""
        query = select(copies.c.message_id).where(
            copies.c.folder_id == folder.id, is_among(copies.c.uid, "uids")
        )
        return [number for (number,) in self._database.rows(query, {"uids": json.dumps(uids)})]

    def keys_in(self, folder: Folder) -> list[bytes]:
        query = select(messages.c.key).join(copies).where(copies.c.folder_id == folder.id)
        return [key for (key,) in self._database.rows(query)]

    def found(self, roles: Sequence[Role]) -> list[int]:
        """Those that are still where they were before hamkeep could judge them."""
        query = select(messages.c.id).where(
            messages.c.by == Placer.UNKNOWN, messages.c.role.in_(roles), _HAS_COPY
        )
        return [number for (number,) in self._database.rows(query)]

    def count_by_folder(self) -> dict[str, int]:
        """Return how many messages each folder held when they were last placed."""
        present = select(messages.c.folder, func.count()).where(messages.c.missing_since.is_(None))
        return dict(self._database.rows(present.group_by(messages.c.folder)))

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
        if message.delivery and placement:
            changes |= {"delivery_verdict": None, "delivery_folder": None}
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
            self._database.execute(_SAVE_PENDING_MOVE, vars(pending) | {"message_id": message_id})

    def request(self, message_id: int, entry_id: int | None) -> None:
        self._database.execute(_CHANGE, {"which": message_id, "request": entry_id})

    def drop_request(self, message: Message) -> bool:
        """Returns whether it still stood as loaded: the user may change their mind during a pass."""
        assert message.request
        unchanged = select(history.c.id).where(
            history.c.id == message.request.id,
            history.c.undone == message.request.undone,
            history.c.folder == message.request.folder,
        )
        active = (messages.c.id == message.id) & messages.c.request.in_(unchanged)
        return bool(self._database.execute(update(messages).where(active).values(request=None)))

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

    def _request(self, entry_id: int) -> Entry | None:
        rows = self._database.rows(_LOAD_REQUEST, {"id": entry_id})
        return Entry(*rows[0]) if rows else None
