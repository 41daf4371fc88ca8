"""The mail that waits for its owner's word: in Unsure, or junked by the provider though it may be good."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hamkeep.app.access import reading
from hamkeep.app.explain import summarise_entries
from hamkeep.app.held import HeldSender, by_sender
from hamkeep.app.summary import Summary
from hamkeep.config import Account
from hamkeep.store.database import has_database
from hamkeep.store.records import Entry, Event
from hamkeep.terms import Verdict

_PUT_THERE = Summary("You moved it to Unsure.")


class Question(NamedTuple):
    account: str
    entry: Entry
    summary: Summary
    preview: str | None  # the start of its text, if that is still kept


class HeldQuestion(NamedTuple):
    question: Question  # about their latest message
    held: HeldSender


@dataclass(frozen=True)
class HeldPage:
    shown: list[HeldQuestion]  # whoever wrote last comes first
    senders: int  # with those on other pages
    messages: int


@dataclass(frozen=True)
class Review:
    questions: list[Question]  # the likeliest to be good first
    total: int  # with those on other pages
    unlisted: int  # in Unsure too, but with no entry in the log to show them by


def review(accounts: Sequence[Account], most: int, skip: int = 0) -> Review:
    """What the user has answered is left out at once, though the server may not have followed yet."""
    found: list[tuple[Account, Entry]] = []
    total = unanswered = 0
    for account in accounts:
        if has_database(account.directory):
            with reading(account) as state:
                entries, count = state.activity.awaiting_answer(skip + most)
                found += [(account, entry) for entry in entries]
                total += count
                unanswered += state.messages.count_unanswered() - state.held_mail.count_waiting()
    shown = sorted(found, key=lambda pair: _place(pair[1]))[skip : skip + most]
    questions = [
        question
        for account in accounts
        for question in _questions(account, [entry for owner, entry in shown if owner is account])
    ]
    return Review(sorted(questions, key=lambda each: _place(each.entry)), total, max(0, unanswered - total))


def strangers(accounts: Sequence[Account], most: int, page: int) -> tuple[HeldPage, int]:
    """Return a page of the senders whose mail is held, and its number: the last one, if `page` is past it."""
    found: list[tuple[Account, HeldSender]] = []
    for account in accounts:
        if has_database(account.directory):
            with reading(account) as state:
                found += [(account, held) for held in by_sender(state.held_mail.waiting())]
    page = max(1, min(page, math.ceil(len(found) / most)))
    on_page = sorted(found, key=lambda pair: -pair[1].latest.at)[(page - 1) * most : page * most]
    questions = {
        (account.name, question.entry.id): question
        for account in accounts
        for question in _questions(account, [held.latest for owner, held in on_page if owner is account])
    }
    shown = [HeldQuestion(questions[account.name, held.latest.id], held) for account, held in on_page]
    return HeldPage(shown, len(found), sum(len(held.entries) for _, held in found)), page


def _place(entry: Entry) -> tuple[bool, float, int]:
    return entry.warned, entry.score or 0, -(entry.id or 0)


def _questions(account: Account, entries: list[Entry]) -> list[Question]:
    if not entries:
        return []
    doubted = (each for each in entries if each.event == Event.MAY_BE_GOOD or each.verdict == Verdict.UNSURE)
    summaries = summarise_entries(account, doubted)
    with reading(account) as state:
        return [
            Question(
                account.name, entry, summaries.get(entry.id, _PUT_THERE), state.activity.preview(entry.id)
            )
            for entry in entries
            if entry.id
        ]
