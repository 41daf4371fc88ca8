"""Where borderline mail goes as the mailbox and the settings differ, with the real classifiers."""

import random

import numpy as np
import pytest

from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.log_odds import to_log_odds, to_score
from hamkeep.terms import Label, Source, Verdict
from tests.support.blends import adverts, blend, ladder
from tests.support.teaching import Lessons, document

HAM, SPAM = Label.HAM, Label.SPAM
LADDER = ladder()
VERDICTS = (Verdict.HAM, Verdict.UNSURE, Verdict.SPAM)


@pytest.fixture
def mail():
    return MailGenerator(1)


def scores_sent_to(verdict, model, messages=LADDER):
    decisions = map(model.decide, messages)
    return [decision.score.log_odds for decision in decisions if decision.verdict == verdict]


def hard_mail(mail, seed=0):
    """Makers of ham and of spam that are much alike."""
    chance = random.Random(seed)
    return (
        lambda: blend(mail, chance.random() * 0.6, header=SPAM if chance.random() < 0.3 else HAM),
        lambda: blend(mail, 1 - chance.random() * 0.6, header=SPAM if chance.random() < 0.7 else HAM),
    )


def test_mail_stays_until_it_is_likelier_spam_and_goes_to_spam_only_when_that_is_all_but_sure(mail):
    model = Lessons().first_run(150, mail.ham, mail.spam).model()
    ham, unsure, spam = (list(map(to_score, scores_sent_to(each, model))) for each in VERDICTS)
    assert 0.4 < max(ham) < 0.6 < min(unsure) < 0.8
    assert 0.95 < max(unsure) < 0.987 < min(spam) < 0.995


def test_hard_mail_keeps_the_budget_and_most_good_mail_stays_in_the_inbox(mail):
    ham, spam = hard_mail(mail)
    model = Lessons().first_run(400, ham, spam).model(false_positive_budget=0.02)
    good, bad = ([document(make()) for _ in range(300)] for make in (ham, spam))
    assert len(scores_sent_to(Verdict.SPAM, model, good)) <= 0.03 * len(good)
    assert len(scores_sent_to(Verdict.SPAM, model, bad)) > 0.3 * len(bad)
    assert len(scores_sent_to(Verdict.HAM, model, good)) > 0.7 * len(good)


def test_a_larger_budget_sends_more_to_spam(mail):
    lessons = Lessons().first_run(150, mail.ham, mail.spam)
    strict, loose = (lessons.model(false_positive_budget=budget) for budget in (0.001, 0.05))
    assert len(scores_sent_to(Verdict.SPAM, loose)) > len(scores_sent_to(Verdict.SPAM, strict)) + 10


def test_few_lessons_give_less_certainty_than_many(mail):
    few, many = (Lessons().first_run(each, mail.ham, mail.spam).model(["logistic"]) for each in (10, 150))
    assert len(scores_sent_to(Verdict.SPAM, few)) < len(scores_sent_to(Verdict.SPAM, many)) - 5


def test_the_same_words_score_lower_from_a_genuine_sender_and_higher_from_a_deceiving_one(mail):
    model = Lessons().first_run(150, mail.ham, mail.spam).model()
    disguised = {"From": "=?utf-8?q?P=D0=B0yP=D0=B0l.com_=2A?= <xkqzvbwq@zqxjvwk4471.top>"}
    genuine, usual, deceiving = (
        np.mean([model.log_odds(each) for each in messages])
        for messages in (
            adverts()[::3],
            [document(mail.message("pharmacy")) for _ in range(10)],
            [document(mail.message("pharmacy", headers=disguised)) for _ in range(10)],
        )
    )
    assert genuine + 2 < usual < deceiving - 1


def test_fixed_cutoffs_hold_and_the_other_gives_way(mail):
    lessons = Lessons().first_run(30, mail.ham, mail.spam)
    for ham, spam in [(0.01, 0.6), (None, 0.02), (0.99, None)]:
        model = lessons.model(ham_cutoff=ham, spam_cutoff=spam)
        for decision in (one for one in map(model.decide, LADDER) if not one.reason):
            if spam:
                assert (decision.verdict == Verdict.SPAM) == (decision.score.log_odds >= to_log_odds(spam))
            if ham:
                assert (decision.verdict == Verdict.HAM) == (decision.score.log_odds <= to_log_odds(ham))


def test_without_spam_to_learn_from_plain_spam_goes_to_spam_and_good_mail_stays(mail):
    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, [mail.ham() for _ in range(100)])
    model = lessons.model()
    assert len(scores_sent_to(Verdict.SPAM, model, [document(mail.spam()) for _ in range(50)])) > 25
    assert len(scores_sent_to(Verdict.HAM, model, [document(mail.ham()) for _ in range(50)])) == 50
