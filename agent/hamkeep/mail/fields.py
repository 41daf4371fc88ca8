"""Header fields: finding them in raw bytes, and decoding their values."""

import binascii
import re
from collections.abc import Callable
from itertools import groupby
from urllib.parse import unquote_to_bytes

from hamkeep.mail.charsets import decode, decode_as_labelled
from hamkeep.mail.limits import FIELD_LENGTH, READ_LIMIT

Fields = list[tuple[bytes, bytes]]

_CRLF = re.compile(rb"\r\n")  # twice as quick as `bytes.replace`
_FIELD = re.compile(rb"^([!-9;-~]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*\n(?=From |[\w-]+:))?(?:>?From (?![ \t]*:).*\n)?")
_PARAMETER = re.compile(rb';\s*+([\w-]++)(\*\d*+\*?)?\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;]*+))')
_NOT_BASE64 = bytes(byte for byte in range(256) if not (bytes([byte]).isalnum() or byte in b"+/="))
ENCODED_WORD = re.compile(rb"=\?([\w.:-]++)(?:\*[\w-]*+)?\?([bBqQ])\?([^?]*+)\?=")
_BETWEEN_ENCODED_WORDS = re.compile(rb"\?=\s++=\?")


def normalise(raw: bytes, limit: int | None = READ_LIMIT) -> bytes:
    """The first bytes, with LF line ends and without a byte order mark or an mbox `From ` line."""
    raw = raw[:limit]
    if b"\r" in raw:
        raw = _CRLF.sub(b"\n", raw) if b"\n" in raw else raw.replace(b"\r", b"\n")
    preamble = _PREAMBLE.match(raw)
    return raw[preamble.end() :] if preamble else raw


def split_fields(entity: bytes) -> tuple[Fields, bytes]:
    """Lower-case names with their raw values, and the body. Stray lines after the last field are body."""
    if entity.startswith(b"\n"):
        return [], entity[1:]
    blank = entity.find(b"\n\n")
    block = entity if blank < 0 else entity[:blank]
    found = _FIELD.findall(block)
    if not found:
        return [], entity
    last = found[-1][1]
    end = block.rfind(b":" + last) + 1 + len(last)
    return [(name.lower(), value) for name, value in found], entity[end + (2 if end == blank else 1) :]


def decode_base64(data: bytes) -> bytes:
    """As far as it makes sense: mail is cut off, padded wrongly, and given footers by mailing lists."""
    encoded, _blank, rest = data.strip().partition(b"\n\n")
    chunks = (encoded if b" " in rest else data).translate(None, _NOT_BASE64).split(b"=")
    whole = (chunk[:-1] if len(chunk) % 4 == 1 else chunk for chunk in chunks if chunk)
    return b"".join([binascii.a2b_base64(chunk + b"==") for chunk in whole])


def decode_value(value: bytes, charset: str = "") -> str:
    """One line of text. Raw bytes that are not UTF-8 are read in the charset of the message's text."""
    value = b" ".join(value.split())
    if b"=?" not in value:
        return _decode_raw(value, charset, decode)
    # A character may be split over two encoded words, so neighbours are joined before decoding.
    runs = groupby(_encoded_pieces(value), key=lambda piece: piece[0])
    joined = ((declared, b"".join(data for _, data in run)) for declared, run in runs)
    return "".join(
        decode_as_labelled(data, declared) if declared else _decode_raw(data, charset, decode_as_labelled)
        for declared, data in joined
    )


def _encoded_pieces(value: bytes) -> list[tuple[str, bytes]]:
    first, *rest = ENCODED_WORD.split(_BETWEEN_ENCODED_WORDS.sub(b"?==?", value))
    pieces = [("", first)]
    for start in range(0, len(rest), 4):
        charset, method, data, plain = rest[start : start + 4]
        decoded = decode_base64(data) if method in b"bB" else binascii.a2b_qp(data, header=True)
        pieces += [(charset.decode().lower(), decoded), ("", plain)]
    return [piece for piece in pieces if piece[1]]


def _decode_raw(value: bytes, charset: str, decoder: Callable[[bytes, str], str]) -> str:
    if b"\x1b$" in value:  # ISO 2022 shifts to Japanese within seven bits
        return decoder(value, "iso-2022-jp")
    try:
        return value.decode()
    except UnicodeDecodeError:
        return decoder(value, "" if charset.startswith("utf") else charset)


def split_parameters(value: bytes) -> tuple[str, dict[bytes, bytes]]:
    """`text/plain; charset=x` as its lower-case value and its parameters, with RFC 2231 pieces joined."""
    value = value[:FIELD_LENGTH].replace(b"\n", b"")
    words = value.partition(b";")[0].split()
    if len(words) > 1 and b"=" in words[1]:  # the semicolon was forgotten
        value = value.replace(words[0], words[0] + b";", 1)
    parameters: dict[bytes, bytes] = {}
    pieces: dict[bytes, list[tuple[int, bytes, bytes]]] = {}
    for name, section, quoted, bare in _PARAMETER.findall(value):
        if section:
            pieces.setdefault(name.lower(), []).append((len(section.strip(b"*")), section, quoted or bare))
        else:
            parameters.setdefault(name.lower(), quoted or bare.strip())
    for name, sections in pieces.items():
        parameters[name] = _join_sections([(section, text.strip()) for _, section, text in sorted(sections)])
    return words[0][:100].decode("ascii", "replace").lower() if words else "", parameters


def _join_sections(sections: list[tuple[bytes, bytes]]) -> bytes:
    data = b"".join(unquote_to_bytes(text) if mark.endswith(b"*") else text for mark, text in sections)
    if sections[0][0].endswith(b"*") and data.count(b"'") >= 2:
        charset, _language, text = data.split(b"'", 2)
        return decode_as_labelled(text, charset.decode("latin-1")).encode()
    return data
