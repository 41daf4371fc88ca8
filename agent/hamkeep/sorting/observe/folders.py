"""Which folders there are, and which of them are new, gone or renumbered."""

from hamkeep.batching import batches
from hamkeep.imap.errors import Refused
from hamkeep.imap.listing import Listing
from hamkeep.imap.roles import Layout, find_roles
from hamkeep.imap.statuses import Status
from hamkeep.sorting.plan import LABEL_OF_ROLE
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Discovery, Displacement, Folder, Lesson
from hamkeep.store.renaming import rename_lessons, rename_places
from hamkeep.store.state import AccountState
from hamkeep.terms import Label, Role, Source


def survey(tools: Tools) -> tuple[Layout, dict[str, Folder], dict[str, Status]]:
    """One round trip, unless there is a new folder. Of an ignored one, only the numbers are asked."""
    known = tools.state.folders.all()
    watched = {name: folder.role for name, folder in known.items()}
    listing, told = tools.mailbox.survey(list(watched), _ignored(watched))
    gmail, doubted = tools.mailbox.connection.is_gmail, tools.state.folders.doubted()
    account = tools.account
    layout = find_roles(listing, account.folders, gmail=gmail, doubted=doubted, file_into=account.file_into)
    roles = {name: role for name, role in layout.roles.items() if _is_watched(name, role, listing)}
    if roles.items() - watched.items():
        _, told = tools.mailbox.survey(list(roles), _ignored(roles))
    # An open inbox does not tell of a message that came and went, yet only that shows a drag to Spam.
    spam = [folder for folder in known.values() if folder.role == Role.SPAM]
    inbox = layout.target(Role.INBOX)
    is_inexact = isinstance(status := told[inbox], Status) and not status.exact
    if is_inexact and any(_has_arrivals(tools.state, folder, told.get(folder.name)) for folder in spam):
        told[inbox] = tools.mailbox.status(inbox)
    for name in listing.misspelt:
        tools.journal.say_once(
            f"passing over the folder {name[:100]}, whose name is not valid in IMAP; rename it"
        )

    for fault in layout.not_filed_into:
        tools.journal.say_once(fault)

    statuses = {}
    for name in roles:
        if isinstance(status := told[name], Refused):
            pass_over(tools, layout, name, status)
        elif not status.exact and (old := known.get(name)) and old.uidvalidity == status.uidvalidity:
            statuses[name] = status._replace(uidnext=max(status.uidnext, old.uidnext or 0))
        else:
            statuses[name] = status
    folders = _reconcile(tools.state, known, roles, statuses)
    return layout, _with_filing(tools.state, folders, layout), statuses


def pass_over(tools: Tools, layout: Layout, name: str, refusal: Refused) -> None:
    """A folder that cannot be seen is never taken to be empty. Without one that it sorts in, a pass ends."""
    if layout.roles[name] == Role.INBOX or name in (layout.spam, layout.unsure):
        raise refusal
    if layout.roles[name] != Role.IGNORED:
        tools.journal.warn_once(str(refusal))


def _has_arrivals(state: AccountState, folder: Folder, status: Status | Refused | None) -> bool:
    """Other than those that hamkeep has moved there, which it knows already."""
    if not isinstance(status, Status) or status.uidnext == folder.uidnext:
        return False
    first = folder.uidnext or 1
    return status.uidnext - first > int((state.folders.uids(folder) >= first).sum())


def _is_watched(name: str, role: Role, listing: Listing) -> bool:
    foreign = name.startswith(tuple(prefix[:-1] for prefix in listing.foreign_prefixes))
    return role != Role.VIEW and not (role == Role.IGNORED and foreign)


def _ignored(roles: dict[str, Role]) -> set[str]:
    return {name for name, role in roles.items() if role == Role.IGNORED}


def _reconcile(
    state: AccountState, known: dict[str, Folder], roles: dict[str, Role], statuses: dict[str, Status]
) -> dict[str, Folder]:
    vanished = {name: folder for name, folder in known.items() if roles.get(name) != folder.role}
    remaining = {name: folder for name, folder in known.items() if name not in vanished}
    unknown = {
        name: status
        for name, status in statuses.items()
        if name not in remaining or _renumbered(remaining[name], status)
    }
    if not vanished and not unknown:
        return known
    with state.database.transaction():
        first_run = not state.health.read().first_run_done
        miscast = {
            name for name, folder in vanished.items() if _unlearn_if_miscast(state, folder, roles.get(name))
        }
        new_names = _renamed_while_empty(vanished, unknown)
        rename_places(state.database, new_names)
        rename_lessons(state.database, new_names)
        for folder in vanished.values():
            state.folders.drop(folder, Displacement.VANISHED)
        for name, status in unknown.items():
            old = remaining.get(name)
            origin = Discovery.FIRST_RUN if first_run or name in miscast else _origin(state, old, status)
            if old:
                state.folders.drop(old, Displacement.RENUMBERED)
            state.folders.add(name, roles[name], status.uidvalidity, status.uidnext, origin)
    return state.folders.all()


def _with_filing(state: AccountState, folders: dict[str, Folder], layout: Layout) -> dict[str, Folder]:
    if all(folder.filed_into == (name in layout.filed_into) for name, folder in folders.items()):
        return folders
    with state.database.transaction():
        state.folders.file_into(layout.filed_into)
        state.health.update(filing_swept_at=None)
    return state.folders.all()


def _renamed_while_empty(vanished: dict[str, Folder], unknown: dict[str, Status]) -> dict[str, str]:
    """Any other folder is known again by its mail. This one has only its numbers, if the server kept them."""
    old_names = {
        (old.uidvalidity, old.uidnext): name for name, old in vanished.items() if name not in unknown
    }
    return {
        old_names[numbers]: name
        for name, status in unknown.items()
        if not status.messages
        and status.uidnext > 1
        and (numbers := (status.uidvalidity, status.uidnext)) in old_names
    }


def _renumbered(folder: Folder, status: Status) -> bool:
    # A server restored from a backup may hand out UIDs again without saying so.
    return folder.uidvalidity != status.uidvalidity or status.uidnext < (folder.uidnext or 0)


def _origin(state: AccountState, old: Folder | None, status: Status) -> Discovery:
    if old is None:
        return Discovery.CREATED
    if old.uidvalidity == status.uidvalidity:
        return Discovery.RESTORED
    partly_known = len(state.folders.uids(old)) > len(state.folders.identified(old))
    return Discovery.RELISTED if partly_known else Discovery.RENUMBERED


def _unlearn_if_miscast(state: AccountState, folder: Folder, role: Role | None) -> bool:
    """If a folder's role has been corrected, what it taught under the old one was wrong."""
    if role is None or LABEL_OF_ROLE.get(role) == LABEL_OF_ROLE.get(folder.role):
        return False
    for keys in batches(state.messages.keys_in(folder)):
        active = state.lessons.active_for(keys).values()
        state.lessons.undo([lesson.number for lesson in active if _was_misread(lesson, role)])
    state.health.update(first_run_done=False)
    return True


def _was_misread(lesson: Lesson, role: Role) -> bool:
    """A drag from Unsure to a folder of spam was no rescue."""
    return lesson.source.inferred or (role, lesson.label, lesson.source) == (
        Role.SPAM,
        Label.HAM,
        Source.USER,
    )
