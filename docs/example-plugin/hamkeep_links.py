"""Judges a message by the sites that it links to."""

import math
import re
import zlib

import numpy as np
from pydantic import Field

from hamkeep.api import Classifier, Clue, Label, Options, hookimpl

SLOTS = 2**16
COLUMN = {Label.HAM: 0, Label.SPAM: 1}


class LinkOptions(Options):
    smoothing: float = Field(default=0.5, gt=0)


def sites(document):
    found = (re.match(r"https?://([\w.-]+)", link.lower()) for link in document.links)
    return sorted({match[1] for match in found if match})


def slot(site):
    return zlib.crc32(site.encode()) % SLOTS  # hash() differs from one process to the next


class Links(Classifier):
    options_type = LinkOptions

    def __init__(self, options):
        self.smoothing = options.smoothing
        self.counts = np.zeros((SLOTS, 2), np.int32)

    def evidence(self, document):
        for site in sites(document):
            ham, spam = self.counts[slot(site)]
            if ham or spam:
                yield Clue(f"links to {site}", math.log((spam + self.smoothing) / (ham + self.smoothing)))

    def score(self, document):
        clues = list(self.evidence(document))
        return sum(clue.log_odds for clue in clues) if clues else None

    def clues(self, document, limit):
        return sorted(self.evidence(document), key=lambda clue: -abs(clue.log_odds))[:limit]

    def learn(self, document, label):
        for site in sites(document):
            self.counts[slot(site), COLUMN[label]] += 1

    def export_state(self):
        return {"counts": self.counts}

    def load_state(self, state):
        self.counts = state["counts"]


@hookimpl
def hamkeep_classifiers():
    return {"links": Links}
