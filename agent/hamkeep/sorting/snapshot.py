"""What `observe` saw: all that `plan` may know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hamkeep.config.settings import DAY
from hamkeep.imap.errors import Refused
from hamkeep.imap.roles import Layout
from hamkeep.imap.visits import Numbering, Place
from hamkeep.mail.raw_message import RawMessage
from hamkeep.store.records import Copy, Discovery, Folder, Message
from hamkeep.terms import Role

# Much further, and the machine would find the server's certificate expired.
_MOST_CLOCK_ERROR = 20 * DAY
_DELIVERED_TO = (Role.INBOX, Role.SPAM, Role.KEPT)  # the dates of sent mail and drafts are a client's


@dataclass(frozen=True)
class Horizon:
    """Tells mail that has just been delivered from old mail that has just come into view."""

    looked_at: float  # the last complete pass, by this machine's clock, which may be wrong
    newest: float  # the latest of the server's dates, as of then
    passed_over_until: float = 0.0  # unknown mail up to this date may be what the first run did not read

    def is_new(self, copy: Copy) -> bool:
        if copy.origin in (Discovery.FIRST_RUN, Discovery.RELISTED):
            return False
        # A single message can be dated in the future, so the machine's clock may lower the line.
        if copy.received_at <= max(min(self.newest, self.looked_at) - DAY, self.passed_over_until):
            return False
        if copy.received_at > self.looked_at - DAY:
            return True
        # As recent as any mail here, yet days old: the clock is fast, or old mail came to a quiet mailbox.
        if copy.saved_at is not None:
            return copy.saved_at < copy.received_at + DAY
        return copy.received_at > self.looked_at - _MOST_CLOCK_ERROR


@dataclass(frozen=True)
class Facts:
    """What holds for all messages alike."""

    now: float
    settling_period: float
    horizon: Horizon
    gmail: bool = False
    can_expunge: bool = True
    backlog: bool = False  # also sort unread mail that was there before hamkeep could judge it
    folders: Mapping[str, Folder] = field(default_factory=dict)
    # By folder, the highest UID that could not be fetched yet, and so might be any message.
    unidentified: Mapping[str, int] = field(default_factory=dict)
    spam_emptied: bool = False  # some of it has just been deleted


class Download(NamedTuple):
    """A message that was fetched up to the read limit."""

    message: RawMessage
    flags: frozenset[str]


@dataclass(frozen=True)
class Snapshot:
    facts: Facts
    messages: Sequence[Message]  # those that have changed, are due or are being moved, with today's flags
    layout: Layout
    contents: Mapping[Place, Download]  # what was downloaded whole on the way, so that it need not be again
    problems: Sequence[Refused]  # with some messages, which are left out
    unsettled: bool  # something was on its way between folders, so a second look is due

    @property
    def newest_received(self) -> float:
        delivered = (
            copy for message in self.messages for copy in message.copies if copy.role in _DELIVERED_TO
        )
        return max((copy.received_at for copy in delivered), default=0.0)

    def place_of(self, copy: Copy) -> Place:
        return place_in(self.facts.folders[copy.folder], copy.uid)


def numbering(folder: Folder) -> Numbering:
    return Numbering(folder.name, folder.uidvalidity)


def place_in(folder: Folder, uid: int) -> Place:
    return Place(numbering(folder), uid)
