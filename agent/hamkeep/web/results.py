"""The result of an action in words. It is read from the state each time, so it says what is true by now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flask import abort

from hamkeep.app.lists import caveat
from hamkeep.app.outcomes import Outcome, holdup, outcomes
from hamkeep.errors import UsageError
from hamkeep.printable import printable
from hamkeep.store.records import Event
from hamkeep.web import wording
from hamkeep.web.actions import MOST_ITEMS, Done
from hamkeep.web.visit import current, number

_LONGEST_SUBJECT = 60


@dataclass(frozen=True)
class Result:
    lines: list[str]
    failures: list[str]
    waiting: bool  # for a server, so it is worth asking again
    undoable: list[str]


def result_of(done: Done, *, unchanged: bool = False) -> Result:
    did, undid = list(_outcomes(done.did)), list(_outcomes(done.undid))
    alike: dict[str, list[Outcome]] = defaultdict(list)
    for each in did:
        alike[_did(each)].append(each)
    for each in undid:
        alike[_undid(each)].append(each)
    lines = [pattern.replace("{}", _what(group), 1) for pattern, group in alike.items()]
    listed = (each for each in did if each.entry.event == Event.LISTED and not each.entry.undone)
    lines += [wording.sentence(remark) for remark in map(_caveat, listed) if remark]
    waiting = dict.fromkeys(each.account for each in (*did, *undid) if each.waiting)
    reasons = (holdup(current().account(name)).why for name in waiting)
    lines += dict.fromkeys(wording.sentence(why.replace("`", "")) for why in reasons if why)
    lines += ["Nothing changed: it was so already."] * unchanged
    undoable = [f"{each.account}:{each.entry.id}" for each in did if not each.entry.undone]
    return Result(lines, list(dict.fromkeys(done.failures)), bool(waiting), undoable)


def _outcomes(named: Sequence[str]) -> Iterator[Outcome]:
    numbers: dict[str, list[int]] = defaultdict(list)
    for name, _, entry_id in (each.partition(":") for each in named[: 2 * MOST_ITEMS]):
        numbers[name].append(number(entry_id))
    for name, some in numbers.items():
        try:
            yield from outcomes(current().account(name), some)
        except UsageError:
            abort(404, wording.NO_SUCH_ENTRY)


def _caveat(outcome: Outcome) -> str | None:
    entry = outcome.entry
    assert entry.verdict
    return caveat(current().account(outcome.account), entry.sender, entry.verdict, removed=bool(entry.reason))


def _what(group: Sequence[Outcome]) -> str:
    first = group[0].entry
    if first.event == Event.LISTED:
        return ", ".join(each.entry.sender for each in group)
    if len(group) == 1 and first.subject:
        return f"“{printable(first.subject, _LONGEST_SUBJECT)}”"
    return wording.some(len(group), "message")


def _did(outcome: Outcome) -> str:
    entry = outcome.entry
    if entry.event == Event.MARKED and outcome.missed:
        return "Your answer on {} did not hold: it was moved, deleted or answered again." + _where(outcome)
    if entry.undone:
        return _undid(outcome)
    if entry.event == Event.MARKED:
        return f"Marked {{}} as {wording.verdict(entry.verdict).lower()}." + _where(outcome)
    return "{}: " + f"{wording.happened(entry)[0].lower()}{wording.happened(entry)[1:]}."


def _undid(outcome: Outcome) -> str:
    start = "Undone for {}." if outcome.entry.undone else "Could not undo it for {}."
    return start + _where(outcome)


def _where(outcome: Outcome) -> str:
    if outcome.waiting:
        return " This is saved, and waits for the mail server."
    return f" Now in {outcome.folder}." if outcome.folder else ""
