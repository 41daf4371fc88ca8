"""One logged-in connection, on which every command has a deadline and every failure a known kind."""

import imaplib
import logging
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import NamedTuple, Self

from imapclient.exceptions import ProtocolError

from hamkeep.batching import batches
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.client import Answer, Client, Request
from hamkeep.imap.credentials import Credential, obtain_credential
from hamkeep.imap.deadline import deadline
from hamkeep.imap.errors import (
    CertificateRejected,
    ConnectionLost,
    Interrupted,
    LoginRefused,
    MailboxUnavailable,
    Refused,
    Throttled,
)
from hamkeep.imap.failures import asks_for_a_pause, refusal_of, said, turned_away, why_lost
from hamkeep.imap.listing import Listing
from hamkeep.imap.login import log_in
from hamkeep.imap.master_login import verified_inbox
from hamkeep.imap.replies import Piece, folder_statuses
from hamkeep.imap.tls import tls_context

logger = logging.getLogger(__name__)

# Few enough to fit a socket's buffer, so that neither side can block while the other is writing.
MOST_IN_FLIGHT = 100
# A command may take this many times the silence that `timeout` allows.
_DEADLINE_IN_TIMEOUTS = 5
_PROBE_SECONDS = 10.0

_NONSENSE = (ProtocolError, ValueError, LookupError, TypeError, AttributeError)  # from parsing a reply


@dataclass
class Selection:
    """The folder that is open."""

    name: str
    uidvalidity: int
    writable: bool
    uidnext: int
    uidnext_as_of: int | None  # it holds while the client's count of arrivals is this
    surveyed: tuple[int, int] | None = None  # the client's two counts, when its status was last taken


class Reply(NamedTuple):
    refusal: Refused | None
    data: dict[str, list[Piece]]  # what came since the answer before, which may belong to a later one
    turn: int  # how many answers of its exchange came before it
    arrivals: int
    exists: int  # messages in the open folder, as of this reply


