"""The header as classifiers get it: without others' verdicts, and without anything that tells the time.

A first run may find years of good mail and a month of spam. Dates, serial numbers and version numbers would
then teach that recent mail is spam, so every digit becomes 0 and identifiers keep only their shape.
"""

import re
import string
from collections.abc import Callable, Iterable
from functools import lru_cache

from hamkeep.mail.scripts import fold

_VALUE_LENGTH = 300
_TOTAL_LENGTH = 6_000

# Added by filters, clients and mailboxes. They leak the label, differ by folder, and senders forge them.
_ADDED = re.compile(
    r"(?:.*-)?(?:anti-?)?(?:spam|virus|junk|phish|scan|mailscanner|filter).*"
    r"|(?:x-)?(?:status|keywords|uidl?|tuid|label|lines|content-length|delivery-date|authentication-results.*)"
    r"|arc-.*|received-spf|x-received|bimi-.*|x-incoming.*|ui-(?:in|out)bound.*"
    r"|x-(?:bogo\w*|rspamd?|crm114|dspam|hamkeep|amavis|assp|barracuda|proofpoint|mimecast|ironport|cmae|cm|tm"
    r"|sa-exim|greylist|dcc|razor|pyzor|text-classification|popfile|av|kse|eset\w*|notmuch"
    r"|brightmail|sophos|getmail|fetchmail|offlineimap|mozilla|evolution|imap|imapbase|account-key|sieve"
    r"|gm|gmail|google|forwarded-encrypted|ms-exchange|ms-office365|ms-\w*traffic\w*|ms-user\w*|microsoft"
    r"|forefront|eop\w*|message-delivery|message-info|sid|ymail\w*|yahoofilteredbulk|sonic|apple-action"
    r"|apple-movetofolder|icl|icloud|clx|me|pm|ui|gmx|authority-analysis|suspected|folder)(?:-.*)?"
)
# A mailing list names itself in a dozen fields, and counting classifiers take each for fresh evidence.
_SAME_AS_LIST_ID = re.compile(r"list-(?!id$).*|x-(?:mailman.*|beenthere|loop)|(?:x-)?mailing-list|errors-to")

_MASK = bytes.maketrans(
    f"{string.digits}{string.ascii_uppercase}".encode(), f"0000000000{string.ascii_lowercase}".encode()
)
_SHAPES = bytes(ord("x") if bytes([byte]).isalnum() else byte for byte in range(256))
_TIME = re.compile(
    r"0(?:0:00(?::00)?(?![\w:])|000-00-00|[ -](?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[ -]00)"
)
_SERIAL = re.compile(r"\b(?:(?=[a-z]*+0)[a-z0]{8,}+(?![.@])|[a-z0+/=_]{32,}+)", re.ASCII)
# Queue ids, IPv6 addresses and ciphers.
_RELAY_NOISE = re.compile(r" (?:id \S++|\((?:version=|using tls)[^)]*+\)|[(\[]*+(?:ipv0|[0a-f]{1,4}):\S*+)")
_BOUNDARY = re.compile(r'boundary=("[^"]*+|[^;]*+)')
# Two patterns, because one that starts with fixed characters is found several times faster.
_YEAR_19XX = re.compile(r"19(?<![\d$]..)[89]\d(?!\d)")
_YEAR_20XX = re.compile(r"20(?<![\d$]..)[0-6]\d(?!\d)")
_SPAM_MARK = re.compile(r"\A[\[{*]++ ?(?:spam|junk)\?? ?[\]}*]++ ?", re.IGNORECASE)
_SIGNER = re.compile(r"d=(?<!\wd=)([\w.-]++)")


def informative_headers(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the fields as classifiers get them. Past a total length, the topmost are left out."""
    kept = [(name, rule(value)) for name, value in headers if (rule := _rule_for(name))]
    excess = sum([len(value) for _, value in kept]) - _TOTAL_LENGTH
    if excess <= 0:
        return kept
    trimmed = []
    for name, value in kept:
        if excess > 0 and name not in ("from", "subject"):
            excess -= len(value)
        else:
            trimmed.append((name, value))
    return trimmed


def plain_subject(subject: str) -> str:
    """Return the subject folded, and without the mark that another filter has put before it."""
    return fold(_SPAM_MARK.sub("", subject, 1)).text


def without_years(text: str) -> str:
    return _YEAR_19XX.sub("yyyy", _YEAR_20XX.sub("yyyy", text))


def signer(signature: str) -> str:
    """Return the domain that a DKIM signature names, or an empty string."""
    found = _SIGNER.search(signature)
    return found[1].lower()[-100:] if found else ""


@lru_cache(maxsize=2048)
def _rule_for(name: str) -> Callable[[str], str] | None:
    if _ADDED.fullmatch(name) or _SAME_AS_LIST_ID.fullmatch(name):
        return None
    if name.endswith(("date", "time", "timestamp", "thread-index")):
        return _nothing
    if name.endswith(("message-id", "in-reply-to", "references", "content-id")):
        return _identifier
    rules = {"subject": _subject, "received": _relay, "content-type": _content_type, "dkim-signature": signer}
    return rules.get(name, _general)


def _nothing(_value: str) -> str:
    return ""


def _subject(value: str) -> str:
    return without_years(plain_subject(value[:_VALUE_LENGTH]))


def _general(value: str) -> str:
    return _timeless(value[:_VALUE_LENGTH].encode().translate(_MASK))


@lru_cache(maxsize=4096)
def _timeless(masked: bytes) -> str:
    value = masked.decode()
    if not value.isascii():
        value = fold(value).text.lower().encode().translate(_MASK).decode()
    return "" if _TIME.search(value) else _SERIAL.sub("0", value)


def _relay(value: str) -> str:
    hosts, _id, rest = (value.rpartition(";")[0] or value)[: 2 * _VALUE_LENGTH].partition(" id ")
    return _route(f"{hosts} {rest.partition(' ')[2]}".encode().translate(_MASK))


@lru_cache(maxsize=4096)
def _route(masked: bytes) -> str:
    return _general(_RELAY_NOISE.sub("", masked.decode()).strip())


def _identifier(value: str) -> str:
    local, at, domain = value.partition(">")[0].rpartition("<")[2].rpartition("@")
    return f"{_shape(local)}@{_general(domain)}" if at else _shape(domain)


def _content_type(value: str) -> str:
    return _general(_BOUNDARY.sub(lambda boundary: f"boundary={_shape(boundary[1])}", value.lower()))


def _shape(identifier: str) -> str:
    return identifier[:60].encode().translate(_SHAPES).decode()
