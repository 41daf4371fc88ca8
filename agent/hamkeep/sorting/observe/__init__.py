"""Bringing the store's picture of the mailbox up to date. Nothing is decided here, and nothing is moved."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from hamkeep.batching import batches
from hamkeep.imap.errors import Refused
from hamkeep.sorting.observe.changes import note_changes
from hamkeep.sorting.observe.dates import with_confirmed_dates
from hamkeep.sorting.observe.folders import survey
from hamkeep.sorting.observe.identifier import Identifier
from hamkeep.sorting.observe.renames import follow_renames
from hamkeep.sorting.observe.unseen import account_for_departures
from hamkeep.sorting.reading import flags_of
from hamkeep.sorting.snapshot import Facts, Horizon, Snapshot, place_in
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Copy, Flags, Folder, Health, Message
from hamkeep.terms import Progress, Role


def observe(tools: Tools, health: Health, progress: Progress, *, backlog: bool = False) -> Snapshot:
    """Raises if an inbox or a target of verdicts cannot be seen. Any other folder keeps its last picture."""
    state, now = tools.state, tools.clock()
    layout, folders, statuses = survey(tools)
    if (layout.spam, layout.unsure) != (health.spam_folder, health.unsure_folder):
        state.health.update(spam_folder=layout.spam, unsure_folder=layout.unsure)
    identifier = Identifier(tools, layout, now, progress)
    before = folders
    if note_changes(tools, layout, identifier, folders, statuses):
        folders = state.folders.all()
    unidentified = identifier.retry(folders)
    if backlog:
        identifier.identify_unread(folders)

    ids = {*state.messages.due(now), *(state.messages.found([Role.INBOX]) if backlog else ())}
    loaded = [message for some in batches(sorted(ids)) for message in state.messages.load(some)]
    loaded = follow_renames(state, with_confirmed_dates(state, loaded, folders), folders)
    messages, problems = _with_todays_flags(tools, folders, loaded, now)
    facts = Facts(
        now,
        tools.account.filter.settling_period,
        _horizon(health, now),
        gmail=tools.mailbox.connection.is_gmail,
        can_expunge=tools.mailbox.can_expunge_one,
        backlog=backlog,
        folders=folders,
        unidentified=unidentified,
        spam_emptied=any(map(_is_deleted_from_spam, messages)),
    )
    messages, unsettled = account_for_departures(state, messages, facts, before)
    return Snapshot(facts, messages, layout, identifier.contents, problems, unsettled)


def _horizon(health: Health, now: float) -> Horizon:
    began = health.first_run_at or now
    passed_over_until = min(health.first_received or began, began - 2) if health.has_unidentified else 0.0
    return Horizon(health.observed_at or began, health.newest_received or 0.0, passed_over_until)


def _with_todays_flags(
    tools: Tools, folders: Mapping[str, Folder], messages: Sequence[Message], now: float
) -> tuple[list[Message], list[Refused]]:
    """Flags are read only when needed: all those of a large folder take seconds."""
    stale = {
        place_in(folders[copy.folder], copy.uid): copy
        for message in messages
        for copy in message.copies
        if copy.found_at != now  # later too, if the clock has been set back
    }
    if not stale:
        return list(messages), []
    told = tools.mailbox.flags(stale)
    changed: dict[Copy, Copy] = {}
    refused: dict[Copy, Refused] = {}
    for place, copy in stale.items():
        if isinstance(names := told.get(place), Refused):
            refused[copy] = names
        elif (flags := Flags(deleted=True) if names is None else flags_of(names)) != copy.flags:
            changed[copy] = replace(copy, flags=flags)
    if changed:
        tools.state.messages.update_copies(folders, changed.values())
    current = [
        replace(message, copies=tuple(changed.get(copy, copy) for copy in message.copies))
        for message in messages
        if refused.keys().isdisjoint(message.copies)
    ]
    return current, list(refused.values())


def _is_deleted_from_spam(message: Message) -> bool:
    was = message.placement
    deleted = all(copy.flags.deleted or copy.role == Role.TRASH for copy in message.copies)
    return was is not None and was.role == Role.SPAM and was.missing_since is None and deleted
