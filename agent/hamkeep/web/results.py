"""The result of an action in words. It is read from the state each time, so it says what is true by now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from flask import abort, g

from hamkeep.app.blocked_mail import has_seen_the_inbox
from hamkeep.app.lists import caveat, listed_senders
from hamkeep.app.outcomes import Holdup, Outcome, holdup, outcomes
from hamkeep.app.undo import undoable
from hamkeep.errors import HamkeepError, UsageError
from hamkeep.printable import printable
from hamkeep.store.records import Event
from hamkeep.terms import Verdict
from hamkeep.web import wording
from hamkeep.web.actions import MOST_ITEMS, Done
from hamkeep.web.visit import current, number

_LONGEST_SUBJECT = 60


class Undo(NamedTuple):
    what: str
    entries: list[str]  # as ACCOUNT:NUMBER, newest first


@dataclass(frozen=True)
class Result:
    lines: list[str]
    failures: list[str]
    waiting: bool  # for a server, so it is worth asking again
    undo: Undo | None  # of this action
    blocked: list[Outcome]  # the senders whose unread mail it offers to move


def result_of(done: Done) -> Result:
    did, undid = list(_outcomes(done.did)), list(_outcomes(done.undid))
    lines = _in_words([*((_did(each), each) for each in did), *((_undid(each), each) for each in undid)])
    listed = [each for each in did if each.entry.event == Event.LISTED and not each.entry.undone]
    lines += [wording.sentence(remark) for remark in map(_caveat, listed) if remark]
    waiting = dict.fromkeys(each.account for each in (*did, *undid) if each.waiting)
    holdups = (holdup(current().account(name)) for name in waiting)
    lines += dict.fromkeys(
        f"{wording.sentence(each.why.replace('`', ''))} {next_try(each)}".strip()
        for each in holdups
        if each.why
    )
    lines += ["Nothing changed: it was so already."] * done.unchanged
    lines += [
        "Any unread mail of theirs will move from the inbox to spam. Activity lists each move."
    ] * done.moving
    blocked = list(filter(_may_have_mail_to_move, listed))
    return Result(lines, list(dict.fromkeys(done.failures)), bool(waiting), _undo_of(done.did), blocked)


def last_answer() -> Undo | None:
    """Return this session's latest answer that can still be undone."""
    visit = current()
    for answer in g.answers.newest_first(visit.nonce):
        with suppress(HamkeepError):  # a damaged account must not take every screen down
            if all(entry.partition(":")[0] in visit.accounts for entry in answer):
                if undo := _undo_of(answer):
                    return undo
                g.answers.discard(visit.nonce, answer)
    return None


def next_try(held: Holdup) -> str:
    """Say when the server will be tried again, if that is known."""
    times = [at for at in (g.service.next_pass_at(held.account), held.blocked_until) if at]
    return f"Next try: {wording.from_now(max(times))}." if times else ""


def _undo_of(answer: Sequence[str]) -> Undo | None:
    entries = [
        f"{name}:{entry_id}"
        for name, numbers in _by_account(answer).items()
        for entry_id in undoable(current().account(name), numbers)
    ]
    what = _in_words([(_answer(each), each) for each in _outcomes(entries)])
    return Undo(" ".join(what), entries[::-1]) if entries else None


def _by_account(named: Sequence[str]) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = defaultdict(list)
    for name, _, entry_id in (each.partition(":") for each in named[: 2 * MOST_ITEMS]):
        numbers[name].append(number(entry_id))
    return numbers


def _outcomes(named: Sequence[str]) -> Iterator[Outcome]:
    for name, numbers in _by_account(named).items():
        try:
            yield from outcomes(current().account(name), numbers)
        except UsageError:
            abort(404, wording.NO_SUCH_ENTRY)


def _in_words(patterns: Sequence[tuple[str, Outcome]]) -> list[str]:
    """One line for each pattern, with what it is about in place of its {}."""
    alike: dict[str, list[Outcome]] = defaultdict(list)
    for pattern, outcome in patterns:
        alike[pattern].append(outcome)
    return [pattern.replace("{}", _what(group), 1) for pattern, group in alike.items()]


def _may_have_mail_to_move(listed: Outcome) -> bool:
    """Only the server knows what is unread, so every new block gets the offer."""
    is_block = listed.entry.verdict == Verdict.SPAM and not listed.entry.reason
    return is_block and has_seen_the_inbox(current().account(listed.account))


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
        start = "Your answer on {} did not hold: it was undone, moved, deleted or answered again."
        return start + _where(outcome)
    if entry.undone:
        return _undid(outcome)
    says_where = entry.event == Event.MARKED and (outcome.waiting or not entry.filed_in)
    return _answer(outcome) + (_where(outcome) if says_where else "")


def _answer(outcome: Outcome) -> str:
    if outcome.entry.event == Event.MARKED and outcome.entry.filed_in:
        return f"Filed {{}} in {outcome.entry.filed_in}."
    if outcome.entry.event == Event.MARKED:
        return f"Marked {{}} as {wording.verdict(outcome.entry.verdict).lower()}."
    happened = wording.happened(outcome.entry)
    return f"{{}}: {happened[0].lower()}{happened[1:]}."


def _undid(outcome: Outcome) -> str:
    entry = outcome.entry
    if not entry.undone:
        return "Could not undo it for {}." + _where(outcome)
    if entry.event == Event.LISTED:
        account = current().account(outcome.account)
        verdict = next((one.verdict for one in listed_senders(account) if one.sender == entry.sender), None)
        return f"Undone: {{}} is {wording.listed(verdict)}."
    if entry.event in (Event.LEARNED, Event.FILED) and outcome.folder and not outcome.waiting:
        return f"Took back the lesson on {{}}. It stays in {outcome.folder}."
    return "Undone for {}." + _where(outcome)


def _where(outcome: Outcome) -> str:
    if outcome.waiting:
        return " This is saved, and waits for the mail server."
    return f" Now in {outcome.folder}." if outcome.folder else ""
