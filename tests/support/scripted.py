"""Scores that go by the sender alone, for tests of what the agent does with a verdict.

No lesson sways them, so a rescued message still scores as spam. Nor does a change to a classifier.
"""

from functools import partial

from hamkeep.api import Classifier
from hamkeep.filter.decision import Opinion, Score
from hamkeep.filter.filter import Filter
from hamkeep.store.filings import FilingLog
from hamkeep.training.filing_model import Suggestion

#: The real model only has to exist, so the quickest classifier will do.
SETTINGS = {"filter": {"classifiers": ["chain"]}}


def by_sender(document):
    sender = dict(document.headers).get("from", "")
    return 10 * (("offers.example" in sender) - ("friends.example" in sender))


def by_kind(folders, document, explain):
    """A shop's mail belongs in Receipts, and a list's in Choir."""
    leaf = (
        "Receipts" if "@shop." in document.sender else "Choir" if "list-id" in dict(document.headers) else "?"
    )
    found = [name for name in folders if name.endswith(leaf)]
    return Suggestion(found[0], ((found[0], 0.99),), ("it is scripted",)) if found else Suggestion(None)


class ScriptedFilter(Filter):
    """The rules and the sender table are the real ones."""

    def __init__(self, settings, own_address, database, *others, choose_folder=None, **options):
        scripted = choose_folder and partial(by_kind, FilingLog(database).folders())
        super().__init__(settings, own_address, database, *others, choose_folder=scripted, **options)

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
