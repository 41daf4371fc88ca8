"""imapclient, made to send several commands at a time. The only use of its private parts."""

import re
import socket
import ssl
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from imapclient import IMAPClient

from hamkeep.imap.replies import Piece

_LONGEST_LINE = 1_000_000
# Keep-alives and changes of flags, unless a literal follows.
_SMALL_TALK = re.compile(rb"(?:\* (?:OK|FLAGS|\d+ FETCH|\d+ RECENT)\b[^\n]*(?<!\}\r)\n)*", re.IGNORECASE)


class Request(NamedTuple):
    words: str  # a {} stands for `folder`
    doing: str  # for an error message
    folder: str = ""


class Answer(NamedTuple):
    ok: bool
    words: str
    # Untagged replies since the last answer. Servers may send those to several commands ahead of all answers.
    data: dict[str, list[Piece]]


class Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._imap.debug = 0  # its debug log holds passwords and whole messages
        # It sends some commands in two writes, and Nagle's algorithm holds the second back for 40 ms.
        self.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.exists = 0  # messages in the open folder
        self.arrivals = 0  # rises whenever that count is told anew
        self._idling: bytes | None = None
        # imaplib's own buffer would hide a notice that came in one packet with IDLE's `+`.
        self._unread = bytearray()
        self._imap.read, self._imap.readline = self._read, self._read_line
        self._file_reply, self._imap._append_untagged = self._imap._append_untagged, self._count_and_file

    @property
    def is_idling(self) -> bool:
        return self._idling is not None

    def starttls(self, context: ssl.SSLContext | None) -> None:
        super().starttls(context)
        self._unread.clear()  # what came in the clear must not pass for the server's word

    def send_all(self, requests: Sequence[Request]) -> list[bytes]:
        """In one write (RFC 9051 §5.5). Returns the tags, whose answers must then be read."""
        tags = [self._imap._new_tag() for _ in requests]
        self._imap.send(b"".join(map(self._line, tags, requests)))
        return tags

    def answers_to(self, tags: Collection[bytes]) -> Iterator[tuple[bytes, Answer]]:
        """Yield each tag with its answer, in the order in which the server gives them."""
        waiting = set(tags)
        while waiting:
            self._imap._check_bye()
            tag = (self._imap._get_response() or b"").partition(b" ")[0]
            if tag in waiting:
                waiting.remove(tag)
                yield tag, self.answer_to(tag)

    def answer_to(self, tag: bytes) -> Answer:
        status, words = self._imap._get_tagged_response(tag)
        self._imap._check_bye()
        data, self._imap.untagged_responses = self._imap.untagged_responses, {}
        return Answer(status == "OK", words[-1].decode(errors="replace"), data)

    def start_idle(self) -> Answer | None:
        """None if it has begun. Notices may come before the `+` (RFC 3501 §7), and from Exchange they do."""
        (tag,) = self.send_all([Request("IDLE", "")])
        while self._imap._get_response() is not None:
            if self._imap.tagged_commands[tag]:
                return self.answer_to(tag)
            self._imap._check_bye()
        self._idling = tag
        return None

    def end_idle(self) -> Answer:
        tag, self._idling = self._idling, None
        assert tag
        self._imap.send(b"DONE\r\n")
        return self.answer_to(tag)

    def has_news(self) -> bool:
        """In IDLE, without waiting: whether mail has come or gone, or the server has hung up."""
        link = self.socket()
        patience = link.gettimeout()
        link.setblocking(False)
        try:
            if not self._receive():
                return True
        except (BlockingIOError, ssl.SSLWantReadError):
            pass
        except OSError:
            return True
        finally:
            link.settimeout(patience)
        if talk := _SMALL_TALK.match(self._unread):
            del self._unread[: talk.end()]
        return bool(self._unread)

    def _line(self, tag: bytes, request: Request) -> bytes:
        words = request.words.encode()
        if request.folder:
            words = words.replace(b"{}", self._normalise_folder(request.folder), 1)
        return b"%s %s\r\n" % (tag, words)

    def _count_and_file(self, kind: str, reply: Any) -> None:
        """imaplib files replies by kind, which loses the order that the count depends on."""
        if kind == "EXISTS":
            self.arrivals += int(reply) != self.exists
            self.exists = int(reply)
        elif kind == "EXPUNGE":
            self.exists -= 1
        else:
            self._file_reply(kind, reply)

    def _receive(self) -> bool:
        self._unread += (received := self.socket().recv(65_536))
        return bool(received)

    def _read(self, size: int) -> bytes:
        while len(self._unread) < size and self._receive():
            pass
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken

    def _read_line(self) -> bytes:
        while not (length := self._unread.find(b"\n") + 1):
            if len(self._unread) > _LONGEST_LINE:
                raise ValueError("a line without end")
            if not self._receive():
                break
        return self._read(length)
