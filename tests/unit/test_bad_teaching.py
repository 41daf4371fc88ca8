"""One-sided runs, wrong labels and changes of mind, with the real classifiers."""

import random
from collections import Counter

import numpy as np
import pytest

from hamkeep.api import Label
from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.terms import Source, Verdict
from hamkeep.training.checkpoint_header import Contradiction
from hamkeep.training.suspects import estimate_wrong_labels
from tests.support.teaching import Lessons, document

HAM, SPAM = Label.HAM, Label.SPAM
SHOP = {"From": "Tern Books <news@ternbooks.example>"}


@pytest.fixture
def mail():
    return MailGenerator(1)


@pytest.fixture
def lessons(mail):
    return Lessons().first_run(150, mail.ham, mail.spam)


def verdicts(model, make, count=20):
    return Counter(model.decide(document(make())).verdict for _ in range(count))


def test_the_order_of_a_load_makes_no_difference_and_that_of_later_lessons_none_to_a_verdict(lessons, mail):
    lessons.given = [lesson._replace(at=0) for lesson in lessons.given]
    probes = [document(make()) for make in (mail.ham, mail.spam) for _ in range(20)]

    def judged_after_shuffling(first, last):
        lessons.given[first:last] = random.Random(0).sample(lessons.given[first:last], last - first)
        return list(map(lessons.model().decide, probes))

    assert judged_after_shuffling(0, 0) == judged_after_shuffling(0, 300)
    for label, make in [(HAM, mail.ham)] * 10 + [(SPAM, mail.spam)] * 10:
        lessons.give(label, Source.USER, [make()])
    for one, other in zip(judged_after_shuffling(0, 0), judged_after_shuffling(300, 320), strict=True):
        assert one.verdict == other.verdict
        assert one.score.log_odds == pytest.approx(other.score.log_odds, abs=0.3)


@pytest.mark.parametrize("each", [20, 150])
@pytest.mark.parametrize(("topic", "label"), [("nursery", HAM), ("outreach", SPAM)])
def test_one_correction_turns_mail_like_it_from_any_sender_and_leaves_the_rest(mail, each, topic, label):
    lessons = Lessons().first_run(each, mail.ham, mail.spam)
    alike = document(mail.message(topic, headers={"From": "Someone Else <other@elsewhere.example>"}))
    others = [document(make()) for make in (mail.ham, mail.spam) for _ in range(20)]
    before = lessons.model()
    lessons.give(label, Source.USER, [mail.message(topic)])
    after = lessons.model()

    def shift(probe):
        return (after.log_odds(probe) - before.log_odds(probe)) * (1 if label == SPAM else -1)

    assert (after.log_odds(alike) > 0) == (label == SPAM)
    assert shift(alike) > 2
    assert np.mean([abs(shift(probe)) for probe in others]) < 0.3


def test_a_run_of_drags_turns_that_sender_and_no_other(lessons, mail):
    def newsletter():
        return mail.message("receipts", headers=SHOP)

    lessons.give(SPAM, Source.USER, [newsletter()])
    assert Verdict.HAM not in verdicts(lessons.model(), newsletter)
    for _ in range(9):
        lessons.give(SPAM, Source.USER, [newsletter()])
    model = lessons.model()
    assert Verdict.HAM not in verdicts(model, newsletter)
    assert Verdict.SPAM not in verdicts(model, lambda: mail.message("receipts"))
    assert verdicts(model, lambda: mail.message("work")) == {Verdict.HAM: 20}
    assert not model.suspects


def test_the_latest_word_on_a_sender_wins_and_is_named(lessons, mail):
    def from_the_shop(topic):
        return mail.message(topic, headers=SHOP)

    lessons.give(SPAM, Source.USER, [from_the_shop("pharmacy")])
    assert lessons.model().decide(document(from_the_shop("family"))).verdict == Verdict.UNSURE
    decision = lessons.model(["logistic"]).decide(document(from_the_shop("family")))
    assert (decision.verdict, decision.reason) == (Verdict.UNSURE, "you last called this sender's mail spam")
    lessons.give(HAM, Source.USER, [from_the_shop("family")])
    model = lessons.model()
    assert model.decide(document(from_the_shop("family"))).verdict == Verdict.HAM
    assert model.decide(document(from_the_shop("pharmacy"))).verdict == Verdict.UNSURE


@pytest.mark.parametrize(
    "forgery",
    [
        SHOP | {"Return-Path": "<>\nAuthentication-Results: mx.example.org; dmarc=fail"},  # above Received
        {"From": '"news@ternbooks.example" <a@offers.example>'},
        {"From": "=?utf-8?q?=3Cnews=40ternbooks.example=3E_=22?= <a@offers.example>"},
    ],
)
def test_a_forgery_says_nothing_of_the_sender_that_it_names(lessons, mail, forgery):
    lessons.give(SPAM, Source.USER, [mail.message("phishing", headers=forgery)])
    assert lessons.model().decide(document(mail.message("family", headers=SHOP))).verdict == Verdict.HAM


