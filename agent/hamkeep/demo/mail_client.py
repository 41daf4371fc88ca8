"""The demo's user: a mail client of their own, which shares nothing with the agent but the server."""

import imaplib
import re
import socket
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self

from hamkeep.demo.server import HOST, USERNAME, Server
from hamkeep.errors import HamkeepError

INBOX, JUNK, UNSURE, RECEIPTS = "INBOX", "Junk", "Unsure", "Receipts"


class Place(NamedTuple):
    folder: str
    uid: int


class MailClient:
    def __init__(self, server: Server) -> None:
        self._imap = imaplib.IMAP4(HOST, server.port, timeout=60)
        self._imap.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._imap.login(USERNAME, server.password)
        self._imap.create(JUNK)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._imap.shutdown()

    def create(self, folder: str) -> None:
        self._imap.create(folder)

    def deliver(self, raw: bytes, at: datetime, folder: str = INBOX, *, read: bool = False) -> Place:
        flags = "(\\Seen)" if read else ""
        _, answer = self._imap.append(folder, flags, imaplib.Time2Internaldate(at), raw)
        if not (uid := re.search(rb"APPENDUID \d+ (\d+)", answer[0])):
            raise HamkeepError(f"the demo's server refused a message: {answer[0]!r}")
        return Place(folder, int(uid[1]))

    def places(self) -> dict[str, Place]:
        """Each message under the server's own name for it (RFC 8474), which a move does not change."""
        places = {}
        for folder in (INBOX, JUNK, UNSURE, RECEIPTS):
            if self._imap.select(folder, readonly=True)[0] == "OK":
                _, replies = self._imap.uid("FETCH", "1:*", "(UID EMAILID)")
                for uid, name in re.findall(r"UID (\d+) EMAILID \(([\w-]+)\)", str(replies)):
                    places[name] = Place(folder, int(uid))
        return places

    def drag(self, place: Place, target: str) -> None:
        self._imap.select(place.folder)
        self._imap.uid("MOVE", str(place.uid), target)
