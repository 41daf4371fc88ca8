"""Accuracy after a first run that finds awkward folders.

    python -m tests.benchmarks.first_runs CORPUS [--shuffle SEED]

CORPUS is a TREC-style index or its folder. Each first run takes its mail from the start of the corpus, and
the rest arrives afterwards: once with no further lessons, and once each for the diligent and the lazy user.
"""

import argparse
import random
import re
import sys
from itertools import cycle
from pathlib import Path

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab.evaluation import tally
from hamkeep.lab.mailbox import SimulatedMailbox
from hamkeep.lab.replay import FOUND_AT_FIRST, User, replay
from hamkeep.mail.extract import read_message
from hamkeep.mail.sources import read_index

MOST_HAM_LOST = 0.001
MOST_HAM_UNSURE = 0.03
LEAST_SPAM_CAUGHT = 0.5
YEAR = re.compile(rb"(?<!\d)(?:199\d|20[0-2]\d)")


def split(mail, ham, spam):
    """The first so many of each class, and the rest."""
    room = {Label.HAM: ham, Label.SPAM: spam}
    found, later = [], []
    for label, raw in mail:
        room[label] -= 1
        (found if room[label] >= 0 else later).append((label, raw))
    # Keep the corpus's mix: without this, the class that was hardly taken would all arrive first.
    places = {}
    for wanted in Label:
        positions = [position for position, (label, _) in enumerate(later) if label == wanted]
        places |= {position: rank / len(positions) for rank, position in enumerate(positions)}
    return found, [later[position] for position in sorted(places, key=places.get)]


def little_spam(mail):
    return split(mail, ham=2000, spam=20)


def spam_among_ham(mail, ham):
    wrong, right = round(ham * 0.03), ham // 2
    found, later = split(mail, ham - wrong, right + wrong)
    spam = [position for position, (label, _) in enumerate(found) if label == Label.SPAM]
    for position in random.Random(0).sample(spam, wrong):
        found[position] = (Label.HAM, found[position][1])
    return found, later


def different_years(mail):
    """The ham found is from years gone by. The spam found, and all later mail, is from this year."""
    old = cycle([b"2015", b"2016", b"2017", b"2018"])
    found = [
        (label, YEAR.sub(next(old) if label == Label.HAM else b"2026", raw))
        for label, raw in mail[:FOUND_AT_FIRST]
    ]
    return found, [(label, YEAR.sub(b"2026", raw)) for label, raw in mail[FOUND_AT_FIRST:]]


FIRST_RUNS = {
    "2,000 ham, 20 spam": little_spam,
    "3% of 2,000 ham is spam": lambda mail: spam_among_ham(mail, 2000),
    "3% of 333 ham is spam": lambda mail: spam_among_ham(mail, 333),
    "different years": different_years,
}


def without_lessons(found, later):
    mailbox = SimulatedMailbox(found + later, FilterSettings(), {})
    mailbox.first_run(enumerate(label for label, _ in found))
    return tally(map(mailbox.deliver, range(len(found), len(found) + len(later))))


def with_user(found, later, user):
    return tally(replay(found + later, user, FilterSettings(), {}, found=len(found)))


def report(first_run, afterwards, counts):
    """Print one line, and return whether it is within the limits."""
    lost, unsure = counts.ham_lost / counts.ham, counts.ham_unsure / counts.ham
    caught = 1 - (counts.spam_missed + counts.spam_unsure) / counts.spam
    within = lost <= MOST_HAM_LOST and unsure <= MOST_HAM_UNSURE and caught >= LEAST_SPAM_CAUGHT
    figures = f"{counts.ham_lost:3} {lost:6.2%} {unsure:14.2%} {caught:13.1%}"
    print(f"{first_run:25} {afterwards:11} {figures}{'' if within else '  past a limit'}", flush=True)
    return within


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--shuffle", type=int, metavar="SEED", help="take the corpus in another order")
    arguments = parser.parse_args()
    mail = [(label, message.raw) for label, message in read_index(arguments.corpus)]
    if (
        sum(label == Label.HAM for label, _ in mail) < 3000
        or sum(label == Label.SPAM for label, _ in mail) < 1500
    ):
        parser.error("the corpus needs at least 3,000 ham and 1,500 spam")
    if arguments.shuffle is not None:
        random.Random(arguments.shuffle).shuffle(mail)

    print(f"{'First run':25} {'Afterwards':11} {'Ham lost':>10} {'Ham in Unsure':>14} {'Spam in Spam':>13}")
    results = []
    for name, first_run in FIRST_RUNS.items():
        found, later = ([(label, read_message(raw)) for label, raw in part] for part in first_run(mail))
        results.append(report(name, "no lessons", without_lessons(found, later)))
        results += [report(name, user, with_user(found, later, user)) for user in (User.DILIGENT, User.LAZY)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
