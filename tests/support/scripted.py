"""A classifier that goes by the sender alone, for tests of what the agent does with a verdict.

No lesson sways it, so a rescued message still scores as spam, and no change to a real classifier does either.
"""

from hamkeep.api import Classifier
from hamkeep.terms import Verdict
from hamkeep.training import registry
from hamkeep.training.judgement import Judgement, to_score
from hamkeep.training.model import Model

_VERDICTS = {-10: Verdict.HAM, 0: Verdict.UNSURE, 10: Verdict.SPAM}


def install(monkeypatch):
    """Returns the account settings that choose it."""

    def take_its_word(model, scores):
        (log_odds,) = scores.values()
        return Judgement(_VERDICTS[log_odds], log_odds, to_score(log_odds))

    monkeypatch.setattr(registry, "installed", lambda: {"scripted": Scripted})
    monkeypatch.setattr(Model, "fuse", take_its_word)
    return {"filter": {"classifiers": ["scripted"]}}


class Scripted(Classifier):
    def __init__(self, options):
        pass

    def score(self, document):
        sender = dict(document.headers).get("from", "")
        return 10 * (("offers.example" in sender) - ("friends.example" in sender))

    def clues(self, document, limit):
        return []

    def learn(self, document, label):
        pass

    def export_state(self):
        return {}

    def load_state(self, state):
        pass
