"""The table of moves: from where a message was and where it is now, to what hamkeep does about it.

Everything here is a pure function. In each, the first row that fits decides.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from hamkeep.api import Label
from hamkeep.config.settings import DAY
from hamkeep.filter.decision import Decision
from hamkeep.filter.inference import bears_out
from hamkeep.sorting.deliveries import acknowledgement
from hamkeep.sorting.false_moves import is_in_renamed_folder, is_listed_again, may_be_redelivered
from hamkeep.sorting.pending_moves import follow_up, has_reached
from hamkeep.sorting.snapshot import Facts, Snapshot
from hamkeep.sorting.steps import (
    Acknowledge,
    ApplyVerdict,
    Close,
    Dismiss,
    Learn,
    Leave,
    ListAsMayBeGood,
    Mark,
    Retract,
    ReviewJunked,
    Sort,
    Step,
    TakeBack,
)
from hamkeep.sorting.user_moves import with_folder
from hamkeep.store.records import Copy, Discovery, Entry, Event, Message, Placement, Placer
from hamkeep.terms import Role, Source, Verdict

DOUBTED = (Role.SPAM, Role.UNSURE)
WANTED = (Role.INBOX, Role.KEPT, Role.ALL_MAIL)
LABEL_OF_ROLE = {Role.SPAM: Label.SPAM} | dict.fromkeys(WANTED, Label.HAM)
_MEANINGLESS = (Role.TRASH, Role.SENT, Role.DRAFTS, Role.UNCLEAR)
_PRECEDENCE = (Role.SPAM, Role.INBOX, Role.UNSURE, Role.KEPT, *_MEANINGLESS)
_GMAIL_PRECEDENCE = (Role.TRASH, Role.SPAM, Role.INBOX, Role.UNSURE, *_MEANINGLESS, Role.KEPT, Role.ALL_MAIL)

_MOST_REVERSALS = 24  # nobody changes their mind this often in a row; two filters that disagree do
_UNREAD_PATIENCE = 30 * DAY  # how long unread mail is watched, after the settling period


def plan(snapshot: Snapshot) -> list[Step]:
    return [step for message in snapshot.messages for step in _steps(message, snapshot.facts)]


def _steps(message: Message, facts: Facts) -> Iterator[Step]:
    """What hamkeep has begun comes first, then what the user has asked for, then the table."""
    if step := acknowledgement(message, facts):
        yield step
        return
    if message.pending_move:
        if step := follow_up(message, facts):
            yield step
        if not step or not isinstance(step.action, Close):
            return
        pending, request = message.pending_move, message.request
        if request and request.undone and step.placement and not has_reached(step.placement, pending):
            request = replace(request, target=pending.source)  # it never left, so the undo starts from there
        message = replace(message, pending_move=None, placement=step.placement, request=request)
    if message.request:
        yield (step := _requested(message, message.request, facts))
        if not isinstance(step.action, Dismiss):
            return
        message = replace(message, placement=step.placement)
    step = with_folder(step_for(message, facts), message.placement or _left_behind(message), facts)
    # A drag counts at once, but an inferred lesson waits until new mail has been sorted.
    if step.user_move and step.placement and isinstance(step.action, Learn) and step.action.source.inferred:
        yield replace(step, placement=replace(step.placement, settled=False), action=None, review_at=0)
        step = replace(step, user_move=None)
    yield step


def step_for(message: Message, facts: Facts) -> Step:
    # hamkeep's own digest: wherever it is, it is neither sorted nor learned.
    if message.is_digest:
        return Step(message, Placement(Role.IGNORED, facts.now, Placer.USER, settled=True))
    was = message.placement or _left_behind(message)
    live = [copy for copy in message.copies if not copy.flags.deleted]
    # Gone: no lesson. The placement stays, because mbsync may delete first and upload later.
    if not live:
        return Step(message, was and replace(was, missing_since=was.missing_since or facts.now))
    if not facts.gmail and (rivals := _rivals(was, live)):
        return _in_two_places(message, was, rivals, facts)
    order = _GMAIL_PRECEDENCE if facts.gmail else _PRECEDENCE
    copy = min(live, key=lambda copy: (order.index(copy.role), -copy.found_at))
    step = _seen_before(message, was, copy, facts) if was else _first_sight(message, copy, facts)
    if facts.backlog and step.placement and step.placement.by == Placer.UNKNOWN and _sortable(message, copy):
        return _sort(message, copy, facts)
    return step


def _first_sight(message: Message, copy: Copy, facts: Facts) -> Step:
    new = facts.horizon.is_new(copy)
    here = Placement(copy.role, facts.now, Placer.PROVIDER if new and not copy.brought else Placer.USER)
    # Delivered to an inbox.
    if new and not copy.brought and _sortable(message, copy):
        return _sort(message, copy, facts)
    # Perhaps rescued before hamkeep looked, or back from a snooze.
    if new and _sortable(message, copy):
        return replace(_stay(message, here, copy, facts), action=Leave(), copy=copy)
    # On Gmail it may be in the inbox too, among mail that could not be fetched yet.
    inbox_hidden = any(facts.folders[name].role == Role.INBOX for name in facts.unidentified)
    if new and facts.gmail and copy.role in (Role.KEPT, Role.ALL_MAIL) and inbox_hidden:
        return Step(message, None, review_at=facts.now)
    # Found by the first run, which does its own learning, or after a rename or renumbering.
    if copy.origin and not new:
        may_get_read = copy.origin == Discovery.FIRST_RUN and copy.role in WANTED and not copy.flags.seen
        return _stay(message, replace(here, by=Placer.UNKNOWN, settled=not may_get_read), copy, facts)
    # Old mail that hamkeep never read, and that was seen to leave another folder: the user dragged it.
    if copy.role == Role.SPAM and copy.brought and not new:
        return Step(message, replace(here, settled=True), Learn(Label.SPAM, Source.USER), copy)
    if copy.role == Role.SPAM:
        return Step(message, replace(here, settled=True), ReviewJunked(), copy)
    # Read already, old, imported, or filed by a rule.
    return _stay(message, here, copy, facts)


def _in_two_places(message: Message, was: Placement | None, rivals: list[Copy], facts: Facts) -> Step:
    # Of copies first seen together, presume that a move starts where most moves do.
    first = min(rivals, key=lambda copy: (copy.found_at, copy.role in DOUBTED, copy.role == Role.SPAM))
    was = was or Placement(first.role, first.found_at, Placer.USER)
    since = was.missing_since or facts.now
    # Probably in mid-move: mutt copies at once, and expunges when it quits.
    if facts.now < since + DAY:
        return Step(message, replace(was, missing_since=since), review_at=facts.now)
    # After a day the newer copy decides where it is.
    newest = max(rivals, key=lambda copy: (_arrived_at(copy), copy.role == was.role))
    step = _seen_before(message, replace(was, missing_since=since), newest, facts)
    return replace(step, placement=step.placement and replace(step.placement, missing_since=since))


def _seen_before(message: Message, was: Placement, copy: Copy, facts: Facts) -> Step:
    missing_for = 0 if was.missing_since is None else facts.now - was.missing_since
    untaught = Step(message, Placement(copy.role, facts.now, Placer.USER, settled=True))
    if copy.role == was.role:
        return _stay(message, replace(was, missing_since=None), copy, facts)
    # The user has corrected its folder's role. What they placed may teach anew, but must not be sorted.
    if (
        message.displaced
        and copy.origin == Discovery.FIRST_RUN
        and (was.by != Placer.USER or copy.role == Role.SPAM)
    ):
        return _first_sight(message, copy, facts)
    # "Junk" renamed to "Old junk" holds no more ham than it did, and a backup rescues nothing.
    if is_in_renamed_folder(message, copy) or copy.origin == Discovery.RESTORED:
        by = Placer.UNKNOWN if was.by == Placer.UNKNOWN else Placer.USER
        return Step(message, Placement(copy.role, was.since, by, settled=True))
    # Filed, or taken out of the files: no lesson by itself, but it goes on settling.
    if was.role in WANTED and copy.role in WANTED:
        return _stay(message, Placement(copy.role, was.since, Placer.USER, was.settled), copy, facts)
    # This copy was there all along, and deleting the other has uncovered it.
    if copy.found_at < was.since or (missing_for >= DAY and is_listed_again(copy)):
        return untaught
    if copy.role not in _MEANINGLESS and may_be_redelivered(message, was, copy, facts):
        return untaught
    return _moved(message, was, copy, facts)


def _moved(message: Message, was: Placement, copy: Copy, facts: Facts) -> Step:
    """The user's move. It is final: nothing that the user has placed is sorted again."""
    here = Placement(copy.role, facts.now, Placer.USER, settled=True, came_from=was.role)
    if (was.role, was.by, copy.role) == (Role.UNSURE, Placer.HAMKEEP, Role.TRASH) and not copy.flags.seen:
        return Step(message, here, Learn(Label.SPAM, Source.DELETED), copy)
    # People delete good mail too. On Gmail, deleting from Unsure looks like archiving.
    if copy.role in _MEANINGLESS or (was.role, copy.role) == (Role.UNSURE, Role.ALL_MAIL):
        return Step(message, here)
    if copy.role == Role.UNSURE:
        return Step(message, here, Retract(), copy)
    # Back from Trash: a rescue only if it had been called spam, or doubted.
    called_spam = was.came_from in DOUBTED or (message.lesson and message.lesson.label == Label.SPAM)
    if copy.role in WANTED and was.role not in DOUBTED and not called_spam:
        return _stay(message, replace(here, settled=was.role != Role.TRASH), copy, facts)
    here = replace(here, reversals=was.reversals + 1 if facts.now < was.since + DAY else 0)
    # Another filter keeps moving it. It stays ham, the safer label, unless it comes to rest in spam.
    if copy.role == Role.SPAM and here.reversals > _MOST_REVERSALS:
        return _stay(message, replace(here, settled=False), copy, facts)
    return Step(message, here, Learn(LABEL_OF_ROLE[copy.role], Source.USER), copy)


