"""The owner of a mailbox, with a mail client of their own, and the post that reaches them.

A message is named by its bytes. Folders are named as in `Archive/2026`, whatever the server's layout.
"""

import re
import socket
import time
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from imapclient import DELETED, RECENT, SEEN, IMAPClient

from tests.support import mail
from tests.support.clock import DAY, HOUR, Clock
from tests.support.servers import PASSWORD

# The ways in which clients move a message. Each is two steps but the first.
WAYS = ("move", "copy", "append-then-delete", "delete-then-append")


class Stored(NamedTuple):
    folder: str
    uid: int
    raw: bytes
    flags: frozenset[bytes]
    received: datetime

    @property
    def live(self):
        return DELETED not in self.flags

    @property
    def original(self):
        """The bytes as they were delivered, before a client added its own header."""
        return re.sub(rb"(?m)^X-TUID: .*\n", b"", self.raw)


class User:
    def __init__(self, server, clock=None, name=None):
        self.server = server
        self.clock = clock or Clock()
        self.name = name or f"u{uuid.uuid4().hex[:12]}"
        self.password = PASSWORD
        self._prefix, self._separator = ("INBOX.", ".") if server.knobs.prefix else ("", "/")
        self.connect()

    def connect(self):
        self.imap = IMAPClient(self.server.host, self.server.port, ssl=False, timeout=120)
        self.imap.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.imap.normalise_times = False
        self.imap.login(self.name, self.password)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self.imap.shutdown()

    @contextmanager
    def away(self):
        self.imap.logout()
        yield
        self.connect()

    def on_server(self, folder):
        return folder if folder == "INBOX" else self._prefix + folder.replace("/", self._separator)

    def folders(self, *, subscribed=False):
        listing = self.imap.list_sub_folders() if subscribed else self.imap.list_folders()
        return sorted(
            str(name).removeprefix(self._prefix).replace(self._separator, "/")
            for flags, _, name in listing
            if not {flag.lower() for flag in flags} & {b"\\noselect", b"\\nonexistent"}
        )

    def create(self, *folders):
        for folder in folders:
            self.imap.create_folder(self.on_server(folder))

    def rename(self, folder, name):
        self._open("INBOX")
        self.imap.rename_folder(self.on_server(folder), self.on_server(name))

    def remove(self, folder):
        self._open("INBOX")
        self.imap.delete_folder(self.on_server(folder))

    def deliver(self, raw, folder="INBOX", *, flags=(), age=0):
        """Put a message in a folder, received `age` seconds ago. Returns the name to know it by."""
        raw = re.sub(rb"\r?\n", b"\r\n", raw)
        received = self.clock() - age
        assert received < time.time() + HOUR, "Dovecot takes no date in the future: use `long_ago`"
        self.imap.append(self.on_server(folder), raw, flags, datetime.fromtimestamp(received, UTC))
        return raw

    def seed(self, ham=12, spam=12, junk="Junk"):
        """An old mailbox: read mail in the inbox and spam in the junk folder. Returns both lists."""
        return (
            [self.deliver(mail.ham(), flags=[SEEN], age=30 * DAY - n * HOUR) for n in range(ham)],
            [self.deliver(mail.spam(), junk, age=30 * DAY - n * HOUR) for n in range(spam)],
        )

    def listing(self, folder):
        if not self._open(folder)[b"EXISTS"]:
            return []
        fetched = self.imap.fetch(self.imap.search(), ["FLAGS", "INTERNALDATE", "BODY.PEEK[]"])
        return [
            Stored(folder, uid, item[b"BODY[]"], frozenset(item[b"FLAGS"]) - {RECENT}, item[b"INTERNALDATE"])
            for uid, item in sorted(fetched.items())
            if item.get(b"BODY[]") is not None  # the agent may have just moved it
        ]

    def snapshot(self):
        """Every message in every folder, with its bytes, flags and date."""
        return [stored for folder in self.folders() for stored in self.listing(folder)]

    def copies(self, raw, folder=None):
        """Its copies that are not flagged as deleted."""
        candidates = self.listing(folder) if folder else self.snapshot()
        return [stored for stored in candidates if stored.live and stored.original == raw]

    def where(self, raw):
        return [stored.folder for stored in self.copies(raw)]

    def flag(self, raw, *flags, folder=None):
        for stored in self.copies(raw, folder):
            self._open(stored.folder, write=True)
            self.imap.add_flags([stored.uid], flags)

    def read(self, raw):
        self.flag(raw, SEEN)

    def delete(self, raw, folder=None):
        for stored in self.copies(raw, folder):
            self.erase(stored)

    def copy(self, raw, target, source=None):
        (stored,) = self.copies(raw, source)
        self._open(stored.folder)
        self.imap.copy([stored.uid], self.on_server(target))

    def drag(self, raw, target, way="move", source=None):
        for _ in self.drag_in_steps(raw, target, way, source):
            pass

    def drag_in_steps(self, raw, target, way="move", source=None):
        """Yields at each point between a client's commands where the agent might look."""
        (stored,) = self.copies(raw, source)
        self._open(stored.folder, write=True)
        # mbsync uploads with a header of its own, and the date is lost.
        upload = stored.original.replace(
            b"\r\n\r\n", b"\r\nX-TUID: %s\r\n\r\n" % uuid.uuid4().hex.encode(), 1
        )
        match way:
            case "move":
                self._uid("MOVE", stored.uid, self.imap._normalise_folder(self.on_server(target)))
            case "copy":
                self.imap.copy([stored.uid], self.on_server(target))
                yield
                self._open(stored.folder, write=True)
                self.imap.add_flags([stored.uid], [DELETED])
                yield
                self.erase(stored)
            case "append-then-delete":
                self.deliver(upload, target, flags=stored.flags)
                yield
                self.erase(stored)
            case "delete-then-append":
                self.erase(stored)
                yield
                self.deliver(upload, target, flags=stored.flags)
            case _:
                raise ValueError(way)

    def erase(self, *copies):
        for stored in copies:
            self._open(stored.folder, write=True)
            self.imap.add_flags([stored.uid], [DELETED])
            self._uid("EXPUNGE", stored.uid)

    def renumber(self):
        """As a restore from backup does: every folder gets a new UIDVALIDITY, and its UIDs in reverse."""
        folders, messages = self.folders(), self.snapshot()
        with self.away():
            self.server.wipe(self.name)
        self.create(*sorted(set(folders) - set(self.folders())))
        for stored in reversed(messages):
            self.imap.append(self.on_server(stored.folder), stored.raw, stored.flags, stored.received)

    def _open(self, folder, *, write=False):
        return self.imap.select_folder(self.on_server(folder), readonly=not write)

    def _uid(self, command, uid, *arguments):
        # Past imapclient's check, since the server hides these commands from the agent only for show.
        status, answer = self.imap._imap.uid(command, str(uid), *arguments)
        assert status == "OK", answer
