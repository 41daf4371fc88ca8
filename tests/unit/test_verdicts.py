"""Fusion, cutoffs, the learning policy, the logistic classifier and plugins that misbehave."""

import json
import math
from dataclasses import asdict
from importlib.metadata import EntryPoint

import numpy as np
import pytest

from hamkeep.api import Classifier, Clue, Label
from hamkeep.config.settings import FilterSettings
from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.errors import UsageError
from hamkeep.lab.metrics import roc_error
from hamkeep.learning import faults, policy, registry
from hamkeep.learning.cutoffs import choose_cutoffs
from hamkeep.learning.fusion import fit_fusion
from hamkeep.learning.judgement import Judgement, to_log_odds, to_score
from hamkeep.learning.model import Model
from hamkeep.learning.track import Track
from hamkeep.mail.document import build_document
from hamkeep.mail.extract import read_message
from hamkeep.terms import Source, Verdict
from tests.support.mail import doubtful, ham, spam

HAM, SPAM = Label.HAM, Label.SPAM
DEFAULT = FilterSettings().classifiers


def document(raw):
    return build_document(read_message(raw))


def taught(classifiers=None, each=12, makers=(ham, spam), **settings):
    classifiers = registry.create_classifiers(DEFAULT, {}) if classifiers is None else classifiers
    model = Model(classifiers, FilterSettings(**settings))
    for _ in range(each):
        for label, make in zip((HAM, SPAM), makers, strict=True):
            model.learn(document(make()), label, Source.FOUND)
    return model


def trials(*groups):
    """From (scores, label, source) groups, evenly mixed. Scores have a row for each lesson."""
    rows = [
        ((rank + 0.5) / len(scores), np.atleast_1d(row).tolist(), label, source)
        for scores, label, source in groups
        for rank, row in enumerate(scores)
    ]
    track = Track(len(rows[0][1]))
    for _, *row in sorted(rows):
        track.add(*row)
    return track.first(len(track))


def cutoffs(*groups, **settings):
    record = trials(*groups)
    return choose_cutoffs(record.scores[:, 0], record, FilterSettings(**settings))


def normal(mean, deviation, count, seed=0):
    return np.random.default_rng(seed).normal(mean, deviation, count)


GOOD = (normal(-8, 3.5, 3000), HAM, Source.KEPT)
BAD = (normal(8, 3, 1500, 1), SPAM, Source.FOUND)


@pytest.mark.parametrize("names", [DEFAULT, ("fisher",), ("chain",), ("markov",), ("logistic",), DEFAULT[:3]])
@pytest.mark.parametrize("each", [10, 40])
def test_a_tiny_mailbox_sorts_clear_mail_with_any_line_up(names, each):
    model = taught(registry.create_classifiers(names, {}), each)
    verdicts = [model.judge(document(make())).verdict for make in (ham, doubtful, spam)]
    assert verdicts == [Verdict.HAM, Verdict.UNSURE, Verdict.SPAM]


@pytest.mark.parametrize("each", [15, 100])
def test_one_correction_turns_similar_mail_and_leaves_the_rest(each):
    mail = MailGenerator(1)
    model = taught(each=each, makers=(mail.ham, mail.spam))
    assert model.judge(document(mail.message("nursery"))).verdict != Verdict.HAM
    model.learn(document(mail.message("nursery")), HAM)
    assert model.judge(document(mail.message("nursery"))).verdict == Verdict.HAM
    assert sum(model.judge(document(mail.spam())).verdict == Verdict.SPAM for _ in range(20)) >= 17


def test_asking_changes_nothing_and_batches_learn_the_same():
    lessons = [(document(make()), label, Source.USER) for make, label in [(ham, HAM), (spam, SPAM)] * 40]
    one_by_one, at_once = taught(each=0), taught(each=0)
    probe = document(spam())
    for lesson in lessons:
        one_by_one.explain(probe)
        one_by_one.learn(*lesson)
    at_once.learn_all(lessons)
    assert one_by_one.explain(probe) == at_once.explain(probe)


def test_the_explanation_is_of_the_judgement_and_is_plain_data():
    model, probe = taught(), document(spam())
    explanation = model.explain(probe)
    assert explanation.judgement == model.judge(probe)
    assert explanation.ham_cutoff < explanation.spam_cutoff <= explanation.judgement.score
    assert sum(opinion.weight for opinion in explanation.opinions) == pytest.approx(1)
    assert json.loads(json.dumps(asdict(explanation), allow_nan=False))["judgement"]["verdict"] == "spam"


def test_the_fusion_finds_the_good_member_whatever_its_scale_and_initial_trust():
    def members(sign, seed):
        noise = np.random.default_rng(seed).normal(size=(600, 3))
        return (noise + sign * np.array([2, 0, -1])) * [0.1, 1000, 1]  # good, useless, and wrong

    record = trials((members(-1, 0), HAM, Source.USER), (members(1, 1), SPAM, Source.USER))
    fusion = fit_fusion(record, [1, 20, 1])
    assert fusion.weights[2] == 0
    fresh, is_spam = np.vstack([members(-1, 2), members(1, 3)]), np.arange(1200) >= 600
    assert roc_error(is_spam, fusion.fuse_all(fresh)).value < 1.1 * roc_error(is_spam, fresh[:, 0]).value
    assert fusion.fuse(fresh[0].tolist()) == pytest.approx(fusion.fuse_all(fresh)[0])


@pytest.mark.parametrize("budget", [0.001, 0.01, 0.03])
def test_the_spam_cutoff_keeps_the_budget_when_ham_scores_higher_than_presumed(budget):
    cutoff = cutoffs((normal(-3, 3, 6000), HAM, Source.USER), BAD, false_positive_budget=budget).spam
    lost = (normal(-3, 3, 200_000, seed=9) >= cutoff).mean()
    assert budget / 2 < lost < budget * 1.6