def _stay(message: Message, placement: Placement, copy: Copy, facts: Facts) -> Step:
    """A message that has not moved can still teach, once the settling period is over."""
    due, settled = placement.since + facts.settling_period, replace(placement, settled=True)
    if placement.settled or copy.role not in LABEL_OF_ROLE:
        return Step(message, placement)
    if facts.now < due:
        return Step(message, placement, review_at=due)
    if copy.role == Role.SPAM:
        source = Source.USER if placement.reversals > _MOST_REVERSALS else Source.VERDICT
        return Step(message, settled, Learn(Label.SPAM, source), copy)
    if copy.flags.seen:
        return Step(message, settled, Learn(Label.HAM, Source.KEPT), copy)
    if facts.now < due + _UNREAD_PATIENCE:
        return Step(message, placement, review_at=facts.now + min(DAY, facts.settling_period / 7))
    return Step(message, settled, Learn(Label.HAM, Source.UNREAD), copy)


def _requested(message: Message, entry: Entry, facts: Facts) -> Step:
    """A request by `mark` or `undo`. A drag that they have made meanwhile counts instead."""
    was, copy = message.placement, resting_copy(message)
    if not was or not copy:
        return Step(message, was, Dismiss(overtaken=True))
    # To file good mail, or to undo that, says nothing about spam. So it goes on settling.
    settled = was.settled or not (entry.filed_in and copy.role in WANTED)
    here = Placement(copy.role, facts.now, Placer.USER, settled, folder=copy.folder)
    if entry.undone and copy.folder == entry.folder:  # it was never moved
        return Step(message, here if entry.event == Event.SORTED else was, Dismiss(overtaken=False))
    # The folder that it was taken out of has gone, and the inbox is the next best.
    origin = facts.folders.get(entry.folder)
    if (
        entry.undone
        and entry.filed_in
        and copy.role == Role.INBOX
        and (not origin or origin.role == Role.IGNORED)
    ):
        return Step(message, was, Dismiss(overtaken=False))
    if entry.undone and is_where_left(message, entry, facts.folders):
        return Step(message, was, TakeBack(), copy)
    if entry.undone:
        return Step(message, was, Dismiss(overtaken=True))
    if entry.filed_in:
        target = facts.folders.get(entry.filed_in)
        if not target or copy.folder != (was.folder or copy.folder):
            return Step(message, was, Dismiss(overtaken=True))
        rescue = Label.HAM if copy.role in DOUBTED else None
        move_to = None if copy.folder == target.name else target.role
        due = None if settled else facts.now + facts.settling_period
        return Step(message, here, Mark(rescue, move_to, target.name), copy, due)
    label = Label(str(entry.verdict))
    home = Role.SPAM if label == Label.SPAM else Role.INBOX
    return Step(message, here, Mark(label, None if LABEL_OF_ROLE.get(copy.role) == label else home), copy)


