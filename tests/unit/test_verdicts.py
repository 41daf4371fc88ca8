"""Fusion, the logistic classifier and plugins that misbehave."""

import json
import math
from importlib.metadata import EntryPoint

import numpy as np
import pytest

from hamkeep.api import Classifier, Clue, Label
from hamkeep.errors import UsageError
from hamkeep.lab.metrics import roc_error
from hamkeep.terms import Verdict
from hamkeep.training import faults, registry
from hamkeep.training.fusion import fit_fusion
from tests.support.mail import doubtful, ham, spam
from tests.support.teaching import DEFAULT, Lessons, document

HAM, SPAM = Label.HAM, Label.SPAM


def taught(classifiers=DEFAULT, each=12, makers=(ham, spam)):
    return Lessons().first_run(each, *makers).model(classifiers)


@pytest.mark.parametrize("names", [DEFAULT, ("fisher",), ("chain",), ("markov",), ("logistic",), DEFAULT[:3]])
@pytest.mark.parametrize("each", [10, 40])
def test_a_tiny_mailbox_sorts_clear_mail_with_any_line_up(names, each):
    model = taught(names, each)
    good, bad = (model.decide(document(make())).verdict for make in (ham, spam))
    assert good == Verdict.HAM
    assert bad == Verdict.SPAM or (each, bad) == (10, Verdict.UNSURE)


@pytest.mark.parametrize("names", [DEFAULT[:3], ("fisher",), ("logistic",)])
def test_words_that_nothing_has_taught_are_no_reason_to_move_mail(names):
    model = taught(names, 40)
    assert np.median([model.log_odds(document(doubtful())) for _ in range(9)]) < 0.4


def test_the_explanation_is_of_the_decision_and_is_plain_data():
    model, probe = taught(), document(spam())
    explanation = json.loads(json.dumps(model.explanation(probe), allow_nan=False))
    judgement = explanation["judgement"]
    assert (judgement["verdict"], judgement["log_odds"]) == ("spam", model.log_odds(probe))
    assert explanation["ham_cutoff"] < explanation["spam_cutoff"] <= judgement["score"]
    assert sum(opinion["weight"] for opinion in explanation["opinions"]) == pytest.approx(1)


def test_the_fusion_finds_the_good_member_whatever_its_scale_and_initial_trust():
    def members(sign, seed):
        noise = np.random.default_rng(seed).normal(size=(600, 3))
        return (noise + sign * np.array([2, 0, -1])) * [0.1, 1000, 1]  # good, useless, and wrong

    is_spam = np.arange(1200) >= 600
    fusion = fit_fusion(np.vstack([members(-1, 0), members(1, 1)]), is_spam, np.array([1.0, 20, 1]))
    assert fusion.weights[2] == 0
    fresh = np.vstack([members(-1, 2), members(1, 3)])
    assert roc_error(is_spam, fusion.fuse_all(fresh)).value < 1.1 * roc_error(is_spam, fresh[:, 0]).value
    assert fusion.bias + sum(fusion.contributions(fresh[0].tolist())) == pytest.approx(
        fusion.fuse_all(fresh)[0]
    )


def logistic(makers=(ham, spam)):
    classifier = registry.create_classifiers(["logistic"], {})["logistic"]
    for label, make in [*zip(Label, makers, strict=True)] * 12:
        classifier.learn(document(make()), label)
    return classifier


@pytest.mark.parametrize("body", ["cheap rolex garden", "x" * 5000, "当選 おめでとう " * 400, "a", " \t "])
def test_logistic_clues_add_up_to_its_score(body):
    classifier, probe = logistic(), document(spam(body=body))
    clues = classifier.clues(probe, 100_000)
    assert sum(clue.log_odds for clue in clues) == pytest.approx(classifier.score(probe), abs=1e-3)
    assert all(clue.text.isprintable() for clue in clues)


def test_logistic_clues_are_words_of_the_message():
    clues = logistic().clues(document(doubtful(body="A JACKPOT at my allotment")), 2)
    assert {clue.text: clue.log_odds > 0 for clue in clues} == {"JACKPOT": True, "allotment": False}


