"""Fitting all that ships as general knowledge: the identity classifier's weights, and the blend's."""

from functools import cached_property
from typing import NamedTuple

from hamkeep.training.blend import BlendWeights
from hamkeep_plugins.identity.knowledge import Knowledge
from tests.tools.fit_knowledge.blend import BlendFitter
from tests.tools.fit_knowledge.sources import read_parts
from tests.tools.fit_knowledge.traits import TraitFitter
from tests.tools.fit_knowledge.words import WordFitter


class Fitted(NamedTuple):
    knowledge: Knowledge
    blend: BlendWeights


class Fitter:
    """It reads the mail once, so that it can fit again and again without some of the sources."""

    def __init__(self, corpora):
        parts = read_parts(corpora)
        self.words = WordFitter(parts)
        self.traits = TraitFitter(parts, self.words)

    @cached_property
    def _blend(self):
        return BlendFitter(self.traits)

    def fit(self, without=frozenset()):
        """Each step is fitted on what the step before makes of a source that it has not seen."""
        knowledge, held_out_scores = self.traits.fit(without)
        return Fitted(knowledge, self._blend.fit(held_out_scores, without))
