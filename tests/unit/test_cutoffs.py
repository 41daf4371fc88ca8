"""The rule for the cutoffs, clause by clause."""

import math

import numpy as np
import pytest

from hamkeep.config.settings import FilterSettings
from hamkeep.filter.cutoffs import choose_cutoffs
from hamkeep.log_odds import to_log_odds, to_score
from hamkeep.training.calibration import Calibration


def normal(mean, deviation, count, seed=0):
    return np.random.default_rng(seed).normal(mean, deviation, count)


GOOD, BAD = normal(-8, 3.5, 3000), normal(8, 3, 1500, 1)


def cutoffs(good=GOOD, bad=BAD, doubt=0.0, **settings):
    return choose_cutoffs(Calibration(None, None, good, bad, doubt), FilterSettings(**settings))


@pytest.mark.parametrize("budget", [0.001, 0.01, 0.03])
def test_the_budget_is_kept_when_ham_scores_higher_than_presumed(budget):
    cutoff = cutoffs(normal(-3, 3, 6000), false_positive_budget=budget).spam
    assert budget / 2 < (normal(-3, 3, 200_000, seed=9) >= cutoff).mean() < budget * 1.6


def test_few_lessons_of_either_class_and_doubt_each_raise_the_spam_cutoff():
    usual = cutoffs().spam
    assert cutoffs(good=GOOD[:40]).spam > usual + 1
    assert cutoffs(bad=BAD[:10]).spam > usual + 1
    assert cutoffs(doubt=0.3).spam > usual + 2


def test_it_rises_where_that_costs_hardly_any_spam_but_only_so_far():
    assert cutoffs().spam + 1 < cutoffs(bad=BAD + 5).spam == cutoffs(bad=BAD + 50).spam < 6


def test_it_need_not_be_far_beyond_all_good_mail():
    assert 2 < cutoffs(normal(-5, 0.2, 10), BAD[:10]).spam < 3
    assert cutoffs(normal(-5, 2, 10), BAD[:10]).spam > 7


def test_one_odd_message_does_not_close_the_spam_folder():
    assert cutoffs(np.append(GOOD[:500], 12)).spam < 5
    assert cutoffs(np.append(GOOD[:500], [12, 9])).spam == 9


def test_ham_that_is_lost_unseen_does_not_ratchet_the_cutoff_down():
    scores, cutoff = normal(-8, 3.7, 6000), math.inf
    for _ in range(10):
        cutoff = cutoffs(scores[scores < cutoff], np.append(BAD, scores[scores >= cutoff])).spam
    assert (normal(-8, 3.7, 200_000, seed=9) >= cutoff).mean() < 0.0012


def test_the_ham_cutoff_rises_rather_than_fill_unsure_with_good_mail_but_not_past_even_odds():
    crowded = normal(-5, 2.2, 3000)
    assert (crowded > cutoffs(crowded).ham).mean() < 0.03 < (crowded > cutoffs(GOOD - 3).ham).mean()
    assert cutoffs(crowded + 4).ham == 0


def test_fixed_cutoffs_hold_and_the_other_gives_way():
    assert [to_score(cutoff) for cutoff in cutoffs(ham_cutoff=0.2, spam_cutoff=0.9)] == pytest.approx(
        [0.2, 0.9, 0.9, 0.9]
    )
    assert cutoffs(spam_cutoff=0.01) == (to_log_odds(0.01),) * 4
    assert cutoffs(ham_cutoff=0.9999) == (to_log_odds(0.9999),) * 4


@pytest.mark.parametrize(("good", "bad"), [(0, 0), (1, 50), (20, 0)])
def test_without_enough_good_mail_nothing_is_spam(good, bad):
    assert cutoffs(GOOD[:good], BAD[:bad]).spam == math.inf


@pytest.mark.parametrize("mean", [-8, -3, 0])
def test_without_spam_the_spam_cutoff_is_far_beyond_all_good_mail(mean):
    good = normal(mean, 1.2, 100)
    chosen = cutoffs(good, BAD[:0])
    assert chosen.spam_for(10) >= max(good.max() + 1, 2.5)
    assert chosen.ham >= 0
    assert (good > chosen.ham).mean() <= 0.04


def test_the_look_of_a_sender_sways_the_cutoff_but_never_below_good_mail():
    usual = cutoffs(GOOD[:100], BAD[:50] + 10)
    assert (costly := cutoffs(GOOD[:100], BAD[:50])).spam_for(-50) == costly.spam
    assert usual.spam_for(None) == usual.spam_for(1.5) == usual.spam
    assert usual.spam_for(-50) == usual.spam + 3 > usual.spam_for(-1) > usual.spam > usual.spam_for(4)
    assert cutoffs(np.append(GOOD[:500], [12, 9])).spam_for(50) == 9
