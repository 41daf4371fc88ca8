"""The folders as they were last seen, and the UIDs in each."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, bindparam, delete, insert, select, update

from hamkeep.batching import batches
from hamkeep.store.database import Database
from hamkeep.store.records import Discovery, Displacement, Folder, Placement, Placer
from hamkeep.store.schema import copies, doubted_folders, folders, messages, pending_moves, unreadable
from hamkeep.terms import Role

Uids = NDArray[np.int64]

_ALL = select(*(folders.c[field.name] for field in fields(Folder)))
_DOUBTED = select(doubted_folders)
_IDENTIFIED = select(copies.c.uid).where(
    copies.c.folder_id == unreadable.c.folder_id, copies.c.uid == unreadable.c.uid
)
_RETRIES = select(unreadable.c.folder_id, unreadable.c.uid, unreadable.c.retry_at).where(
    unreadable.c.retry_at.is_not(None), ~_IDENTIFIED.exists()
)


class Retry(NamedTuple):
    """A message that could not be fetched even to identify it, and will be tried again."""

    folder_id: int
    uid: int
    due: float


def _pack(uids: Uids) -> bytes:
    return zlib.compress(np.diff(uids, prepend=0).astype("<u4").tobytes(), 1)


class Folders:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Folder]:
        return {row.name: Folder(*row) for row in self._database.rows(_ALL)}

    def add(self, name: str, role: Role, uidvalidity: int, uidnext: int, origin: Discovery) -> None:
        row = {"name": name, "role": role, "uidvalidity": uidvalidity, "origin": origin, "highest_uid": 0}
        self._database.execute(
            insert(folders), row | {"origin_uidnext": uidnext, "uids": _pack(np.array([], np.int64))}
        )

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
                self._remember_role(folder, copies.c.folder_id == folder.id)
            self._database.execute(delete(folders).where(folders.c.id == folder.id))

    def uids(self, folder: Folder) -> Uids:
        """In order. Most of a large folder's are known by number alone."""
        packed = self._database.scalar(select(folders.c.uids).where(folders.c.id == folder.id))
        try:
            return np.cumsum(np.frombuffer(zlib.decompress(packed), "<u4"), dtype=np.int64)
        except zlib.error as error:
            raise self._database.damaged(error) from None

    def identified(self, folder: Folder) -> Uids:
        rows = self._database.rows(select(copies.c.uid).where(copies.c.folder_id == folder.id))
        return np.array([uid for (uid,) in rows], np.int64)

    def add_uids(self, folder: Folder, uids: Sequence[int] | Uids) -> None:
        with self._database.transaction():
            known = self.uids(folder)
            fresh = np.setdiff1d(np.asarray(uids, np.int64), known, assume_unique=True)
            self._save(folder, np.sort(np.concatenate([known, fresh])))

    def remove_uids(self, folder: Folder, gone: Uids, now: float) -> None:
        with self._database.transaction():
            self._save(folder, np.setdiff1d(self.uids(folder), gone, assume_unique=True))
            unidentified = len(gone)
            for batch in batches(gone.tolist()):
                here = (copies.c.folder_id == folder.id) & copies.c.uid.in_(batch)
                affected = messages.c.id.in_(select(copies.c.message_id).where(here))
                self._database.execute(update(messages).where(affected).values(review_at=0, changed_at=now))
                self._remember_role(folder, here)
                unidentified -= self._database.execute(delete(copies).where(here)).rowcount
                self.clear_failures(folder, batch)
            self._change(folder, unseen_departures=folders.c.unseen_departures + unidentified)

    def mark_observed(self, folder: Folder, unseen_departures: int) -> None:
        """Keep this folder's new numbers, and add to its departures."""
        self._change(
            folder,
            uidnext=folder.uidnext,
            messages=folder.messages,
            highest_uid=folder.highest_uid,
            gappiness=folder.gappiness,
            unseen_departures=folders.c.unseen_departures + unseen_departures,
        )

    def clear_unseen_departures(self, accounted_for: Iterable[Folder]) -> None:
        for folder in accounted_for:
            self._change(folder, unseen_departures=0)

    def note_moves(self, source: Folder, target: Folder, uids: Mapping[int, int], now: float) -> None:
        """The server has said under which UIDs it moved these, so neither folder need be listed for them."""
        moved = update(copies).where(copies.c.folder_id == source.id, copies.c.uid == bindparam("old"))
        rows = [
            {"old": old, "folder_id": target.id, "uid": new, "found_at": now} for old, new in uids.items()
        ]
        with self._database.transaction():
            self._database.execute(moved.values(origin=None, brought=False), rows)
            self._save(source, np.setdiff1d(self.uids(source), list(uids), assume_unique=True))
            self.add_uids(target, list(uids.values()))
            self._change(source, messages=folders.c.messages - len(uids))
            self._change(target, messages=folders.c.messages + len(uids))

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
        here = (unreadable.c.folder_id == folder.id) & unreadable.c.uid.in_(uids)
        self._database.execute(delete(unreadable).where(here))

    def retries(self) -> list[Retry]:
        return [Retry(*row) for row in self._database.rows(_RETRIES)]

    def _remember_role(self, folder: Folder, leaving: ColumnElement[bool]) -> None:
        """A message that leaves before it was ever planned has still been here."""
        unplanned = messages.c.role.is_(None) & messages.c.id.in_(select(copies.c.message_id).where(leaving))
        placement = Placement(folder.role, 0.0, Placer.PROVIDER, settled=True, folder=folder.name)
        self._database.execute(update(messages).where(unplanned).values(vars(placement)))

    def _save(self, folder: Folder, uids: Uids) -> None:
        self._change(folder, uids=_pack(uids))

    def _change(self, folder: Folder, **changes: object) -> None:
        self._database.execute(update(folders).where(folders.c.id == folder.id).values(changes))