def conclude(step: Step, decision: Decision) -> Step:
    """Return the step as it is once the message has been read and decided on."""
    action, copy, placement, verdict = step.action, step.copy, step.placement, decision.verdict
    assert copy
    assert placement
    match action:
        case Sort() if copy.flags.touched:  # the user has got to it first
            return replace(step, action=None)
        # If a rule of the user's has given it a copy or a label already, it is meant to be in both places.
        case Sort() if decision.folder and all(each.role != Role.KEPT for each in step.message.copies):
            return replace(step, action=ApplyVerdict(verdict, Role.KEPT, decision.folder))
        case Sort() if decision.sorts:
            return replace(
                step, action=ApplyVerdict(verdict, None if verdict == Verdict.HAM else Role(verdict))
            )
        case Sort():
            return replace(step, action=None, placement=replace(placement, by=Placer.UNKNOWN))
        # A bounce or a reply can come before any pass has seen the sent message that it answers.
        case Acknowledge(given, _, stayed=True) if decision.rule and verdict == Verdict.HAM != given:
            return replace(step, action=ApplyVerdict(Verdict.HAM, Role.INBOX))
        # The provider has junked an allowed sender.
        case ReviewJunked() if decision.allowed and placement.by == Placer.PROVIDER:
            return replace(step, action=ApplyVerdict(Verdict.HAM, Role.INBOX))
        case ReviewJunked() if accepts(lesson := Learn(Label.SPAM, Source.PROVIDER), copy, decision):
            return replace(step, action=lesson)
        case ReviewJunked() if decision.blocked:
            return replace(step, action=None)
        case ReviewJunked():
            return replace(step, action=ListAsMayBeGood(), placement=replace(placement, may_be_good=True))
        case Learn() if action.source.inferred and not accepts(action, copy, decision):
            return replace(step, action=None)
    return step


