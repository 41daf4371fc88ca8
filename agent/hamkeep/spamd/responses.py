"""The response to each command. Without an answer it says "not spam", and adds no field to the message."""

import re
from collections.abc import Iterator

from hamkeep.app.delivery.verdicts import SPAM_POINTS, Answer
from hamkeep.mail.verdict_fields import FLAG_FIELD, OWN_FIELD, STATUS_FIELD, own_value
from hamkeep.spamd.requests import Code, Command, Refusal, Request
from hamkeep.spamd.rewriting import header_length, with_fields
from hamkeep.spamd.spool import Spool
from hamkeep.terms import Verdict

PONG = b"SPAMD/1.5 0 PONG\r\n"
_OK = "SPAMD/1.1 0 EX_OK"
_LONGEST_HEADER = 1024 * 1024
_CHUNK = 256 * 1024
# spamc adds the body from here on by itself, even if an earlier blank line had mixed line ends.
_BEFORE_BODY = re.compile(rb"\r\n\r\n|\n\n")


def refusing(refusal: Refusal) -> bytes:
    return f"SPAMD/1.1 {refusal.code:d} {refusal}\r\n".encode()


def response(request: Request, answer: Answer | None, message: Spool) -> Iterator[bytes]:
    """Yield it in pieces. A refusal is raised before the first."""
    if request.command in (Command.PROCESS, Command.HEADERS):
        yield from _with_message(request, answer, message)
        return
    headers, text = [_spam_header(answer)], ""
    if request.command == Command.SYMBOLS:
        text = _symbol(answer) + ("\r\n" if request.version < (1, 3) else "")
    elif request.command == Command.REPORT or (request.command == Command.REPORT_IFSPAM and _is_spam(answer)):
        # Exim can make a field of the report.
        text = f"{own_value(answer.verdict, answer.folder, answer.signature) if answer else 'verdict=none'}\n"
    # Exim asks in 1.2, and takes nothing between the first line and the score.
    if request.command != Command.CHECK and request.version >= (1, 3):
        headers.insert(0, f"Content-length: {len(text)}")
    yield _head(headers) + text.encode()


def _with_message(request: Request, answer: Answer | None, message: Spool) -> Iterator[bytes]:
    start = message.read(0, _LONGEST_HEADER)
    rest = message.size - len(start)
    before_body = _BEFORE_BODY.search(start) if request.command == Command.HEADERS else None
    if before_body:
        start, rest = start[: before_body.end()], 0
    elif rest and (request.command == Command.HEADERS or header_length(start) is None):
        raise Refusal(Code.DATA_ERROR, "the message's header is too long")
    start = with_fields(start, _fields(answer) if answer else {})
    headers = [f"Content-length: {len(start) + rest}", _spam_header(answer)]
    if request.version < (1, 2):
        yield f"{_OK}\r\n".encode() + start
    else:
        yield _head(headers if request.version > (1, 2) else headers[:1]) + start
    for offset in range(message.size - rest, message.size, _CHUNK):
        yield message.read(offset, _CHUNK)


def _head(headers: list[str]) -> bytes:
    return "\r\n".join([_OK, *headers, "", ""]).encode()


def _is_spam(answer: Answer | None) -> bool:
    return answer is not None and answer.verdict == Verdict.SPAM


def _spam_header(answer: Answer | None) -> str:
    return f"Spam: {_is_spam(answer)} ; {answer.points if answer else 0:.1f} / {SPAM_POINTS:.1f}"


def _symbol(answer: Answer | None) -> str:
    return f"HAMKEEP_{answer.verdict.upper() if answer else 'NONE'}"


def _fields(answer: Answer) -> dict[str, str]:
    is_spam = "Yes" if _is_spam(answer) else "No"
    scale = f"score={answer.points:.1f} required={SPAM_POINTS:.1f}"
    return {
        OWN_FIELD: own_value(answer.verdict, answer.folder, answer.signature),
        FLAG_FIELD: is_spam.upper(),
        STATUS_FIELD: f"{is_spam}, {scale} tests={_symbol(answer)}\n\tsignature={answer.signature}",
    }
