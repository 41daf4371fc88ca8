"""Which UIDs have come and gone, in the folders whose status has changed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hamkeep.batching import equal_share
from hamkeep.imap.errors import Refused
from hamkeep.imap.roles import Layout
from hamkeep.imap.statuses import Status
from hamkeep.sorting.observe.folders import pass_over
from hamkeep.sorting.observe.identifier import Identifier
from hamkeep.sorting.snapshot import numbering
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Discovery, Folder
from hamkeep.store.uid_sets import Uids, as_uids, between, union, without
from hamkeep.terms import Role

# How many of a folder's messages are identified when it is first listed. Older ones are known by UID alone.
# Sent has more than All Mail, so that on Gmail no sent message passes for received mail.
NEWEST = {
    Role.INBOX: 2500,
    Role.ALL_MAIL: 2500,
    Role.SPAM: 10_000,
    Role.UNSURE: 10_000,
    Role.SENT: 3000,
    Role.DRAFTS: 500,
    Role.TRASH: 500,
    Role.UNCLEAR: 2500,
}
_NEWEST_KEPT = 5000  # shared by all kept folders
_MOST_ARRIVALS = 10_000  # in one pass, outside the inbox
# Some servers number all folders from one counter. Where gaps are the rule, they show nothing.
_GAPS_ARE_THE_RULE = 20


@dataclass(frozen=True)
class _Change:
    folder: Folder
    status: Status
    known: Uids  # before


def note_changes(
    tools: Tools,
    layout: Layout,
    identifier: Identifier,
    folders: Mapping[str, Folder],
    statuses: Mapping[str, Status],
) -> bool:
    """Returns whether there were any."""
    table = tools.state.folders
    changes = [
        _Change(folder, status, table.uids(folder))
        for name, status in statuses.items()
        if ((folder := folders[name]).uidnext, folder.messages) != (status.uidnext, status.messages)
        and name not in layout.without_mail
    ]
    if not changes:
        return False
    changes.sort(key=lambda change: change.folder.role == Role.INBOX)  # last, so that it stays open
    present = _list(tools, layout, [change for change in changes if change.folder.role != Role.IGNORED])
    arrivals: dict[Folder, list[int]] = {}
    # Every departure first, so that an arrival can be matched with a message that has just gone.
    for change in changes:
        if (uids := present.get(change.folder)) is not None:
            if len(gone := without(change.known, uids)):
                table.remove_uids(change.folder, gone, tools.clock())
            # Later arrivals wait for the next pass, so that all folders are seen as of one survey.
            come = without(between(uids, 0, change.status.uidnext), change.known)
            arrivals[change.folder] = _worth_identifying(tools, change, come, folders, statuses)
    with identifier.identifying(arrivals) as unread:
        seen = arrivals.keys() - unread
        for change in changes:
            if change.folder in seen or change.folder.role == Role.IGNORED:
                table.mark_observed(*_as_observed(change, table.uids(change.folder)))
    return True


def _list(tools: Tools, layout: Layout, changes: list[_Change]) -> dict[Folder, Uids]:
    """The UIDs in each folder. If all that it had and all that it has handed out add up, those are they."""
    present: dict[Folder, Uids] = {}
    to_ask = {}
    for change in changes:
        first, end, count = change.folder.uidnext or 1, change.status.uidnext, change.status.messages
        if not count:
            present[change.folder] = change.known[:0]
        elif end - first <= count == len(uids := union(change.known, np.arange(first, end))):
            present[change.folder] = uids
        else:
            to_ask[numbering(change.folder)] = change
    listed = tools.mailbox.uids({asked: change.status.messages for asked, change in to_ask.items()})
    for asked, found in listed.items():
        if isinstance(found, Refused):
            pass_over(tools, layout, asked.name, found)
        else:
            present[to_ask[asked].folder] = as_uids(found)
    return present


def _as_observed(change: _Change, known: Uids) -> tuple[Folder, int]:
    """The folder's new numbers, and how many messages came and went without being seen."""
    folder, status = change.folder, change.status
    highest = max([folder.highest_uid, *between(known, 0, status.uidnext)[-1:].tolist()])
    observed = folder._replace(uidnext=status.uidnext, messages=status.messages, highest_uid=highest)
    if folder.uidnext is None or folder.messages is None:
        return observed, 0
    handed_out = status.uidnext - folder.uidnext
    if folder.role == Role.IGNORED:
        missing = max(0, folder.messages + handed_out - status.messages)
    else:
        before, after = (between(uids, folder.uidnext, status.uidnext) for uids in (change.known, known))
        missing = handed_out - len(after) - len(without(before, after))
    if not handed_out:
        return observed, missing
    gappiness = min(folder.gappiness + 2, 2 * _GAPS_ARE_THE_RULE) if missing else max(folder.gappiness - 1, 0)
    return observed._replace(gappiness=gappiness), missing * (folder.gappiness < _GAPS_ARE_THE_RULE)


def _worth_identifying(
    tools: Tools,
    change: _Change,
    arrivals: Uids,
    folders: Mapping[str, Folder],
    statuses: Mapping[str, Status],
) -> list[int]:
    """Of a flood, only the newest. The others are recorded by UID, so that they are never taken for new."""
    folder, state = change.folder, tools.state
    if folder.uidnext is None:
        found, limit = arrivals[arrivals < folder.origin_uidnext], _allowance(folder, folders, statuses)
    else:
        found, limit = arrivals[:0] if folder.role == Role.INBOX else arrivals, _MOST_ARRIVALS
    passed_over = found[:-limit]
    if len(passed_over) and folder.role == Role.INBOX:
        # The first run learns ham from read mail, which may lie behind thousands of unread messages.
        # After a renumbering it is new mail that may lie anywhere.
        criteria = "SEEN" if folder.origin == Discovery.FIRST_RUN else "UNSEEN"
        (wanted,) = tools.mailbox.uids({numbering(folder): change.status.messages}, criteria).values()
        if isinstance(wanted, Refused):
            raise wanted
        passed_over = without(passed_over, as_uids(wanted[-limit:]))
    if len(passed_over):
        with state.database.transaction():
            state.folders.add_uids(folder, passed_over.tolist())
            if folder.origin == Discovery.FIRST_RUN:
                state.health.update(has_unidentified=True)
    uids: list[int] = without(arrivals, passed_over).tolist()
    return uids


def _allowance(folder: Folder, folders: Mapping[str, Folder], statuses: Mapping[str, Status]) -> int:
    if folder.origin != Discovery.FIRST_RUN:
        return _MOST_ARRIVALS  # enough to find again what was tracked under the old name or numbers
    if folder.role != Role.KEPT:
        return NEWEST[folder.role]
    kept = [status.messages for name, status in statuses.items() if folders[name].role == Role.KEPT]
    return equal_share(kept, _NEWEST_KEPT)