def test_with_little_evidence_the_spam_cutoff_is_higher():
    easy = normal(-8, 2.5, 3000)
    assert (
        cutoffs((easy[:40], HAM, Source.FOUND), BAD).spam > cutoffs((easy, HAM, Source.FOUND), BAD).spam + 1
    )


@pytest.mark.parametrize("source", [Source.VERDICT, Source.PROVIDER])
@pytest.mark.parametrize("mean", [1, 5, 15])
def test_unreviewed_spam_never_lowers_the_spam_cutoff(source, mean):
    hard = (normal(-3, 3.5, 3000), HAM, Source.KEPT)
    for good in (GOOD, hard):
        assert cutoffs(good, BAD, (normal(mean, 1, 5000), SPAM, source)).spam >= cutoffs(good, BAD).spam


def test_ham_that_is_lost_unseen_does_not_ratchet_the_cutoff_down():
    scores = normal(-8, 3.7, 6000)
    cutoff = math.inf
    for _ in range(10):
        lost = (scores[scores >= cutoff], SPAM, Source.VERDICT)
        cutoff = cutoffs((scores[scores < cutoff], HAM, Source.KEPT), lost, BAD).spam
    assert (normal(-8, 3.7, 200_000, seed=9) >= cutoff).mean() < 0.0012


@pytest.mark.parametrize(("source", "count"), [(Source.FOUND, 90), (Source.TRAINED, 90), (Source.USER, 2)])
def test_spam_labelled_as_ham_does_not_switch_the_spam_folder_off(source, count):
    assert cutoffs(GOOD, BAD, (normal(8, 3, count, seed=2), HAM, source)).spam < 5


def test_the_ham_cutoff_rises_rather_than_fill_unsure_with_good_mail():
    crowded = normal(-5, 2.2, 3000)
    assert (crowded > cutoffs((crowded, HAM, Source.KEPT), BAD).ham).mean() < 0.03
    assert (crowded > cutoffs(GOOD, BAD).ham).mean() > 0.03


def test_fixed_cutoffs_hold_and_the_other_gives_way():
    both = cutoffs(GOOD, BAD, ham_cutoff=0.2, spam_cutoff=0.9)
    assert [to_score(cutoff) for cutoff in both] == pytest.approx([0.2, 0.9])
    assert cutoffs(GOOD, BAD, spam_cutoff=0.01) == (to_log_odds(0.01),) * 2
    assert cutoffs(GOOD, BAD, ham_cutoff=0.9999) == (to_log_odds(0.9999),) * 2


@pytest.mark.parametrize(
    ("source", "label", "verdict", "score", "accepted"),
    [
        (Source.USER, SPAM, Verdict.HAM, 0.001, True),
        (Source.USER, HAM, Verdict.SPAM, 0.999, True),
        (Source.KEPT, HAM, Verdict.UNSURE, 0.8, True),
        (Source.KEPT, HAM, Verdict.SPAM, 0.999, False),
        (Source.PROVIDER, SPAM, Verdict.HAM, 0.1, True),
        (Source.PROVIDER, SPAM, Verdict.HAM, 0.001, False),
        (Source.VERDICT, SPAM, Verdict.SPAM, 0.999, True),
        (Source.VERDICT, SPAM, Verdict.UNSURE, 0.4, False),
    ],
)
def test_policy(source, label, verdict, score, accepted):
    assert policy.accepts(source, label, Judgement(verdict, to_log_odds(score), score)) == accepted
    assert policy.accepts(source, label, None)


def logistic(each=12):
    classifiers = registry.create_classifiers(["logistic"], {})
    taught(classifiers, each)
    return classifiers["logistic"]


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

    classifiers = registry.create_classifiers(["logistic"], {})
    taught(classifiers, makers=(lambda: dated(2015), lambda: spam(body="Cheap pills, copyright 2026")))
    old, new = (classifiers["logistic"].score(document(dated(year))) for year in (2015, 2026))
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
    model = taught({"keyword": Keyword()})
    assert [model.judge(document(make())).verdict for make in (ham, spam)] == [Verdict.HAM, Verdict.SPAM]


@pytest.mark.parametrize(
    "fault",
    [
        {"score": quoting},
        {"score": lambda *_: math.nan},
        {"score": lambda *_: -math.inf},
        {"score": lambda *_: "spam"},
        {"learn": quoting},
        {"clues": quoting},
    ],
)
def test_a_faulty_plugin_is_reported_once_without_mail_text(fault, caplog):
    model = taught(
        {"faulty": type("Faulty", (Keyword,), fault)(), **registry.create_classifiers(DEFAULT, {})}
    )
    assert model.explain(document(spam(body="casino prize"))).judgement.verdict == Verdict.SPAM
    assert [record.args[0] for record in caplog.records] == ["faulty"]
    assert not any(word in caplog.text for word in ("casino", "agenda", "garden", "prize"))


def test_huge_scores_do_not_spoil_the_fusion():
    model = taught(
        {"loud": type("Loud", (Keyword,), {"score": lambda *pair: 1e308 * Keyword.score(*pair)})()}
    )
    assert model.judge(document(spam())).verdict == Verdict.SPAM


def test_mail_stays_where_it_is_when_every_classifier_fails():
    for classifiers in ({}, {"faulty": type("Faulty", (Keyword,), {"score": quoting})()}):
        assert taught(classifiers).explain(document(spam())).judgement.verdict == Verdict.HAM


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
