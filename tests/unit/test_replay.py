"""The replay gives the learner only the lessons that the simulated user's moves imply."""

import random
from collections import Counter

import pytest

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab import replay as replay_module
from hamkeep.lab.replay import DAILY_MAIL, User, replay
from hamkeep.lab.replay_log import MemoryLog
from hamkeep.mail.extract import read_message
from hamkeep.terms import Role, Source, Verdict
from tests.support.mail import ham, spam

HAM, SPAM = Label.HAM, Label.SPAM
FOUND = 40


def clear_mail(count):
    return [(label, read_message(make())) for label, make in [(HAM, ham), (SPAM, spam)] * (count // 2)]


@pytest.fixture
def run(monkeypatch):
    """The outcomes, and the lessons that stand at the end by position."""
    log = MemoryLog()
    monkeypatch.setattr(replay_module, "MemoryLog", lambda: log)

    def run(mail, user, found=FOUND):
        outcomes = replay(mail, user, FilterSettings(classifiers=("fisher",)), {}, found=found)
        return outcomes, {int(lesson.key): (lesson.label, lesson.source) for lesson in log.standing()}

    return run


def test_rightly_sorted_mail_teaches_only_after_the_settling_period(run):
    outcomes, lessons = run(clear_mail(FOUND + 8 * DAILY_MAIL), User.DILIGENT)
    assert [outcome.position for outcome in outcomes] == list(range(FOUND, FOUND + 8 * DAILY_MAIL))
    assert all(outcome.judgement.verdict == outcome.label for outcome in outcomes)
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
    assert outcomes[0].judgement.verdict == Verdict.SPAM
    assert lessons[FOUND] == lesson


def test_nothing_is_judged_until_the_user_has_given_enough(run):
    outcomes, _ = run(clear_mail(4 + 8 * DAILY_MAIL + 2), User.DILIGENT, found=4)
    assert all(outcome.judgement is None for outcome in outcomes[:-2])
    assert [outcome.judgement.verdict for outcome in outcomes[-2:]] == [Verdict.HAM, Verdict.SPAM]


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
