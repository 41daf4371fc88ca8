"""Serving the clients. All of them share one thread, so one that is slow or silent costs only its socket."""

import asyncio
import logging
import time
from contextlib import closing, suppress
from functools import partial

from hamkeep.app.delivery.open_accounts import OpenAccounts
from hamkeep.app.delivery.verdicts import Answer, answer_for, load_libraries, recipient
from hamkeep.config import Account
from hamkeep.errors import describe_error, gist
from hamkeep.log_context import account_at_work
from hamkeep.printable import printable
from hamkeep.service.service import Service
from hamkeep.spamd.requests import Code, Command, Refusal, Request, read_request
from hamkeep.spamd.responses import PONG, refusing, response
from hamkeep.spamd.spool import Spool
from hamkeep.spamd.workers import Workers
from hamkeep.terms import Verdict

logger = logging.getLogger(__name__)

LARGEST_JUDGED = 10 * 1024 * 1024  # bytes
VERDICT_SECONDS = 5  # Dovecot gives a filter 10
CLIENT_SECONDS = 30  # for all of a request and its response
MOST_CLIENTS = 256
_QUIET_SECONDS = 600  # before a warning is repeated


class Clients:
    def __init__(self, service: Service) -> None:
        self.accounts = OpenAccounts()
        self._service = service
        self._workers = Workers()
        self._workers.submit(load_libraries)
        self._connected: dict[asyncio.StreamWriter, None] = {}  # the oldest first
        self._warned_at: dict[str, float] = {}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connected) >= MOST_CLIENTS:
            self._hang_up(next(iter(self._connected)))  # the oldest is the likeliest to be stuck
        self._connected[writer] = None
        try:
            with suppress(ConnectionError, TimeoutError), closing(Spool()) as message:
                async with asyncio.timeout(CLIENT_SECONDS):
                    await self._converse(reader, writer, message)
                    writer.close()
                    await writer.wait_closed()
        except Exception as error:
            self.warn(describe_error(error))
        finally:
            self._hang_up(writer)

    def warn(self, text: str) -> None:
        now = time.monotonic()
        if now >= self._warned_at.get(gist(text), -_QUIET_SECONDS) + _QUIET_SECONDS:
            self._warned_at[gist(text)] = now
            logger.warning("spamd: %s", text)

    def _hang_up(self, writer: asyncio.StreamWriter) -> None:
        self._connected.pop(writer, None)
        writer.transport.abort()

    async def _converse(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, message: Spool
    ) -> None:
        try:
            request = await read_request(reader, message)
            if request is None or request.command == Command.SKIP:
                return
            if request.command == Command.PING:
                writer.write(PONG)
                return
            if request.command == Command.TELL:
                raise Refusal(Code.UNAVAILABLE, "TELL is refused: hamkeep learns only from the mailbox")
            answer = await self._answer(request, message)
            self._service.metrics.count_answer(answer.verdict if answer else None)
            for piece in response(request, answer, message):
                writer.write(piece)
                await writer.drain()
        except Refusal as refusal:
            self.warn(str(refusal))
            writer.write(refusing(refusal))

    async def _answer(self, request: Request, message: Spool) -> Answer | None:
        """Return None to let the message through. Whatever goes wrong ends in that."""
        if not (account := recipient(self._service.config, request.user)):
            logger.debug("spamd: no account is named %s", printable(request.user, 100))
            self.warn(
                'a request names no account, so its mail is let through; log_level = "debug" says whose'
            )
            return None
        if message.size > LARGEST_JUDGED:
            return None
        try:
            async with asyncio.timeout(VERDICT_SECONDS):
                answer = await asyncio.wrap_future(
                    self._workers.submit(partial(self._judge, account, message))
                )
        except Exception as error:
            cause = "the verdict took too long" if isinstance(error, TimeoutError) else describe_error(error)
            self.warn(f"{account.name}: mail is let through: {cause}")
            return None
        if answer and (answer.verdict != Verdict.HAM or answer.folder):
            self._service.expect_mail(account.name)
        return answer

    def _judge(self, account: Account, message: Spool) -> Answer | None:
        account_at_work.set(account.name)
        return answer_for(account, self.accounts, message.read(0, message.size))
