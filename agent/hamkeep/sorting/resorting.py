"""Sorting mail again that was left in the inbox before its sender was blocked."""

import re
from collections.abc import Sequence

from hamkeep.batching import batches
from hamkeep.domains import covering_entries
from hamkeep.filter.arrival import receive_all
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import batch_size
from hamkeep.mail.extract import READ_LIMIT
from hamkeep.mail.pdf import sharing_pdf_time
from hamkeep.sorting.apply import apply
from hamkeep.sorting.plan import resting_copy
from hamkeep.sorting.reading import flags_of, read
from hamkeep.sorting.report import Report
from hamkeep.sorting.snapshot import Download, Snapshot, numbering
from hamkeep.sorting.steps import Sort, Step
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Message, Placement, Placer
from hamkeep.terms import Label, Progress, Role


@sharing_pdf_time()
def unread_and_blocked(tools: Tools, snapshot: Snapshot, sender: str) -> list[Message]:
    """Return the messages in the inboxes that this entry of the block list would send to spam."""
    candidates = {
        copy: message
        for message in _unread_from(tools, snapshot, sender.rpartition("@")[2])
        if (copy := resting_copy(message)) and copy.role == Role.INBOX and not _is_the_users(message)
    }
    found = []
    for batch in batches(candidates, batch_size(READ_LIMIT)):
        untouched = {
            copy: one.message
            for copy, one in read(tools, snapshot, batch).items()
            if isinstance(one, Download) and not flags_of(one.flags).touched
        }
        parsed = receive_all(tools.account, tools.state.contacts, list(untouched.values()))
        for copy, decision in zip(untouched, tools.filter(scoring=False).decide_all(parsed), strict=True):
            addresses = untouched[copy].authors.addresses
            if decision.blocked and any(sender in covering_entries(address) for address in addresses):
                found.append(candidates[copy])
    return found


def sort_again(
    tools: Tools, snapshot: Snapshot, messages: Sequence[Message], report: Report, progress: Progress
) -> None:
    now = snapshot.facts.now
    placement, due = Placement(Role.INBOX, now, Placer.PROVIDER), now + snapshot.facts.settling_period
    steps = [Step(message, placement, Sort(), resting_copy(message), due) for message in messages]
    apply(tools, snapshot, steps, report, progress, judging=True)


def apply_block(tools: Tools, snapshot: Snapshot, sender: str, report: Report, progress: Progress) -> None:
    """Move that sender's unread mail, as the page has asked. If the block is gone by now, none moves."""
    try:
        sort_again(tools, snapshot, unread_and_blocked(tools, snapshot, sender), report, progress)
    except Refused as refusal:  # said once, or every later pass would fail on it
        report.problems.append(refusal)
    tools.state.health.set_block_to_apply(sender, waiting=report.postponed)


def _unread_from(tools: Tools, snapshot: Snapshot, domain: str) -> list[Message]:
    """Those that may be from it. An international domain has two spellings, so no search would do."""
    plain = re.fullmatch(r"[a-z0-9_.-]+", domain) and "xn--" not in domain
    inboxes = {numbering(each): each for each in snapshot.facts.folders.values() if each.role == Role.INBOX}
    sizes = {name: folder.messages or 0 for name, folder in inboxes.items()}
    ids: set[int] = set()
    for name, uids in tools.mailbox.uids(sizes, f'UNSEEN FROM "{domain}"' if plain else "UNSEEN").items():
        if isinstance(uids, Refused):
            raise uids
        ids.update(tools.state.messages.at(inboxes[name], uids))
    return [message for some in batches(sorted(ids)) for message in tools.state.messages.load(some)]


def _is_the_users(message: Message) -> bool:
    """Whether the user has put it there, rescued it or asked for something, or it is on its way already."""
    lesson = message.lesson
    rescued = lesson and lesson.label == Label.HAM and not lesson.source.inferred
    placed = message.placement and message.placement.by == Placer.USER
    return bool(rescued or placed or message.request or message.pending_move)
