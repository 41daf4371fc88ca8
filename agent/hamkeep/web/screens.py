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
from hamkeep.app.lessons import saved_lessons
from hamkeep.app.lists import listed_senders
from hamkeep.app.log import Bookmark, Search, count_days, read_log
from hamkeep.app.outcomes import holdup, outcomes
from hamkeep.app.overview import Glance, glance_at, schooling
from hamkeep.config import Account
from hamkeep.errors import UsageError
from hamkeep.store.records import Event
from hamkeep.terms import Verdict
from hamkeep.web import pictures, wording
from hamkeep.web.actions import Done, perform
from hamkeep.web.results import result_of
from hamkeep.web.visit import MOST_TOGETHER, current, number

blueprint = Blueprint("screens", __name__)

_QUESTIONS, _ENTRIES, _SUSPECTS, _LESSONS, _DAYS = 30, 50, 30, 10, 30
_FILTERS = {
    "": ("Everything", Search()),
    "good": ("Sorted as good", Search(verdict=Verdict.HAM)),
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
            g.holdups = [holdup(each) for each in visit.chosen] if len(visit.chosen) <= MOST_TOGETHER else []
            done = (
                perform() if request.method == "POST" else Done(given.getlist("did"), given.getlist("undid"))
            )
            if request.method == "POST" and not done.failures:
                unchanged = None if done.did or done.undid else 1
                return redirect(visit.here(did=done.did, undid=done.undid, unchanged=unchanged), 303)
            result = result_of(done, unchanged="unchanged" in given)
            template, context = show(**arguments)
            return render_template(template, result=result, **context), 400 if done.failures else 200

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
    return "review.html", {"review": found, "page": page, "last": last}


@_screen("/activity")
def activity() -> _Shown:
    if len(current().chosen) > MOST_TOGETHER:
        return _choice("Activity")
    text, show = request.args.get("search", "").strip(), request.args.get("show", "")
    if show not in _FILTERS:
        abort(400, "There is no such filter.")
    page = read_log(_readable(), replace(_FILTERS[show][1], text=text), _ENTRIES, _bookmark())
    earlier = ":".join(map(str, page.earlier)) if page.earlier else None
    filters = {key: name for key, (name, _) in _FILTERS.items()}
    return "activity.html", {
        "log": page,
        "earlier": earlier,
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
    return "message.html", {"name": name, "recalled": recalled, "outcome": outcome, "picture": picture}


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
        "schooling": {account.name: schooling(account) for account in accounts},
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
    suspect, recent = saved_lessons(account, _SUSPECTS, _LESSONS)
    senders = listed_senders(account)
    return "lists.html", {"name": account.name, "senders": senders, "suspect": suspect, "recent": recent}


def _choice(
    title: str, order: Callable[[Glance], Any] = lambda glance: glance.account.name.casefold()
) -> _Shown:
    return "choice.html", {"title": title, "glances": sorted(_glances(), key=order)}


def _glances() -> list[Glance]:
    wanted = request.args.get("find", "").strip().casefold()
    accounts = [each for each in current().chosen if wanted in f"{each.name} {each.address}".casefold()]
    return glance_at(accounts, g.service.agents, time.time() - g.config.stale_after)


def _readable() -> list[Account]:
    """One damaged database must not hide the other accounts."""
    return [current().account(each.account) for each in g.holdups if each.readable]


def _bookmark() -> Bookmark | None:
    if not (text := request.args.get("before")):
        return None
    try:
        at, entry_id, name = text.split(":")
        return Bookmark(float(at), number(entry_id), name)
    except ValueError:
        abort(400, "There is no such page of the log.")
