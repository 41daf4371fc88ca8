"""Bringing the store's picture of the mailbox up to date. Nothing is decided here."""

from collections.abc import Sequence

import numpy as np

from hamkeep.batching import batches
from hamkeep.imap.errors import Refused
from hamkeep.imap.mailbox import Fetched, Status, Unreadable
from hamkeep.mail.extract import READ_LIMIT
from hamkeep.mail.identity import Identity, identifiable, identify
from hamkeep.sorting.first_run import LABEL_OF_ROLE
from hamkeep.sorting.trust import remember_sent
from hamkeep.sorting.work import Work, flags_of
from hamkeep.store.folders import Uids
from hamkeep.store.messages import Namesake
from hamkeep.store.records import Copy, Displacement, Folder, Origin
from hamkeep.terms import Role

# Enough to identify nearly every message; the rest are read again at full length.
_GLANCE = 16_384
_BATCH = 250
# How many of a folder's messages are identified when it is first listed. Older ones are known by UID alone.
# Sent has more than All Mail, so that on Gmail no sent message passes for received mail.
_NEWEST = {
    Role.INBOX: 2500,
    Role.ALL_MAIL: 2500,
    Role.SPAM: 10_000,
    Role.UNSURE: 10_000,
    Role.SENT: 3000,
    Role.DRAFTS: 500,
    Role.TRASH: 500,
}
_NEWEST_KEPT = 5000  # shared by all kept folders
_MOST_ARRIVALS = 10_000  # in one pass, outside the inbox
_ESSENTIAL = (Role.INBOX, Role.SPAM, Role.UNSURE)


def observe(work: Work) -> None:
    work.observed_at = work.clock()
    _survey(work)
    # Every departure first, so that an arrival can be matched with a message that has just gone.
    arrivals: dict[str, Uids] = {}
    for name, status in work.statuses.items():
        folder = work.folders[name]
        if (folder.uidnext, folder.messages) != (status.uidnext, status.messages):
            try:
                arrivals[name] = _list_changes(work, folder, status)
            except Refused as refusal:
                _skip(work, folder.role, refusal)
    for name, uids in arrivals.items():
        folder, status = work.folders[name], work.statuses[name]
        try:
            identify_messages(work, folder, _worth_identifying(work, folder, uids), folder.highest_uid)
        except Refused as refusal:
            _skip(work, folder.role, refusal)
        else:
            highest = int(uids.max(initial=folder.highest_uid))
            work.state.folders.mark_observed(folder, status.uidnext, status.messages, highest)
    _retry_unreadable(work)


def identify_backlog(work: Work) -> None:
    """Identify all unread mail in the inboxes, however old."""
    for folder in work.folders.values():
        if folder.role == Role.INBOX:
            unread = np.array(work.mailbox.uids(work.numbering(folder.name), "UNSEEN"), np.int64)
            known = np.intersect1d(unread, work.state.folders.uids(folder))
            identify_messages(
                work, folder, np.setdiff1d(known, work.state.folders.identified(folder)).tolist()
            )


def identify_messages(work: Work, folder: Folder, uids: Sequence[int], highest_before: int = 0) -> None:
    """In batches, each committed, so that a stopped first run resumes where it was."""
    numbering = work.numbering(folder.name)
    chunks = list(batches(uids, _BATCH))
    for chunk in work.progress(chunks, f"Reading {folder.name}") if len(chunks) > 1 else chunks:
        for batch in work.mailbox.read(numbering, chunk, _GLANCE):
            too_short = [reply.uid for reply in batch if _too_short(reply)]
            _record(work, folder, [reply for reply in batch if reply.uid not in too_short], highest_before)
            for longer in work.mailbox.read(numbering, too_short, READ_LIMIT):
                _record(work, folder, longer, highest_before)


