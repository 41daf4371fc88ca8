"""The folders as they were last seen, and the UIDs in each."""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import starmap
from typing import NamedTuple

from sqlalchemy import ColumnElement, Update, bindparam, delete, insert, select, update

from hamkeep.store.database import Database
from hamkeep.store.records import Discovery, Displacement, Folder, Placement, Placer
from hamkeep.store.schema import copies, doubted_folders, folders, messages, pending_moves, unreadable
from hamkeep.store.statements import Statement, is_among
from hamkeep.store.uid_sets import Uids, as_uids, pack, union, unpack, without
from hamkeep.terms import Role

_ALL = select(*(folders.c[name] for name in Folder._fields))
_DOUBTED = select(doubted_folders)
_IDENTIFIED = select(copies.c.uid).where(
    copies.c.folder_id == unreadable.c.folder_id, copies.c.uid == unreadable.c.uid
)
_RETRIES = select(unreadable.c.folder_id, unreadable.c.uid, unreadable.c.retry_at).where(
    unreadable.c.retry_at.is_not(None), ~_IDENTIFIED.exists()
)
_THIS = folders.c.id == bindparam("which")
_UIDS = select(folders.c.uids).where(_THIS)
_CHANGE = update(folders).where(_THIS)
_CHANGE_AND_ADD_DEPARTURES = _CHANGE.values(unseen_departures=folders.c.unseen_departures + bindparam("more"))
_CHANGE_AND_ADD_MESSAGES = _CHANGE.values(messages=folders.c.messages + bindparam("more"))
_INSIDE = copies.c.folder_id == bindparam("which")
_MOVE_COPY = (
    update(copies).where(_INSIDE, copies.c.uid == bindparam("old")).values(origin=None, brought=False)
)
_GONE = _INSIDE & is_among(copies.c.uid, "uids")
_DELETE_GONE = delete(copies).where(_GONE)
_CLEAR_FAILURES = delete(unreadable).where(
    unreadable.c.folder_id == bindparam("which"), is_among(unreadable.c.uid, "uids")
)


def _update_messages_with(such_a_copy: ColumnElement[bool]) -> Update:
    return update(messages).where(messages.c.id.in_(select(copies.c.message_id).where(such_a_copy)))


_CHANGE_GONE = _update_messages_with(_GONE)
_PLACE_UNPLANNED_GONE = _CHANGE_GONE.where(messages.c.role.is_(None))
_PLACE_UNPLANNED_INSIDE = _update_messages_with(_INSIDE).where(messages.c.role.is_(None))


class Retry(NamedTuple):
    """A message that could not be fetched even to identify it, and will be tried again."""

    folder_id: int
    uid: int
    due: float


def _unplanned_in(folder: Folder) -> dict[str, object]:
    """Return the placement of a message that leaves this folder before it was ever planned."""
    return vars(Placement(folder.role, 0.0, Placer.PROVIDER, settled=True, folder=folder.name))


