"""Noting who sent the mail that is already there when `hold_strangers` is turned on."""

from collections.abc import Sequence

from hamkeep.batching import batches
from hamkeep.filter.strangers import Strangers
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Fetched, batch_size
from hamkeep.imap.providers import authserv_ids
from hamkeep.mail.digests import claimed_digest_id
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Arrival, extract_from
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.plan import WANTED
from hamkeep.sorting.reading import flags_of
from hamkeep.sorting.snapshot import Snapshot, place_in
from hamkeep.sorting.steps import Step
from hamkeep.sorting.tools import BULK, Effort, Tools
from hamkeep.store.records import Folder, Placer
from hamkeep.terms import Progress, Role, Source

_START = 16_384  # bytes: the header, and the part of the text where a form names its writer
# The newest messages of each inbox, and of all other folders together. It stays inside Gmail's daily limit.
_MOST, _FEWEST_A_FOLDER = 20_000, 200


def survey_senders(
    tools: Tools, snapshot: Snapshot, steps: Sequence[Step], strangers: Strangers, progress: Progress
) -> None:
    """Read or unread, all of it counts, but for what has just been delivered. It resumes where it stopped."""
    state, known = tools.state, tools.state.known_senders
    folders = [folder for folder in snapshot.facts.folders.values() if folder.role in WANTED]
    others = sum(folder.role != Role.INBOX and bool(folder.messages) for folder in folders)
    reached = known.progress().read_down_to
    work = []
    for folder in folders:
        most = _MOST if folder.role == Role.INBOX else max(_FEWEST_A_FOLDER, _MOST // max(others, 1))
        uids = state.folders.uids(folder)[-most:][::-1].tolist()
        unread = [uid for uid in uids if uid < reached.get(_name(folder), uid + 1)]
        work += [(folder, some) for some in batches(unread, batch_size(_START))]
    if sum(len(uids) for _, uids in work) > BULK:
        tools.announce(Effort.BULK)
    new = {step.message.key for step in steps if _is_just_delivered(step)}
    for folder, uids in progress(work, "Noting who has written to you") if len(work) > 1 else work:
        found = [
            (key, strangers.names_earned(_parsed(tools, raw), Source.FOUND))
            for raw in _read(tools, folder, uids)
            if (key := identify(raw).key) not in new
        ]
        with state.database.transaction():
            for key, names in found:
                known.add(key, names, needs_lesson=False)
            known.update(read_down_to=(reached := reached | {_name(folder): uids[-1]}))
    known.update(surveyed=True, read_down_to={})


def _name(folder: Folder) -> str:
    return f"{folder.uidvalidity} {folder.name}"


def _is_just_delivered(step: Step) -> bool:
    was, now = step.message.placement, step.placement
    return was is None and now is not None and (now.role, now.by) == (Role.INBOX, Placer.PROVIDER)


def _read(tools: Tools, folder: Folder, uids: Sequence[int]) -> list[RawMessage]:
    messages = []
    for content in tools.mailbox.read([place_in(folder, uid) for uid in sorted(uids)], _START).values():
        if isinstance(content, Refused) and folder.role == Role.INBOX:
            raise content
        if isinstance(content, Fetched) and not ((flags := flags_of(content.flags)).deleted or flags.junk):
            messages.append(RawMessage(content.raw))
    return [message for message in messages if not claimed_digest_id(message)]


def _parsed(tools: Tools, raw: RawMessage) -> ParsedMessage:
    return ParsedMessage(extract_from(raw, Arrival(authserv_ids(tools.account)), opens_pdf=False))