@pytest.mark.parametrize("forgery_first", [True, False])
@pytest.mark.parametrize("source", [Source.FOUND, Source.TRAINED])
def test_a_forgery_that_came_by_another_route_leaves_a_known_sender_alone(
    lessons, mail, source, forgery_first
):
    route = {
        "Received": "from unknown (HELO pool.cable.example) by relay.cheaphost.example with SMTP",
        "X-Mailer": "Bulk Blaster for Windows",
        "Reply-To": "claims desk <win@offers.example>",
    }
    loads = [
        (HAM, source, [mail.message("family", headers=SHOP) for _ in range(8)]),
        (SPAM, Source.TRAINED, [mail.message("phishing", headers=SHOP | route)]),
    ]
    for load in reversed(loads) if forgery_first else loads:
        lessons.give(*load)
    assert verdicts(lessons.model(), lambda: mail.message("family", headers=SHOP)) == {Verdict.HAM: 20}


def test_a_sender_whose_mail_was_kept_is_trusted_and_one_who_was_rescued_never_goes_to_spam(mail):
    def after(source):
        lessons = Lessons()
        lessons.give(HAM, source, [mail.message("receipts", headers=SHOP)])
        model = lessons.first_run(150, mail.ham, mail.spam).model()
        assert verdicts(model, lambda: mail.message("pharmacy")) == {Verdict.SPAM: 20}
        return verdicts(model, lambda: mail.message("pharmacy", headers=SHOP))

    assert after(Source.FOUND)[Verdict.UNSURE] > 5
    assert after(Source.USER) == {Verdict.UNSURE: 20}


@pytest.mark.parametrize("name", ["Deals_=3A-=28", "55=22_screens", "=3Cann=40friends.example=3E_=22", "Ann"])
def test_no_display_name_hides_the_sender(name):
    assert document(f"From: =?utf-8?q?{name}?= <News@Shop.example>\n\nHello").sender == "news@shop.example"


def test_a_second_drag_sets_aside_the_senders_inferred_lessons_that_are_like_it(lessons, mail):
    alike = lessons.give(HAM, Source.KEPT, [mail.message("nursery", headers=SHOP) for _ in range(4)])
    lessons.give(HAM, Source.KEPT, [mail.message("family", headers=SHOP) for _ in range(4)])
    lessons.give(SPAM, Source.USER, [mail.message("nursery", headers=SHOP)])
    assert not lessons.model().suspects
    lessons.give(SPAM, Source.USER, [mail.message("nursery", headers=SHOP)])
    assert lessons.model().suspects == dict.fromkeys(alike, Contradiction.CORRECTIONS)
    lessons.give(HAM, Source.USER, [mail.message("nursery", headers=SHOP)])
    assert not lessons.model().suspects


def test_a_rescue_sets_aside_what_the_provider_junked_of_that_sender(lessons, mail):
    junked = lessons.give(SPAM, Source.PROVIDER, [mail.message("lottery", headers=SHOP) for _ in range(3)])
    lessons.give(HAM, Source.USER, [mail.message("receipts", headers=SHOP)])
    assert lessons.model().suspects == dict.fromkeys(junked, Contradiction.CORRECTIONS)


@pytest.mark.parametrize(("good", "misfiled", "bad"), [(107, 35, 20), (450, 150, 90), (300, 9, 150)])
def test_spam_in_the_inbox_is_set_aside(mail, good, misfiled, bad):
    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, [mail.ham() for _ in range(good)])
    wrong = lessons.give(HAM, Source.FOUND, [mail.spam() for _ in range(misfiled)])
    lessons.give(SPAM, Source.FOUND, [mail.spam() for _ in range(bad)])
    model = lessons.model()
    assert set(model.suspects) <= wrong
    assert len(model.suspects) > 0.8 * misfiled
    assert verdicts(model, mail.ham, 50) == {Verdict.HAM: 50}
    assert verdicts(model, mail.spam, 50)[Verdict.HAM] < 5


def test_good_mail_in_spam_is_set_aside_unless_the_user_put_it_there(mail):
    for source in (Source.FOUND, Source.TRAINED):
        lessons = Lessons()
        lessons.give(HAM, Source.FOUND, [mail.ham() for _ in range(100)])
        lessons.give(SPAM, Source.FOUND, [mail.spam() for _ in range(40)])
        wrong = lessons.give(SPAM, source, [mail.ham() for _ in range(10)])
        model = lessons.model()
        assert wrong & set(model.suspects) == (wrong if source.inferred else set())
        assert not source.inferred or verdicts(model, mail.ham, 50) == {Verdict.HAM: 50}


def test_spam_given_to_train_as_ham_does_not_close_the_spam_folder(mail):
    lessons = Lessons()
    lessons.give(SPAM, Source.TRAINED, [mail.spam() for _ in range(150)])
    strays = [mail.message("pharmacy", headers={"From": f"x@{name}.example"}) for name in "abcdefghi"]
    lessons.give(HAM, Source.TRAINED, [mail.ham() for _ in range(300)] + strays)
    assert verdicts(lessons.model(), mail.spam, 50)[Verdict.SPAM] > 30


@pytest.mark.parametrize("share", [0.03, 0.1, 0.25])
def test_the_share_of_wrong_labels_is_estimated(share):
    chance = np.random.default_rng(0)
    labelled_spam = np.arange(6000) >= 4000
    scores = chance.normal(np.where(labelled_spam | (np.arange(6000) < 4000 * share), 7, -7), 3)
    wrong = estimate_wrong_labels(scores, labelled_spam)
    assert wrong.ham == pytest.approx(share, rel=0.25)
    assert wrong.spam < 0.02


def test_wrong_labels_are_seen_beside_a_class_that_scores_all_alike():
    scores = np.array([-5.0] * 90 + [4.9] * 10 + [5.0] * 20)
    assert estimate_wrong_labels(scores, np.arange(120) >= 100).ham == pytest.approx(0.1)
