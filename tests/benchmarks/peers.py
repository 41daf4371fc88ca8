"""hamkeep, bogofilter and CRM114 side by side on one corpus. docs/benchmarks.md gives the method.

python -m tests.benchmarks.peers CORPUS [--older PROGRAM]
"""

import argparse
import compileall
import resource
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

import hamkeep
import hamkeep_plugins
from hamkeep.api import Label
from hamkeep.cli.output import note, print_table, say
from hamkeep.errors import HamkeepError
from hamkeep.lab.metrics import at_false_positives, roc_error
from hamkeep.mail.sources import index_entries
from tests.benchmarks.peers_filters import FILTERS, Bogofilter, Hamkeep, Sample, older_hamkeep

SPEED_TARGETS = {"train": 4, "classify": 2}  # times bogofilter's
SCALING_TARGET = 11  # times as long, for ten times the mail
# The most that each job may take of what 0.1.0 takes, and by which clock.
GAIN_TARGETS = {
    "train": (0.7, "processor"),
    "classify": (0.7, "processor"),
    "classify_one": (0.5, "wall"),
    "status": (0.5, "wall"),
}


class Took(NamedTuple):
    wall: float
    processor: float


def timed(job, samples):
    def clocks():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])

    start = clocks()
    result = job(samples)
    return Took(*(clocks() - start)), result


def typical(runs):
    return Took(*map(median, zip(*runs, strict=True)))