def accepts(inferred: Learn, copy: Copy, decision: Decision) -> bool:
    """Whether an inferred lesson is taken: it never goes against a keyword, a rule or the model."""
    keyword_objects = copy.flags.junk if inferred.label == Label.HAM else copy.flags.not_junk
    return not keyword_objects and bears_out(decision, inferred.label, inferred.source)


def resting_copy(message: Message) -> Copy | None:
    """The copy that is where the message was last agreed to be."""
    if not (placement := message.placement):
        return None
    live = (copy for copy in message.copies if copy.role == placement.role and not copy.flags.deleted)
    return min(live, key=lambda copy: copy.folder != placement.folder, default=None)


def is_where_left(message: Message, entry: Entry, folders: Collection[str]) -> bool:
    """Whether the user has left it where this entry's move put it. The folder may have been renamed."""
    was, copy = message.placement, resting_copy(message)
    if not was or not copy:
        return False
    if any(
        other.found_at > was.since and other.role not in (was.role, Role.ALL_MAIL) for other in message.copies
    ):
        return False
    if copy.role == Role.KEPT and copy.folder != (was.folder or copy.folder) and not message.displaced:
        return False
    return copy.folder == entry.target or entry.target not in folders or copy.origin is not None


def _sort(message: Message, copy: Copy, facts: Facts) -> Step:
    placement = Placement(Role.INBOX, facts.now, Placer.PROVIDER)
    return Step(message, placement, Sort(), copy, review_at=facts.now + facts.settling_period)


def _sortable(message: Message, copy: Copy) -> bool:
    # An imported lesson can be all that remains of a rescue.
    rescued = message.lesson and (message.lesson.label, message.lesson.source) == (Label.HAM, Source.USER)
    return copy.role == Role.INBOX and not copy.flags.touched and not rescued


def _left_behind(message: Message) -> Placement | None:
    """A move by COPY that was over before the first sight still shows where it began."""
    for copy in message.copies:
        if copy.flags.deleted and not copy.origin:
            return Placement(copy.role, 0.0, Placer.PROVIDER, settled=True, folder=copy.folder)
    return None


def _rivals(was: Placement | None, live: list[Copy]) -> list[Copy]:
    """Its copies, if their roles disagree. One in Trash counts only if that is where the message was."""
    rivals = [copy for copy in live if copy.role not in _MEANINGLESS or (was and copy.role == was.role)]
    roles = {copy.role for copy in rivals}
    return rivals if len(roles) > 1 and not roles <= {*WANTED} else []


def _arrived_at(copy: Copy) -> float:
    return 0 if is_listed_again(copy) else copy.found_at