def test_logistic_does_not_learn_that_recent_means_spam():
    def dated(year):
        date = f"Mon, 5 Jan {year} 10:00:00 +0000"
        return ham(date=date, subject=f"News {year}", sender="a@b.example", body=f"Copyright {year}")

    classifier = logistic((lambda: dated(2015), lambda: spam(body="Cheap pills, copyright 2026")))
    old, new = (classifier.score(document(dated(year))) for year in (2015, 2026))
    assert old == new < 0


class Keyword(Classifier):
    """Another's plugin, with small scores of two values."""

    def __init__(self, options=None):
        pass

    def score(self, document):
        return 1.0 if "offers" in dict(document.headers)["from"] else -1.0

    def clues(self, document, limit):
        return [Clue("sender", self.score(document))]

    def learn(self, document, label):
        pass

    def export_state(self):
        return {}

    def load_state(self, state):
        pass


def quoting(self, document, *_):
    raise ValueError(document.text)


@pytest.fixture(autouse=True)
def nothing_reported_yet(monkeypatch):
    monkeypatch.setattr(faults, "_reported", set())


def test_a_third_party_classifier_alone_gives_sensible_verdicts():
    model = taught([Keyword])
    assert [model.decide(document(make())).verdict for make in (ham, spam)] == [Verdict.HAM, Verdict.SPAM]


@pytest.mark.parametrize(
    "fault",
    [
        {"score": quoting},
        {"score": lambda *_: math.nan},
        {"score": lambda *_: -math.inf},
        {"score": lambda *_: "spam"},
        {"learn": quoting},
        {"__init__": quoting},
        {"clues": quoting},
    ],
)
def test_a_faulty_plugin_is_reported_once_without_mail_text(fault, caplog):
    model = taught([type("Faulty", (Keyword,), fault), *DEFAULT], 40)
    assert (
        model.decide(document(spam(body="casino prize winner viagra")), explain=True).verdict == Verdict.SPAM
    )
    assert [record.args[0] for record in caplog.records] == ["faulty"]
    assert not any(word in caplog.text for word in ("casino", "agenda", "garden", "prize"))


def test_huge_scores_do_not_spoil_the_fusion():
    model = taught([type("Loud", (Keyword,), {"score": lambda *pair: 1e308 * Keyword.score(*pair)})])
    assert model.decide(document(spam())).verdict == Verdict.SPAM


@pytest.mark.parametrize("trust", [0, math.nan, math.inf])
def test_a_senseless_initial_trust_does_not_spoil_the_fusion(trust):
    model = taught([type("Odd", (Keyword,), {"initial_trust": trust})])
    assert model.decide(document(spam())).verdict == Verdict.SPAM


def test_anothers_subclass_of_a_built_in_keeps_its_own_counts():
    fisher = registry.installed()["fisher"]
    contrary = type("Contrary", (fisher,), {"learn": lambda self, mail, label: fisher.learn(self, mail, HAM)})
    probe = document(spam())
    for line_up in (["fisher", contrary], [contrary, "fisher"]):
        scores = taught(line_up).decide(probe).score.by_classifier
        assert scores["contrary"] is None
        assert scores["fisher"] > 0


def test_mail_stays_where_it_is_when_every_classifier_fails():
    for classifiers in ([], [type("Faulty", (Keyword,), {"score": quoting})]):
        assert taught(classifiers).decide(document(spam()), explain=True).verdict == Verdict.HAM


def test_a_plugin_that_cannot_be_imported_abstains(monkeypatch, caplog):
    points = [*registry.entry_points(group="hamkeep"), EntryPoint("gone", "no_such_module", "hamkeep")]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    monkeypatch.setattr(registry, "_discover", registry._discover.__wrapped__)
    assert list(registry.create_classifiers(["gone", "fisher"], {})) == ["fisher"]
    assert "no_such_module" in registry.broken()["gone"]
    assert len(caplog.records) == 1


def test_wrong_names_and_options_are_named_with_their_fix(tmp_path):
    path = tmp_path / "config.toml"
    with pytest.raises(UsageError, match=r"config\.toml: filter\.classifiers: .* did you mean fisher\?"):
        registry.create_classifiers(["fischer"], {}, path)
    with pytest.raises(UsageError, match=r"config\.toml: classifiers\.logistic\.rat: .* did you mean rate\?"):
        registry.create_classifiers(["logistic"], {"logistic": {"rat": 1}}, path)
