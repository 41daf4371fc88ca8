"""The header fields that carry a verdict given at delivery, and the signature that proves it.

Anyone can write such fields, so only a valid signature makes them hamkeep's own. It covers the verdict, the
folder that good mail is filed into, and parts of the message that mail servers leave as they are. So it is
of no use on another message, and on a replay of the same one it says what was true.
"""

import hmac
import re
from email.header import Header

from hamkeep.mail.fields import decode_value
from hamkeep.mail.limits import FIELD_LENGTH
from hamkeep.mail.raw_message import RawMessage
from hamkeep.terms import Verdict

OWN_FIELD, FLAG_FIELD, STATUS_FIELD = "X-Hamkeep", "X-Spam-Flag", "X-Spam-Status"

_SIGNED_FIELDS = (b"from", b"message-id", b"date")
_SIGNED_BODY = 1_000  # bytes, which is less than a pass reads to identify a message
# Servers fold lines and change their ends, and Dovecot shows a NUL as 0x80.
_UNSTABLE = b" \t\r\n\v\f\x00\x80"
_SIGNATURE = re.compile(rb"signature=([0-9a-f]{24})")
_FOLDER = re.compile(r'; folder="(.*)"', re.DOTALL)
_PLAIN_NAME = re.compile(r"(?!.*=\?)(?:[!#-\[\]-~] ?){1,200}")
_MOST_READ = 5  # fields of one name


def sign(verdict: Verdict, folder: str | None, message: RawMessage, key: bytes) -> str:
    """Return the signature. The folders for spam and unsure mail are left out, since their roles tell."""
    filed_into = folder if folder and verdict == Verdict.HAM else ""
    fields = [message.first(name).translate(None, _UNSTABLE) for name in _SIGNED_FIELDS]
    body = message.body.translate(None, _UNSTABLE)[:_SIGNED_BODY]
    signed = b"\0".join([verdict.encode(), filed_into.encode(), *fields, body])
    return hmac.digest(key, signed, "sha256")[:12].hex()


def own_value(verdict: Verdict, folder: str | None, signature: str) -> str:
    """Return the value of OWN_FIELD, in ASCII. If it has several lines, they end in LF.

    The folder comes last, so that a Sieve script can take all that lies between the outermost quotes.
    """
    value, ending = f"verdict={verdict}; signature={signature}", f'folder="{folder}"'
    if folder is None:
        return value
    if _PLAIN_NAME.fullmatch(folder):
        return f"{value}; {ending}"
    return f"{value};\n {Header(ending, 'utf-8').encode(maxlinelen=75)}"  # RFC 2047, which Sieve decodes


def has_signature(message: RawMessage) -> bool:
    return bool(_signatures(message))


def signed_verdict(message: RawMessage, key: bytes) -> tuple[Verdict, str | None] | None:
    """Return the verdict that this key has signed for this message, and the folder if it is good mail."""
    values = message.values(OWN_FIELD.lower().encode())[:_MOST_READ]
    folders = [found[1] for each in values if (found := _FOLDER.search(decode_value(each[:FIELD_LENGTH])))]
    possible = [*((verdict, None) for verdict in Verdict), *((Verdict.HAM, folder) for folder in folders)]
    given = _signatures(message)
    return next((claim for claim in possible if sign(*claim, message, key).encode() in given), None)


def _signatures(message: RawMessage) -> set[bytes]:
    """STATUS_FIELD has one too, for software that passes on only the fields that SpamAssassin writes."""
    fields = (message.values(name.lower().encode())[:_MOST_READ] for name in (OWN_FIELD, STATUS_FIELD))
    return {found[1] for values in fields for value in values if (found := _SIGNATURE.search(value))}