class Folders:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Folder]:
        return {folder.name: folder for folder in starmap(Folder, self._database.rows(_ALL))}

    def add(self, name: str, role: Role, uidvalidity: int, uidnext: int, origin: Discovery) -> None:
        row = {"name": name, "role": role, "uidvalidity": uidvalidity, "origin": origin, "highest_uid": 0}
        self._database.execute(insert(folders), row | {"origin_uidnext": uidnext, "uids": pack(as_uids([]))})

    def drop(self, folder: Folder, why: Displacement) -> None:
        """Its UIDs mean nothing any more."""
        inside = select(copies.c.message_id).where(copies.c.folder_id == folder.id)
        on_the_way = select(pending_moves.c.message_id).where(pending_moves.c.target == folder.name)
        affected = messages.c.id.in_(inside) | messages.c.id.in_(on_the_way)
        with self._database.transaction():
            self._database.execute(update(messages).where(affected).values(displaced=why, review_at=0))
            self._database.execute(
                update(pending_moves).where(pending_moves.c.source == folder.name).values(uid=None)
            )
            self._database.execute(
                update(pending_moves).where(pending_moves.c.target == folder.name).values(target_uidnext=0)
            )
            if folder.role in (Role.SPAM, Role.UNSURE):
                self._database.execute(_PLACE_UNPLANNED_INSIDE, {"which": folder.id} | _unplanned_in(folder))
            self._database.execute(delete(folders).where(folders.c.id == folder.id))

    def uids(self, folder: Folder) -> Uids:
        """Return its UIDs. Most of a large folder's messages are known by number alone."""
        try:
            return unpack(self._database.scalar(_UIDS, {"which": folder.id}))
        except zlib.error as error:
            raise self._database.damaged(error) from None

    def identified(self, folder: Folder) -> Uids:
        """Return the UIDs whose messages are known."""
        rows = self._database.rows(select(copies.c.uid).where(_INSIDE), {"which": folder.id})
        return as_uids(uid for (uid,) in rows)

    def add_uids(self, folder: Folder, uids: Iterable[int]) -> None:
        with self._database.transaction():
            self._change(_CHANGE, folder, uids=pack(union(self.uids(folder), as_uids(uids))))

    def remove_uids(self, folder: Folder, gone: Uids, now: float) -> None:
        """Drop these copies, make their messages due, and count those that left unidentified."""
        database, which = self._database, {"which": folder.id, "uids": json.dumps(gone.tolist())}
        with database.transaction():
            database.execute(_CHANGE_GONE, which | {"review_at": 0, "changed_at": now})
            database.execute(_PLACE_UNPLANNED_GONE, which | _unplanned_in(folder))
            unidentified = len(gone) - database.execute(_DELETE_GONE, which)
            database.execute(_CLEAR_FAILURES, which)
            left = without(self.uids(folder), gone)
            self._change(_CHANGE_AND_ADD_DEPARTURES, folder, uids=pack(left), more=unidentified)

    def mark_observed(self, folder: Folder, unseen_departures: int) -> None:
        """Keep this folder's new numbers, and add to its departures."""
        self._change(
            _CHANGE_AND_ADD_DEPARTURES,
            folder,
            uidnext=folder.uidnext,
            messages=folder.messages,
            highest_uid=folder.highest_uid,
            gappiness=folder.gappiness,
            more=unseen_departures,
        )

    def clear_unseen_departures(self, accounted_for: Iterable[Folder]) -> None:
        for folder in accounted_for:
            self._change(_CHANGE, folder, unseen_departures=0)

    def note_moves(self, source: Folder, target: Folder, uids: Mapping[int, int], now: float) -> None:
        """Record moves whose new UIDs the server has told, so that neither folder need be listed for them."""
        with self._database.transaction():
            for old, new in uids.items():
                self._change(_MOVE_COPY, source, old=old, folder_id=target.id, uid=new, found_at=now)
            left = without(self.uids(source), as_uids(uids))
            self._change(_CHANGE_AND_ADD_MESSAGES, source, uids=pack(left), more=-len(uids))
            joined = union(self.uids(target), as_uids(uids.values()))
            self._change(_CHANGE_AND_ADD_MESSAGES, target, uids=pack(joined), more=len(uids))

    def file_into(self, names: Collection[str]) -> None:
        """Record that these are filed into, and no others."""
        self._database.execute(update(folders).values(filed_into=folders.c.name.in_(names)))

    def doubted(self) -> frozenset[str]:
        return frozenset(name for (name,) in self._database.rows(_DOUBTED))

    def doubt(self, name: str) -> None:
        self._database.execute(insert(doubted_folders).prefix_with("OR IGNORE"), {"name": name})

    def failures(self, folder: Folder, uid: int) -> int:
        here = (unreadable.c.folder_id == folder.id) & (unreadable.c.uid == uid)
        return self._database.scalar(select(unreadable.c.attempts).where(here)) or 0

    def record_failure(self, folder: Folder, uid: int, attempts: int, retry_at: float | None) -> None:
        row = {"folder_id": folder.id, "uid": uid, "attempts": attempts, "retry_at": retry_at}
        self._database.execute(insert(unreadable).prefix_with("OR REPLACE"), row)

    def clear_failures(self, folder: Folder, uids: Sequence[int]) -> None:
        self._change(_CLEAR_FAILURES, folder, uids=json.dumps(uids))

    def retries(self) -> list[Retry]:
        return [Retry(*row) for row in self._database.rows(_RETRIES)]

    def _change(self, statement: Statement, folder: Folder, **parameters: object) -> None:
        self._database.execute(statement, {"which": folder.id} | parameters)
