"""The character sets that mail declares, as mail clients read them."""

import codecs
from contextlib import suppress
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache

import webencodings
from chardetng_py import EncodingDetector

# The Encoding Standard decodes these as their supersets, and Python's codecs of the same names do not.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "iso2022_jp_2": "iso2022_jp_ext"}
# Bytes are seldom valid in one of these by chance, so the detector's word can outweigh a label that fits.
_UNMISTAKABLE = frozenset({"utf-8", "iso2022_jp_ext"})
_EAST_ASIAN = frozenset({"cp932", "euc_jp", "gb18030", "big5hkscs", "cp949"})
# The bytes beyond ASCII that it needs for that. It takes more to tell those from each other.
_ENOUGH, _ENOUGH_AMONG_THEM = 12, 64
# Shares of the characters beyond ASCII that are broken.
_DAMAGED, _MISLABELLED = 0.25, 0.75
_SAMPLE = 64_000  # bytes


def decode(data: bytes, charset: str) -> str:
    """Without a label it is UTF-8 (RFC 6532). Where the label is in doubt, Firefox's detector is asked."""
    declared = _codec(charset) or "utf-8"
    text = _decode(data, declared)
    if text.isascii() and "\x1b" not in text:
        return text
    broken = text.count("\ufffd") / max(len(text) - len(text.encode("ascii", "ignore")), 1)
    if declared.startswith("utf") and broken <= _DAMAGED and not text.isascii():
        return text
    detected = _detect(data)
    needed = _ENOUGH_AMONG_THEM if declared in _EAST_ASIAN and not broken else _ENOUGH
    convincing = detected in _EAST_ASIAN and len(data.translate(None, bytes(range(128)))) >= needed
    unmistakable = detected in _UNMISTAKABLE and (not data.isascii() or text.isascii())
    misfit = broken > (_MISLABELLED if _codec(charset) else _DAMAGED)
    return _decode(data, detected) if misfit or convincing or unmistakable else text


def _detect(data: bytes) -> str:
    detector = EncodingDetector()
    detector.feed(data[:_SAMPLE], last=len(data) <= _SAMPLE)
    name: str = detector.guess(tld=b"us", allow_utf8=True)  # in doubt Western, or a lone £ would be Ł
    return _codec(name) or name


def _decode(data: bytes, codec: str) -> str:
    text = data.decode(codec, "replace")
    # UTF-7 alone can spell half of a surrogate pair, which nothing could store or print.
    return text.encode(errors="replace").decode() if codec == "utf-7" else text


@lru_cache(maxsize=256)
def _codec(label: str) -> str | None:
    """By the Encoding Standard, and then by Python's aliases, since mail has a few that the web has not."""
    if "ascii" in label or not label.isascii():
        return None  # senders write `us-ascii` over anything
    found = webencodings.lookup(label)
    if found and found.name not in ("replacement", "x-user-defined") and label != "utf-16":
        return _SUPERSETS.get(found.codec_info.name, str(found.codec_info.name))
    # Only these, because Python also has codecs such as `punycode` that no sender may choose.
    name = normalize_encoding(label.lower())
    if name in aliases or name in aliases.values():
        with suppress(LookupError):
            b"text".decode(name, "replace")  # refuses the likes of `zlib`
            return _SUPERSETS.get(codecs.lookup(name).name, codecs.lookup(name).name)
    return None
