import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from hamkeep.api import Label
from hamkeep.lab.compare import mean_limits
from hamkeep.lab.metrics import Confusion, Tally, at_false_positives, roc_curve, roc_error, roc_gain
from hamkeep.terms import Verdict

tied_scores = st.lists(st.integers(-4, 4), min_size=1, max_size=20)


def joined(ham, spam):
    return np.array([False] * len(ham) + [True] * len(spam)), np.array([*ham, *spam], float)


@given(tied_scores, tied_scores)
def test_roc_error_counts_the_pairs_out_of_order(ham, spam):
    wrong = sum((good > bad) + (good == bad) / 2 for good in ham for bad in spam)
    estimate = roc_error(*joined(ham, spam))
    assert estimate.value == pytest.approx(100 * wrong / len(ham) / len(spam))
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 100
    assert estimate.low < estimate.high


def test_the_limits_cover_the_truth_about_95_times_in_100():
    chance = np.random.default_rng(0)
    truth = 100 * stats.norm.sf(2 / np.sqrt(2))
    covered = even = 0
    for _ in range(400):
        (is_spam, scores), (_, rival) = (
            joined(chance.normal(0, 1, 200), chance.normal(2, 1, 80)) for _ in "ab"
        )
        estimate, gain = roc_error(is_spam, scores), roc_gain(is_spam, scores, rival)
        covered += estimate.low < truth < estimate.high
        even += gain.low < 0 < gain.high
    assert 365 <= covered <= 392
    assert 365 <= even <= 392


def test_a_gain_is_a_lower_error():
    is_spam, good = joined([0, 1], [2, 3])
    assert roc_gain(is_spam, good, -good).value == 100


@given(tied_scores, tied_scores, st.integers(0, 21))
def test_equal_false_positives_takes_the_best_cutoff_that_fits(ham, spam, allowed):
    outcome = at_false_positives(*joined(ham, spam), allowed)
    fitting = [cutoff for cutoff in range(-5, 5) if sum(score > cutoff for score in ham) <= allowed]
    assert outcome.false_positives <= allowed
    assert outcome.false_negatives == min(sum(score <= cutoff for score in spam) for cutoff in fitting)


def test_the_roc_curve_has_a_point_for_each_cutoff():
    lost, missed = roc_curve(*joined([0, 2], [1, 2, 3, 3]))
    assert list(zip(lost, missed, strict=True)) == [(0.5, 0), (0.5, 0.25), (0, 0.5), (0, 1)]


def test_confusion_rates_match_scikit_learn():
    is_spam, scores = joined([-3, -2, -1, 0, 1], [-1, -1, 2, 3, 4, 5])
    called = scores > 0
    assert Confusion.of(is_spam, scores).rates == pytest.approx(
        {
            "accuracy": reference.accuracy_score(is_spam, called),
            "error_rate": reference.zero_one_loss(is_spam, called),
            "precision": reference.precision_score(is_spam, called),
            "recall": reference.recall_score(is_spam, called),
            "specificity": reference.recall_score(~is_spam, ~called),
            "negative_predictive_value": reference.precision_score(~is_spam, ~called),
        }
    )
    assert Confusion.of(is_spam, scores, cutoff=9).rates["precision"] is None


def test_a_tally_keeps_unsure_apart_from_errors():
    counts = {Label.HAM: (5, 2, 1), Label.SPAM: (3, 4, 9)}
    tally = Tally.of(
        (label, verdict)
        for label, row in counts.items()
        for verdict, count in zip(Verdict, row, strict=True)
        for _ in range(count)
    )
    assert tally == Tally(ham=8, spam=16, ham_lost=1, spam_missed=3, ham_unsure=2, spam_unsure=4)
    assert tally.rates["unsure"] == 6 / 24


@pytest.mark.parametrize("contestants", [2, 3, 6])
def test_louiss_limits_are_those_of_a_two_way_fit(contestants):
    figures = np.random.default_rng(contestants).random((contestants, 3))
    design = np.hstack([np.repeat(np.eye(contestants), 3, axis=0), np.tile(np.eye(3), (contestants, 1))])
    residuals = figures.ravel() - design @ np.linalg.lstsq(design, figures.ravel())[0]
    freedom = 2 * (contestants - 1)
    expected = stats.t.ppf(0.975, freedom) * np.sqrt(residuals @ residuals / freedom / 3)
    assert mean_limits(figures) == pytest.approx(expected)
    assert mean_limits(figures + np.array([0, 5, 9])) == pytest.approx(expected)


def test_a_lone_contestant_gets_students_limits():
    assert mean_limits(np.array([[1.0, 2.0, 6.0]])) == pytest.approx(
        stats.t.ppf(0.975, 2) * stats.sem([1, 2, 6])
    )