def _survey(work: Work) -> None:
    """Take every folder's STATUS, and note which folders are new, gone or renumbered."""
    watched = {
        name: role for name, role in work.layout.roles.items() if role not in (Role.VIEW, Role.IGNORED)
    }
    # Inboxes last: on Gmail, new mail seen only in All Mail would pass for archived.
    inboxes = [name for name, role in watched.items() if role == Role.INBOX]
    others = [name for name, role in watched.items() if role != Role.INBOX]
    work.statuses = work.mailbox.statuses_at_once(others)
    for name in [name for name in others + inboxes if name not in work.statuses]:
        try:
            work.statuses[name] = work.mailbox.status(name)
        except Refused as refusal:
            _skip(work, watched[name], refusal)

    table = work.state.folders
    work.folders = table.all()
    vanished = [folder for folder in work.folders.values() if watched.get(folder.name) != folder.role]
    unknown = {
        name: status
        for name, status in work.statuses.items()
        if not (old := work.folders.get(name)) or old in vanished or _renumbered(old, status)
    }
    if not vanished and not unknown:
        return
    with work.state.database.transaction():
        first_run = not work.state.health.read().first_run_done
        miscast = {folder.name for folder in vanished if _unlearn_if_miscast(work, folder)}
        for folder in vanished:
            table.drop(work.folders.pop(folder.name), Displacement.VANISHED)
        for name, status in unknown.items():
            old = work.folders.get(name)
            origin = Origin.FIRST_RUN if first_run or name in miscast else _origin(work, old, status)
            if old:
                table.drop(old, Displacement.RENUMBERED)
            table.add(name, watched[name], status.uidvalidity, status.uidnext, origin)
    work.folders = table.all()


def _renumbered(folder: Folder, status: Status) -> bool:
    # A server restored from a backup may hand out UIDs again without saying so.
    return folder.uidvalidity != status.uidvalidity or status.uidnext < (folder.uidnext or 0)


def _origin(work: Work, old: Folder | None, status: Status) -> Origin:
    if old is None:
        return Origin.CREATED
    if old.uidvalidity == status.uidvalidity:
        return Origin.RESTORED
    table = work.state.folders
    return Origin.RELISTED if len(table.uids(old)) > len(table.identified(old)) else Origin.RENUMBERED


def _unlearn_if_miscast(work: Work, folder: Folder) -> bool:
    """If the user has corrected a folder's role, what it taught by merely holding mail was wrong."""
    role = work.layout.roles.get(folder.name)
    if role is None or LABEL_OF_ROLE.get(role) == LABEL_OF_ROLE.get(folder.role):
        return False
    lessons = work.state.lessons
    for keys in batches(work.state.messages.keys_in(folder)):
        lessons.undo([lesson.number for lesson in lessons.standing_for(keys).values() if lesson.source.weak])
    work.state.health.update(first_run_done=False)
    return True


def _skip(work: Work, role: Role, refusal: Refused) -> None:
    """A folder that cannot be listed keeps its last picture. It is never taken to be empty."""
    if role in _ESSENTIAL:
        work.problems.append(refusal)
        work.blind = True
    else:
        work.journal.warn_once(str(refusal))


def _list_changes(work: Work, folder: Folder, status: Status) -> Uids:
    """Record the departures, and return the arrivals."""
    numbering = work.numbering(folder.name)
    known = work.state.folders.uids(folder)
    if folder.uidnext and folder.messages == len(known) < status.messages:
        added = np.array(work.mailbox.uids_between(numbering, folder.uidnext, status.uidnext), np.int64)
        if len(known) + len(added) == status.messages and not np.isin(added, known).any():
            return added  # nothing has left, so a large folder need not be listed
    present = np.array(work.mailbox.uids(numbering), np.int64)
    if len(gone := np.setdiff1d(known, present, assume_unique=True)):
        work.state.folders.remove_uids(folder, gone, work.clock())
    # Later arrivals wait for the next pass, so that all folders are seen as of one survey.
    return np.setdiff1d(present[present < status.uidnext], known, assume_unique=True)


