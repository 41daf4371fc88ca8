"""From a folder's name as people write it, with slashes and in any case, to its name on the server."""

import re
import unicodedata

from hamkeep.imap.folder_names import ARCHIVES
from hamkeep.imap.listing import ListedFolder, Listing

UNSELECTABLE = frozenset({"\\noselect", "\\nonexistent"})
PROTON_FOLDERS = "Folders"


def is_proton(listing: Listing) -> bool:
    containers = {folder.name for folder in listing.folders if folder.attributes & UNSELECTABLE}
    return containers >= {PROTON_FOLDERS, "Labels"}


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def full_name(name: str, listing: Listing) -> str:
    """The full name that a new folder gets, from one written with slashes and no prefix."""
    separator = next((folder.separator for folder in listing.folders if folder.separator), "/")
    prefix = listing.personal_prefix
    if is_proton(listing):
        prefix = PROTON_FOLDERS + separator
    name = name.replace("/", separator)
    return name if folded(name).startswith(folded(prefix)) else prefix + name


def resolve(name: str, listing: Listing) -> str | None:
    """The existing folder that someone means by this name."""
    names = [folder.name for folder in listing.folders]
    spellings = (name, full_name(name, listing))
    exact = (spelling for spelling in spellings if spelling in names)
    loose = (other for spelling in spellings for other in names if folded(other) == folded(spelling))
    return next(exact, None) or next(loose, None)


def matching(pattern: str, listing: Listing) -> list[str]:
    """Return the folders that it names. A * stands for any text, but one at the start finds no archive."""
    if "*" not in pattern:
        return [found] if (found := resolve(pattern, listing)) else []
    spellings = (folded(spelling).split("*") for spelling in (pattern, full_name(pattern, listing)))
    expression = re.compile("|".join(".*".join(map(re.escape, parts)) for parts in spellings))
    archives = _archives(listing) if pattern.startswith("*") else ()
    return [
        folder.name
        for folder in listing.folders
        if expression.fullmatch(folded(folder.name)) and not _with_separator(folder).startswith(archives)
    ]


def portable(name: str) -> tuple[str, ...]:
    """Return what stays of a folder's name when its mailbox moves to another server."""
    parts = re.split(r"[./]", folded(name))
    return tuple(parts[1:] if parts[1:] and parts[0] in ("inbox", folded(PROTON_FOLDERS)) else parts)


def _archives(listing: Listing) -> tuple[str, ...]:
    """The start of the names of the archive folders, and of all inside them."""
    return tuple(
        _with_separator(folder)
        for folder in listing.folders
        if "\\archive" in folder.attributes or "/".join(portable(folder.name)) in ARCHIVES
    )


def _with_separator(folder: ListedFolder) -> str:
    return folder.name + (folder.separator or "\0")
