"""Where borderline mail goes as the mailbox and the settings differ, with the real classifiers."""

import random

import pytest

from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.log_odds import to_log_odds
from hamkeep.terms import Label, Source, Verdict
from tests.support.blends import adverts, blend, ladder
from tests.support.teaching import Lessons, document

HAM, SPAM = Label.HAM, Label.SPAM
LADDER = ladder()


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


def test_where_all_good_mail_is_plainly_good_unsure_is_narrow_but_never_closed(mail):
    model = Lessons().first_run(150, mail.ham, mail.spam).model()
    unsure = scores_sent_to(Verdict.UNSURE, model)
    assert 10 < len(unsure) < 30
    assert min(unsure) < -1  # slightly doubtful mail is shown to the user, since none of theirs scores so
    assert max(scores_sent_to(Verdict.HAM, model)) > -3
    assert 2.5 < min(scores_sent_to(Verdict.SPAM, model)) < 3.5


def test_hard_mail_keeps_the_budget_and_most_good_mail_stays_in_the_inbox(mail):
    ham, spam = hard_mail(mail)
    model = Lessons().first_run(400, ham, spam).model(false_positive_budget=0.02)
    good, bad = ([document(make()) for _ in range(300)] for make in (ham, spam))
    assert len(scores_sent_to(Verdict.SPAM, model, good)) <= 0.03 * len(good)
    assert len(scores_sent_to(Verdict.SPAM, model, bad)) > 0.3 * len(bad)
    assert -0.5 < max(scores_sent_to(Verdict.HAM, model, good + bad)) <= 0


def test_a_larger_budget_sends_more_to_spam(mail):
    lessons = Lessons().first_run(150, *hard_mail(mail))
    strict, loose = (lessons.model(false_positive_budget=budget) for budget in (0.001, 0.05))
    assert len(scores_sent_to(Verdict.SPAM, loose)) > len(scores_sent_to(Verdict.SPAM, strict)) + 10


def test_with_few_lessons_likely_spam_waits_in_unsure(mail):
    model = Lessons().first_run(12, MailGenerator(2).ham, mail.spam).model(["logistic", "fisher"])
    assert max(scores_sent_to(Verdict.UNSURE, model)) > 4.5


def test_while_labels_are_in_doubt_likely_spam_waits_in_unsure(mail):
    lessons = Lessons().first_run(150, mail.ham, mail.spam)
    tidy = lessons.model(["logistic"])
    lessons.give(HAM, Source.FOUND, [mail.spam() for _ in range(60)])
    untidy = lessons.model(["logistic"])
    assert min(scores_sent_to(Verdict.SPAM, untidy)) > min(scores_sent_to(Verdict.SPAM, tidy)) + 0.7


def test_mail_that_scores_like_what_the_user_rescued_is_not_lost_but_one_rescue_closes_nothing(mail):
    def after_rescues(count):
        lessons = Lessons().first_run(150, mail.ham, mail.spam)
        strays = [mail.message(topic) for topic in ("pharmacy", "lottery", "crypto")[:count]]
        lessons.give(HAM, Source.USER, strays + [mail.ham() for _ in range(30)])
        return min(scores_sent_to(Verdict.SPAM, lessons.model(["logistic"], false_positive_budget=0.005)))

    assert after_rescues(1) + 0.5 < after_rescues(3)


def test_a_sender_who_looks_genuine_needs_a_higher_score_to_go_to_spam(mail):
    model = Lessons().first_run(150, mail.ham, mail.spam).model()
    assert not scores_sent_to(Verdict.SPAM, model, adverts())
    assert max(scores_sent_to(Verdict.UNSURE, model, adverts())) > min(scores_sent_to(Verdict.SPAM, model))


def test_a_sender_who_deceives_needs_a_lower_one(mail):
    model = Lessons().first_run(150, *hard_mail(mail)).model()
    disguised = {"From": "=?utf-8?q?P=D0=B0yP=D0=B0l.com_=2A?= <xkqzvbwq@zqxjvwk4471.top>"}
    deceiving = [document(mail.message("phishing", headers=disguised)) for _ in range(20)]
    assert (
        min(scores_sent_to(Verdict.SPAM, model, deceiving)) < model.decide(LADDER[0]).score.usual_spam_cutoff
    )


def test_fixed_cutoffs_hold_and_the_other_gives_way(mail):
    lessons = Lessons().first_run(30, mail.ham, mail.spam)
    for ham, spam in [(0.01, 0.6), (None, 0.02), (0.99, None)]:
        model = lessons.model(ham_cutoff=ham, spam_cutoff=spam)
        for decision in (one for one in map(model.decide, LADDER) if not one.reason):
            if spam:
                assert (decision.verdict == Verdict.SPAM) == (decision.score.log_odds >= to_log_odds(spam))
            if ham:
                assert (decision.verdict == Verdict.HAM) == (decision.score.log_odds <= to_log_odds(ham))


def test_without_spam_to_learn_from_only_mail_far_beyond_all_good_mail_goes_to_spam(mail):
    def after(odd_ones):
        lessons = Lessons()
        lessons.give(HAM, Source.FOUND, [mail.ham() for _ in range(100)])
        lessons.give(HAM, Source.USER, odd_ones)
        return lessons.model()

    usual = after([])
    assert len(scores_sent_to(Verdict.SPAM, usual)) > 30
    assert scores_sent_to(Verdict.HAM, usual, [document(mail.ham()) for _ in range(50)])[49:]
    # Good mail that looks like spam is not lost, even if there was only one.
    wary = after([mail.message("lottery") for _ in range(1)] + [mail.ham() for _ in range(20)])
    assert len(scores_sent_to(Verdict.SPAM, wary)) < len(scores_sent_to(Verdict.SPAM, usual)) - 10


def test_with_too_little_good_mail_nothing_is_spam(mail):
    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, [mail.ham()])
    lessons.give(SPAM, Source.FOUND, [mail.spam() for _ in range(50)])
    assert not scores_sent_to(Verdict.SPAM, lessons.model())
