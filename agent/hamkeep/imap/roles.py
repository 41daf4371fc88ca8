"""Which folder has which role: the configuration first, then special-use attributes, then names."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hamkeep.config import FolderSettings
from hamkeep.errors import UsageError
from hamkeep.imap.folder_names import ROLE_OF_NAME, WELL_KNOWN, WITHOUT_MAIL, exchange_folders
from hamkeep.imap.folder_paths import (
    PROTON_FOLDERS,
    UNSELECTABLE,
    folded,
    full_name,
    is_proton,
    matching,
    resolve,
)
from hamkeep.imap.listing import LISTINGS_CACHED, ListedFolder, Listing, is_the_inbox
from hamkeep.imap.spam_names import Meaning, meaning_of
from hamkeep.terms import Role

# Special-use attributes (RFC 6154, RFC 8457), and those that some providers add.
_ROLE_OF_ATTRIBUTE = {
    "\\junk": Role.SPAM,
    "\\spam": Role.SPAM,
    "\\trash": Role.TRASH,
    "\\sent": Role.SENT,
    "\\drafts": Role.DRAFTS,
    "\\archive": Role.KEPT,
    "\\all": Role.VIEW,
    "\\flagged": Role.VIEW,
    "\\important": Role.VIEW,
    "\\snoozed": Role.IGNORED,
    "\\scheduled": Role.IGNORED,
    "\\memos": Role.IGNORED,
}
_ROLE_OF_MEANING = {Meaning.JUNK_FOLDER: Role.SPAM, Meaning.SPAM: Role.SPAM, Meaning.UNCLEAR: Role.UNCLEAR}


@dataclass(frozen=True)
class Layout:
    roles: Mapping[str, Role]
    spam: str
    unsure: str
    missing: Sequence[str]  # those of the two that are still to be created
    presumed: frozenset[str]  # kept folders that nothing but the lack of another role made so
    without_mail: frozenset[str]  # ignored folders that hold no received mail, such as a calendar
    filed_into: frozenset[str] = frozenset()  # the kept folders that `file_into` names
    not_filed_into: Sequence[str] = ()  # why an entry of `file_into` names none, in words

    @property
    def unclear(self) -> list[str]:
        return [name for name, role in self.roles.items() if role == Role.UNCLEAR]

    def target(self, role: Role) -> str:
        if role == Role.INBOX:
            return next(filter(is_the_inbox, self.roles))
        return self.spam if role == Role.SPAM else self.unsure


@lru_cache(LISTINGS_CACHED)
def find_roles(
    listing: Listing,
    settings: FolderSettings,
    *,
    gmail: bool = False,
    doubted: frozenset[str] = frozenset(),
    file_into: tuple[str, ...] = (),
) -> Layout:
    """Return each folder's role. The mail in `doubted` folders has scored as spam."""
    folders = {folder.name: folder for folder in listing.folders}
    selectable = [folder for folder in listing.folders if not folder.attributes & UNSELECTABLE]
    configured: dict[str, Role] = {}
    targets: dict[str, str] = {}
    for name, key in settings.named():
        found = resolve(name, listing)
        if found is None and key == "inbox":
            close = difflib.get_close_matches(name, folders, n=1)
            remedy = f"did you mean {close[0]}?" if close else "`hamkeep check` lists the folders"
            raise UsageError(f"folders.inbox: the server has no folder {name}; {remedy}")
        targets[key] = found or full_name(name, listing)
        configured[targets[key]] = Role.SPAM if key == "also_spam" else Role(key)

    role_of_name = _names_on(listing)

    def role_of(name: str, separator: str | None) -> Role:
        folder = folders.get(name, ListedFolder(name, separator=separator))
        if name in configured:
            return configured[name]
        if is_the_inbox(name):
            return Role.INBOX
        if (name + (separator or "")).startswith(listing.foreign_prefixes):
            return Role.IGNORED
        if gmail and "\\all" in folder.attributes:
            return Role.ALL_MAIL
        if marked := [role for mark, role in _ROLE_OF_ATTRIBUTE.items() if mark in folder.attributes]:
            return marked[0]
        parent, leaf = _split(folder)
        inherited = role_of(parent, separator) if parent else Role.KEPT
        named, meaning = role_of_name.get(folded(leaf)), meaning_of(leaf)
        if inherited in (Role.SPAM, Role.UNCLEAR) and meaning == Meaning.NOT_SPAM:
            return Role.KEPT
        if inherited not in (Role.INBOX, Role.KEPT, Role.ALL_MAIL):
            return Role.UNSURE if (inherited, named) == (Role.SPAM, Role.UNSURE) else inherited
        if _is_top_level(parent, folders):
            return named or _ROLE_OF_MEANING.get(meaning, Role.KEPT)
        if named == Role.TRASH:
            return Role.IGNORED
        if named == Role.SPAM or meaning == Meaning.JUNK_FOLDER:
            # "2019/Junk" may be an old account's spam or a hobby. "sa-learn/spam" leaves no doubt.
            return Role.SPAM if meaning_of(parent) == Meaning.TRAINING else Role.UNCLEAR
        return _ROLE_OF_MEANING.get(meaning, Role.KEPT)

    roles = {folder.name: role_of(folder.name, folder.separator) for folder in selectable}
    presumed = frozenset(
        folder.name
        for folder in selectable
        if roles[folder.name] == Role.KEPT
        and folder.name not in configured
        and not _is_marked(folder, Role.KEPT)
    )
    named = {pattern: [name for name in matching(pattern, listing) if name in roles] for pattern in file_into}
    # To name a folder for filing is to say that it holds good mail.
    vouched_for = {name for pattern, names in named.items() if not pattern.startswith("*") for name in names}
    roles |= dict.fromkeys(presumed.intersection(doubted) - vouched_for, Role.UNCLEAR)

    def target(role: Role, default: str) -> str:
        if role in targets:
            return targets[role]
        candidates = [folder for folder in selectable if roles[folder.name] == role]
        if role == Role.SPAM:
            candidates = [folder for folder in candidates if _is_junk_folder(folder, folders)]
        if candidates:
            return min(candidates, key=lambda folder: _preference(folder, role)).name
        if (taken := resolve(default, listing)) in roles:
            raise UsageError(f"folders.{role}: {taken} has another role; name a folder for {role} mail")
        return full_name(default, listing)

    spam, unsure = target(Role.SPAM, "Spam"), target(Role.UNSURE, "Unsure")
    missing = [name for name in (spam, unsure) if name not in roles]
    without_mail = frozenset(
        folder.name
        for folder in selectable
        if roles[folder.name] == Role.IGNORED
        and not WITHOUT_MAIL.isdisjoint(folded(folder.name).split(folder.separator or "\0"))
    )
    filed_into = frozenset(name for names in named.values() for name in names if roles[name] == Role.KEPT)
    faults = tuple(
        _why_not_filed_into(pattern, names, roles)
        for pattern, names in named.items()
        if filed_into.isdisjoint(names)
    )
    return Layout(roles, spam, unsure, missing, presumed, without_mail, filed_into, faults)


