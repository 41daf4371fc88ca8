"""The digest as a message. It is seven-bit, in short lines, so that every server stores it as it is."""

import re
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from functools import cache
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from hamkeep.app.digest.news import Kind, Link, News, Row, Section
from hamkeep.app.digest.unlinking import unlinked
from hamkeep.mail.addresses import display_name, shown_address
from hamkeep.mail.digests import DOMAIN

_PLAIN_ADDRESS = re.compile(r"[\w+'-]+(\.[\w+'-]+)*@[\w-]+(\.[\w-]+)*", re.ASCII)
# A heading, and what to do.
_WORDS = {
    Kind.MAY_BE_GOOD: ("May be good", "Your provider put these in {}. Drag any that you want to your inbox."),
    Kind.UNSURE: ("Unsure", "Moved to {}. Drag each to your inbox or to the spam folder."),
    Kind.SPAM: (
        "Spam",
        "Moved to {}, the least certain first. If they are all spam, there is nothing to do.",
    ),
    Kind.RETURNED: ("Brought back", "Your provider took these for spam. They are in your inbox now."),
}


class _ShownRow(NamedTuple):
    name: str
    address: str  # always shown, since a name can be anyone's
    subject: str
    reasons: list[str]
    url: str | None


class _ShownSection(NamedTuple):
    heading: str
    advice: str
    folder: str
    total: int
    rows: list[_ShownRow]


def compose(news: News, recipient: str, message_id: str, at: float, link: Link | None) -> bytes:
    message = EmailMessage(SMTP)
    message["From"] = f"hamkeep <digest@{DOMAIN}>"
    message["To"] = recipient if _PLAIN_ADDRESS.fullmatch(recipient) else "undisclosed-recipients:;"
    message["Subject"] = f"Spam digest: {news.headline}"
    message["Date"] = formatdate(at, localtime=True)
    message["Message-ID"] = f"<{message_id}>"
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834 §5: no automatic replies
    values = {
        "sections": [_section(section, link) for section in news.sections],
        "waiting": _waiting(news),
        "review_url": link(None) if link else None,
    }
    text, html = (_templates().get_template(name).render(values) for name in ("letter.txt", "letter.html"))
    message.set_content(text, cte="quoted-printable")
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    return message.as_bytes()


def _waiting(news: News) -> str:
    count = {0: "Nothing waits", 1: "1 message waits"}.get(news.waiting, f"{news.waiting:,} messages wait")
    return f"{count} in {unlinked(news.unsure_folder)}."


def _section(section: Section, link: Link | None) -> _ShownSection:
    (heading, advice), folder = _WORDS[section.kind], unlinked(section.folder)
    rows = [_row(row, link) for row in section.rows]
    return _ShownSection(heading, advice.format(folder), folder, section.total, rows)


def _row(row: Row, link: Link | None) -> _ShownRow:
    entry, summary = row
    address = shown_address(entry.sender)
    name = display_name(entry.sender) if address else entry.sender or "(no sender)"
    # Each warning, and the strongest other reason on each side.
    strongest = {reason.towards: reason for reason in reversed(summary.reasons) if not reason.warning}
    shown = [reason for reason in summary.reasons if reason.warning or reason in strongest.values()]
    reasons = [f"{reason.heading}: {reason.text}" for reason in shown]
    return _ShownRow(
        unlinked(name, 50),
        unlinked(address),
        unlinked(entry.subject, 120) or "(no subject)",
        [unlinked(reason) for reason in reasons or [summary.sentence]],
        link(entry.id) if link else None,
    )


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("hamkeep.app.digest", "templates"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
