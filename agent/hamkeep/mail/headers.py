"""The header as classifiers get it: without others' verdicts, and without anything that tells the time.

A first run may find years of good mail and a month of spam. Dates, serial numbers and version numbers would
then teach that recent mail is spam, so every digit becomes 0 and identifiers keep only their shape.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from hamkeep.mail.scripts import fold

_VALUE_LENGTH = 300
_RELAY_COUNT = 8

# Added by filters, clients and mailboxes. They leak the label, differ by folder, and senders forge them.
_ADDED = re.compile(
    r"(?:.*-)?(?:anti-?)?(?:spam|virus|junk|phish|scan|mailscanner|filter).*"
    r"|(?:x-)?(?:status|keywords|uidl?|tuid|label|lines|content-length|delivery-date|authentication-results.*)"
    r"|arc-.*|received-spf|x-received|bimi-.*"
    r"|x-(?:bogosity|rspamd?|crm114|dspam|hamkeep|amavis|assp|barracuda|proofpoint|mimecast|ironport|cmae"
    r"|brightmail|sophos|getmail|fetchmail|offlineimap|mozilla|evolution|imap|imapbase|account-key|sieve"
    r"|gm|gmail|google|forwarded-encrypted|ms-exchange|ms-office365|ms-traffictypediagnostic|microsoft"
    r"|forefront|eop\w*|message-delivery|message-info|sid|ymail|ymailisg|yahoofilteredbulk|sonic|apple-action"
    r"|apple-movetofolder|icl|icloud|clx|me|pm|ui|gmx|authority-analysis|suspected|folder)(?:-.*)?"
)
_NO_DIGITS = bytes.maketrans(b"123456789", b"000000000")
_SHAPES = bytes(ord("x") if bytes([byte]).isalnum() else byte for byte in range(256))
_TIME = re.compile(r"0:00\b|0000-00-00|0[ -](?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[ -]00")
_RELAY_ID = re.compile(r" id \S++")
_SERIAL = re.compile(r"(?<![A-Za-z0])(?=[A-Za-z]*+0)[A-Za-z0]{8,}+(?![.@])|[A-Za-z0+/=_]{32,}+")
_BOUNDARY = re.compile(r'(?<=boundary=)(?:"[^"]*+|[^;]*+)', re.IGNORECASE)
_SIGNER = re.compile(r"\bd=([\w.-]++)")


def informative_headers(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    kept = [(name, rule(value)) for name, value in headers if (rule := _rule_for(name))]
    relays = [position for position, (name, _) in enumerate(kept) if name == "received"]
    for position in reversed(relays[:-_RELAY_COUNT]):  # those nearest the sender say most
        del kept[position]
    return kept


def signer(signature: str) -> str:
    found = _SIGNER.search(signature)
    return found[1].lower()[-100:] if found else ""


@lru_cache(maxsize=2048)
def _rule_for(name: str) -> Callable[[str], str] | None:
    if _ADDED.fullmatch(name):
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
    return fold(value[:_VALUE_LENGTH]).text


def _general(value: str) -> str:
    return _timeless(value[:_VALUE_LENGTH].encode().translate(_NO_DIGITS))


@lru_cache(maxsize=4096)
def _timeless(masked: bytes) -> str:
    value = masked.decode()
    return "" if _TIME.search(value) else fold(_SERIAL.sub("0", value)).text


def _relay(value: str) -> str:
    route = value.rpartition(";")[0] or value
    return _general(_RELAY_ID.sub("", route))


def _identifier(value: str) -> str:
    local, at, domain = value.partition(">")[0].rpartition("<")[2].rpartition("@")
    return f"{_shape(local)}@{_general(domain)}" if at else _shape(domain)


def _content_type(value: str) -> str:
    return _general(
        _BOUNDARY.sub(lambda boundary: _shape(boundary[0]), value) if "ry=" in value.lower() else value
    )


def _shape(identifier: str) -> str:
    return identifier[:60].encode().translate(_SHAPES).decode()
