"""Bytes to text, by the character set that the mail declares."""

import codecs
from contextlib import suppress
from encodings import normalize_encoding
from encodings.aliases import aliases
from functools import lru_cache

import webencodings

# The Encoding Standard decodes these as their supersets, and Python's codecs of the same names do not.
_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext", "iso2022_jp_2": "iso2022_jp_ext"}


def decode(data: bytes, label: str) -> str:
    """Decode by the label. Without a known one, text is UTF-8 (RFC 6532) or else what chardet finds."""
    return _decode(data, _codec(label) or _utf8_if_valid(data) or _detected_codec(data))


def decode_as_labelled(data: bytes, label: str) -> str:
    """Decode a few bytes, too few to detect anything in. The last resort is Windows-1252, as in clients."""
    return _decode(data, _codec(label) or _utf8_if_valid(data) or "cp1252")


def _decode(data: bytes, codec: str) -> str:
    text = data.decode(codec, "replace")
    # UTF-7 alone can spell half of a surrogate pair, which nothing could store or print.
    return text.encode(errors="replace").decode() if codec == "utf-7" else text


def _utf8_if_valid(data: bytes) -> str | None:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if text.isascii() and "\x1b$" in text else "utf-8"  # ISO 2022 shifts within seven bits


def _detected_codec(data: bytes) -> str:
    import chardet  # slow to load, and most mail never needs it

    name = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False)["encoding"]
    return (_codec(name) or name) if name else "cp1252"


@lru_cache(maxsize=256)
def _codec(label: str) -> str | None:
    """Return Python's name for a label of the Encoding Standard, or for one that only mail uses."""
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
