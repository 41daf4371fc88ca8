"""A message that is still on its way, as the mailbox will hold it."""

import re

# What Exim, spamass-milter, procmail and Postfix's pipe put before the message that they ask about.
_ENVELOPE = re.compile(
    rb"(?:From (?![ \t]*:)(?P<line>\S*+).*+\n)?"
    rb"(?:X-Envelope-From: *+<?(?P<field>[^\s>]*+).*+\n)?"
    rb"(?:X-Envelope-To:.*+\n(?:[ \t].*+\n)*+)*+"
    rb"(?P<path>Return-Path:)?",
    re.IGNORECASE,
)
_NOBODY = b"MAILER-DAEMON"  # how an mbox spells the empty sender of a bounce


def as_delivered(raw: bytes) -> bytes:
    """Return it with the envelope's sender as its Return-Path, as delivery will (RFC 5321 §4.4)."""
    found = _ENVELOPE.match(raw)
    assert found  # all of it is optional
    if found["path"]:
        return raw[found.start("path") :]
    if (sender := found["line"] if found["field"] is None else found["field"]) is None:
        return raw
    return b"Return-Path: <%s>\n%s" % (b"" if sender == _NOBODY else sender.strip(b"<>"), raw[found.end() :])
