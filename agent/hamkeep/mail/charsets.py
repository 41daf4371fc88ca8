"""The character sets that mail declares, as mail clients read them."""

import codecs
from encodings.aliases import aliases

# Senders name the old standard and write its superset. Clients follow the WHATWG Encoding Standard in this.
_SUPERSETS = {
    "latin_1": "cp1252",
    "iso8859_9": "cp1254",
    "iso8859_11": "cp874",
    "tis_620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "iso2022_jp": "iso2022_jp_ext",
    "iso2022_jp_2": "iso2022_jp_ext",  # no superset, but Python's own raises RuntimeError on some escapes
}
_MAIL_NAMES = {
    "koi8_u": "koi8_u",
    "windows_874": "cp874",
    "windows_31j": "cp932",
    "x_sjis": "cp932",
    "x_gbk": "gb18030",
    "iso_8859_8_i": "iso8859_8",
    "unicode_1_1_utf_7": "utf_7",
}
# A table, because Python also has codecs such as `punycode` and `zlib` that no sender may choose.
_CODECS = {
    name: _SUPERSETS.get(codec, codec)
    for alias, codec in (aliases | _MAIL_NAMES).items()
    if not codec.endswith("_codec") and codec not in ("ascii", "mbcs", "rot_13", "tactis")
    for name in (alias, codec)
}

_UNDECLARED = "hamkeep-windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_UNDECLARED, _as_windows_1252)


def decode(data: bytes, charset: str) -> str:
    """Without a known charset it is UTF-8 (RFC 6532), and stray bytes are Windows-1252."""
    codec = _CODECS.get(charset.lower().replace("-", "_"))
    if codec is None:
        return data.decode("utf-8", _UNDECLARED)
    text = data.decode(codec, "replace")
    # UTF-7 alone can spell half of a surrogate pair, which nothing could store or print.
    return text.encode(errors="replace").decode() if codec == "utf_7" else text
