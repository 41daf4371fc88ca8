"""Folders that the user has renamed. IMAP does not tell, so each is known again by its mail."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hamkeep.store.records import Folder, Message
from hamkeep.store.renaming import rename_lessons, rename_places
from hamkeep.store.state import AccountState
from hamkeep.terms import Role

_NEVER_RENAMED = (Role.INBOX, Role.ALL_MAIL)


def follow_renames(
    state: AccountState, messages: list[Message], folders: Mapping[str, Folder]
) -> list[Message]:
    """Commit the new names, and return the messages with them in their placements."""
    if not (new_names := _renamed_folders(state, messages)):
        return messages
    passed_on = {old: new for old, new in new_names.items() if not _is_rotated(old, new_names, folders)}
    with state.database.transaction():
        rename_places(state.database, new_names)
        rename_lessons(state.database, passed_on)
    return [
        replace(message, placement=replace(was, folder=new_names[was.folder]))
        if (was := message.placement) and was.folder in new_names
        else message
        for message in messages
    ]


def _renamed_folders(state: AccountState, messages: Sequence[Message]) -> dict[str, str]:
    """Return the new name of each folder that has gone or changed its UIDs, if most of its mail is there."""
    went = Counter(pair for message in messages for pair in _possible_renames(message))
    held = state.messages.count_by_folder() if went else {}
    return {old: new for (old, new), count in reversed(went.most_common()) if count > held.get(old, 0) / 2}


def _possible_renames(message: Message) -> set[tuple[str, str]]:
    was = message.placement
    if not was or not was.folder or was.role in _NEVER_RENAMED or not message.displaced:
        return set()
    if any(copy.folder == was.folder for copy in message.copies):
        return set()
    # Not a copy that it had before, as it has under Gmail's other labels.
    newly_listed = (copy for copy in message.copies if copy.origin and copy.found_at > was.since)
    return {(was.folder, copy.folder) for copy in newly_listed if copy.role not in _NEVER_RENAMED}


def _is_rotated(old: str, new_names: Mapping[str, str], folders: Mapping[str, Folder]) -> bool:
    """Whether it was put away, as at a year's end, and a new folder of its name is to carry on."""
    made_anew = old in folders and old not in new_names.values()
    return made_anew and folders[old].filed_into and not folders[new_names[old]].filed_into