def lay_out(entries, scratch):
    """A fresh copy in a folder for each label, so that every filter reads the same files."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    samples = []
    for number, (label, path) in enumerate(entries):
        (folder / label).mkdir(exist_ok=True)
        samples.append(Sample(label, shutil.copyfile(path, folder / label / f"{number:07}.eml")))
    return samples


def untrained(kind, scratch):
    return kind(Path(tempfile.mkdtemp(dir=scratch)))


def truths(samples):
    return np.array([label == Label.SPAM for label, _ in samples])


def compare_accuracy(entries, scratch, _runs):
    samples = lay_out(entries, scratch)
    is_spam = truths(samples)
    allowed = int((~is_spam).sum() / 1000)
    rows, errors = [], {}
    for kind in FILTERS:
        note(f"{kind.name}: scoring and then learning each of {len(samples)} messages")
        scores = np.array(untrained(kind, scratch).online(samples))
        error = roc_error(is_spam, scores)
        missed = at_false_positives(is_spam, scores, allowed).false_negatives / is_spam.sum()
        rows.append(
            (kind.name, f"{error.value:.3f}", f"{error.low:.3f} to {error.high:.3f}", f"{missed:.1%}")
        )
        errors[kind] = error.value
    print_table(("Online", "1-ROCA%", "95% limits", "Spam missed at 0.1% of ham lost"), rows)
    return {"the lowest 1-ROCA%": errors[Hamkeep] == min(errors.values())}


def compare_speed(entries, scratch, runs, older=None):
    half = len(entries) // 2
    learned, scored = lay_out(entries[:half], scratch), lay_out(entries[half:], scratch)
    kinds = (*FILTERS, older) if older else FILTERS
    times, errors = defaultdict(list), {}
    for number in range(runs):  # in turns, so that a busy moment falls on all alike
        note(f"timing, run {number + 1} of {runs}")
        for kind in kinds:
            spam_filter = untrained(kind, scratch)
            times[kind, "train"].append(timed(spam_filter.train, learned)[0])
            took, scores = timed(spam_filter.classify, scored)
            times[kind, "classify"].append(took)
            errors[kind] = roc_error(truths(scored), np.array(scores)).value
            if older and kind in (Hamkeep, older):
                # Each time another message, since some need a library that is slow to load.
                times[kind, "classify_one"].append(timed(spam_filter.classify_one, scored[number:])[0])
                times[kind, "status"].append(timed(spam_filter.status, scored)[0])

    rows, targets = [], {}
    for job, limit in SPEED_TARGETS.items():
        baseline = typical(times[Bogofilter, job])
        for kind in kinds:
            wall, processor = typical(times[kind, job])
            ratios = (f"{wall / baseline.wall:.2f}", f"{processor / baseline.processor:.2f}")
            error = f"{errors[kind]:.3f}" if job == "classify" else ""
            rows.append((f"{kind.name} {job}", f"{wall:.2f}", f"{processor:.2f}", *ratios, error))
        met = typical(times[Hamkeep, job]).wall <= limit * baseline.wall
        targets[f"{job} within {limit} times bogofilter's time"] = met
    print_table((f"{half} messages", "Seconds", "CPU", "Ratio", "CPU ratio", "1-ROCA%"), rows)
    return targets | compare_with_older(times, older) if older else targets


def compare_with_older(times, older):
    rows, targets = [], {}
    for job, (limit, clock) in GAIN_TARGETS.items():
        now, before = (getattr(typical(times[kind, job]), clock) for kind in (Hamkeep, older))
        name, measure = job.replace("_", " "), "CPU" if clock == "processor" else "elapsed"
        rows.append((f"{name}, {measure}", f"{now:.2f}", f"{before:.2f}", f"{now / before:.2f}", limit))
        targets[f"{name} within {limit} of the older hamkeep's {measure} time"] = now <= limit * before
    say()
    print_table(("Seconds", "hamkeep", "Older", "Ratio", "Target"), rows)
    return targets


def measure_scaling(entries, scratch, runs):
    tenth = len(entries) // 10
    loads = [lay_out(entries[:size], scratch) for size in (tenth, 10 * tenth)]
    times = [[timed(untrained(Hamkeep, scratch).train, load)[0] for load in loads] for _ in range(runs)]
    small, large = map(typical, zip(*times, strict=True))
    rows = [
        (
            f"{len(load)} messages",
            f"{took.wall:.2f}",
            f"{took.processor:.2f}",
            f"{took.wall / small.wall:.1f}",
        )
        for load, took in zip(loads, (small, large), strict=True)
    ]
    print_table(("hamkeep train", "Seconds", "CPU", "Ratio"), rows)
    met = large.wall <= SCALING_TARGET * small.wall
    return {f"10 times the mail within {SCALING_TARGET} times the time": met}


PARTS = {"accuracy": compare_accuracy, "speed": compare_speed, "scaling": measure_scaling}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a TREC-style index, or the folder that holds one")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; repeatable")
    parser.add_argument("--runs", type=int, default=3, help="timings to take the median of (default: 3)")
    parser.add_argument("--older", metavar="PROGRAM", help="time this hamkeep too; the targets are for 0.1.0")
    arguments = parser.parse_args()
    if missing := [str(kind.program) for kind in FILTERS if not shutil.which(kind.program)]:
        parser.error(f"not installed: {', '.join(missing)} (on Debian: apt install bogofilter-bdb crm114)")
    if arguments.older and not shutil.which(arguments.older):
        parser.error(f"--older: {arguments.older} is not a program")
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    try:
        entries = index_entries(arguments.corpus)
    except HamkeepError as error:
        parser.error(str(error))
    half = len(entries) // 2
    if any(len({label for label, _ in part}) < 2 for part in (entries[:half], entries[half:])):
        parser.error("each half of the corpus must hold both ham and spam")

    for package in (hamkeep, hamkeep_plugins):  # as pip does on installing, which a checkout has not had
        compileall.compile_dir(package.__path__[0], quiet=1)
    older = arguments.older and older_hamkeep(arguments.older)
    parts = PARTS | {"speed": partial(compare_speed, older=older)}
    targets = {}
    with tempfile.TemporaryDirectory(prefix="hamkeep-peers-") as scratch:
        for name in arguments.only or PARTS:
            targets |= parts[name](entries, scratch, arguments.runs)
            say()
    for target, met in targets.items():
        say(f"{'met' if met else 'MISSED':<6}  {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
