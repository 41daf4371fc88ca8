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
from hamkeep.config.settings import DAY
from hamkeep.mail.addresses import display_name, shown_address
from hamkeep.mail.digests import DOMAIN

_PLAIN_ADDRESS = re.compile(r"[\w+'-]+(\.[\w+'-]+)*@[\w-]+(\.[\w-]+)*", re.ASCII)
# A heading, and what to do.
_WORDS = {
    Kind.MAY_BE_GOOD: ("May be good", "Your provider put these in {}. Drag any that you want to your inbox."),
    Kind.HELD: (
        "New senders",
        "Held in {} only because the sender is new. Drag a message to your inbox to let its sender in.",
    ),
    Kind.UNSURE: ("Unsure", "Moved to {}. Drag each to your inbox or to the spam folder."),
    Kind.WAITING: ("Still waiting", "In {} since before the last digest, the likeliest to be good first."),
    Kind.SPAM: (
        "Spam",
        "Moved to {}, the least certain first. If they are all spam, there is nothing to do.",
    ),
    Kind.RETURNED: ("Brought back", "Your provider took these for spam. They are in your inbox now."),
}
# For a reader who looks after the mailbox, and cannot drag its mail.
_ADVICE_TO_ANOTHER = {
    Kind.MAY_BE_GOOD: "The provider put these in {}.",
    Kind.HELD: "Held in {} only because the sender is new.",
    Kind.UNSURE: "Moved to {}.",
    Kind.RETURNED: "The provider took these for spam. They are in the inbox now.",
}


class _ShownRow(NamedTuple):
    name: str
    address: str  # always shown, since a name can be anyone's
    subject: str
    reasons: list[str]
    url: str | None
    link_text: str


class _ShownSection(NamedTuple):
    heading: str
    advice: str
    folder: str
    total: int
    rows: list[_ShownRow]
    unlisted: int  # messages


def compose(news: News, recipient: str, message_id: str, at: float, link: Link | None) -> bytes:
    message = EmailMessage(SMTP)
    message["From"] = f"hamkeep <digest@{DOMAIN}>"
    message["To"] = recipient if _PLAIN_ADDRESS.fullmatch(recipient) else "undisclosed-recipients:;"
    owner = news.owner
    whose = f" for {unlinked(owner.name)}" if owner else ""
    message["Subject"] = f"Spam digest{whose}: {news.headline}"
    message["Date"] = formatdate(at, localtime=True)
    message["Message-ID"] = f"<{message_id}>"
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834 §5: no automatic replies
    values = {
        "sections": [_section(section, news, at, link) for section in news.sections],
        "filed": [(unlinked(folder), count) for folder, count in news.filed],
        "waiting": _waiting(news, at),
        "owner": owner and {"name": unlinked(owner.name), "address": unlinked(owner.address)},
        "review_url": link(None) if link else None,
    }
    text, html = (_templates().get_template(name).render(values) for name in ("letter.txt", "letter.html"))
    message.set_content(text, cte="quoted-printable")
    message.add_alternative(html, subtype="html", cte="quoted-printable")
    # Folded, a long subject would start on a line of its own.
    return message.as_bytes(policy=SMTP.clone(max_line_length=998))


def _waiting(news: News, now: float) -> str:
    folder = unlinked(news.unsure_folder)
    days = _days(news.waiting_since, now) if news.waiting_since else None
    if news.waiting > 1:
        return f"{news.waiting:,} messages wait in {folder}" + (f", the oldest for {days}." if days else ".")
    if news.waiting:
        return f"1 message has waited in {folder} for {days}." if days else f"1 message waits in {folder}."
    return f"Nothing waits in {folder}."


def _days(since: float, now: float) -> str | None:
    days = int((now - since) // DAY)
    return None if days < 1 else "1 day" if days == 1 else f"{days:,} days"


def _section(section: Section, news: News, now: float, link: Link | None) -> _ShownSection:
    (heading, advice), folder = _WORDS[section.kind], unlinked(section.folder)
    if news.owner:
        advice = _ADVICE_TO_ANOTHER.get(section.kind, advice)
    rows = [_row(row, _notes(row, section.kind, now), link) for row in section.rows]
    listed = sum(len(row.held.entries) if row.held else 1 for row in section.rows)
    return _ShownSection(heading, advice.format(folder), folder, section.total, rows, section.total - listed)


def _notes(row: Row, kind: Kind, now: float) -> list[str]:
    entry, summary, held = row
    # Each warning, and the strongest other reason on each side.
    strongest = {reason.towards: reason for reason in reversed(summary.reasons) if not reason.warning}
    shown = [reason for reason in summary.reasons if reason.warning or reason in strongest.values()]
    notes = [f"{reason.heading}: {reason.text}" for reason in shown]
    if not held:
        days = _days(entry.at, now) if kind == Kind.WAITING else None
        return [*([f"Has waited {days}."] if days else []), *(notes or [summary.sentence])]
    if held.on_behalf_of:
        notes.append(f"On behalf of {held.on_behalf_of}.")
    days, count = _days(held.since, now), len(held.entries)
    if count > 1:
        notes.append(f"{count:,} messages" + (f"; the first has waited {days}." if days else "."))
    elif days:
        notes.append(f"Has waited {days}.")
    return notes


def _row(row: Row, notes: list[str], link: Link | None) -> _ShownRow:
    entry = row.entry
    address = shown_address(entry.sender)
    name = display_name(entry.sender) if address else entry.sender or "(no sender)"
    return _ShownRow(
        unlinked(name, 50),
        unlinked(address),
        unlinked(entry.subject, 120) or "(no subject)",
        list(map(unlinked, notes)),
        link(entry.id) if link else None,
        "Read it, or let them in" if row.held else "Review",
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
