"""The screens. A form is posted to the screen that shows it, so no request can name a place to go on to."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from flask import Blueprint, abort, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from hamkeep.app import review as reviewing
from hamkeep.app.explain import recall_entry
from hamkeep.app.filing import likeliest_folders
from hamkeep.app.finding import find_accounts, find_senders
from hamkeep.app.held import held_together
from hamkeep.app.lessons import last_entry_about, saved_lesson, saved_lessons
from hamkeep.app.log import Bookmark, Search, count_days, newer_page, read_log
from hamkeep.app.outcomes import holdup, outcomes
from hamkeep.app.overview import Glance, count_lessons, glance_at
from hamkeep.app.undo import undoable
from hamkeep.config import Account
from hamkeep.errors import UsageError
from hamkeep.store.records import Event
from hamkeep.terms import Verdict
from hamkeep.web import pictures, wording
from hamkeep.web.actions import Done, lesson_key, perform
from hamkeep.web.results import last_answer, next_try, result_of
from hamkeep.web.visit import MOST_TOGETHER, current, number

blueprint = Blueprint("screens", __name__)

_QUESTIONS, _ENTRIES, _SUSPECTS, _LESSONS, _SENDERS, _DAYS = 30, 50, 30, 10, 10, 30
_STRANGERS = 20
_FILTERS = {
    "": ("Everything", Search()),
    "good": ("Sorted as good", Search(verdict=Verdict.HAM)),
    "filed": ("Filed in a folder", Search(filed=True)),
    "unsure": ("Sorted as unsure", Search(verdict=Verdict.UNSURE)),
    "spam": ("Sorted as spam", Search(verdict=Verdict.SPAM)),
    "may-be-good": ("May be good", Search(event=Event.MAY_BE_GOOD)),
    "marked": ("Your answers", Search(event=Event.MARKED)),
    "learned": ("Lessons", Search(event=Event.LEARNED)),
    "listed": ("Changes to the lists", Search(event=Event.LISTED)),
}

_Shown = tuple[str, dict[str, Any]]  # a template, and what it needs


def _screen(rule: str) -> Callable[[Callable[..., _Shown]], Callable[..., ResponseReturnValue]]:
    def register(show: Callable[..., _Shown]) -> Callable[..., ResponseReturnValue]:
        @blueprint.route(rule, methods=["GET", "POST"])
        @wraps(show)
        def respond(**arguments: str) -> ResponseReturnValue:
            visit, given = current(), request.args
            chosen = visit.chosen  # first, so that a form which is posted to another's screen changes nothing
            if request.method != "POST":
                done = Done(
                    given.getlist("did"), given.getlist("undid"), "unchanged" in given, "moving" in given
                )
            elif not (done := perform()).failures:
                flags = {"unchanged": 1 if done.unchanged else None, "moving": 1 if done.moving else None}
                return redirect(visit.here(did=done.did, undid=done.undid, **flags), 303)
            g.holdups = [holdup(each) for each in chosen] if len(chosen) <= MOST_TOGETHER else []
            frame = {"result": result_of(done), "last_answer": last_answer(), "next_try": next_try}
            template, context = show(**arguments)
            return render_template(template, **frame, **context), 400 if done.failures else 200

        return respond

    return register


@_screen("/")
def review() -> _Shown:
    if len(current().chosen) > MOST_TOGETHER:
        return _choice("Review", order=lambda glance: -glance.unsure_waiting)
    page, accounts = number(request.args.get("page", "1")), _readable()
    found = reviewing.review(accounts, _QUESTIONS, (page - 1) * _QUESTIONS)
    last = max(1, math.ceil(found.total / _QUESTIONS))
    if page > last:  # its last message has just been answered
        page, found = last, reviewing.review(accounts, _QUESTIONS, (last - 1) * _QUESTIONS)
    held, held_page = reviewing.strangers(accounts, _STRANGERS, number(request.args.get("held", "1")))
    return "review.html", {
        "review": found,
        "page": page,
        "last": last,
        "strangers": held,
        "held_page": held_page,
        "held_last": math.ceil(held.senders / _STRANGERS),
    }


@_screen("/activity")
def activity() -> _Shown:
    if len(current().chosen) > MOST_TOGETHER:
        return _choice("Activity")
    text, show = request.args.get("search", "").strip(), request.args.get("show", "")
    if show not in _FILTERS:
        abort(400, "There is no such filter.")
    accounts, search, before = _readable(), replace(_FILTERS[show][1], text=text), _bookmark()
    page = read_log(accounts, search, _ENTRIES, before)
    newer = newer_page(accounts, search, _ENTRIES, before) if before else None
    filters = {key: name for key, (name, _) in _FILTERS.items()}
    return "activity.html", {
        "log": page,
        "earlier": _spelt(page.earlier),
        "newer": _spelt(newer),
        "search": text,
        "show": show,
        "filters": filters,
    }


@_screen("/message/<name>/<entry_id>")
def message(name: str, entry_id: str) -> _Shown:
    account = current().account(name)
    try:
        recalled = recall_entry(account, number(entry_id))
        (outcome,) = outcomes(account, [number(entry_id)])
    except UsageError:
        abort(404, wording.NO_SUCH_ENTRY)
    picture = pictures.waterfall(recalled.explained.sum) if recalled.explained else None
    key, entries = recalled.entry.key, recalled.entries
    learned = saved_lesson(account, key) if key and not recalled.preview else None
    list_changes = undoable(account, [each.list_change for each in entries if each.list_change])
    return "message.html", {
        "name": name,
        "recalled": recalled,
        "preview": learned.preview if learned else recalled.preview,
        "outcome": outcome,
        "held": held_together(account).get(recalled.entry.id or 0, []) if recalled.entry.held else [],
        "folders": likeliest_folders(account, recalled) if outcome.folder else [],
        "picture": picture,
        "list_changes": list_changes,
        "undoable": undoable(account, [each.id for each in entries if each.id]),
    }


@_screen("/lesson/<name>/<key>")
def lesson(name: str, key: str) -> _Shown:
    account = current().account(name)
    return "lesson.html", {
        "name": name,
        "one": saved_lesson(account, lesson_key(key)),
        "entry_id": last_entry_about(account, lesson_key(key)),
    }


@_screen("/overview")
def overview() -> _Shown:
    accounts, now = _readable(), time.time()
    days = list(zip(*(count_days(account, _DAYS, now) for account in accounts), strict=True))
    verdicts = [[sum(each.verdicts[verdict] for each in day) for verdict in Verdict] for day in days]
    corrected = [[(each.ham_lost, each.unsure_answered, each.spam_missed) for each in day] for day in days]
    corrections = [list(map(sum, zip(*day, strict=True))) for day in corrected]
    glances, oldest = _glances(), now - g.config.stale_after
    return "overview.html", {
        "glances": glances,
        "failing": sum(bool(each.error) or each.is_stale(oldest) for each in glances),
        "oldest": oldest,
        "learned": {account.name: count_lessons(account) for account in accounts},
        "dates": [day[0].date for day in days],
        "verdicts": verdicts,
        "corrections": corrections,
        "columns": pictures.columns,
    }


@_screen("/lists")
def lists() -> _Shown:
    if len(current().chosen) != 1:
        return _choice("Lists and lessons")
    (account,) = current().chosen
    search = request.args.get("search", "").strip()
    suspect, recent = saved_lessons(account, _SUSPECTS, _LESSONS, search)
    return "lists.html", {
        "name": account.name,
        "search": search,
        "senders": find_senders(account, search),
        "most_senders": None if "all" in request.args else _SENDERS,
        "suspect": suspect,
        "recent": recent,
    }


def _choice(
    title: str, order: Callable[[Glance], Any] = lambda glance: glance.account.name.casefold()
) -> _Shown:
    return "choice.html", {"title": title, "glances": sorted(_glances(), key=order)}


def _glances() -> list[Glance]:
    accounts = find_accounts(current().chosen, request.args.get("find", ""))
    return glance_at(accounts, g.service.agents, time.time() - g.config.stale_after)


def _readable() -> list[Account]:
    """One damaged database must not hide the other accounts."""
    return [current().account(each.account) for each in g.holdups if each.readable]


def _spelt(bookmark: Bookmark | None) -> str | None:
    return ":".join(map(str, bookmark)) if bookmark else None


def _bookmark() -> Bookmark | None:
    if not (text := request.args.get("before")):
        return None
    try:
        at, entry_id, name = text.split(":")
        return Bookmark(float(at), number(entry_id), name)
    except ValueError:
        abort(400, "There is no such page of the log.")
