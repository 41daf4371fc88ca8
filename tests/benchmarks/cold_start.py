"""What a mailbox gets that starts with little spam or none.

    python -m tests.benchmarks.cold_start CORPUS... [--seeds 20] [--first-seed 0] [--only NAME]

CORPUS is a TREC-style index or its folder. Figures are means over the seeds, with the worst in brackets.
"""

import random
import sys
from multiprocessing import get_context
from statistics import mean

from hamkeep.api import History, Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab.corpus import from_index
from hamkeep.lab.evaluation import tally
from hamkeep.lab.mailbox import SimulatedMailbox
from hamkeep.lab.replay import User, replay
from hamkeep.mail.extract import Arrival, read_message
from hamkeep.parallel import processors
from tests.benchmarks.situations import parse_arguments, print_heading
from tests.written_mail import written_mail

GOOD = 100
MOST_MEASURED = 1000  # of each class
SETTLED_AFTER = 2000  # messages

mail = []  # the workers inherit it


def of(label, messages):
    return [each for each in messages if each[0] == label]


def good_at_first():
    """A small corpus must leave some to measure on."""
    return min(GOOD, len(of(Label.HAM, mail)) * 2 // 3)


def sorted_without_lessons(found, later):
    mailbox = SimulatedMailbox(found + later, FilterSettings(), {})
    mailbox.first_run(enumerate(label for label, _ in found))
    return map(mailbox.deliver, range(len(found), len(mailbox.mail)))


def stretch_of_ham(seed):
    """Some good messages in a row, and all that came after them."""
    ham, count = of(Label.HAM, mail), good_at_first()
    start = random.Random(seed).randrange((len(ham) - count) // 2)
    return ham[start : start + count], ham[start + count :][:MOST_MEASURED]


def no_spam(seed):
    found, later = stretch_of_ham(seed)
    return sorted_without_lessons(found, later + of(Label.SPAM, mail)[:MOST_MEASURED])


def strangers(seed):
    """The same start, and then good mail of the kinds that the traits endanger, all of it a first contact."""
    raws = [raw for _, raw in written_mail("held_out")]
    later = [
        (Label.HAM, read_message(raw, Arrival(history=History(to_user=b"robin@" in raw)))) for raw in raws
    ]
    return sorted_without_lessons(stretch_of_ham(seed)[0], later)


def fifty_spam(seed):
    shuffled = random.Random(seed).sample(mail, len(mail))
    found = of(Label.HAM, shuffled)[: good_at_first()] + of(Label.SPAM, shuffled)[:50]
    later = [each for each in shuffled if not any(each is other for other in found)][:500]
    return replay(found + later, User.DILIGENT, FilterSettings(), {}, found=len(found), seed=seed)


def settled(user):
    def start(seed):
        shuffled = random.Random(seed).sample(mail, len(mail))
        return replay(shuffled[:4000], user, FilterSettings(), {}, seed=seed)[SETTLED_AFTER:]

    return start


# Each with the fewest messages and spam that it takes, and the share of the seeds that it gets.
STARTS = {
    "no-spam": (no_spam, 150, 0, 1),
    "strangers": (strangers, 150, 0, 1),
    "50-spam": (fifty_spam, 200, 100, 1),
    "deleting": (settled(User.DELETING), 4000, 100, 0.1),
    "skimming": (settled(User.SKIMMING), 4000, 100, 0.1),
}


def measure(name, seed):
    counts = tally(STARTS[name][0](seed))
    caught = counts.spam - counts.spam_missed - counts.spam_unsure
    ham = [100 * count / counts.ham for count in (counts.ham_lost, counts.ham_unsure)]
    return ham + [100 * count / counts.spam for count in (counts.spam_missed, caught) if counts.spam]


def report(name, runs):
    """Print one line, and return whether the budget for lost ham is kept."""
    columns = list(zip(*runs, strict=True))
    worst = [max, max, max, min]
    figures = [f"{mean(rates):.2f} ({pick(rates):.2f})" for rates, pick in zip(columns, worst, strict=False)]
    within = mean(columns[0]) <= 100 * FilterSettings().false_positive_budget
    print(
        f"{name:18}", *(f"{each:>14}" for each in figures), "" if within else " past the budget", flush=True
    )
    return within


def main():
    arguments = parse_arguments(__doc__, STARTS)
    results = []
    for corpus in arguments.corpora:
        mail[:] = from_index(corpus).mail
        print_heading(corpus)
        with get_context("fork").Pool(processors()) as pool:
            for name in arguments.only or STARTS:
                _, fewest, fewest_spam, share = STARTS[name]
                if len(mail) >= fewest and len(of(Label.SPAM, mail)) >= fewest_spam:
                    seeds = range(max(1, round(arguments.seeds * share)))
                    runs = pool.starmap(measure, [(name, arguments.first_seed + seed) for seed in seeds])
                    results.append(report(name, runs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
