"""The character sets that mail declares, as mail clients read them."""

import codecs
from contextlib import suppress
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache

import webencodings

# The Encoding Standard decodes these as their supersets, and Python's codecs of the same names do not.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "iso2022_jp_2": "iso2022_jp_ext"}
_DAMAGED = 0.25  # of the characters beyond ASCII; with more of them broken, the label does not fit
# The confidence at which the detector is believed, and at which it outweighs a label that fits.
_LIKELY, _SURE = 0.12, 0.4
# Western text is often ASCII but for a few such marks. They are no letters, and tell a detector nothing.
_MARKS = "‚„…†‡‰‹‘’“”•–—™›\xa0¤¦§©«¬\xad®°±µ¶·»£€"
_UNTELLING = bytes(range(128)).replace(b"\x1b", b"") + _MARKS.encode("cp1252")
_TOO_FEW = 2  # other bytes, to outweigh a label that fits


def decode(data: bytes, charset: str) -> str:
    """Without a label it is UTF-8 (RFC 6532). Where the label may be wrong, chardet is asked."""
    declared = _codec(charset) or "utf-8"
    text = _decode(data, declared)
    if text.isascii() and "\x1b" not in text:
        return text
    fits = _fits(text)
    if fits and declared.startswith("utf") and not text.isascii():
        return text
    if _says_too_little(data, charset, fits):
        return decode_as_labelled(data, charset)
    import chardet  # slow to load, and most mail never needs it

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))
    if (name := found["encoding"]) and found["confidence"] >= (_SURE if fits else _LIKELY):
        return _decode(data, _codec(name) or name)
    return decode_as_labelled(data, charset)


def decode_as_labelled(data: bytes, charset: str) -> str:
    """For a few bytes, which tell a detector nothing. Where no label fits, clients show Windows-1252."""
    text = _decode(data, _codec(charset) or "utf-8")
    return text if _codec(charset) or _fits(text) else _decode(data, "cp1252")


def _says_too_little(data: bytes, charset: str, fits: bool) -> bool:
    """Whether the detector, which takes a millisecond, would have nothing to go by."""
    telling = len(data.translate(None, _UNTELLING))
    if not fits:
        return not telling and not _codec(charset)
    return telling <= _TOO_FEW and not _fits(_decode(data, "utf-8"))  # one character shows UTF-8


def _fits(text: str) -> bool:
    return text.count("\ufffd") <= _DAMAGED * (len(text) - len(text.encode("ascii", "ignore")))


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
