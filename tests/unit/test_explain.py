"""An explanation adds up, and says in plain words what decided."""

import json
import math

import pytest

from hamkeep.api import Label
from hamkeep.app.explain import summarise_entries
from hamkeep.app.summary import summarise
from hamkeep.app.sums import sum_from_explanation
from hamkeep.config import load_config
from hamkeep.filter.decision import Decision, Opinion, Score
from hamkeep.log_odds import to_log_odds, to_score
from hamkeep.store.records import Entry, Event
from hamkeep.store.state import AccountState
from hamkeep.terms import Source, Verdict
from hamkeep.testing import make_document
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.mail import doubtful, ham, spam
from tests.support.scripted import Scripted
from tests.support.teaching import Lessons


@pytest.fixture
def config(tmp_path):
    home = {"host": "localhost", "username": "me", "filter": {"block": ["offers.example"]}}
    write_config(config := tmp_path / "config.toml", {"home": home})
    return config


@pytest.fixture
def explain(config):
    """Records a decision, and gives the text and the JSON of its explanation."""
    account = load_config(config).select_one(None)

    def run(stored=None, event=Event.SORTED, folder="INBOX", **fields):
        with AccountState(account.directory) as state:
            number = state.activity.add(Entry(1, event, folder, b"key", **fields), stored)
            entry = state.activity.get(number)
        text, found = (hamkeep("explain", number, "-c", config, *more).stdout for more in ([], ["--json"]))
        found = json.loads(found)
        parts = sum(each["contribution"] for each in found["classifiers"])
        assert found["baseline"] + parts == pytest.approx(found["log_odds"], abs=1e-9)
        assert text.splitlines()[0] == summarise_entries(account, [entry])[number].sentence
        return text, found

    return run


def stored(log_odds, *opinions, verdict=Verdict.UNSURE):
    cutoffs = map(to_log_odds, (0.3, 0.95, 0.99))
    score = Score(log_odds, *cutoffs, None, None, {}, [Opinion(*each) for each in opinions])
    return Decision(verdict, None, None, None, score, verdict).explanation()


def reasons(verdict, explanation):
    return [reason.text for reason in summarise(verdict, None, sum_from_explanation(explanation)).reasons]


@pytest.mark.parametrize("spams", [15, 0], ids=["trained", "cautious"])
def test_the_contributions_leave_the_same_baseline_for_every_message(spams):
    lessons = Lessons()
    lessons.give(Label.HAM, Source.FOUND, [ham() for _ in range(60)])
    lessons.give(Label.SPAM, Source.FOUND, [spam() for _ in range(spams)])
    model = lessons.model()
    mail = [ham(), spam(), doubtful(), spam(sender="x@friends.example"), ham(sender=None)]
    sums = [sum_from_explanation(model.explanation(make_document(raw))) for raw in mail]
    assert len({round(each.log_odds, 3) for each in sums}) >= 3
    assert [each.baseline for each in sums] == pytest.approx([sums[0].baseline] * len(mail), abs=1e-9)
    assert (abs(sums[0].baseline) > 1e-9) == bool(spams)


def test_where_every_classifier_abstains_the_sum_is_nothing():
    class Choosy(Scripted):
        def score(self, document):
            return super().score(document) + 3 if document.subject else None

    model = Lessons().first_run(12, ham, spam).model([Choosy])
    heard, unheard = (
        sum_from_explanation(model.explanation(make_document(raw))) for raw in (ham(), ham(subject=None))
    )
    assert abs(heard.baseline) > 0.01
    assert (unheard.log_odds, unheard.baseline, unheard.parts[0].contribution) == (0, 0, 0)


def test_the_reasons_are_in_words_and_on_the_verdicts_side():
    tokens = [("casino", 3), ("subject:WIN", 2), ("an", 1), ("relay:192.0.2.*", 4), ("garden", -5)]
    tokens += [("http://pills.example/x1", 3.5), ("x-mailer:bulk", 0.1)]
    facts = [("hides who it was sent to", 2.0), ("its subject is all in capitals", 0.5)]
    explanation = stored(6, ("logistic", 30, 0.8, tokens, 5), ("identity", 2, 0.2, facts, 1))
    assert reasons(Verdict.SPAM, explanation) == [
        'Its wording is like that of your spam: "casino", "WIN".',
        "Its route to you is like that of your spam.",
        "It hides who it was sent to.",
    ]


def test_a_baseline_that_outweighs_the_classifiers_is_shown_and_is_the_first_reason(explain):
    explanation = stored(0.3, ("logistic", -6, 1.0, [("garden", -2)], -0.9))
    text, found = explain(explanation, verdict=Verdict.UNSURE, score=0.57, target="Unsure")
    assert text.splitlines()[:3] == [
        "Moved to Unsure because some things speak for it and some against.",
        "  Against it:  Taken as a whole, it is not enough like your good mail.",
        '  For it:      Its wording is like that of your good mail: "garden".',
    ]
    assert found["baseline"] == pytest.approx(1.2)
    assert "+1.20" in text
    assert "spam from 0.9500 (usually 0.9900" in text


def test_an_explanation_from_the_first_release_adds_up_and_shows_only_those_with_a_say(explain):
    old = stored(4, ("fisher", 9, 0.0, [("mute", 3)], 0), ("markov", 900, 0.3, [("casino", 1)], 0))
    old["opinions"].append({"name": "logistic", "log_odds": -2, "weight": 0.7, "clues": []})
    del old["usual_spam_cutoff"], old["opinions"][0]["contribution"], old["opinions"][1]["contribution"]
    text, found = explain(old, verdict=Verdict.SPAM, score=0.98, target="Junk")
    fisher, markov, logistic = (each["contribution"] for each in found["classifiers"])
    assert logistic < fisher == 0 < markov < 10
    assert "estimate" in text
    assert '"casino"' in text
    assert "mute" not in text + json.dumps(found)


def test_a_rule_that_decided_without_a_model(explain):
    text, found = explain(verdict=Verdict.SPAM, reason="block list: offers.example", target="Junk")
    assert text.startswith("Moved to Junk because offers.example is on your block list.")
    assert (found["score"], found["classifiers"], found["reasons"]) == (None, [], [])


def test_a_file_is_explained_by_its_rule_while_still_learning(config, tmp_path):
    with AccountState(tmp_path / "state/home"):
        assert "on your block list" in hamkeep("explain", "-", "-c", config, stdin=spam()).stdout
        assert "still learning" in hamkeep("explain", "-", "-c", config, stdin=ham(), expect=1).stderr


@pytest.mark.parametrize("score", [0.0, 0.2, 1.0])
def test_an_old_entry_of_which_only_the_score_is_kept(explain, score):
    text, found = explain(event=Event.MAY_BE_GOOD, folder="Junk", score=score)
    assert text.startswith("Your provider put it in Junk, but it may be good.")
    assert math.isclose(to_score(found["log_odds"]), score, abs_tol=1e-9)


def test_a_strangers_text_in_a_reason_is_printable():
    explanation = stored(5, ("identity", 5, 1.0, [("calls itself \x1b[2J\nX", 5)], 5))
    assert reasons(Verdict.SPAM, explanation) == ["It calls itself  [2J X."]
