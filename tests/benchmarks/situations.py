"""Every situation of `evaluate --replay`, over many seeds.

    python -m tests.benchmarks.situations CORPUS... [--seeds 20] [--first-seed 0] [--only NAME]

CORPUS is a TREC-style index or its folder. Figures are means over the seeds, with the worst in brackets.
"""

import argparse
import sys
from multiprocessing import get_context
from pathlib import Path
from statistics import mean

from hamkeep.config.settings import FilterSettings
from hamkeep.errors import UsageError
from hamkeep.lab.corpus import from_index
from hamkeep.lab.evaluation import tally
from hamkeep.lab.situations import SITUATIONS, play_out
from hamkeep.parallel import processors

COLUMNS = ("Ham in Spam", "Ham in Unsure", "Spam in inbox", "Spam in Spam")
LARGE = 2000  # messages; in a smaller corpus a single one is more than the budget

mail = []  # the workers inherit it


def measure(name, seed):
    outcomes, dragged_senders = map(tally, play_out(name, mail, FilterSettings(), {}, seed))
    rates = {key: 100 * rate for key, rate in outcomes.rates.items()}
    caught = 100 - rates["spam_missed"] - rates["spam_unsure"]
    return rates["ham_lost"], rates["ham_unsure"], rates["spam_missed"], caught, dragged_senders


def within_limits(name, lost, unsure, missed, stayed):
    if name.startswith(("first-", "no-spam")):
        return mean(lost) <= 0.1 and max(lost) <= 1
    most_lost, least_in_inbox = (0.1, 95) if len(mail) >= LARGE else (1, 85)
    ham_is_safe = mean(lost) <= most_lost and 100 - mean(lost) - mean(unsure) >= least_in_inbox
    return ham_is_safe and mean(missed) <= 20 and not stayed


def report(name, runs):
    """Print one line, and return whether it is within the limits."""
    lost, unsure, missed, caught, dragged = zip(*runs, strict=True)
    figures = [f"{mean(lost):.2f} ({max(lost):.2f})"]
    figures += [f"{mean(rates):.1f} ({max(rates):.1f})" for rates in (unsure, missed)]
    figures += [f"{mean(caught):.0f} ({min(caught):.0f})"]
    later, moved = sum(one.ham for one in dragged), sum(one.ham_lost + one.ham_unsure for one in dragged)
    within = within_limits(name, lost, unsure, missed, stayed=later - moved)
    remarks = [f"{moved} of the dragged senders' {later} left the inbox"] * bool(later)
    remarks += ["past a limit"] * (not within)
    print(f"{name:18}", *(f"{figure:>14}" for figure in figures), "", "; ".join(remarks), flush=True)
    return within


def parse_arguments(description, names):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=names)
    return parser.parse_args()


def print_heading(corpus):
    print(f"{corpus.name + ', %':18}", *(f"{column:>14}" for column in COLUMNS))


def main():
    arguments = parse_arguments(__doc__, SITUATIONS)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    results = []
    for corpus in arguments.corpora:
        mail[:] = from_index(corpus).mail
        print_heading(corpus)
        with get_context("fork").Pool(processors()) as pool:
            for name in arguments.only or SITUATIONS:
                try:
                    results.append(report(name, pool.starmap(measure, [(name, seed) for seed in seeds])))
                except UsageError as error:
                    print(f"{name:18} {error}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
