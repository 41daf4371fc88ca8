"""A loopback proxy between the agent and a real server. It records commands and plays faults.

A quirk is a function `(command, forward) -> responses`. It may change the command, answer in the server's
place, edit the responses, or raise `Drop` or `Stall` before or after it calls `forward(command)`.

A schedule is a generator `(commands, run)` of responses. It decides in which order the commands that came
together are run and answered. Without one, each is answered before the next is read.
"""

import re
import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from tests.support.servers import HOST

WRITES = frozenset(
    {"APPEND", "CLOSE", "COPY", "CREATE", "DELETE", "EXPUNGE", "MOVE", "RENAME", "STORE", "SUBSCRIBE"}
)
_LITERAL = re.compile(rb"\{(\d+)(\+?)\}\r\n\Z")


class Drop(Exception):
    """Close the connection."""


class Stall(Exception):
    """Go silent without closing."""


@dataclass(frozen=True)
class Command:
    tag: str
    name: str  # without UID; GREETING stands for the new connection itself
    arguments: str = ""
    by_uid: bool = False
    folder: str | None = None  # the one that is open
    session: dict = field(default_factory=dict, compare=False, repr=False)  # for a quirk's own notes

    def __bytes__(self):
        words = [self.tag, "UID" if self.by_uid else "", self.name, self.arguments]
        return " ".join(filter(None, words)).encode("latin-1") + b"\r\n"

    def answer(self, text):
        return [f"{self.tag} {text}\r\n".encode()]

    def changed(self, **fields):
        return replace(self, **fields)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, server):
        super().__init__((HOST, 0), _Session)
        self.upstream = server
        self.port = self.server_address[1]
        self.quirks = []  # the first is nearest to the agent
        self.schedule = None
        self.commands = []  # tests may clear this one
        self.all_commands = []
        self.bytes_to_agent = 0
        self.sessions = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.drop_all()

    def sent(self, *names):
        return [command for command in self.commands if command.name in names]

    def writes(self):
        return self.sent(*WRITES)

    def drop_all(self):
        for session in list(self.sessions):
            session.hang_up()

    def say_first(self, command, response):
        """Send the agent a response ahead of those that the server streams to this command."""
        next(session for session in list(self.sessions) if session.notes is command.session).tell([response])

    def on(self, name, action, *, after=False, times=1, when=lambda command: True):
        """Call `action(command)` at the next `times` such commands. What it returns replaces the answer."""

        def quirk(command, forward):
            nonlocal times
            if command.name != name or times <= 0 or not when(command):
                return forward(command)
            times -= 1
            responses = forward(command) if after else None
            return action(command) or responses or forward(command)

        self.quirks.insert(0, quirk)
        return quirk


def drop(command):
    raise Drop


def stall(command):
    raise Stall


def answer(text):
    return lambda command: command.answer(text)


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        proxy = self.server
        self._folder = None
        self.notes = {}
        address = (proxy.upstream.host, proxy.upstream.port)
        with suppress(Drop, OSError), socket.create_connection(address) as self._upstream:
            self._upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            proxy.sessions.add(self)
            try:
                with self._upstream.makefile("rb") as self._responses:
                    self._converse()
            except Stall:
                self.rfile.read()
            finally:
                proxy.sessions.discard(self)
                self.hang_up()

    def hang_up(self):
        for connection in (self.connection, self._upstream):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _converse(self):
        commands = [Command("*", "GREETING", session=self.notes)]
        while True:
            schedule = self.server.schedule
            for responses in schedule(commands, self._run) if schedule else map(self._run, commands):
                # A quirk may have the server work on for a client that has died.
                if not self.notes.get("deaf"):
                    self.tell(responses)
            commands = [self._next_command()]
            while self.server.schedule and self._has_more():
                commands.append(self._next_command())

    def _run(self, command):
        self.server.commands.append(command)
        self.server.all_commands.append(command)
        forward = self._forward
        for quirk in reversed(self.server.quirks):
            forward = partial(quirk, forward=forward)
        return forward(command)

    def _has_more(self):
        self.connection.setblocking(False)
        try:
            return bool(self.rfile.peek(1))
        finally:
            self.connection.setblocking(True)

    def _next_command(self):
        text = _line(self.rfile)
        while literal := _LITERAL.search(text):
            if not literal[2]:
                self.tell([b"+ go on\r\n"])
            text = b"%s{%s+}\r\n" % (text[: literal.start()], literal[1])
            text += self.rfile.read(int(literal[1])) + _line(self.rfile)
        parts = re.fullmatch(r"(?is)(\S+) (UID )?(\S+) ?(.*)\r\n", text.decode("latin-1"))
        tag, by_uid, name, arguments = parts.groups()
        if name.upper() in ("SELECT", "EXAMINE"):
            self._folder = arguments.strip('"')
        return Command(tag, name.upper(), arguments, bool(by_uid), self._folder, self.notes)

    def _forward(self, command):
        if command.name == "GREETING":
            return [self._next_response()]
        self._upstream.sendall(bytes(command))
        responses = []
        streaming = False
        while not (response := self._next_response()).startswith(f"{command.tag} ".encode()):
            responses.append(response)
            if response.startswith(b"+"):  # IDLE or AUTHENTICATE: the agent has one more line to say
                streaming = True
                threading.Thread(target=self._relay_line, daemon=True).start()
            if streaming:
                self.tell(responses)
                responses = []
        return [*responses, response]

    def _relay_line(self):
        try:
            edit = self.notes.pop("edit the next line", bytes)
            self._upstream.sendall(edit(_line(self.rfile)))
        except (Drop, OSError, ValueError):
            self.hang_up()

    def _next_response(self):
        parts = [_line(self._responses)]
        while literal := _LITERAL.search(parts[-1]):
            parts += [self._responses.read(int(literal[1])), _line(self._responses)]
        return b"".join(parts)

    def tell(self, responses):
        self.server.bytes_to_agent += sum(map(len, responses))
        self.connection.sendall(b"".join(responses))


def _line(stream):
    if not (line := stream.readline()).endswith(b"\n"):
        raise Drop
    return line
