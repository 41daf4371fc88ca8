"""Lessons in memory, and the real model of them."""

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab.memory_log import key_at
from hamkeep.store.records import Lesson
from hamkeep.terms import Source
from hamkeep.testing import make_document as document
from hamkeep.training.fitting import build_model
from hamkeep.training.reading import Case
from hamkeep.training.registry import Recipe, recipes

DEFAULT = FilterSettings().classifiers


class Lessons:
    def __init__(self):
        self.active = []
        self._documents = []

    def give(self, label, source, messages):
        """All at one time. Returns their numbers."""
        at = first = len(self.active)
        for number, raw in enumerate(messages, first):
            self.active.append(Lesson(number, key_at(number), label, source, at))
            self._documents.append(document(raw))
        return set(range(first, len(self.active)))

    def first_run(self, each, ham, spam):
        for label, make in zip(Label, (ham, spam), strict=True):
            self.give(label, Source.FOUND, [make() for _ in range(each)])
        return self

    def model(self, classifiers=DEFAULT):
        """Each classifier is a name or a class."""
        chosen = {}
        for one in classifiers:
            named = isinstance(one, str)
            chosen |= recipes([one], {}) if named else {one.__name__.lower(): Recipe(one, one.options_type())}
        return build_model(self.active, self._read, chosen, FilterSettings())

    def _read(self, lessons):
        return (Case(lesson, self._documents[lesson.number]) for lesson in lessons)
