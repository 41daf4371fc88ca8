"""Fictional mail, model-written and model-labelled, of kinds that public corpora lack.

Shipped weights are fitted on all but `codes` and the two `held_out` files, which are for testing.
Each `[[message]]` table holds the fields of `_Message`.
"""

import re
import tomllib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email import policy
from email.message import EmailMessage
from email.utils import parseaddr
from hashlib import sha256
from html import escape
from pathlib import Path

_OWNER = "Robin Example <robin@example.net>"
_RECEIVER = "mx.example.net"
_POLICY = policy.SMTP.clone(max_line_length=998)  # folding would encode long links in headers
_LINK = re.compile(r"\[([^\]\n]+)\]\((\S+?)\)|(https?://[^\s<>]+)")
_TWO_PART_SUFFIX = re.compile(r"\.(ac|co|com|edu|gov|ne|net|or|org|sch)\.[a-z]{2}$")
_FILE_TYPES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".ics": "text/calendar",
    ".jpg": "image/jpeg",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".txt": "text/plain",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".zip": "application/zip",
}


@dataclass(frozen=True)
class _Message:
    kind: str  # such as person, customer, code or phishing
    author: str  # `from` in the files
    subject: str  # "" leaves the header out
    text: str  # links are bare or [anchor text](url)
    to: str = _OWNER
    cc: str = ""
    reply_to: str = ""
    return_path: str | None = None  # the From address unless given; "" for a bounce
    signer: str | None = None  # the From domain unless given; "" for unsigned
    spf: str = "pass"
    dmarc_policy: bool = True  # whether the From domain publishes one
    html: bool = False
    plain: bool = True  # whether HTML comes with a plain alternative
    images: int = 0  # remote, from the host of the first link
    preheader: str = ""
    unsubscribe: str = ""
    list_id: str = ""
    attachment: str = ""  # a file name
    reply: bool = False
    headers: dict[str, str] = field(default_factory=dict)


def written_mail(name: str) -> list[tuple[str, bytes]]:
    """Return the kind and the raw bytes of each message in the file of that name."""
    source = Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8")
    messages = [_Message(author=table.pop("from"), **table) for table in tomllib.loads(source)["message"]]
    return [(message.kind, _build(message)) for message in messages]


def _build(message: _Message) -> bytes:
    token = sha256(f"{message.author}{message.subject}{message.text}".encode()).hexdigest()[:24]
    date = datetime(2026, 1, 2, tzinfo=UTC) + timedelta(seconds=int(token, 16) % (350 * 86400))
    address = parseaddr(message.author)[1]
    domain = _domain(address)
    return_path = address if message.return_path is None else message.return_path
    signer = domain if message.signer is None else message.signer
    origin = _domain(return_path) or domain
    earlier = f"<{token[::-1]}@example.net>" if message.reply else ""
    headers = {
        "Authentication-Results": _results(message, domain, signer, return_path or origin),
        "Received": f"from mail.{origin} (mail.{origin} [192.0.2.{int(token, 16) % 254 + 1}])"
        f" by {_RECEIVER} with ESMTPS id {token[:10]}; {date:%a, %d %b %Y %H:%M:%S %z}",
        "Return-Path": f"<{return_path}>",
        "DKIM-Signature": signer and f"v=1; a=rsa-sha256; d={signer}; s=s1; h=from:to; bh=AAAA; b=AAAA",
        "Date": date,
        "Message-ID": f"<{token}@{origin}>",
        "From": message.author,
        "To": message.to,
        "Cc": message.cc,
        "Reply-To": message.reply_to,
        "Subject": message.subject,
        "In-Reply-To": earlier,
        "References": earlier,
        "List-Id": message.list_id and f"<{message.list_id}>",
        "List-Unsubscribe": message.unsubscribe and f"<{message.unsubscribe}>",
        **message.headers,
    }
    mail = EmailMessage(_POLICY)
    for header, value in headers.items():
        if value:
            mail[header] = value
    _add_body(mail, message, domain)
    for number, part in enumerate(mail.walk()):
        if part.is_multipart():
            part.set_boundary(f"part{number}-{token}")  # random otherwise
    return mail.as_bytes()


def _results(message: _Message, domain: str, signer: str, mail_from: str) -> str:
    proven = [signer, _domain(mail_from) if message.spf == "pass" else ""]
    aligned = _organisation(domain) in map(_organisation, proven)
    dkim = f"pass header.d={signer}" if signer else "none"
    dmarc = "pass" if aligned and message.dmarc_policy else "none"
    spf = f"{message.spf} smtp.mailfrom={mail_from}"
    return f"{_RECEIVER}; dkim={dkim}; spf={spf}; dmarc={dmarc} header.from={domain}"


def _domain(address: str) -> str:
    return address.rpartition("@")[2].lower()


def _organisation(domain: str) -> str:
    return ".".join(domain.split(".")[-3 if _TWO_PART_SUFFIX.search(domain) else -2 :])


def _add_body(mail: EmailMessage, message: _Message, domain: str) -> None:
    if message.plain:
        text = _LINK.sub(lambda link: link[3] or f"{link[1]} <{link[2]}>", message.text)
        mail.set_content(text, cte=None if text.isascii() else "quoted-printable")
    if message.html:
        add = mail.add_alternative if message.plain else mail.set_content
        add(_page(message, domain), subtype="html", cte="quoted-printable")
    if message.attachment:
        maintype, subtype = _FILE_TYPES[Path(message.attachment).suffix.lower()].split("/")
        mail.add_attachment(b"fictional", maintype=maintype, subtype=subtype, filename=message.attachment)


def _page(message: _Message, domain: str) -> str:
    host = re.search(r"https?://([\w.-]+)", message.text)
    images = "".join(
        f'<img src="https://{host[1] if host else domain}/img/{number}.png" alt="">'
        for number in range(message.images)
    )
    hidden = message.preheader and f'<div style="display:none">{escape(message.preheader)}</div>'
    linked = _LINK.sub(
        lambda link: f'<a href="{link[2] or link[3]}">{link[1] or link[3]}</a>',
        escape(message.text, quote=False),
    )
    body = linked.replace("\n", "<br>\n")
    return f"<html><body>{hidden}{images}<div>{body}</div></body></html>"
