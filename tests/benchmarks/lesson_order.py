"""How many verdicts depend on the order in which the user's lessons came.

    python -m tests.benchmarks.lesson_order CORPUS [--seeds 20]

The first run finds a third of the corpus, up to 1,500 messages. A quarter as many lessons then come one by
one: all the ham first, or all the spam first. The verdicts of the two models are compared on the rest.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np

from hamkeep.config.settings import FilterSettings
from hamkeep.lab.account import SimulatedAccount
from hamkeep.lab.corpus import from_index
from hamkeep.lab.holdout import Deck
from hamkeep.terms import Source
from hamkeep.training.fitting import fit_model
from hamkeep.training.registry import recipes


def verdicts(deck, found, later, probes):
    active = [lesson._replace(source=Source.FOUND, at=-1) for lesson in found] + later
    settings = FilterSettings()
    model = fit_model(active, deck.read, recipes(settings.classifiers, {}))
    account = SimulatedAccount(settings)
    for lesson, document in deck.read(active):
        account.teach([(lesson.number, document, lesson.label, lesson.source)], lesson.at)
    decisions = account.filter(model).decide_all([document for _, document in deck.read(probes)])
    return [decision.verdict for decision in decisions]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    deck = Deck(from_index(arguments.corpus))
    lessons = deck.active(np.arange(len(deck.is_spam)))
    first = min(len(lessons) // 3, 1500)
    last = first + first // 4
    pairs = Counter()
    for seed in range(arguments.seeds):
        mail = random.Random(seed).sample(lessons, len(lessons))
        later = sorted(mail[first:last], key=lambda lesson: lesson.label)
        both = (verdicts(deck, mail[:first], order, mail[last:][:1000]) for order in (later, later[::-1]))
        pairs.update(" or ".join(sorted(set(pair))) for pair in zip(*both, strict=True))
    for outcome in ("ham or spam", "ham or unsure", "spam or unsure"):
        print(f"{outcome:15} {pairs[outcome] / pairs.total():.2%}")


if __name__ == "__main__":
    main()
