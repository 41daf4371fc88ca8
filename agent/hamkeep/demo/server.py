"""An IMAP server on loopback that keeps its mail in memory, and ends with this process."""

import asyncio
import secrets
import threading
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec

from hamkeep.errors import HamkeepError

HOST = "127.0.0.1"
USERNAME = "sam"


@dataclass(frozen=True)
class Server:
    port: int
    password: str = field(repr=False)


@contextmanager
def throwaway_server() -> Iterator[Server]:
    if not find_spec("pymap"):
        raise HamkeepError(
            'the demo needs its mail server, pymap; in hamkeep\'s source folder, run `pip install ".[demo]"`'
        )
    started: Future[Server] = Future()
    finished = threading.Event()

    def serve() -> None:
        try:
            asyncio.run(_serve(started, finished))
        except Exception as error:
            started.set_exception(error)

    thread = threading.Thread(target=serve, name="demo server", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        finished.set()
        thread.join(5)


async def _serve(started: Future[Server], finished: threading.Event) -> None:
    from proxyprotocol.sock import SocketInfo
    from pymap.backend.dict import DictBackend
    from pymap.imap import IMAPServer, IMAPService

    password = secrets.token_hex()  # other users can reach loopback, and --corpus may be private mail
    parser = ArgumentParser()
    IMAPService.add_arguments(parser)
    DictBackend.add_subparser("dict", parser.add_subparsers())
    parser.set_defaults(debug=False, passlib_cfg=None)
    arguments = parser.parse_args(["--no-tls", "dict", "--demo-user", USERNAME, "--demo-password", password])
    backend, config = await DictBackend.init(arguments)
    config.apply_context()
    imap = IMAPServer(backend.login, config)

    # pymap's own listener keeps no hold on a session's task, so the garbage collector can hang up on it.
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await imap(reader, writer, SocketInfo.get(writer, None))

    listener = await asyncio.start_server(converse, HOST, 0)
    started.set_result(Server(listener.sockets[0].getsockname()[1], password))
    await asyncio.to_thread(finished.wait)
    listener.close()
