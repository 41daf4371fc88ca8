"""Lessons in memory, and the real filter that they give."""

from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab.account import SimulatedAccount
from hamkeep.terms import Source
from hamkeep.testing import make_document as document
from hamkeep.training.building import current_build
from hamkeep.training.registry import Recipe, recipes

DEFAULT = FilterSettings().classifiers


class Given(NamedTuple):
    position: int
    document: object
    label: Label
    source: Source
    at: int


class Trained:
    def __init__(self, spam_filter, model):
        self.decide = spam_filter.decide
        self.suspects = model.suspects

    def log_odds(self, message):
        return self.decide(message).score.log_odds

    def explanation(self, message):
        return self.decide(message, explain=True).explanation()


class Lessons:
    def __init__(self):
        self.given = []

    def give(self, label, source, messages):
        """All at one time. Returns their numbers."""
        first = len(self.given)
        self.given += [
            Given(at, document(raw), label, source, first) for at, raw in enumerate(messages, first)
        ]
        return set(range(first + 1, len(self.given) + 1))

    def first_run(self, each, ham, spam):
        for label, make in zip(Label, (ham, spam), strict=True):
            self.give(label, Source.FOUND, [make() for _ in range(each)])
        return self

    def model(self, classifiers=DEFAULT, **settings):
        """Each classifier is a name or a class."""
        chosen = {}
        for one in classifiers:
            named = isinstance(one, str)
            chosen |= recipes([one], {}) if named else {one.__name__.lower(): Recipe(one, one.options_type())}
        account = SimulatedAccount(FilterSettings(**settings))
        for *lesson, at in self.given:
            account.teach([lesson], at)
        model = current_build(account.log, chosen, lambda: None).model
        return Trained(account.filter(model), model)
