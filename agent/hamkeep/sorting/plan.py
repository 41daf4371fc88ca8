"""The table of moves: from where a message was and where it is now, to what hamkeep does about it.

`plan` is a pure function. It reads no database and no server.
"""

from dataclasses import dataclass, replace

from hamkeep.api import Label
from hamkeep.config.settings import DAY
from hamkeep.store.records import Copy, Displacement, Message, Origin, Placement, Placer
from hamkeep.terms import Role, Source

# Nobody changes their mind this often in a row; two filters that disagree do.
MOST_REVERSALS = 24
# How long unread mail is watched, after the settling period, to see whether it gets read.
UNREAD_PATIENCE = 30 * DAY

_DOUBTED = (Role.SPAM, Role.UNSURE)
_WANTED = (Role.INBOX, Role.KEPT, Role.ALL_MAIL)
_MEANINGLESS = (Role.TRASH, Role.SENT, Role.DRAFTS)
_AGAIN = (Origin.RENUMBERED, Origin.RELISTED, Origin.RESTORED)
_PRECEDENCE = (Role.SPAM, Role.INBOX, Role.UNSURE, Role.KEPT, *_MEANINGLESS)
_GMAIL_PRECEDENCE = (Role.TRASH, Role.SPAM, Role.INBOX, Role.UNSURE, *_MEANINGLESS, Role.KEPT, Role.ALL_MAIL)


@dataclass(frozen=True)
class Rules:
    now: float
    settling_period: float
    new_after: float  # mail received before this is not new
    gmail: bool = False
    backlog: bool = False  # also sort unread mail that was there before hamkeep could judge it
    inbox_in_view: bool = True  # every message in it has been identified


@dataclass(frozen=True)
class Sort:
    """Classify it, and move it if the verdict says so."""


@dataclass(frozen=True)
class Learn:
    label: Label
    source: Source


@dataclass(frozen=True)
class Screen:
    """New in the spam folder: a weak lesson if the model agrees, and otherwise it "may be good"."""

    lesson = Learn(Label.SPAM, Source.PROVIDER)


@dataclass(frozen=True)
class Restore:
    """Back from Trash: a rescue if it was learned as spam, and otherwise nothing."""

    lesson = Learn(Label.HAM, Source.USER)


@dataclass(frozen=True)
class Retract:
    """Take its lesson back."""


@dataclass(frozen=True)
class Step:
    placement: Placement | None
    action: Sort | Screen | Learn | Restore | Retract | None = None
    copy: Copy | None = None  # the one to read, or to move
    review_at: float | None = None  # when to plan again, even if nothing changes


def plan(message: Message, rules: Rules) -> Step:
    was = message.placement or _left_behind(message)
    live = [copy for copy in message.copies if not copy.flags.deleted]
    if not live:
        # Gone: no lesson. The placement stays, because mbsync may delete first and APPEND later.
        return Step(was and replace(was, torn_since=None))
    if not rules.gmail and _torn(live):
        return _wait_for_one(message, was, [copy for copy in live if copy.role not in _MEANINGLESS], rules)

    order = _GMAIL_PRECEDENCE if rules.gmail else _PRECEDENCE
    copy = min(live, key=lambda copy: (order.index(copy.role), -copy.found_at))
    step = _compare(message, was, copy, rules) if was else _first_sight(copy, rules)
    if rules.backlog and step.placement and step.placement.by == Placer.UNKNOWN and _sortable(copy):
        return _sort(copy, rules)
    return step


def is_untouched(copy: Copy) -> bool:
    return not any(copy.flags)


def _left_behind(message: Message) -> Placement | None:
    """A move by COPY that was over before the first sight still shows where it began."""
    deleted = (copy for copy in message.copies if copy.flags.deleted and not copy.origin)
    return next((Placement(copy.role, 0.0, Placer.PROVIDER, settled=True) for copy in deleted), None)


def _first_sight(copy: Copy, rules: Rules) -> Step:
    new = copy.origin not in (Origin.FIRST_RUN, Origin.RELISTED) and copy.received_at > rules.new_after
    if new and _sortable(copy):
        return _sort(copy, rules)
    if new and rules.gmail and copy.role in (Role.KEPT, Role.ALL_MAIL) and not rules.inbox_in_view:
        return Step(None, review_at=rules.now)  # it may be in the inbox too
    if copy.origin and not new:
        # Found by the first run, which does its own learning, or after a rename or renumbering.
        unread = copy.origin == Origin.FIRST_RUN and copy.role in _WANTED and not copy.flags.seen
        return _stay(Placement(copy.role, rules.now, Placer.UNKNOWN, settled=not unread), copy, rules)

    placement = Placement(copy.role, rules.now, Placer.PROVIDER if new else Placer.USER)
    if copy.role == Role.SPAM:
        # Providers file mail as it arrives, so old mail that hamkeep never read was dragged here.
        action = Screen() if new else Learn(Label.SPAM, Source.USER)
        return Step(replace(placement, settled=True), action, copy)
    # Read already, restored, imported, un-archived, or filed by a rule: leave it.
    return _stay(placement, copy, rules)


def _sort(copy: Copy, rules: Rules) -> Step:
    placement = Placement(Role.INBOX, rules.now, Placer.PROVIDER)
    return Step(placement, Sort(), copy, review_at=rules.now + rules.settling_period)