def _why_not_filed_into(pattern: str, names: Sequence[str], roles: Mapping[str, Role]) -> str:
    if not names or "*" in pattern:
        kept = [name for name, role in roles.items() if role == Role.KEPT]
        close = difflib.get_close_matches(pattern, kept, n=1, cutoff=0.8)
        remedy = f"did you mean {close[0]}?" if close else "create one in your mail program"
        return f"file_into: no folder of your own matches {pattern}; {remedy}"
    if roles[names[0]] == Role.UNCLEAR:
        return f"file_into: {names[0]} may hold spam; if it does not, add it to folders.kept"
    return f"file_into: nothing is filed into {names[0]}, since its role is {roles[names[0]]}"


def _names_on(listing: Listing) -> dict[str, Role]:
    """The well-known names, with those whose meaning depends on the server."""
    names = dict(ROLE_OF_NAME)
    present = {folded(folder.name) for folder in listing.folders}
    names |= dict.fromkeys(exchange_folders(present), Role.IGNORED)
    if is_proton(listing):
        names |= {"labels": Role.VIEW, "starred": Role.VIEW}
    junk_named = (name for name in present - {"bulk"} if names.get(name) == Role.SPAM)
    if any(junk_named) or any("\\junk" in folder.attributes for folder in listing.folders):
        names["bulk"] = Role.IGNORED  # beside a real junk folder, it may well hold newsletters
    return names


def _split(folder: ListedFolder) -> tuple[str, str]:
    parent, _, leaf = folder.name.rpartition(folder.separator or "\0")
    return parent, leaf


def _is_top_level(parent: str, folders: dict[str, ListedFolder]) -> bool:
    """Whether this parent is just where the server keeps ordinary folders."""
    if parent in (PROTON_FOLDERS, "[Gmail]", "[Google Mail]"):
        return parent in folders
    return parent.upper() in ("", "INBOX")


def _is_junk_folder(folder: ListedFolder, folders: dict[str, ListedFolder]) -> bool:
    """Not just any folder of spam: another filter may learn from LearnSpam, and then empty it."""
    parent, leaf = _split(folder)
    named = folded(leaf) in WELL_KNOWN[Role.SPAM] or meaning_of(leaf) == Meaning.JUNK_FOLDER
    return _is_marked(folder, Role.SPAM) or (named and _is_top_level(parent, folders))


def _is_marked(folder: ListedFolder, role: Role) -> bool:
    return any(_ROLE_OF_ATTRIBUTE.get(attribute) == role for attribute in folder.attributes)


def _preference(folder: ListedFolder, role: Role) -> tuple[bool, bool, int, int, str]:
    names, leaf = WELL_KNOWN[role], folded(_split(folder)[1])
    depth = folder.name.count(folder.separator or "\0")
    rank = names.index(leaf) if leaf in names else len(names)
    return not _is_marked(folder, role), leaf not in names, depth, rank, folder.name
