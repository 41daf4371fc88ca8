"""The folders that a server lists."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from imapclient.imap_utf7 import decode as decode_folder_name
from imapclient.imap_utf7 import encode as encode_folder_name

from hamkeep.imap.replies import Piece, listed_folders

LISTINGS_CACHED = 32  # every pass lists the folders, and they seldom change
_FLEETING = {"\\marked", "\\unmarked"}  # they come and go with new mail, and would make each listing differ


class ListedFolder(NamedTuple):
    name: str
    attributes: frozenset[str] = frozenset()  # in lower case, since Cyrus can say \junk
    separator: str | None = "/"


class Listing(NamedTuple):
    folders: tuple[ListedFolder, ...] = ()
    personal_prefix: str = ""  # "INBOX." where all folders live under the inbox
    foreign_prefixes: tuple[str, ...] = ()  # other users' and shared folders
    misspelt: tuple[str, ...] = ()  # names that cannot be sent back to the server


@lru_cache(LISTINGS_CACHED)
def read_listing(pieces: tuple[Piece, ...], namespaces: Listing) -> Listing:
    """Return the folders in a reply to LIST, with the prefixes of `namespaces`."""
    folders, misspelt = [], []
    for attributes, separator, spelling in listed_folders(pieces):
        if name := folder_name(spelling):
            marks = frozenset(attribute.decode("latin-1").lower() for attribute in attributes) - _FLEETING
            folders.append(ListedFolder(name, marks, separator.decode("latin-1") if separator else None))
        else:
            misspelt.append(spelling.decode(errors="replace"))
    return namespaces._replace(folders=tuple(folders), misspelt=tuple(misspelt))


@lru_cache(1024)
def folder_name(spelling: bytes) -> str | None:
    """None unless it is proper modified UTF-7 (RFC 3501 §5.1.3), and so can be sent back as it came."""
    with suppress(UnicodeError):
        name: str = decode_folder_name(spelling)
        if encode_folder_name(name) == spelling:
            return name
    return None


def is_the_inbox(name: str) -> bool:
    return name.upper() == "INBOX"