def _wait_for_one(message: Message, was: Placement | None, rivals: list[Copy], rules: Rules) -> Step:
    """Live in two roles, so probably in mid-move: mutt COPYs at once and expunges when it quits."""
    # Of copies first seen together, presume that the move starts where most moves do.
    first = min(rivals, key=lambda copy: (copy.found_at, (*_WANTED, Role.UNSURE, Role.SPAM).index(copy.role)))
    was = was or Placement(first.role, first.found_at, Placer.USER)
    since = was.torn_since or rules.now
    if rules.now < since + DAY:
        return Step(replace(was, torn_since=since), review_at=rules.now)
    # Being listed again makes a copy no newer.
    newest = max(
        rivals, key=lambda copy: (copy.found_at * (copy.origin not in _AGAIN), copy.role == was.role)
    )
    step = _compare(message, was, newest, rules)
    return replace(step, placement=step.placement and replace(step.placement, torn_since=since))


def _compare(message: Message, was: Placement, copy: Copy, rules: Rules) -> Step:
    long_torn = was.torn_since is not None and rules.now >= was.torn_since + DAY
    was = replace(was, torn_since=None)
    if copy.role == was.role:
        return _stay(was, copy, rules)
    if message.displaced and copy.origin == Origin.FIRST_RUN and was.by != Placer.USER:
        return _first_sight(copy, rules)  # the user has corrected its folder's role
    if _renamed(message, copy) or copy.origin == Origin.RESTORED:
        # "Junk" renamed to "Old junk" holds no more ham than it did, and a backup rescues nothing.
        by = Placer.USER if was.by == Placer.HAMKEEP else was.by
        return Step(replace(was, role=copy.role, by=by, settled=True, may_be_good=False))
    there_all_along = copy.found_at < was.since or (long_torn and copy.origin in _AGAIN)
    if there_all_along and {was.role, copy.role} & {*_DOUBTED}:
        return Step(Placement(copy.role, rules.now, Placer.USER, settled=True))  # emptying Spam uncovered it
    return _moved(was, copy, rules)


def _moved(was: Placement, copy: Copy, rules: Rules) -> Step:
    """The user's move. It is final: nothing that is placed by the user is sorted again."""
    placement = Placement(copy.role, rules.now, Placer.USER, settled=True)
    if (was.role, was.by, copy.role) == (Role.UNSURE, Placer.HAMKEEP, Role.TRASH) and not copy.flags.seen:
        return Step(placement, Learn(Label.SPAM, Source.DELETED), copy)
    if copy.role in _MEANINGLESS:
        return Step(placement)  # people delete good mail too
    if copy.role == Role.UNSURE:
        return Step(placement, Retract(), copy)
    if was.role == Role.UNSURE and copy.role == Role.ALL_MAIL:
        return Step(placement)  # on Gmail, deleting looks the same
    if copy.role in _WANTED and was.role not in _DOUBTED:
        # Filed or restored: no lesson by itself, but it goes on settling.
        if was.role == Role.TRASH:
            return replace(_stay(replace(placement, settled=False), copy, rules), action=Restore(), copy=copy)
        return _stay(replace(placement, since=was.since, settled=was.settled), copy, rules)

    reversals = was.reversals + 1 if rules.now < was.since + DAY else 0
    placement = replace(placement, reversals=reversals)
    if copy.role == Role.SPAM and reversals > MOST_REVERSALS:
        # Another filter keeps moving it. It stays ham, the safer label, unless it comes to rest in spam.
        return _stay(replace(placement, settled=False), copy, rules)
    return Step(placement, Learn(Label.SPAM if copy.role == Role.SPAM else Label.HAM, Source.USER), copy)


def _stay(placement: Placement, copy: Copy, rules: Rules) -> Step:
    """A message that has not moved can still give a weak lesson, once the settling period is over."""
    if placement.settled or copy.role in (Role.UNSURE, *_MEANINGLESS):
        return Step(placement)
    due = placement.since + rules.settling_period
    if rules.now < due:
        return Step(placement, review_at=due)
    settled = replace(placement, settled=True)
    if copy.role == Role.SPAM:
        source = Source.VERDICT if placement.by == Placer.HAMKEEP else Source.USER
        return Step(settled, Learn(Label.SPAM, source), copy)
    if copy.flags.seen:
        return Step(settled, Learn(Label.HAM, Source.KEPT), copy)
    if rules.now < due + UNREAD_PATIENCE:
        return Step(placement, review_at=rules.now + min(DAY, rules.settling_period / 7))
    return Step(settled, Learn(Label.HAM, Source.UNREAD), copy)


def _sortable(copy: Copy) -> bool:
    return copy.role == Role.INBOX and is_untouched(copy)


def _torn(live: list[Copy]) -> bool:
    roles = {copy.role for copy in live} - {*_MEANINGLESS}
    return len(roles) > 1 and not roles.isdisjoint(_DOUBTED)


def _renamed(message: Message, copy: Copy) -> bool:
    """Its folder is no more, and it turns up in one that is new, at least under that name."""
    if message.displaced == Displacement.VANISHED:
        return copy.origin is not None
    # The server may have made a new Junk in place of the renamed one.
    return message.displaced == Displacement.RENUMBERED and copy.origin == Origin.CREATED
