import math
import random

import numpy as np
import pytest

from hamkeep.api import Classifier, Clue, Label
from hamkeep.testing import Nonconforming, check_classifier
from hamkeep.training.registry import installed


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in installed()),
        ("fisher", {"training": "exhaustion"}),
        ("chain", {"training": "error"}),
        ("markov", {"training": "everything"}),
        ("markov", {"features": "sbph"}),
        ("geometric", {"degeneration": True}),
    ],
)
def test_the_built_in_classifiers_conform(name, options):
    check_classifier(installed()[name], options)


class Sound(Classifier):
    def __init__(self, options):
        self.votes = np.zeros(4096, np.int64)

    def slots(self, document):
        return document.words.distinct % len(self.votes)

    def score(self, document):
        return float(self.votes[self.slots(document)].sum())

    def clues(self, document, limit):
        return [Clue("strong", -2.0), Clue("weak", 1.0)][:limit]

    def learn(self, document, label):
        self.votes[self.slots(document)] += 1 if label == Label.SPAM else -1

    def export_state(self):
        return {"votes": self.votes}

    def load_state(self, state):
        self.votes = state["votes"]


SHARED = np.zeros(4096, np.int64)


def learn_while_scoring(self, document):
    self.learn(document, Label.SPAM)
    return Sound.score(self, document)


def test_a_sound_classifier_conforms():
    check_classifier(Sound)


@pytest.mark.parametrize(
    ("method", "broken", "fault"),
    [
        ("score", lambda self, document: math.nan, "score gave nan"),
        ("score", lambda self, document: None, "no opinion"),
        ("score", lambda self, document: -Sound.score(self, document), "wrong way"),
        ("score", lambda self, document: Sound.score(self, document) + random.random(), "repeats_itself"),
        ("score", lambda self, document: Sound.score(self, document) / len(document.text), "takes_odd_mail"),
        (
            "score",
            lambda self, document: Sound.score(self, document) / int(self.votes.max()),
            "before_it_knows",
        ),
        ("score", learn_while_scoring, "judges_without_changing"),
        ("__init__", lambda self, options: setattr(self, "votes", SHARED), "repeats_itself"),
        ("clues", lambda self, document, limit: [Clue("weak", 1.0), Clue("strong", -2.0)], "not in order"),
        ("clues", lambda self, document, limit: [Clue("one", 1.0)] * (limit + 1), "the limit was"),
        ("clues", lambda self, document, limit: [Clue(0x1F2E, 1.0)], "not a Clue of text"),
        ("export_state", lambda self: {"votes": self.votes.astype(object)}, "array of numbers"),
        ("export_state", lambda self: {"../votes": self.votes}, "not an identifier"),
        ("score_all", lambda self, documents: [0.0], "one score for each"),
        ("score_all", lambda self, documents: [*map(self.score, reversed(documents))], "where score gave"),
        ("score_all", lambda self, documents: [None] * len(documents), "gave None where"),
        ("prepare", classmethod(lambda cls, document: ("a", "tuple")), "JSON would change"),
        ("prepare", classmethod(lambda cls, document: {"a", "set"}), "JSON would change"),
        ("prepare", classmethod(lambda cls, document: random.random()), "on the message alone"),
        ("load_state", lambda self, state: None, "changed in export and load"),
        (
            "learn_correction",
            lambda self, document, label: self.votes.fill(id(self)),
            "differently after a load",
        ),
    ],
)
def test_a_broken_classifier_does_not(method, broken, fault):
    with pytest.raises(Nonconforming, match=fault):
        check_classifier(type("Broken", (Sound,), {method: broken}))
