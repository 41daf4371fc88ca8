"""What a pass did."""

from dataclasses import dataclass, field

from hamkeep.imap.errors import Refused
from hamkeep.store.records import Entry


@dataclass
class Report:
    entries: list[Entry] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)  # seconds from each delivery to its verdict
    problems: list[Refused] = field(default_factory=list)  # they did not stop the pass, but make it a failure
    unfinished: bool = False  # it changed the mailbox, and has yet to see how
    postponed: bool = False  # it left mail for a later pass, since there was no model yet
    swept: bool = False  # it judged the backlog
    tried: set[tuple[object, ...]] = field(default_factory=set)  # each write once a pass, so that it ends
    ended: bool = False  # it saw every folder, and did all that was not refused
    waiting: int | None = None  # in Unsure, at the end
