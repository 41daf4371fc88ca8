"""One logged-in connection, on which every command has a deadline and every failure a known kind."""

import imaplib
import logging
import re
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import NamedTuple, Self

from imapclient.exceptions import LoginError, ProtocolError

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
from hamkeep.imap.listing import Listing
from hamkeep.imap.master_login import verified_inbox
from hamkeep.imap.replies import Piece, folder_statuses
from hamkeep.imap.tls import tls_context
from hamkeep.printable import printable

logger = logging.getLogger(__name__)

# Few enough to fit a socket's buffer, so that neither side can block while the other is writing.
MOST_IN_FLIGHT = 100
# A command may take this many times the silence that `timeout` allows.
_DEADLINE_IN_TIMEOUTS = 5
_PROBE_SECONDS = 10.0

_NONSENSE = (ProtocolError, ValueError, LookupError, TypeError, AttributeError)  # from parsing a reply
_THROTTLING = re.compile(
    r"throttl|Backoff Time|\[LIMIT\]|bandwidth|rate limit|too many (\w+ )?(connection|request|command|login)",
    re.IGNORECASE,
)
_SUGGESTED_WAIT = re.compile(r"Backoff Time: (\d{1,9}) milliseconds", re.IGNORECASE)  # Exchange
_NOT_CONNECTED = re.compile(r"authenticated but not connected", re.IGNORECASE)  # Exchange
_PASSING_TROUBLE = re.compile(r"\[(UNAVAILABLE|SERVERBUG|INUSE)\]", re.IGNORECASE)  # RFC 5530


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
                reason = _said(error)
                raise self._turned_away(reason) or Refused(f"{host} refused {doing}: {reason}") from None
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
        if answer.ok:  # where Gmail says `Success [THROTTLED]`
            if "[THROTTLED]" in answer.words:
                self._slowed_down |= "[THROTTLED]" in _without_name(answer.words, request.folder)
            return None
        reason = printable(answer.words, 300)
        if failure := self._turned_away(reason, _without_name(reason, request.folder)):
            raise failure
        unsure = bool(_PASSING_TROUBLE.search(reason))
        return Refused(f"{self._account.host} refused {request.doing}: {reason}", may_have_acted=unsure)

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
        host, secret = self._account.host, credential.secret
        with self.command("logging in") as client:
            try:
                _authenticate(client, username, credential, self._account.master_user)
            except LoginError as error:
                # imapclient reports a dropped connection as a refusal too.
                if isinstance(error.__context__, imaplib.IMAP4.abort):
                    raise error.__context__ from None
                reason = _said(error, secret)
                if _PASSING_TROUBLE.search(reason):
                    raise ConnectionLost(f"{host} cannot take logins just now: {reason}") from None
                self.refused_credential = credential
                remedy = "run `hamkeep login`" if credential.is_token else "check the username and password"
                if master := self._account.master_user:
                    remedy = f"check that this user exists, and the password of the master user {master}"
                raise self._turned_away(reason) or LoginRefused(
                    f"{host} refused the login of {username} ({reason}); {remedy}"
                ) from None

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
        where = f"{self._account.host}:{self._account.port}"
        if isinstance(error, ssl.SSLCertVerificationError):
            return CertificateRejected(
                f"the certificate of {where} is not trusted ({error.verify_message}); check the host name, "
                "or set ca_file if the server has a certificate of its own"
            )
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return CertificateRejected(f'{where} does not start with TLS; try security = "starttls"')
        remedy = "; check host, port and security, and your network" * (doing == "connecting")
        if isinstance(error, TimeoutError):
            return ConnectionLost(f"{where} went silent while {doing}{remedy}")
        if "unexpected" in str(error):  # imaplib quotes what it could not read, which may be mail
            return self._garbled(doing)
        if doing == "logging in" and self._account.master_user:
            remedy = f"; check that {self._account.username} exists, since Dovecot hangs up if not"
        reason = _said(error)
        failure = ConnectionLost(f"the connection to {where} failed while {doing}: {reason}{remedy}")
        return self._turned_away(reason) or failure

    def _turned_away(self, reason: str, own_words: str | None = None) -> HamkeepError | None:
        """Refusals that concern the whole account, whichever command they answer."""
        host, username = self._account.host, self._account.username
        own_words = reason if own_words is None else own_words
        if _THROTTLING.search(own_words):
            suggested = _SUGGESTED_WAIT.search(reason)
            seconds = int(suggested[1]) / 1000 if suggested else None
            return Throttled(f"{host} asks for a pause: {reason}", seconds)
        if _NOT_CONNECTED.search(own_words):
            return MailboxUnavailable(
                f"{host} took the login but will not open the mailbox ({reason}); turn on IMAP for "
                f"{username}, and sign in as that very account with `hamkeep login`"
            )
        return None

    def _garbled(self, doing: str) -> ConnectionLost:
        self.discard()
        return ConnectionLost(f"{self._account.host} sent something that is not IMAP while {doing}")


@cache
def _version() -> str:
    return version("hamkeep")


def _without_name(words: str, folder: str) -> str:
    """Servers repeat the name in their answers, and a folder may well be called Bandwidth."""
    return re.sub(rf"(?<![\w\[]){re.escape(folder)}(?![\w\]])", "", words, count=1) if folder else words


def _authenticate(client: Client, username: str, credential: Credential, master_user: str | None) -> None:
    secret = credential.secret
    if master_user:
        client.plain_login(master_user, secret, authorization_identity=username)  # RFC 4616 §2
    elif credential.is_token:
        if client.has_capability("AUTH=OAUTHBEARER") and not client.has_capability("AUTH=XOAUTH2"):
            client.oauthbearer_login(username, secret)
        else:
            client.oauth2_login(username, secret)
    elif (
        re.fullmatch(r"[\w.@+'=-]+", username, re.ASCII)
        and re.fullmatch(r"[ -~]*", secret)
        and not client.has_capability("LOGINDISABLED")
    ):
        client.login(username, secret)
    else:
        client.plain_login(username, secret)  # LOGIN, as imaplib sends it, carries only plain ASCII


def _said(error: Exception, secret: str = "") -> str:
    """The server's or the system's own words, without the libraries' wrapping."""
    text = getattr(error, "strerror", None) or str(error)
    if secret:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    text = re.sub(r"^(command: \w+ => |\w+ failed: |\w+ command error: BAD )", "", text)
    if quoted := re.fullmatch(r"""\[?b['"](.*)['"]\]?""", text):
        text = quoted[1]
    return printable(text, 300)
