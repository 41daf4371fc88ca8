"""The optional hooks for speed: preparations are stored with lessons, and a fault in either is contained."""

import pytest

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab.account import SimulatedAccount
from hamkeep.terms import Source, no_progress
from hamkeep.testing import make_document
from hamkeep.training import faults, registry
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.features import cache_missing_features, new_lesson, read_cases
from hamkeep.training.registry import Recipe
from tests.support.scripted import Scripted


class Plain(Scripted):
    def score(self, document):
        return 12 / len(document.subject)


@pytest.fixture
def install(monkeypatch):
    def install(prepare):
        kind = type("Preparing", (Plain,), {"prepare": classmethod(prepare)})
        monkeypatch.setattr(registry, "installed", lambda: {"preparing": kind})
        return kind

    monkeypatch.setattr(faults, "_reported", set())
    return install


def log_of_one_lesson():
    log = SimulatedAccount(FilterSettings()).log
    log.append([new_lesson(b"key", Label.HAM, Source.USER, 1.0, make_document("Subject: Lunch\n\nAt one?"))])
    return log


def reread(log):
    cache_missing_features(log, no_progress)
    ((_, document),) = read_cases(log, log.active())
    return document


def test_a_lesson_is_prepared_once_for_each_version(install):
    calls = []
    kind = install(lambda cls, document: calls.append(cls.version) or [document.subject, cls.version])
    log = log_of_one_lesson()
    assert [kind.prepared(reread(log)) for _ in range(2)] == [["Lunch", 1]] * 2
    kind.version = 2
    assert [kind.prepared(reread(log)) for _ in range(2)] == [["Lunch", 2]] * 2
    assert calls == [1, 2]


@pytest.mark.parametrize(
    "prepare", [lambda *_: 1 / 0, lambda *_: object(), lambda *_: ("a", "tuple"), lambda *_: "\ud800"]
)
def test_a_result_that_cannot_be_stored_is_reported_and_the_lesson_is_kept(install, caplog, prepare):
    install(prepare)
    document = reread(log_of_one_lesson())
    assert (document.subject, document.preparations) == ("Lunch", {})
    assert [record.args[:2] for record in caplog.records] == [("preparing", "prepare")]


@pytest.mark.parametrize("score_all", [Plain.score_all, lambda self, documents: [1.0]])
def test_a_batch_that_fails_is_scored_message_by_message(monkeypatch, score_all):
    monkeypatch.setattr(faults, "_reported", set())
    kind = type("Batched", (Plain,), {"score_all": score_all})
    ensemble = Ensemble({"it": Recipe(kind, kind.options_type())})
    documents = [make_document(f"Subject: {subject}\n\nText") for subject in ("ab", "", "abc")]
    assert ensemble.scores_of_each(documents) == [{"it": 6.0}, {"it": None}, {"it": 4.0}]
