"""Good text around a pitch does not save a spam from the logistic classifier."""

import random
import string

import pytest

from hamkeep.api import Label
from hamkeep.testing import make_document
from hamkeep_plugins.logistic import Logistic, LogisticOptions

_letters = random.Random(0)
_WORDS = ["".join(_letters.choices(string.ascii_lowercase, k=6)) for _ in range(400)]
VOCABULARY = {Label.HAM: _WORDS[:300], Label.SPAM: _WORDS[300:]}


def text(label, words, seed=0):
    return " ".join(random.Random(seed).choices(VOCABULARY[label], k=words))


def message(subject, *paragraphs):
    return make_document(f"From: a@b.example\nSubject: {subject}\n\n" + "\n".join(paragraphs))


@pytest.fixture(scope="module")
def classifier():
    classifier = Logistic(LogisticOptions())
    for seed in range(1, 200):
        for label in Label:
            classifier.learn(message(text(label, 4, -seed), text(label, 80, seed)), label)
    return classifier


@pytest.mark.parametrize(("above", "below"), [(0, 400), (400, 0), (3000, 0), (1500, 1500)])
def test_a_pitch_is_found_amid_good_text(classifier, above, below):
    subject = text(Label.SPAM, 4)
    padded = message(subject, text(Label.HAM, above), text(Label.SPAM, 80), text(Label.HAM, below))
    assert classifier.score(padded) > 5
    clues = classifier.clues(padded, 1000)
    assert (
        next(clue.text for clue in clues if clue.log_odds > 0).removeprefix("subject:")
        in VOCABULARY[Label.SPAM]
    )
    assert sum(clue.log_odds for clue in clues) == pytest.approx(classifier.score(padded), abs=0.01)


def test_a_few_bad_words_do_not_condemn_a_long_letter(classifier):
    assert (
        classifier.score(message("hello", text(Label.HAM, 400), text(Label.SPAM, 15), text(Label.HAM, 400)))
        < -3
    )
