"""Getting a message's text, and keeping track of those that cannot be fetched."""

from collections.abc import Iterable
from typing import NamedTuple

from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Fetched, Unreadable
from hamkeep.mail.extract import READ_LIMIT
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.long_messages import complete
from hamkeep.sorting.snapshot import Download, Snapshot
from hamkeep.sorting.tools import Tools
from hamkeep.store.records import Copy, Entry, Event, Flags, Folder

# Seconds until each further try at a message that cannot be fetched. All end while it still counts as new.
_RETRIES = (0, 300, 3600, 6 * 3600)
_FLAGS_KEEP_SECONDS = 2.0


class Failure(NamedTuple):
    retry_at: float | None  # None for never


def flags_of(names: frozenset[str]) -> Flags:
    return Flags(
        seen="\\seen" in names,
        handled=not names.isdisjoint({"\\flagged", "\\answered"}),
        deleted="\\deleted" in names,
        junk=not names.isdisjoint({"$junk", "junk", "$phishing", "$spam", "spam"}),
        not_junk=not names.isdisjoint({"$notjunk", "notjunk", "$nonjunk", "nonjunk", "$notspam", "nonspam"}),
    )


def read(
    tools: Tools, snapshot: Snapshot, copies: Iterable[Copy], *, to_move: bool = False
) -> dict[Copy, Download | Failure | Refused]:
    """Return the copies that have not gone. With `to_move`, their flags are those of this moment."""
    wanted = {snapshot.place_of(copy): copy for copy in copies}
    held = {place: snapshot.contents[place] for place in wanted if place in snapshot.contents}
    complete(tools.mailbox, {place: content.message for place, content in held.items()})
    results: dict[Copy, Download | Failure | Refused] = {}
    fetched = {}
    if to_move and tools.clock() > snapshot.facts.now + _FLAGS_KEEP_SECONDS:
        for place, flags in tools.mailbox.flags(held).items():
            results[wanted[place]] = (
                flags if isinstance(flags, Refused) else held[place]._replace(flags=flags)
            )
    else:
        results |= {wanted[place]: content for place, content in held.items()}
    for place, content in tools.mailbox.read(sorted(wanted.keys() - held), READ_LIMIT).items():
        if isinstance(content, Unreadable):
            results[wanted[place]] = note_unreadable(
                tools, snapshot.facts.folders[place.folder.name], place.uid
            )
        elif isinstance(content, Fetched):
            fetched[place] = RawMessage(content.raw)
            results[wanted[place]] = Download(fetched[place], content.flags)
        else:
            results[wanted[place]] = content
    complete(tools.mailbox, fetched)
    return results


def note_unreadable(tools: Tools, folder: Folder, uid: int) -> Failure:
    """It goes into the history only once."""
    folders, now = tools.state.folders, tools.clock()
    with tools.state.database.transaction():
        failures = folders.failures(folder, uid)
        retry_at = now + _RETRIES[failures] if failures < len(_RETRIES) else None
        folders.record_failure(folder, uid, failures + 1, retry_at)
        if not failures:
            tools.journal.announce(
                tools.journal.record(Entry(now, Event.UNREADABLE, folder.name, reason=f"UID {uid}"))
            )
    return Failure(retry_at)
