"""Moving mail. The intent is committed before the command is sent, and an observation settles it."""

from contextlib import suppress
from dataclasses import replace

from hamkeep.batching import batches
from hamkeep.imap.errors import Refused
from hamkeep.sorting.intents import Outcome, Target, arrival, assess, original, twin
from hamkeep.sorting.observe import observe
from hamkeep.sorting.work import Work
from hamkeep.store.records import Copy, Intent, Message, Placement, Placer, Stage
from hamkeep.terms import Role

# Retries go smallest first, so over quota a few are enough to find that the rest will fail too.
_MOST_REFUSED_RETRIES = 5
_REMOVALS = (Outcome.COPIED, Outcome.WITHDRAW)


class Mover:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._uidnext: dict[str, int] = {}
        self._tried: set[tuple[int, int | None, Outcome]] = set()  # so that a pass always ends
        self._refused_retries = 0
        self.unobserved = False  # the server was written to since it was last observed

    def prepare(self, copy: Copy, target: str, role: Role, *, undoing: bool = False) -> Intent:
        """An intent for the caller to commit, with the number of its entry, and then `send`."""
        work = self._work
        if target not in self._uidnext:
            self._uidnext[target] = 0  # the move will be refused too, and say why
            with work.carrying_on():
                self._uidnext[target] = work.mailbox.status(target).uidnext
        by_copy = not work.mailbox.can_move
        return Intent(
            copy.folder,
            copy.uid,
            target,
            role,
            self._uidnext[target],
            by_copy,
            work.clock(),
            0,
            undoing=undoing,
        )

    def send(self, message_id: int, intent: Intent) -> bool:
        """One UID at a time, since a batch that is cut short and retried gets duplicated."""
        work, mailbox = self._work, self._work.mailbox
        assert intent.uid
        self._tried.add((message_id, intent.uid, Outcome.RETRY))
        command = mailbox.copy if intent.by_copy else mailbox.move
        try:
            command(work.numbering(intent.source), intent.uid, intent.target)
        except Refused as refusal:
            if not refusal.may_have_acted:
                work.state.messages.save_intent(message_id, replace(intent, stage=Stage.REFUSED))
            if self._has_gone(intent.source, intent.uid):
                self.unobserved = True  # the user was quicker, which is no failure
            else:
                work.problems.append(refusal)
            return False
        self.unobserved = True
        with work.carrying_on():
            self._uidnext[intent.target] = mailbox.status(intent.target).uidnext
        stage = Stage.DONE if self._uidnext[intent.target] > intent.target_uidnext else Stage.UNCONFIRMED
        work.state.messages.save_intent(message_id, replace(intent, stage=stage))
        return True

    def settle(self) -> None:
        """Take every open intent as far as it will go."""
        work = self._work
        while True:
            if self.unobserved:
                observe(work)
                self.unobserved = False
                self._uidnext.clear()
            if work.blind:
                return
            unfinished = []
            for ids in batches(work.state.messages.moving()):
                outcomes = [(message, self._assess(message)) for message in work.load(ids)]
                with work.state.database.transaction():
                    unfinished += [pair for pair in outcomes if not self._close(*pair)]
            for message, outcome in sorted(unfinished, key=lambda pair: _urgency(*pair)):
                self._continue(message, outcome)
            if not self.unobserved:
                return

    def _has_gone(self, folder: str, uid: int) -> bool:
        with suppress(Refused):
            return not self._work.mailbox.uids_between(self._work.numbering(folder), uid, uid + 1)
        return False

    def _assess(self, message: Message) -> Outcome:
        work, intent = self._work, message.intent
        assert intent
        status = work.statuses.get(intent.target)
        hides_arrivals = work.has_unidentified(intent.target, intent.target_uidnext)
        target = Target(status.uidnext if status else 0, hides_arrivals)
        return assess(intent, message.copies, target, work.clock(), can_expunge=work.mailbox.can_expunge_one)

    def _close(self, message: Message, outcome: Outcome) -> bool:
        """Returns whether there is nothing more to do for now."""
        state, intent = self._work.state, message.intent
        assert intent
        if outcome == Outcome.ABANDON:
            if not (message.placement and message.placement.role == intent.target_role):  # no twin went
                state.history.amend(
                    intent.entry, **({"undone": False} if intent.undoing else {"target": None})
                )
            state.messages.close_intent(message.id, None)
        elif outcome == Outcome.MOVED:
            by = Placer.USER if intent.undoing else Placer.HAMKEEP
            placement = Placement(intent.target_role, intent.at, by, settled=intent.undoing)
            if twin(intent, message.copies):
                state.messages.place(message, placement, 0)
                return False
            state.messages.close_intent(message.id, placement)
        return outcome in (Outcome.ABANDON, Outcome.MOVED, Outcome.WAIT)

    def _continue(self, message: Message, outcome: Outcome) -> None:
        work, intent = self._work, message.intent
        assert intent
        choose = {Outcome.MOVED: twin, Outcome.WITHDRAW: arrival}.get(outcome, original)
        copy = choose(intent, message.copies)
        assert copy
        attempt = (message.id, copy.uid, outcome if outcome in _REMOVALS else Outcome.RETRY)
        if attempt in self._tried:
            return
        self._tried.add(attempt)
        if outcome in _REMOVALS:
            with work.carrying_on():
                work.mailbox.remove(work.numbering(copy.folder), copy.uid)
                self.unobserved = True
        elif self._refused_retries < _MOST_REFUSED_RETRIES:
            self._refused_retries += not self._send_again(message.id, intent, copy)

    def _send_again(self, message_id: int, intent: Intent, copy: Copy) -> bool:
        work = self._work
        # The folder for this role may have been renamed or made anew since.
        target = intent.target if intent.undoing else work.layout.target(intent.target_role)
        again = self.prepare(copy, target, intent.target_role, undoing=intent.undoing)
        again = replace(again, at=intent.at, entry=intent.entry)
        with work.state.database.transaction():
            work.state.messages.save_intent(message_id, again)
            if not intent.undoing:
                work.state.history.amend(intent.entry, target=target)
        sent = self.send(message_id, again)
        if sent and not intent.undoing and (entry := work.state.history.get(intent.entry)):
            work.journal.announce(entry)
        return sent


def _urgency(message: Message, outcome: Outcome) -> tuple[bool, int]:
    """Removals first, while the sight of the other copy is fresh."""
    return outcome not in _REMOVALS, max(copy.size for copy in message.copies)
