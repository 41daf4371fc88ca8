"""The blend's regression: on trained mailboxes, each with its own later mail and other sources' mail."""

from hashlib import blake2b

import numpy as np

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.store.records import Lesson
from hamkeep.terms import Source
from hamkeep.training.blend import BlendWeights, blend_inputs, strangers_range
from hamkeep.training.features import Case
from hamkeep.training.fitting import fit_model
from hamkeep.training.readiness import MINIMUM_LESSONS
from hamkeep.training.registry import recipes
from hamkeep.training.strangers import strangers
from tests.tools.fit_knowledge.traits import WORTH, regress

# The share of each class that is of the mailbox's own kind. Strangers count for more than their number,
# since theirs is the mail that matters most.
AT_HOME = {Label.HAM: 0.6, Label.SPAM: 0.9}
LEARNING = [name for name in FilterSettings().classifiers if name != "identity"]
EVERY = 3  # of the strangers, so many apart are scored
SIDES = np.array(BlendWeights(general=1, learned=1, bias=0))
PULL = np.diag([100, 100, 1])  # towards taking each score for true log-odds


class BlendFitter:
    def __init__(self, traits):
        self._traits, self._episodes = traits, []
        others = np.flatnonzero(~traits.at_home)
        for number, mailbox in enumerate(traits.mailboxes):
            if sum(label == Label.SPAM for _, label in mailbox.lessons) >= MINIMUM_LESSONS:
                foreign = others[~np.isin(traits.sources[others], list(mailbox.sources))][
                    number % EVERY :: EVERY
                ]
                rows, model = np.r_[mailbox.rows, foreign], model_of(mailbox.lessons, LEARNING)
                learned = fused_scores(model, [traits.documents[row] for row in rows])
                self._episodes.append(
                    (mailbox.sources, rows, learned, strangers_range(fused_scores(model, strangers())))
                )

    def fit(self, general_scores, without):
        episodes = [episode[1:] for episode in self._episodes if not episode[0] & without]
        inputs = np.vstack([blend_inputs(general_scores[rows], *rest) for rows, *rest in episodes])
        rows = np.concatenate([rows for rows, *_ in episodes])
        spam, home = self._traits.spam[rows], self._traits.at_home[rows]
        counts = self._traits.counts(without, AT_HOME)[rows]
        for label, share in AT_HOME.items():
            for part, is_in in ((share, home), (1 - share, ~home)):
                chosen = is_in & (spam == (label == Label.SPAM))
                counts[chosen] *= WORTH * part / 2 / counts[chosen].sum()
        return BlendWeights(*regress(inputs, spam, counts, SIDES, PULL, SIDES).tolist())


def model_of(lessons, classifiers):
    """Return the model of a first run that finds these documents, each with its label."""
    active = [
        Lesson(number, blake2b(b"%d" % number, digest_size=8).digest(), label, Source.FOUND, 0.0)
        for number, (_, label) in enumerate(lessons)
    ]
    return fit_model(
        active, lambda some: (Case(each, lessons[each.number][0]) for each in some), recipes(classifiers, {})
    )


def fused_scores(model, documents):
    return model.calibration.blend.fusion.fuse_all(model.ensemble.score_all(documents))
