"""The mail that the user has filed, to measure filing on. Nothing is stored, and nothing is moved."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hamkeep.api import Document
from hamkeep.app.access import reading
from hamkeep.batching import batches, equal_share
from hamkeep.config import Account
from hamkeep.imap.connection import Connection
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Fetched, batch_size
from hamkeep.imap.listing import Listing
from hamkeep.imap.mailbox import Mailbox
from hamkeep.imap.providers import authserv_ids
from hamkeep.imap.roles import Layout, find_roles
from hamkeep.imap.statuses import Status
from hamkeep.imap.visits import Numbering, Place
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import Arrival, Extract, extract_from
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.reading import flags_of
from hamkeep.store.database import has_database
from hamkeep.terms import Progress, Role
from hamkeep.training.features import read_documents
from hamkeep.training.filing_model import INBOX

_READ_BYTES = 32_768  # of each. The start of a message tells its folder
_MOST_MEASURED = 7500  # as many as a first run reads


class _Filed(NamedTuple):
    received_at: float
    uid: int
    folder: str
    extract: Extract


def own_filed_mail(account: Account, progress: Progress) -> Iterator[tuple[Document, str]]:
    """Yield the account's filing lessons in order or, if it has none, as much of its mail as it would learn.

    Once hamkeep files mail itself, what the folders hold would flatter it.
    """
    if account.file_into and has_database(account.directory):
        with reading(account) as state:
            if lessons := state.filings.active():
                documents = read_documents(state.lessons, [lesson.key for lesson in lessons])
                pairs = progress(zip(documents, lessons, strict=True), "Filing", len(lessons))
                yield from ((document, lesson.folder) for document, lesson in pairs if document)
                return
    with Connection(account) as connection:
        mailbox = Mailbox(connection)
        layout = candidate_layout(account, mailbox.survey()[0], gmail=connection.is_gmail)
        mail = filed_mail(account, mailbox, layout, _MOST_MEASURED, progress)
    yield from mail


def candidate_layout(account: Account, listing: Listing, *, gmail: bool) -> Layout:
    """Return the layout in which the folders of `file_into` are filed into, or all if it is not set."""
    return find_roles(listing, account.folders, gmail=gmail, file_into=account.file_into or ("*",))


def filed_mail(
    account: Account, mailbox: Mailbox, layout: Layout, most: int, progress: Progress
) -> Iterator[tuple[Document, str]]:
    """Return up to `most` of the newest messages in the layout's filing folders and inboxes, oldest first.

    Each comes with its folder, which is `INBOX` for mail that has stayed in one.
    """
    inboxes = [name for name, role in layout.roles.items() if role == Role.INBOX]
    places = _newest(mailbox, [*sorted(layout.filed_into), *inboxes], most)
    if all(place.folder.name in inboxes for place in places):
        return iter(())
    arrival, settled = Arrival(authserv_ids(account)), time.time() - account.filter.settling_period
    found: dict[bytes, _Filed] = {}
    for batch in progress(list(batches(places, batch_size(_READ_BYTES))), "Reading your folders"):
        for (folder, uid), content in mailbox.read(batch, _READ_BYTES).items():
            if not isinstance(content, Fetched) or (flags := flags_of(content.flags)).deleted:
                continue
            stays, raw = folder.name in inboxes, RawMessage(content.raw)
            # The inboxes come last, so that a message which is in one as well counts as staying.
            if not stays or flags.seen or content.received_at < settled:
                name = INBOX if stays else folder.name
                found[identify(raw).key] = _Filed(content.received_at, uid, name, extract_from(raw, arrival))
    in_order = sorted(found.values(), key=lambda one: one[:3])
    return zip(parse_all(one.extract for one in in_order), (one.folder for one in in_order), strict=True)


def _newest(mailbox: Mailbox, names: Sequence[str], most: int) -> list[Place]:
    statuses = mailbox.survey(list(names))[1]
    sizes: Mapping[Numbering, int] = {
        Numbering(name, status.uidvalidity): status.messages
        for name in names
        if isinstance(status := statuses[name], Status) and status.messages
    }
    share = equal_share(list(sizes.values()), most)
    return [
        Place(folder, uid)
        for folder, uids in mailbox.uids(sizes).items()
        if not isinstance(uids, Refused)
        for uid in uids[-share:]
    ]
