"""Which folder a message is in, and whether the user has just moved it there. Pure functions."""

from dataclasses import replace

from hamkeep.sorting.false_moves import is_in_renamed_folder, may_be_redelivered
from hamkeep.sorting.snapshot import Facts
from hamkeep.sorting.steps import Step
from hamkeep.store.records import Copy, Discovery, Message, Placement, Placer, UserMove
from hamkeep.terms import Role

# For each role of a destination, the roles of the folders from which a move to it is recorded.
_SOURCES = {
    Role.INBOX: (Role.INBOX, Role.KEPT, Role.ALL_MAIL),
    Role.KEPT: (Role.INBOX, Role.KEPT, Role.ALL_MAIL, Role.SPAM, Role.UNSURE),
}


def with_folder(step: Step, was: Placement | None, facts: Facts) -> Step:
    """Return the step with the folder in its placement, and with the user's move if there was one."""
    message, placement, source = step.message, step.placement, was.folder if was else None
    if not placement:
        return step
    live = [copy for copy in message.copies if not copy.flags.deleted]
    candidates = [copy for copy in live if copy.role == placement.role]
    # A copy is no move until the original has gone. On Gmail a new label is, since the old ones may stay.
    if not candidates or (not facts.gmail and any(copy.folder == source for copy in live)):
        return replace(step, placement=replace(placement, folder=source))
    copy = max(candidates, key=lambda copy: (copy.found_at, copy.folder == source))
    moved = _is_users_move(message, was, copy, facts) if was else copy.brought and copy.role == Role.KEPT
    if not moved:
        return replace(step, placement=replace(placement, folder=copy.folder))
    move = UserMove(message.key, source, copy.folder, copy.found_at)
    return replace(step, placement=replace(placement, folder=copy.folder, by=Placer.USER), user_move=move)


def _is_users_move(message: Message, was: Placement, copy: Copy, facts: Facts) -> bool:
    elsewhere = copy.folder != was.folder if was.folder else copy.role != was.role
    return (
        elsewhere
        and was.role in _SOURCES.get(copy.role, ())
        and copy.found_at > was.since  # or it was there all along, and deleting another has uncovered it
        and copy.origin in (None, Discovery.CREATED)  # people make a folder and fill it at once
        and not is_in_renamed_folder(message, copy)
        and not may_be_redelivered(message, was, copy, facts)
    )
