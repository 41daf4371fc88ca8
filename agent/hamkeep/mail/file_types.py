"""Telling mail from other types of file."""

import re

from hamkeep.mail.fields import normalise, split_fields

_SIGNATURES = {
    "a PDF": rb"%PDF-",
    "an archive; unpack it first": rb"PK\x03\x04|\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd"
    rb"|.{257}ustar[ \0]",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP",
    "in a format of Outlook or Office; save it as .eml or mbox": rb"\xd0\xcf\x11\xe0|!BDN",
    "UTF-16 text; save it as UTF-8": rb"\xff\xfe.\0|\xfe\xff\0",
}
_MAIL_FIELD = re.compile(
    rb"from|to|cc|bcc|subject|sender|reply-to|received|return-path|delivered-to|message-id|mime-version"
    rb"|in-reply-to|references|content-(?:type|transfer-encoding|disposition)"
)
_FIRST_LINE_IS_A_FIELD = re.compile(rb"[\w-]++[ \t]*+:")


def why_not_mail(raw: bytes) -> str | None:
    """Return why this is not mail, or None. Real mail is often broken, so one mail field is enough."""
    if not raw.strip():
        return "it is empty"
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, raw, re.DOTALL):
            return f"it is {kind}"
    text = normalise(raw)
    found = {name for name, _ in split_fields(text)[0] if _MAIL_FIELD.fullmatch(name)}
    if _FIRST_LINE_IS_A_FIELD.match(text):
        if found:
            return None
    elif len(found) > 1 and b"\0" not in text.partition(b"\n\n")[0]:  # something stands before its header
        return None
    return "it is a binary file" if b"\0" in raw else "it has no mail header, such as From or Subject"
