"""One logged-in connection, on which every command has a deadline and every failure a known kind."""

import imaplib
import logging
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import NamedTuple, Self

from imapclient.exceptions import LoginError
from imapclient.imap_utf7 import decode as decode_folder_name
from imapclient.imap_utf7 import encode as encode_folder_name

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.client import Client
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
from hamkeep.imap.tls import tls_context
from hamkeep.printable import printable

logger = logging.getLogger(__name__)

# A command may take this many times the silence that `timeout` allows.
_DEADLINE_IN_TIMEOUTS = 5
_PROBE_SECONDS = 10.0

_THROTTLING = re.compile(
    r"throttl|Backoff Time|\[LIMIT\]|bandwidth|rate limit|too many (\w+ )?(connection|request|command|login)",
    re.IGNORECASE,
)
_SUGGESTED_WAIT = re.compile(r"Backoff Time: (\d{1,9}) milliseconds", re.IGNORECASE)  # Exchange
_NOT_CONNECTED = re.compile(r"authenticated but not connected", re.IGNORECASE)  # Exchange
_PASSING_TROUBLE = re.compile(r"\[(UNAVAILABLE|SERVERBUG|INUSE)\]", re.IGNORECASE)  # RFC 5530


class ListedFolder(NamedTuple):
    name: str
    attributes: frozenset[str] = frozenset()  # in lower case, since Cyrus can say \junk
    separator: str | None = "/"


class Listing(NamedTuple):
    folders: list[ListedFolder]
    personal_prefix: str = ""  # "INBOX." where all folders live under the inbox
    foreign_prefixes: tuple[str, ...] = ()  # other users' and shared folders


class Selection(NamedTuple):
    """The folder that is open."""

    name: str
    uidvalidity: int
    writable: bool


