"""Scores that go by the sender alone, for tests of what the agent does with a verdict.

No lesson sways them, so a rescued message still scores as spam. Nor does a change to a classifier.
"""

from hamkeep.api import Classifier
from hamkeep.filter.decision import Opinion, Score
from hamkeep.filter.filter import Filter

#: The real model only has to exist, so the quickest classifier will do.
SETTINGS = {"filter": {"classifiers": ["chain"]}}


def by_sender(document):
    sender = dict(document.headers).get("from", "")
    return 10 * (("offers.example" in sender) - ("friends.example" in sender))


class ScriptedFilter(Filter):
    """The rules and the sender table are the real ones."""

    def score_all(self, messages, *, explain):
        return [
            real and Score(odds, -5, 5, None, (), {}, [Opinion("scripted", odds, 1.0, [], odds)])
            for real, odds in zip(
                super().score_all(messages, explain=False), map(by_sender, messages), strict=True
            )
        ]


class Scripted(Classifier):
    def __init__(self, options):
        pass

    def score(self, document):
        return by_sender(document)

    def clues(self, document, limit):
        return []

    def learn(self, document, label):
        pass

    def export_state(self):
        return {}

    def load_state(self, state):
        pass
