"""Telling the mail that a person wrote to people from the rest of what lands in a sent folder."""

import re

from hamkeep.mail.extract import Extract
from hamkeep.mail.raw_message import RawMessage

# RFC 3834, and what programs write instead. Any value but "no" counts.
_MARKS = re.compile(
    r"auto-submitted|x-auto-?(?:reply|respon(?:d|der|se)|generated|submitted)(?:-from)?|x-vacation.*"
    r"|x-ms-exchange-(?:generated-message-source|inbox-rules-loop)|x-(?:apple-)?unsubscribe"
    r"|resent-(?:from|to)|x-failed-recipients|feedback-type"
)
_TELLING_VALUES = {
    "precedence": ("bulk", "junk", "auto"),
    "x-precedence": ("bulk", "junk", "auto"),
    "x-auto-response-suppress": ("all",),
    "return-path": ("<>",),
    "from": ("mailer-daemon", "mail delivery"),
    "content-type": ("multipart/report",),  # receipts, bounces and abuse reports (RFC 6522)
}
# Exchange shows its receipts and calendar replies with no mark but the subject.
_SUBJECT = re.compile(
    r"(?:(?:not )?read|accepted|declined|tentative(?:ly accepted)?|auto|undeliverable|(?:nicht )?gelesen"
    r"|zugesagt|angenommen|abgelehnt|mit vorbehalt|(?:non )?lu|acceptée?|refusée?|leído|aceptad[oa]"
    r"|rechazad[oa]|letto|accettat[oa]|rifiutat[oa]|gelezen|geaccepteerd|geweigerd) ?:"
    r"|\W{0,3}(?:auto(?:matic|mated)?[ -]?(?:reply|response)|out of (?:the )?office|vacation (?:reply|notice)"
    r"|(?:read|return) receipt|automatische? antwo|abwesenheitsnotiz|réponse automatique"
    r"|res?puesta automática|resposta automática|risposta automatica|автоответ|автоматический ответ"
    r"|自動応答|自动回复|自動回覆|자동 회신)"
    r"|(?:fwd?: ?)?\W{0,3}(?:spam|junk|phishing|abuse)(?: (?:report|complaint)|[:\]*]|$)"
)
_LEAVING = re.compile(
    r"unsubscri|\bunsub\b|\bopt[ -]?out|(?:remove|take) (?:me|my (?:e-?mail|address)) (?:off|from)"
    r"|^this (?:message|e-?mail) was automatically generated"  # all that Gmail's request says
    r"|stop (?:e-?mailing|mailing|spamming|contacting|sending me)|do(?:n't| not) (?:contact|e-?mail) me"
    r"|abbestell|newsletter abmeld|désinscri|désabonn|darme de baja|darse de baja|cancelar (?:la )?suscrip"
    r"|disiscri|descadastr|uitschrijven|avregistrera|отписа|配信停止|配信解除|退订|取消訂閱|수신 ?거부"
)
_ONE_WORD_ORDER = re.compile(
    r"(?:re: ?)?(?:please,? )?(?:stop|remove(?: me)?|leave|signoff|subscribe|abmelden|abmeldung|austragen"
    r"|afmelden|baja)(?:,? please)?\W*"
)
_ROBOT = re.compile(
    r"unsubscribe|(?<![a-z])(?:unsub|opt-?out)|^(?:leave|remove|bounces?)[-+@]"
    r"|[-+](?:leave|request|subscribe|bounces?)[-+@]"
    r"|^(?:majordomo|listserv|sympa|mailer-daemon)@|no[-_.]?reply|do[-_.]?not[-_.]?reply"
    r"|^(?:(?:report|learn|is|not?|sa)[-_.]?)?(?:spam|junk|abuse|phish(?:ing)?|spoof|scam)"
    r"(?:[-_.]?reports?)?[+@]|@(?:[\w-]+\.)?(?:spamcop|phishing|apwg|knujon)\."
)
_CALENDAR_REPLY = re.compile(rb"\bmethod[:=]\"?(?:reply|counter)\b", re.IGNORECASE)
_LONGEST_SUBJECT = _LONGEST_REQUEST = 200  # characters; a longer first paragraph is a letter


def people_written_to(message: RawMessage, extract: Extract) -> list[str]:
    """Return the people that it is to: nobody, if a program sent it or it only asks to be left alone."""
    if _is_automatic(message, extract) or _asks_to_leave(extract):
        return []
    return [address for address in message.recipients(b"to", b"cc", b"bcc") if not _ROBOT.search(address)]


def _is_automatic(message: RawMessage, extract: Extract) -> bool:
    fields = [(name, value.lower().lstrip('"')) for name, value in extract.headers]
    return (
        any(_MARKS.fullmatch(name) and value.split()[:1] != ["no"] for name, value in fields)
        or any(value.startswith(_TELLING_VALUES.get(name, ())) for name, value in fields)
        or bool(_SUBJECT.match(extract.subject.lower()))
        or (
            any("calendar" in part.content_type for part in extract.parts)
            and bool(_CALENDAR_REPLY.search(message.first(b"content-type") + message.body))
        )
    )


def _asks_to_leave(extract: Extract) -> bool:
    text = next((part.text for part in extract.parts if part.text), "")
    opening = re.split(r"\n\s*\n|\n>|^>|\n-- ", text[: 2 * _LONGEST_REQUEST], maxsplit=1)[0]
    said = [extract.subject[:_LONGEST_SUBJECT], opening if len(opening) <= _LONGEST_REQUEST else ""]
    return any(_LEAVING.search(words) or _ONE_WORD_ORDER.fullmatch(words) for words in map(str.lower, said))
