"""Why a message got its verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamkeep.app.access import no_such_entry, reading
from hamkeep.app.log import Search, read_log
from hamkeep.app.summary import Summary, summarise
from hamkeep.app.sums import Sum, sum_from_explanation, sum_from_score
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.filter.arrival import receive_all
from hamkeep.filter.filing import folder_chooser
from hamkeep.filter.filter import Filter
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.journal import describe
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Verdict, no_progress
from hamkeep.training.building import account_build
from hamkeep.training.filing_learner import exact_filing_model
from hamkeep.training.filing_model import Suggestion
from hamkeep.training.readiness import lacking
from hamkeep.training.registry import check_classifiers

_JUDGING = (Event.SORTED, Event.MAY_BE_GOOD)
_MATCHES_READ = 100  # to tell whether they are all about one message


@dataclass(frozen=True)
class Explained:
    sender: str
    subject: str
    verdict: Verdict
    rule: str | None  # if one overruled the score
    summary: Summary
    sum: Sum
    judged_at: float | None = None  # None: just now, by today's model
    entries: tuple[Entry, ...] = ()  # all that happened to the message, oldest first
    filing: Suggestion | None = None  # its `folder` is where it was filed, or would be


@dataclass(frozen=True)
class Recalled:
    entry: Entry
    entries: tuple[Entry, ...]  # all that happened to the message, oldest first
    explained: Explained | None = None  # if it was ever judged
    preview: str | None = None  # the start of its text, if that is kept


class Match(NamedTuple):
    account: Account
    entry_id: int
    among_several: bool


class _Grounds(NamedTuple):
    verdict: Verdict
    rule: str | None
    sum: Sum
    filing: Suggestion | None = None


def find_entry(accounts: Sequence[Account], text: str) -> Match | None:
    """The newest with this text in its sender or subject."""
    matches = read_log(accounts, Search(f'"{text}"'), _MATCHES_READ).entries  # the very phrase comes first
    matches = matches or read_log(accounts, Search(text), _MATCHES_READ).entries
    found = [match for match in matches if match.entry.key] or matches  # a message rather than a list
    if not found:
        return None
    name, newest = found[0]
    assert newest.id
    account = next(account for account in accounts if account.name == name)
    return Match(account, newest.id, len({entry.key for _, entry in found}) > 1)


def explain_message(account: Account, raw: bytes, progress: Progress = no_progress) -> Explained:
    """Explain the verdict that a pass would give this message now."""
    with reading(account) as state:
        (message,) = receive_all(account, state.contacts, [RawMessage(raw)])
        return _explained(message.extract, _decide_now(account, state, message, progress))


def explain_entry(account: Account, entry_id: int, progress: Progress = no_progress) -> Explained:
    """As it was decided at the time. A message that was only learned is judged now instead."""
    with reading(account) as state:
        entry = state.activity.get(entry_id)
        if entry is None:
            raise no_such_entry(entry_id)
        if entry.event == Event.LISTED and entry.verdict:
            sentence = f"{entry.sender} was {describe(entry)}{', but that was undone' * entry.undone}."
            return Explained(
                entry.sender, "", entry.verdict, None, Summary(sentence), Sum(), entry.at, (entry,)
            )
        if entry.key is None:
            raise HamkeepError(
                f"entry {entry_id} is a message that could not be fetched, so it was never judged"
            )
        recalled = _recall_message(state, entry)
        if recalled.explained:
            return recalled.explained
        packed = next(state.lessons.extracts([entry.key]))
        if packed is None and entry.event == Event.LEFT:
            raise HamkeepError(f"entry {entry_id} was {describe(entry)}; save it and explain the file")
        if packed is None:
            raise HamkeepError(
                f"the clues of entry {entry_id} are no longer kept; save the message and explain the file"
            )
        message = ParsedMessage(Extract.unpack(packed))
        return _explained(entry, _decide_now(account, state, message, progress), None, recalled.entries)


def recall_entry(account: Account, entry_id: int) -> Recalled:
    """What the history holds, and no more: it loads no model."""
    with reading(account) as state:
        if (entry := state.activity.get(entry_id)) is None:
            raise no_such_entry(entry_id)
        return _recall_message(state, entry)


def summarise_entries(account: Account, entries: Iterable[Entry]) -> dict[int, Summary]:
    """By number, for those of the account's entries that record a judgement. It loads no model."""
    judged = {entry.id: entry for entry in entries if entry.id and entry.event in _JUDGING}
    if not judged:
        return {}
    with reading(account) as state:
        return {number: summarise(*_recall(state, entry)[:3], entry) for number, entry in judged.items()}


def _explained(
    message: Entry | Extract,
    grounds: _Grounds,
    judged: Entry | None = None,
    entries: tuple[Entry, ...] = (),
) -> Explained:
    verdict, rule, total, filing = grounds
    summary = summarise(verdict, rule, total, judged, filing and filing.folder)
    at = judged.at if judged else None
    return Explained(message.sender, message.subject, verdict, rule, summary, total, at, entries, filing)


def _recall_message(state: AccountState, entry: Entry) -> Recalled:
    newest_first = state.activity.about(entry.key) if entry.key else [entry]
    entries = tuple(reversed(newest_first))
    judged = next((each for each in [entry, *newest_first] if each.event in _JUDGING), None)
    if not judged or not judged.id:
        return Recalled(entry, entries)
    explained = _explained(entry, _recall(state, judged), judged, entries)
    return Recalled(entry, entries, explained, state.activity.preview(judged.id))


def _recall(state: AccountState, entry: Entry) -> _Grounds:
    """An entry has no explanation once it is old, or if a rule decided before there was a model."""
    assert entry.id
    stored = state.activity.explanation(entry.id)
    if stored is None:
        return _Grounds(entry.verdict or Verdict.UNSURE, entry.reason, sum_from_score(entry.score))
    total, judgement = sum_from_explanation(stored), stored["judgement"]
    if entry.verdict:
        filing = Suggestion(**stored["filing"] | {"folder": entry.filed_in}) if "filing" in stored else None
        return _Grounds(entry.verdict, entry.reason, total, filing)
    return _Grounds(Verdict(judgement["verdict"]), entry.reason or judgement.get("rule"), total)


def _decide_now(
    account: Account, state: AccountState, message: ParsedMessage, progress: Progress
) -> _Grounds:
    check_classifiers(account)
    needs = lacking(state.lessons.counts(), account.filter)
    model = None if needs else account_build(account, state.lessons, progress).model
    filing_model = exact_filing_model(account, state.filings, progress) if model else None
    choose_folder = folder_chooser(account, state.filings, filing_model)
    decision = Filter.for_account(
        account, state.database, model, learning=not model, choose_folder=choose_folder
    ).decide(message, explain=True)
    if needs and not decision.reason:
        raise HamkeepError(f"{account.name} is still learning and judges nothing yet: it needs {needs}")
    explanation = decision.explanation()
    total = sum_from_explanation(explanation) if explanation else Sum()
    filing = decision.filing and decision.filing._replace(folder=decision.folder)
    return _Grounds(decision.verdict, decision.reason, total, filing)