def _worth_identifying(work: Work, folder: Folder, arrivals: Uids) -> list[int]:
    """Of a flood, only the newest. The others are recorded by UID, so that they are never taken for new."""
    if folder.uidnext is None:
        found = arrivals[arrivals < folder.origin_uidnext]
        limit = _allowance(work, folder)
    else:
        found = arrivals[:0] if folder.role == Role.INBOX else arrivals
        limit = _MOST_ARRIVALS
    passed_over = found[:-limit]
    if len(passed_over) and folder.role == Role.INBOX and folder.origin == Origin.FIRST_RUN:
        # The first run learns ham from read mail, which may lie behind thousands of unread messages.
        read = work.mailbox.uids(work.numbering(folder.name), "SEEN")
        passed_over = np.setdiff1d(passed_over, read[-limit:], assume_unique=True)
    if len(passed_over):
        with work.state.database.transaction():
            work.state.folders.add_uids(folder, passed_over)
            if folder.origin == Origin.FIRST_RUN:
                work.state.health.update(has_unidentified=True)
    uids: list[int] = np.setdiff1d(arrivals, passed_over, assume_unique=True).tolist()
    return uids


def _allowance(work: Work, folder: Folder) -> int:
    if folder.origin != Origin.FIRST_RUN:
        return _MOST_ARRIVALS  # enough to find again what was tracked under the old name or numbers
    if folder.role != Role.KEPT:
        return _NEWEST[folder.role]
    # Equal shares, where what a small folder leaves over goes to the larger ones.
    kept = [status.messages for name, status in work.statuses.items() if work.folders[name].role == Role.KEPT]
    left = _NEWEST_KEPT
    for done, size in enumerate(sorted(kept)):
        if size > (share := left // (len(kept) - done)):
            return max(share, 1)
        left -= size
    return _NEWEST_KEPT


def _retry_unreadable(work: Work) -> None:
    table = work.state.folders
    work.unidentified = table.retries()
    due = [retry for retry in work.unidentified if retry.due < work.started]
    for folder in work.folders.values():
        if uids := sorted(retry.uid for retry in due if retry.folder_id == folder.id):
            with work.carrying_on():
                identify_messages(work, folder, uids)
            work.unidentified = table.retries()
            if folder.origin == Origin.FIRST_RUN and uids[0] < folder.origin_uidnext:
                work.state.health.update(first_run_done=False)  # it may have more to learn from now


def _too_short(reply: Fetched | Unreadable) -> bool:
    return isinstance(reply, Fetched) and len(reply.raw) >= _GLANCE and not identifiable(reply.raw)


def _record(work: Work, folder: Folder, replies: list[Fetched | Unreadable], highest_before: int) -> None:
    state, now = work.state, work.observed_at
    with state.database.transaction():
        for reply in replies:
            if isinstance(reply, Unreadable):
                work.unreadable(folder.name, reply.uid)
                continue
            identity = identify(reply.raw)
            if known := _recognise(identity, state.messages.namesakes(identity.header_hash), folder.role):
                message_id = known.id
                state.messages.seen_again(message_id, identity.body_hash, now)
            else:
                message_id = state.messages.add(identity.key, identity.header_hash, identity.body_hash, now)
            flags = flags_of(reply.flags)
            found = folder.origin if reply.uid < folder.origin_uidnext else None
            origin = Origin.RESTORED if reply.uid <= highest_before else found
            # After its last placing even if the clock has been set back, or a drag would teach nothing.
            found_at = max(now, known.since) if known and known.since else now
            copy = Copy(
                folder.name, reply.uid, folder.role, flags, reply.received_at, found_at, reply.size, origin
            )
            state.messages.add_copy(message_id, folder, copy)
            if folder.role == Role.SENT:
                remember_sent(state.contacts, reply.raw, reply.received_at)
        state.folders.add_uids(folder, [reply.uid for reply in replies])
        state.folders.clear_failures(folder, [reply.uid for reply in replies if isinstance(reply, Fetched)])


def _recognise(identity: Identity, namesakes: list[Namesake], role: Role) -> Namesake | None:
    for known in namesakes:
        if identity.key == known.key or identity.body_hash == known.body_hash:
            return known
    # Outlook rebuilds the body as it moves a message, and may upload a rescue before deleting the original.
    for known in namesakes if identity.has_received else ():
        rescued = known.role in (Role.SPAM, Role.UNSURE) and role in (Role.INBOX, Role.KEPT)
        if not known.live or known.moving or rescued:
            return known
    return None