class Connection:
    """For one thread at a time."""

    def __init__(self, account: Account, credential: Credential | None = None) -> None:
        self._account = account
        self._credential = credential
        self._client: Client | None = None
        self._namespaces = Listing([])
        self._passed_over: set[bytes] = set()
        self.capabilities: frozenset[str] = frozenset()
        self.refused_credential: Credential | None = None
        self.interrupted = False  # set from any thread, to end the work before its next command
        self.selected: Selection | None = None
        self.pause_asked: Throttled | None = None  # set from any thread, for `take_pause`

    def __enter__(self) -> Self:
        self.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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

    def probe(self) -> None:
        """Let go of a connection that died unnoticed: in a suspend, a NAT table, or with its token."""
        if pause := self.take_pause():
            raise pause
        if self._client:
            seconds = min(_PROBE_SECONDS, self._account.timeout)
            try:
                with self.command("checking the connection", seconds) as client:
                    client.noop()
                    client.drop_notices()
            except (ConnectionLost, Refused):
                self.discard()

    def take_pause(self) -> Throttled | None:
        """Once only, a request for a pause that failed no command of this connection."""
        pause, self.pause_asked = self.pause_asked, None
        if self._client and self._client.was_slowed_down:
            self._client.was_slowed_down = False
            return pause or Throttled(f"{self._account.host} is throttling this account, so hamkeep pauses")
        return pause

    def close(self) -> None:
        self.interrupted = False
        if self._client:
            with suppress(HamkeepError), self.command("logging out", 1) as client:
                client.logout()
        self.discard()

    def discard(self) -> None:
        client, self._client, self.selected = self._client, None, None
        if client:
            with suppress(OSError):
                client.shutdown()

    @contextmanager
    def command(self, doing: str, seconds: float | None = None) -> Iterator[Client]:
        client, host = self._client, self._account.host
        if self.interrupted:
            raise Interrupted
        if client is None:
            raise ConnectionLost(f"the connection to {host} was lost before {doing}")
        try:
            with deadline(client.socket(), seconds or _DEADLINE_IN_TIMEOUTS * self._account.timeout):
                yield client
        except imaplib.IMAP4.readonly:
            self.discard()  # imaplib would refuse every further command
            raise Refused(f"{host} refused {doing}: the folder is read-only") from None
        except (imaplib.IMAP4.abort, OSError) as error:
            self.discard()
            raise self._lost(doing, error) from None
        except imaplib.IMAP4.error as error:
            if type(error) is imaplib.IMAP4.error or "command error: BAD" in str(error):
                reason = _said(error)
                unsure = bool(_PASSING_TROUBLE.search(reason))
                refusal = Refused(f"{host} refused {doing}: {reason}", may_have_acted=unsure)
                raise self._turned_away(reason, client.without_folder_name(reason)) or refusal from None
            raise self._garbled(doing) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._garbled(doing) from None

    def list_folders(self) -> Listing:
        with self.command("listing folders") as client:
            listed = client.list_undecoded()
        folders = []
        for attributes, separator, spelling in listed:
            if name := _folder_name(spelling):
                marks = frozenset(attribute.decode("latin-1").lower() for attribute in attributes)
                folders.append(ListedFolder(name, marks, separator.decode("latin-1") if separator else None))
            elif spelling not in self._passed_over:
                self._passed_over.add(spelling)
                shown = printable(spelling.decode(errors="replace"), 100)
                logger.info(
                    "%s: passing over the folder %s, whose name is not valid in IMAP; rename it",
                    self._account.name,
                    shown,
                )
        if not any(folder.name.upper() == "INBOX" for folder in folders):
            raise Refused(f"{self._account.host} listed no inbox, so its list of folders cannot be trusted")
        return self._namespaces._replace(folders=folders)

    def _open(self, credential: Credential) -> None:
        account = self._account
        context = None if account.security == "none" else tls_context(account.ca_file)
        try:
            self._client = Client(
                account.host,
                account.port,
                ssl=account.security == "tls",
                ssl_context=context,
                timeout=account.timeout,
            )
        except (imaplib.IMAP4.error, OSError, UnicodeError) as error:
            raise self._lost("connecting", error) from None
        try:
            if account.security == "starttls":
                self._start_tls(context)
            self._log_in(credential)
            self._read_capabilities()
            self._introduce()
        except BaseException:
            self.discard()
            raise

    def _start_tls(self, context: ssl.SSLContext | None) -> None:
        with self.command("starting TLS") as client:
            if not client.has_capability("STARTTLS"):
                raise CertificateRejected(
                    f'{self._account.host} does not offer STARTTLS; try security = "tls" and port 993'
                )
            client.starttls(context)

    def _log_in(self, credential: Credential) -> None:
        host, username, secret = self._account.host, self._account.username, credential.secret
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
                self._namespaces = Listing([], personal[0][0] if personal else "", foreign)

    def _introduce(self) -> None:
        """NetEase opens no folder for a client that has not, and it also hosts other people's domains."""
        if "ID" in self.capabilities:
            with suppress(Refused), self.command("naming the client") as client:
                client.introduce_as("hamkeep", version("hamkeep"))

    def _lost(self, doing: str, error: Exception) -> HamkeepError:
        where = f"{self._account.host}:{self._account.port}"
        if isinstance(error, ssl.SSLCertVerificationError):
            return CertificateRejected(
                f"the certificate of {where} is not trusted ({error.verify_message}); check the host name, "
                "or set ca_file if the server has a certificate of its own"
            )
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return CertificateRejected(f'{where} does not start with TLS; try security = "starttls"')
        if isinstance(error, TimeoutError):
            return ConnectionLost(f"{where} went silent while {doing}")
        if "unexpected" in str(error):  # imaplib quotes what it could not read, which may be mail
            return self._garbled(doing)
        reason = _said(error)
        failure = ConnectionLost(f"the connection to {where} failed while {doing}: {reason}")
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


def _folder_name(spelling: bytes) -> str | None:
    """None unless it is proper modified UTF-7 (RFC 3501 §5.1.3), and so can be sent back as it came."""
    with suppress(UnicodeError):
        name: str = decode_folder_name(spelling)
        if encode_folder_name(name) == spelling:
            return name
    return None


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
