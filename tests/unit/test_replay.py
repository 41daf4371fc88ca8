"""The replay gives the learner only the lessons that the simulated user's moves imply."""

import random
from collections import Counter
from types import SimpleNamespace
from typing import get_args

import pytest

from hamkeep.api import Label
from hamkeep.cli.evaluate import Replay
from hamkeep.config.settings import FilterSettings
from hamkeep.errors import UsageError
from hamkeep.lab import mailbox as mailbox_module
from hamkeep.lab import replay as replay_module
from hamkeep.lab.account import SimulatedAccount, key_at
from hamkeep.lab.replay import DAILY_MAIL, User, replay
from hamkeep.lab.situations import SITUATIONS, play_out
from hamkeep.mail.extract import read_message
from hamkeep.terms import Role, Source, Verdict
from tests.support.mail import ham, spam

HAM, SPAM = Label.HAM, Label.SPAM
FOUND = 40


def clear_mail(count):
    return [(label, read_message(make())) for label, make in [(HAM, ham), (SPAM, spam)] * (count // 2)]


@pytest.fixture
def log(monkeypatch):
    """That of the latest replay."""
    latest = SimpleNamespace()

    def noted(settings):
        account = SimulatedAccount(settings)
        latest.active = account.log.active
        return account

    monkeypatch.setattr(mailbox_module, "SimulatedAccount", noted)
    return latest


@pytest.fixture
def run(log):
    """The outcomes, and the lessons that stand at the end by position."""

    def run(mail, user, found=FOUND):
        outcomes = replay(mail, user, FilterSettings(classifiers=("fisher",)), {}, found=found)
        positions = {key_at(position): position for position in range(len(mail))}
        return outcomes, {positions[lesson.key]: (lesson.label, lesson.source) for lesson in log.active()}

    return run


def test_rightly_sorted_mail_teaches_only_after_the_settling_period(run):
    outcomes, lessons = run(clear_mail(FOUND + 8 * DAILY_MAIL), User.DILIGENT)
    assert [outcome.position for outcome in outcomes] == list(range(FOUND, FOUND + 8 * DAILY_MAIL))
    assert all(outcome.decision.verdict == outcome.label for outcome in outcomes)
    assert sorted(lessons) == list(range(FOUND + DAILY_MAIL))
    assert Counter(lessons.values()) == {
        (HAM, Source.FOUND): 20,
        (SPAM, Source.FOUND): 20,
        (HAM, Source.KEPT): 25,
        (SPAM, Source.VERDICT): 25,
    }


@pytest.mark.parametrize(
    ("user", "lesson"), [(User.DILIGENT, (HAM, Source.USER)), (User.LAZY, (SPAM, Source.VERDICT))]
)
def test_only_the_diligent_user_finds_good_mail_in_spam(run, user, lesson):
    mail = clear_mail(FOUND + 8 * DAILY_MAIL)
    mail[FOUND] = (HAM, read_message(spam()))
    outcomes, lessons = run(mail, user)
    assert outcomes[0].decision.verdict == Verdict.SPAM
    assert lessons[FOUND] == lesson


def test_nothing_is_judged_until_the_user_has_given_enough(run):
    outcomes, _ = run(clear_mail(4 + 8 * DAILY_MAIL + 2), User.DILIGENT, found=4)
    assert all(outcome.decision.learning for outcome in outcomes[:-2])
    assert [outcome.decision.verdict for outcome in outcomes[-2:]] == [Verdict.HAM, Verdict.SPAM]


@pytest.mark.parametrize(
    ("role", "shares"),
    [
        (Role.INBOX, {(Role.INBOX, True): 0.2, (Role.SPAM, False): 0.4, (Role.TRASH, False): 0.4}),
        (Role.UNSURE, {(Role.SPAM, False): 0.5, (Role.TRASH, False): 0.5}),
    ],
)
def test_what_the_lazy_user_does_with_spam(role, shares):
    chance = random.Random(0)
    done = Counter(replay_module._handle(User.LAZY, SPAM, role, chance) for _ in range(5000))
    assert {what: count / 5000 for what, count in done.items()} == pytest.approx(shares, abs=0.02)


def test_the_command_offers_every_user_and_situation():
    assert get_args(Replay) == (*User, *SITUATIONS)


@pytest.mark.parametrize(
    ("situation", "lessons", "measured"),
    [
        ("dragged", {(HAM, "found"): 60, (SPAM, "found"): 60, (SPAM, "user"): 10}, 110),
        ("junked", {(HAM, "found"): 60, (SPAM, "found"): 60}, 100),
        ("junked-with-spam", {(HAM, "found"): 60, (SPAM, "found"): 60, (SPAM, "provider"): 20}, 80),
        ("spam-in-inbox", {(HAM, "found"): 80 + 26, (SPAM, "found"): 20}, 114),
        ("read-first", {(HAM, "found"): 40, (SPAM, "found"): 20, (HAM, "kept"): 40}, 114),
        ("first-10", {(HAM, "found"): 10, (SPAM, "found"): 10}, 220),
    ],
)
def test_a_situation_teaches_through_the_policy_and_is_measured_on_the_rest(
    log, situation, lessons, measured
):
    mail = [
        (label, read_message(make(sender=f"{label}@{'abcdefghijklmnopqrst'[n % 20]}.example")))
        for n in range(120)
        for label, make in [(HAM, ham), (SPAM, spam)]
    ]
    outcomes, dragged = play_out(situation, mail, FilterSettings(), {}, seed=1)
    assert Counter((lesson.label, lesson.source) for lesson in log.active()) == lessons
    assert len(outcomes) + len(dragged) == measured
    assert {key_at(one.position) for one in outcomes + dragged}.isdisjoint(one.key for one in log.active())
    assert not any(one.verdict not in (one.label, Verdict.UNSURE) for one in outcomes)
    assert bool(dragged) == (situation == "dragged")
    assert Verdict.HAM not in {one.verdict for one in dragged}


def test_a_corpus_too_small_for_a_situation_is_refused():
    with pytest.raises(UsageError, match="too little ham"):
        play_out("first-50", clear_mail(100), FilterSettings(), {}, seed=0)
