"""hamkeep beside bogofilter, CRM114, rspamd and an older hamkeep, on one corpus.

python -m tests.benchmarks.peers CORPUS [--only PART] [--older PROGRAM]

It exits 1 if a target is missed. docs/benchmarks.md gives the method of the parts other than this one:

`rspamd` compares the CPU time for one message, with start-up left out. Both filters learn the first half of
the corpus. In each run a new process scores that half as a warm-up, and then the second half, which it has
never seen. Only the second half counts, and the figure is the median of the runs.

- hamkeep: the CPU time of one `classify` of both halves, less that of the first half alone. It is held to
  one processor, so that neither command starts workers.
- rspamd: the CPU time of all its processes while it scans the messages one by one. It is as Debian installs
  it, with no Bayes to add to its cost, and gets a minute to compile its patterns. It runs under
  `unshare --net`, where no name server can be reached, so it makes no lookups, and neither waits for them
  nor pays for them. A scan as long as a DNS timeout fails the benchmark. The client's time is not counted.
"""

import argparse
import compileall
import json
import os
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
from tests.benchmarks import peers_rspamd
from tests.benchmarks.peers_filters import (
    FILTERS,
    Bogofilter,
    Hamkeep,
    HamkeepOnOneProcessor,
    Sample,
    older_hamkeep,
    run,
)

SPEED_TARGETS = {"train": 4, "classify": 2}  # times bogofilter's
SCALING_TARGET = 11  # times as long, for ten times the mail
OLDER_TARGET = 0.65  # of 0.2.0's CPU time, for bulk `train` and `classify`
RSPAMD_TARGET = 0.5  # of its CPU time for a message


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
    for job in ("train", "classify", "classify_one", "status"):
        now, before = (typical(times[kind, job]).processor for kind in (Hamkeep, older))
        limit = OLDER_TARGET if job in SPEED_TARGETS else ""
        rows.append((job.replace("_", " "), f"{now:.2f}", f"{before:.2f}", f"{now / before:.2f}", limit))
        if limit:
            targets[f"{job} within {limit} of the older hamkeep's CPU time"] = now <= limit * before
    say()
    print_table(("CPU seconds", "hamkeep", "Older", "Ratio", "Target"), rows)
    return targets


def compare_with_rspamd(entries, scratch, runs):
    half = len(entries) // 2
    learned, measured = lay_out(entries[:half], scratch), lay_out(entries[half:], scratch)
    no_network = ("unshare", "--net", *(["--map-root-user"] if os.geteuid() else []))
    folders = [samples[0].path.parents[1] for samples in (learned, measured)]
    spam_filter = untrained(HamkeepOnOneProcessor, scratch)
    spam_filter.train(learned)
    scans, costs = [], []
    for number in range(runs):  # in turns, so that a busy moment falls on both alike
        note(f"rspamd, run {number + 1} of {runs}")
        (line,) = run(*no_network, sys.executable, "-m", peers_rspamd.__name__, *folders)
        scans.append(json.loads(line))
        warm_up, both = (timed(spam_filter.classify, mail)[0] for mail in (learned, learned + measured))
        costs.append((both.processor - warm_up.processor) / len(measured))

    ours, theirs = median(costs), {figure: median(scan[figure] for scan in scans) for figure in scans[0]}
    rows = [
        (name, f"{1000 * cpu:.1f}", f"{cpu / theirs['cpu']:.2f}")
        for name, cpu in (("hamkeep", ours), ("rspamd", theirs["cpu"]))
    ]
    print_table((f"{len(measured)} messages", "CPU ms each", "Ratio"), rows)
    say(f"rspamd took {1000 * theirs['elapsed']:.1f} ms each.")
    return {
        "rspamd never waited on DNS": theirs["waited"] == 0,
        f"a message within {RSPAMD_TARGET} of rspamd's CPU time": ours <= RSPAMD_TARGET * theirs["cpu"],
    }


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


PARTS = {
    "accuracy": compare_accuracy,
    "speed": compare_speed,
    "rspamd": compare_with_rspamd,
    "scaling": measure_scaling,
}


def report(targets):
    """Return the exit status."""
    for target, met in targets.items():
        say(f"{'met' if met else 'MISSED':<6}  {target}")
    return 0 if all(targets.values()) else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a TREC-style index, or the folder that holds one")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; repeatable")
    parser.add_argument("--runs", type=int, default=3, help="timings to take the median of (default: 3)")
    parser.add_argument("--older", metavar="PROGRAM", help="time this hamkeep too; the targets are for 0.2.0")
    arguments = parser.parse_args()
    chosen = arguments.only or PARTS
    programs = [kind.program for kind in FILTERS] + list(peers_rspamd.PROGRAMS if "rspamd" in chosen else ())
    if missing := [str(program) for program in programs if not shutil.which(program)]:
        packages = "bogofilter-bdb crm114 rspamd iproute2"
        parser.error(f"not installed: {', '.join(missing)} (on Debian: apt install {packages})")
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
        for name in chosen:
            targets |= parts[name](entries, scratch, arguments.runs)
            say()
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
