"""Fit the weights that ship, and write them into the packages.

    python -m tests.tools.fit_knowledge CORPORA [--ablate]

CORPORA is a folder that holds the corpora named in sources.py, each with a TREC-style index. Only numbers are
written. --ablate writes nothing, and prints what each input is worth on sources that it was not fitted on.
"""

import argparse
from pathlib import Path

import numpy as np

from hamkeep.training import blend
from hamkeep_plugins.identity import knowledge
from tests.tools.fit_knowledge import Fitter
from tests.tools.weights_file import as_json


def write(fitted):
    known = fitted.knowledge
    np.save(knowledge.WORDS_FILE, known.vocabulary.rows)
    numbers = {
        "bulk_bias": known.vocabulary.bulk_bias,
        "weights": known.weights,
        "usual_shares": known.usual_shares,
    }
    knowledge.WEIGHTS_FILE.write_text(as_json(numbers) + "\n")
    blend.WEIGHTS_FILE.write_text(as_json(fitted.blend._asdict()) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    fitter = Fitter(arguments.corpora)
    if not arguments.ablate:
        write(fitter.fit())
        return
    print("Without it, the log loss rises by:")
    for name, rise in fitter.traits.ablations():
        print(f"{name:24} {100 * rise:+6.2f}%", flush=True)


main()
