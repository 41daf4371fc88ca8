"""Why a message got its verdict."""

from dataclasses import asdict, dataclass
from typing import Any

from hamkeep.config import Account
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.learning.judgement import Judgement
from hamkeep.learning.learner import Learner
from hamkeep.learning.needs import lacking
from hamkeep.mail.extract import Extract
from hamkeep.sorting.arrival import receive
from hamkeep.sorting.trust import overruling
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import State
from hamkeep.terms import Progress, Verdict


@dataclass(frozen=True)
class Reasons:
    sender: str
    subject: str
    verdict: Verdict
    rule: str | None  # if one overruled the classifiers
    computation: dict[str, Any]  # an Explanation, as the history stores it
    judged_at: float | None = None  # None: just now, by today's model
    entries: tuple[Entry, ...] = ()  # all that happened to the message, oldest first


def explain_message(account: Account, state: State, raw: bytes, progress: Progress) -> Reasons:
    extract = receive(account, state.contacts, raw)
    computation = _judge_now(account, state, extract, progress)
    rule = overruling(account, state, raw, Judgement(**computation["judgement"]))
    verdict = rule.verdict if rule else computation["judgement"]["verdict"]
    return Reasons(
        extract.sender,
        extract.subject,
        verdict,
        rule.name if rule else computation["judgement"]["rule"],
        computation,
    )


def explain_entry(account: Account, state: State, entry_id: int, progress: Progress) -> Reasons:
    """As it was computed at the time. A message that was only learned is judged now instead."""
    entry = state.history.get(entry_id)
    if entry is None:
        raise UsageError(f"there is no entry {entry_id}; `hamkeep log` lists them")
    if entry.key is None:
        raise HamkeepError(f"entry {entry_id} is a message that could not be fetched, so it was never judged")
    entries = tuple(reversed(state.history.about(entry.key)))
    for judged in entries:
        if judged.id and (stored := state.history.explanation(judged.id)):
            sorted_it = judged.event == Event.SORTED and judged.verdict
            verdict = judged.verdict if sorted_it else Verdict(stored["judgement"]["verdict"])
            assert verdict
            return Reasons(entry.sender, entry.subject, verdict, judged.reason, stored, judged.at, entries)
    packed = next(state.lessons.extracts([entry.key]))
    if packed is None:
        raise HamkeepError(
            f"the clues of entry {entry_id} are no longer kept; save the message and explain the file"
        )
    computation = _judge_now(account, state, Extract.unpack(packed), progress)
    verdict, rule = computation["judgement"]["verdict"], computation["judgement"]["rule"]
    return Reasons(entry.sender, entry.subject, verdict, rule, computation, None, entries)


def _judge_now(account: Account, state: State, extract: Extract, progress: Progress) -> dict[str, Any]:
    if needs := lacking(state.lessons.counts(), account.filter):
        raise HamkeepError(f"{account.name} is still learning and judges nothing yet: it needs {needs}")
    learner = Learner(account.filter, account.classifiers, state.lessons, account.models)
    learner.catch_up(progress)
    return asdict(learner.explain(extract))
