"""Fit the weights of the built-in filer, and write them into its package.

    python -m tests.tools.fit_filer CORPORA

CORPORA is a folder that holds the corpora named in sources.py. Only numbers are written. Run it again after
any change to the filer's evidence, or to the words that `identity` ships.
"""

import argparse
from pathlib import Path
from random import Random

import numpy as np

from hamkeep_plugins.ranker import network
from hamkeep_plugins.ranker.memory import EVIDENCE
from tests.tools.fit_filer.descent import examples_of, fit
from tests.tools.fit_filer.mailboxes import Household, as_filed, begun, refiled
from tests.tools.fit_filer.sources import read_families, read_users
from tests.tools.weights_file import as_json


def mailboxes(users, families, random):
    def household():
        return Household(families[random.random() < 0.35], random)

    for user in users:
        yield from (as_filed(user, explicit) for explicit in (False, True))
        yield from (refiled(user, random) for _ in range(20))
        yield from (begun(user, random) for _ in range(80))
    yield from (household().settled() for _ in range(80))
    for found, count in ((0, 250), (30, 100), (100, 120), (300, 120)):
        yield from (household().with_new_folder(found) for _ in range(count))


def write(weights):
    inputs, biases, outputs = (each.astype(float) for each in weights)
    numbers = {"inputs": dict(zip(EVIDENCE, inputs.T, strict=True)), "biases": biases, "outputs": outputs}
    network.WEIGHTS_FILE.write_text(as_json(numbers) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    corpora, generator = parser.parse_args().corpora, np.random.default_rng(0)
    made = mailboxes(read_users(corpora), read_families(corpora), Random(0))
    write(fit([example for events in made for example in examples_of(events, generator)], generator))


if __name__ == "__main__":
    main()
