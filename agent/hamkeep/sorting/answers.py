"""To answer a message that hamkeep has put in Unsure is to rescue it.

The rescue is a request, as `mark` makes, so it is learned, moved, logged and undone in the same way.
"""

from collections.abc import Callable, Mapping, Sequence

from hamkeep.imap.errors import Refused
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.plan import resting_copy
from hamkeep.sorting.snapshot import Snapshot, numbering
from hamkeep.sorting.tools import Tools
from hamkeep.store.awaited_replies import Waiting
from hamkeep.store.records import Entry, Event, Folder
from hamkeep.store.state import AccountState
from hamkeep.terms import Role, Verdict

# No status tells of a changed flag, and to look closes the inbox, which can take a second to open again.
_SECONDS_BETWEEN_LOOKS = 300
_UPLOAD_SECONDS = 3.0  # a client may set the flag first, and then save the reply
_MOST_ADDRESSES = 10


def await_answer(state: AccountState, message_id: int, message: RawMessage) -> None:
    """A forward cites it too, as in "is this phishing?", so an answer is what goes to its sender or list."""
    fields = (b"reply-to", b"to", b"cc") if message.values(b"list-id") else (b"reply-to",)
    addresses = [*message.authors.addresses[:1], *message.recipients(*fields)]
    cited_as = next(iter(message.message_ids(b"message-id")), "")
    state.awaited_replies.add(message_id, cited_as, addresses[:_MOST_ADDRESSES])


class Answers:
    """Finds them in the sent folder, or else by the flag, which counts only if no sent mail explains it."""

    def __init__(self, tools: Tools, sleep: Callable[[float], object]) -> None:
        self._tools = tools
        self._sleep = sleep
        self._looked_at = 0.0
        self._flagged: set[int] = set()

    def follow(self, snapshot: Snapshot, *, changed: bool) -> bool:
        """Request the rescues, once a pass has nothing else to do. Returns whether it needs another round."""
        now, flagged = self._tools.clock(), self._flagged
        look_is_due = abs(now - self._looked_at) >= _SECONDS_BETWEEN_LOOKS
        if not (changed or flagged or look_is_due):
            return False
        awaited = self._tools.state.awaited_replies
        unexplained = awaited.not_followed_up() if flagged or look_is_due else []
        answered = awaited.answered() | flagged.intersection(one.message_id for one in unexplained)
        requested = [self._request_rescue(message_id) for message_id in sorted(answered)]
        self._flagged = set()
        if look_is_due:
            self._looked_at = now
            self._flagged = self._read_and_answered(unexplained, snapshot.facts.folders)
        if self._flagged:
            self._sleep(_UPLOAD_SECONDS)
        return any(requested) or bool(self._flagged)

    def _read_and_answered(self, waiting: Sequence[Waiting], folders: Mapping[str, Folder]) -> set[int]:
        """A client's rule that replies sets the flag too, but leaves the message unread."""
        holding = {one.folder_id for one in waiting}
        unsure = {
            numbering(one): one for one in folders.values() if one.role == Role.UNSURE and one.id in holding
        }
        sizes = {asked: folder.messages or 0 for asked, folder in unsure.items()}
        found = {
            (unsure[asked].id, uid)
            for asked, uids in self._tools.mailbox.uids(sizes, "ANSWERED SEEN UNDELETED").items()
            if not isinstance(uids, Refused)  # the next look will tell
            for uid in uids
        }
        return {one.message_id for one in waiting if (one.folder_id, one.uid) in found}

    def _request_rescue(self, message_id: int) -> bool:
        state, now = self._tools.state, self._tools.clock()
        with state.database.transaction():
            (message,) = state.messages.load([message_id])
            if message.request or message.pending_move or not (copy := resting_copy(message)):
                return False
            sender, subject = next(
                ((one.sender, one.subject) for one in state.activity.about(message.key)), ("", "")
            )
            entry = Entry(
                now, Event.MARKED, copy.folder, message.key, sender, subject, Verdict.HAM, reason="answered"
            )
            state.messages.request(message_id, state.activity.add(entry))
            state.awaited_replies.drop(message_id)
        return True
