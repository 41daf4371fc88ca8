"""Reading many messages in order to learn from them."""

from collections.abc import Iterator
from itertools import accumulate

from hamkeep.batching import batches
from hamkeep.filter.arrival import receive_all
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import batch_size
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import READ_LIMIT
from hamkeep.sorting.reading import Failure, read
from hamkeep.sorting.snapshot import Download, Snapshot
from hamkeep.sorting.tools import BULK, Effort, Tools
from hamkeep.store.records import Copy
from hamkeep.terms import Progress

# For ham, for spam and for filing. With the glances that identify them, this stays inside Gmail's 2,500 MB
# a day.
_MOST_BYTES = 250_000_000

Found = list[tuple[bytes, Copy]]  # each message's key, and the copy to read


def within_download_limit(newest_first: Found) -> Found:
    totals = accumulate(min(copy.size, READ_LIMIT) for _, copy in newest_first)
    return [pair for pair, total in zip(newest_first, totals, strict=True) if total <= _MOST_BYTES]


class BulkReader:
    def __init__(self, tools: Tools, snapshot: Snapshot, progress: Progress) -> None:
        self.problems: list[Refused] = []
        self.to_retry = False  # a message could not be fetched, and may be later
        self._tools = tools
        self._snapshot = snapshot
        self._progress = progress

    def read(self, wanted: Found, doing: str) -> Iterator[tuple[Found, list[ParsedMessage]]]:
        """Yield, a batch at a time, those that can be fetched, and their messages."""
        tools = self._tools
        if len(wanted) > BULK:
            tools.announce(Effort.BULK)
        chunks = list(batches(wanted, batch_size(READ_LIMIT)))
        for batch in self._progress(chunks, doing) if len(chunks) > 1 else chunks:
            contents = read(tools, self._snapshot, (copy for _, copy in batch))
            self.problems += [one for one in contents.values() if isinstance(one, Refused)]
            self.to_retry |= any(isinstance(one, Failure) and one.retry_at for one in contents.values())
            fetched = {
                pair: one.message for pair in batch if isinstance(one := contents.get(pair[1]), Download)
            }
            yield list(fetched), receive_all(tools.account, tools.state.contacts, list(fetched.values()))
