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


def stored(log_odds, *opinions, verdict=Verdict.UNSURE, warnings=()):
    cutoffs = map(to_log_odds, (0.3, 0.95))
    score = Score(log_odds, *cutoffs, None, (), {}, [Opinion(*each) for each in opinions], warnings=warnings)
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
    tokens = [("relay:192.0.2.*", 4), ("link:pills.example", 3), ("This", 2), ("link:garden.example", -5)]
    facts = [("hides who it was sent to", 2.0), ("Its subject is all in capitals.", 0.2)]
    explanation = stored(6, ("fisher", 30, 0.8, tokens, 5), ("identity", 2, 0.2, facts, 1))
    assert reasons(Verdict.SPAM, explanation) == [
        "It is much like spam that you have had before: both link to pills.example.",
        "It hides who it was sent to.",
    ]


def test_a_site_that_may_never_have_been_learned_is_not_quoted():
    explanation = stored(6, ("logistic", 30, 1, [("link:new.example", 4), ("neverseen", 3)], 6))
    assert reasons(Verdict.SPAM, explanation) == ["It is much like spam that you have had before."]


def test_where_nothing_decided_there_is_no_reason(explain):
    explanation = stored(0.5, ("logistic", -6, 1.0, [("garden", -2)], -0.2))
    text, found = explain(explanation, verdict=Verdict.UNSURE, score=0.62, target="Unsure")
    assert text.splitlines()[:2] == [
        "Moved to Unsure because it may be spam, but that is not certain.",
        "",
    ]
    assert (found["reasons"], found["baseline"]) == ([], pytest.approx(0.7))


@pytest.mark.parametrize("rule", [None, "allow list: example.org"])
def test_a_warning_leads_and_nothing_speaks_for_a_scam(explain, rule):
    warning = "You know Ann from ann@a.example, but this comes from ann@b.example."
    clues = [("It reads like ordinary mail.", -3), ("None of its links is secure.", 2.5), (warning, 2)]
    explanation = stored(1, ("identity", 1, 1.0, clues, 1), warnings=[warning])
    text, found = explain(explanation, verdict=Verdict.UNSURE, score=0.7, target="Unsure", reason=rule)
    assert text.splitlines()[1].split(None, 1) == ["Warning:", warning]
    assert [each["text"] for each in found["reasons"]] == [warning] + [clues[1][0]] * (not rule)


def test_an_explanation_from_the_first_release_adds_up_and_shows_only_those_with_a_say(explain):
    old = stored(4, ("fisher", 9, 0.0, [("mute", 3)], 0), ("markov", 900, 0.3, [("casino", 1)], 0))
    old["opinions"].append({"name": "logistic", "log_odds": -2, "weight": 0.7, "clues": []})
    del old["warnings"], old["opinions"][0]["contribution"], old["opinions"][1]["contribution"]
    text, found = explain(old, verdict=Verdict.SPAM, score=0.98, target="Junk")
    fisher, markov, logistic = (each["contribution"] for each in found["classifiers"])
    assert logistic < fisher == 0 < markov < 10
    assert "estimate" in text
    assert "casino" in text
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
