"""From what a server or the system says, to an error that names the cause and its remedy."""

import re
import ssl

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.client import Answer, Request
from hamkeep.imap.errors import CertificateRejected, ConnectionLost, MailboxUnavailable, Refused, Throttled
from hamkeep.printable import printable

_THROTTLING = re.compile(
    r"throttl|Backoff Time|\[LIMIT\]|bandwidth|rate limit|too many (\w+ )?(connection|request|command|login)",
    re.IGNORECASE,
)
_SUGGESTED_WAIT = re.compile(r"Backoff Time: (\d{1,9}) milliseconds", re.IGNORECASE)  # Exchange
_NOT_CONNECTED = re.compile(r"authenticated but not connected", re.IGNORECASE)  # Exchange
PASSING_TROUBLE = re.compile(r"\[(UNAVAILABLE|SERVERBUG|INUSE)\]", re.IGNORECASE)  # RFC 5530


def refusal_of(account: Account, request: Request, answer: Answer) -> Refused:
    """Return the error for a NO or a BAD. Raises what concerns the whole account."""
    reason = printable(answer.words, 300)
    if failure := turned_away(account, reason, _without_name(reason, request.folder)):
        raise failure
    unsure = bool(PASSING_TROUBLE.search(reason))
    return Refused(f"{account.host} refused {request.doing}: {reason}", may_have_acted=unsure)


def asks_for_a_pause(request: Request, answer: Answer) -> bool:
    """Whether this OK is Gmail's `Success [THROTTLED]`."""
    return "[THROTTLED]" in answer.words and "[THROTTLED]" in _without_name(answer.words, request.folder)


def why_lost(account: Account, doing: str, error: Exception) -> HamkeepError:
    where = f"{account.host}:{account.port}"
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
    if doing == "logging in" and account.master_user:
        remedy = f"; check that {account.username} exists, since Dovecot hangs up if not"
    reason = said(error)
    failure = ConnectionLost(f"the connection to {where} failed while {doing}: {reason}{remedy}")
    return turned_away(account, reason) or failure


def turned_away(account: Account, reason: str, own_words: str | None = None) -> HamkeepError | None:
    """Return the error if this refusal concerns the whole account, whichever command it answers."""
    own_words = reason if own_words is None else own_words
    if _THROTTLING.search(own_words):
        suggested = _SUGGESTED_WAIT.search(reason)
        seconds = int(suggested[1]) / 1000 if suggested else None
        return Throttled(f"{account.host} asks for a pause: {reason}", seconds)
    if _NOT_CONNECTED.search(own_words):
        return MailboxUnavailable(
            f"{account.host} took the login but will not open the mailbox ({reason}); turn on IMAP for "
            f"{account.username}, and sign in as that very account with `hamkeep login`"
        )
    return None


def said(error: Exception, secret: str = "") -> str:
    """The server's or the system's own words, without the libraries' wrapping."""
    text = getattr(error, "strerror", None) or str(error)
    if secret:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    text = re.sub(r"^(command: \w+ => |\w+ failed: |\w+ command error: BAD )", "", text)
    if quoted := re.fullmatch(r"""\[?b['"](.*)['"]\]?""", text):
        text = quoted[1]
    return printable(text, 300)


def _without_name(words: str, folder: str) -> str:
    """Servers repeat the name in their answers, and a folder may well be called Bandwidth."""
    return re.sub(rf"(?<![\w\[]){re.escape(folder)}(?![\w\]])", "", words, count=1) if folder else words