class Connection:
    """For one thread at a time."""

    def __init__(self, account: Account, credential: Credential | None = None) -> None:
        self._account = account
        self._credential = credential
        self._client: Client | None = None
        self._slowed_down = False
        self.namespaces = Listing()
        self.capabilities: frozenset[str] = frozenset()
        self.refused_credential: Credential | None = None
        self.interrupted = False  # set from any thread, to end the work before its next command
        self.selected: Selection | None = None
        self.logins = 0
        self.verified_inbox: int | None = None  # the UIDVALIDITY under which a master login was verified
        self.waiting_since: float | None = None  # for the server, by the monotonic clock

    def __enter__(self) -> Self:
        self.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def host(self) -> str:
        return self._account.host

    @property
    def is_open(self) -> bool:
        return self._client is not None

    @property
    def is_gmail(self) -> bool:
        return "X-GM-EXT-1" in self.capabilities

    def connect(self, credential: Credential | None = None) -> None:
        """Log in, unless already logged in."""
        if self._client:
            return
        credential = credential or self._credential or obtain_credential(self._account)
        try:
            self._open(credential)
        except LoginRefused:
            if not credential.is_token or self._credential:
                raise
            self._open(obtain_credential(self._account, renew=True))
        if self._account.master_user:
            try:
                self._verify_master_login(credential)
            except BaseException:
                self.discard()
                raise

    @property
    def counts(self) -> tuple[int, int]:
        """Of the open folder: how often mail has been announced, and how many messages it holds."""
        return (self._client.arrivals, self._client.exists) if self._client else (0, 0)

    def probe(self) -> None:
        """End IDLE, or let go of a connection that died in a suspend, a NAT table, or with its token."""
        if self._client:
            check = Request("NOOP", "checking the connection")
            try:
                with self.command(check.doing, min(_PROBE_SECONDS, self._account.timeout)) as client:
                    idling = client.is_idling
                    answer = client.end_idle() if idling else client.answer_to(*client.send_all([check]))
                if self._refusal(check, answer):
                    self.discard()
            except ConnectionLost:
                pass

    def idle(self) -> bool:
        """Begin IDLE (RFC 2177), which lasts until the next `probe`. Returns whether the server agreed."""
        request = Request("IDLE", "waiting for mail")
        with self.command(request.doing) as client:
            answer = client.start_idle()
        if answer and (refusal := self._refusal(request, answer)):
            logger.debug("%s: %s", self._account.name, refusal)
        return answer is None

    def fileno(self) -> int:
        assert self._client
        descriptor: int = self._client.socket().fileno()
        return descriptor

    def has_news(self) -> bool:
        return not self._client or self._client.has_news()

    def take_pause(self) -> Throttled | None:
        """Once only, a request for a pause that failed no command."""
        asked, self._slowed_down = self._slowed_down, False
        return (
            Throttled(f"{self._account.host} is throttling this account, so hamkeep pauses")
            if asked
            else None
        )

    def close(self) -> None:
        self.interrupted = False
        if self._client:
            with suppress(HamkeepError), self.command("logging out", 1) as client:
                if client.is_idling:
                    client.end_idle()
                client.logout()
        self.discard()

    def discard(self) -> None:
        client, self._client, self.selected = self._client, None, None
        if client:
            with suppress(OSError):
                client.shutdown()

    def exchange(self, requests: Sequence[Request]) -> list[Reply]:
        """Send them together, and return their replies in that order. A refusal does not stop the next.

        The server may run them side by side, unless one would affect another (RFC 9051 §5.5).
        """
        answered: list[Reply] = []
        for window in batches(requests, MOST_IN_FLIGHT):
            doing = next((each.doing for each in window if each.words.startswith("UID")), window[0].doing)
            with self.command(doing) as client:
                tags = client.send_all(window)
                answers = {
                    tag: (answer, turn, self.counts)
                    for turn, (tag, answer) in enumerate(client.answers_to(tags), len(answered))
                }
            for request, tag in zip(window, tags, strict=True):
                answer, turn, counts = answers[tag]
                answered.append(Reply(self._refusal(request, answer), answer.data, turn, *counts))
        return answered

    @contextmanager
    def parsing(self, doing: str) -> Iterator[None]:
        try:
            yield
        except _NONSENSE:
            raise self._garbled(doing) from None

    @contextmanager
    def command(self, doing: str, seconds: float | None = None) -> Iterator[Client]:
        client, host = self._client, self._account.host
        if self.interrupted:
            raise Interrupted
        if client is None:
            raise ConnectionLost(f"the connection to {host} was lost before {doing}")
        try:
            limit = seconds or _DEADLINE_IN_TIMEOUTS * self._account.timeout
            with self._waiting(), deadline(client.socket(), limit):
                yield client
        except (imaplib.IMAP4.abort, OSError) as error:
            self.discard()
            raise self._lost(doing, error) from None
        except imaplib.IMAP4.error as error:
            if type(error) is imaplib.IMAP4.error:
                reason = said(error)
                raise turned_away(self._account, reason) or Refused(
                    f"{host} refused {doing}: {reason}"
                ) from None
            raise self._garbled(doing) from None
        except _NONSENSE:
            raise self._garbled(doing) from None

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self.waiting_since = time.monotonic()
        try:
            yield
        finally:
            self.waiting_since = None

    def _refusal(self, request: Request, answer: Answer) -> Refused | None:
        """Raises what concerns the whole account."""
        if not answer.ok:
            return refusal_of(self._account, request, answer)
        self._slowed_down |= asks_for_a_pause(request, answer)
        return None

    def _open(self, credential: Credential, username: str | None = None) -> None:
        account = self._account
        context = None if account.security == "none" else tls_context(account.ca_file)
        try:
            with self._waiting():
                self._client = Client(
                    account.host,
                    account.port,
                    ssl=account.security == "tls",
                    ssl_context=context,
                    timeout=account.timeout,
                )
            self.logins += 1
        except (imaplib.IMAP4.error, OSError, UnicodeError) as error:
            raise self._lost("connecting", error) from None
        try:
            if account.security == "starttls":
                self._start_tls(context)
            self._log_in(credential, username or account.username)
            self._read_capabilities()
            self._introduce()
        except BaseException:
            self.discard()
            raise

    def _verify_master_login(self, credential: Credential) -> None:
        def inbox_of(username: str) -> int:
            self.discard()  # a limit on connections must not pass for a refusal of that name
            self._open(credential, username)
            return self._inbox_uidvalidity()

        if (inbox := self._inbox_uidvalidity()) != self.verified_inbox:
            self.verified_inbox = verified_inbox(self._account, inbox, inbox_of)

    def _inbox_uidvalidity(self) -> int:
        request = Request("STATUS INBOX (UIDVALIDITY)", "checking INBOX")
        (reply,) = self.exchange([request])
        if reply.refusal:
            raise reply.refusal
        with self.parsing(request.doing):
            return list(folder_statuses(reply.data["STATUS"]))[-1][1][b"UIDVALIDITY"]

    def _start_tls(self, context: ssl.SSLContext | None) -> None:
        with self.command("starting TLS") as client:
            if not client.has_capability("STARTTLS"):
                raise CertificateRejected(
                    f'{self._account.host} does not offer STARTTLS; try security = "tls" and port 993'
                )
            client.starttls(context)

    def _log_in(self, credential: Credential, username: str) -> None:
        with self.command("logging in") as client:
            try:
                log_in(client, self._account, credential, username)
            except (LoginRefused, MailboxUnavailable, Throttled):
                self.refused_credential = credential
                raise

    def _read_capabilities(self) -> None:
        # Only now, since iCloud tells a stranger very little.
        with self.command("reading capabilities") as client:
            self.capabilities = frozenset(name.decode() for name in client.capabilities())
            if "NAMESPACE" in self.capabilities:
                personal, others, shared = client.namespace()
                foreign = tuple(prefix for prefix, _ in (*(others or ()), *(shared or ())) if prefix)
                self.namespaces = Listing((), personal[0][0] if personal else "", foreign)

    def _introduce(self) -> None:
        """NetEase opens no folder for a client that has not, and it also hosts other people's domains."""
        if "ID" in self.capabilities:
            self.exchange([Request(f'ID ("name" "hamkeep" "version" "{_version()}")', "naming the client")])

    def _lost(self, doing: str, error: Exception) -> HamkeepError:
        # imaplib quotes what it could not read, which may be mail.
        if "unexpected" in str(error) and not isinstance(error, ssl.SSLCertVerificationError):
            return self._garbled(doing)
        return why_lost(self._account, doing, error)

    def _garbled(self, doing: str) -> ConnectionLost:
        self.discard()
        return ConnectionLost(f"{self._account.host} sent something that is not IMAP while {doing}")


@cache
def _version() -> str:
    return version("hamkeep")
