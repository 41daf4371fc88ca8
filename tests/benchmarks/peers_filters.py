"""hamkeep, bogofilter and CRM114 behind one interface. Each runs as a whole process."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from hamkeep.api import Label

WITHOUT_THIS_CHECKOUT = ("env", "-u", "PYTHONPATH")  # before another hamkeep, so that it runs its own code


class Sample(NamedTuple):
    label: Label
    path: Path


def run(*command, lines=(), succeeds=(0,), folder=None):
    done = subprocess.run(
        list(map(str, command)),
        input="".join(f"{line}\n" for line in lines),
        capture_output=True,
        text=True,
        cwd=folder,
    )
    if done.returncode not in succeeds:
        sys.exit(f"{command[0]} failed with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout.splitlines()


def folders_of(samples):
    return sorted({sample.path.parent for sample in samples})


class Hamkeep:
    name = "hamkeep"
    program = Path(sys.executable).with_name("hamkeep")
    launcher = ()

    def __init__(self, state):
        self._state = state
        config = state / "config.toml"
        config.write_text('state_dir = "state"\n[accounts.bench]\nhost = "localhost"\nusername = "unused"\n')
        self._command = (*self.launcher, self.program, "--config", config)

    def train(self, samples):
        pairs = sorted({(f"--{label}", path.parent) for label, path in samples})
        run(*self._command, "train", *(word for pair in pairs for word in pair))

    def classify(self, samples):
        lines = map(json.loads, run(*self._command, "classify", "--json", *folders_of(samples)))
        scores = {line["source"]: line["log_odds"] for line in lines}
        return [scores[str(path)] for _, path in samples]

    def classify_one(self, samples):
        run(*self._command, "classify", samples[0].path)

    def status(self, _samples):
        run(*self._command, "status", succeeds=(0, 1))  # 1 is for an account that has never had a pass

    def online(self, samples):
        index, scores = self._state / "index", self._state / "scores"
        index.write_text("".join(f"{label} {path}\n" for label, path in samples))
        run(*self._command, "evaluate", index, "--scores", scores)
        return list(map(float, scores.read_text().split()))


class HamkeepOnOneProcessor(Hamkeep):
    @property
    def launcher(self):
        return ("taskset", "--cpu-list", max(os.sched_getaffinity(0)))


def older_hamkeep(program):
    class Older(Hamkeep):
        name = "older hamkeep"
        launcher = WITHOUT_THIS_CHECKOUT

    Older.program = program
    return Older


class Bogofilter:
    """With its defaults, learning every message."""

    name = "bogofilter"
    program = "bogofilter"

    def __init__(self, state):
        self._command = (self.program, "--no-config-file", "--bogofilter-dir", state)

    def train(self, samples):
        for label, flag in ((Label.HAM, "-n"), (Label.SPAM, "-s")):
            if paths := [path for truth, path in samples if truth == label]:
                run(*self._command, flag, "-b", lines=paths)

    def classify(self, samples):
        lines = run(*self._command, "-TT", "-b", lines=[path for _, path in samples], succeeds=(0, 1, 2))
        scores = {}
        for line in lines:
            path, score = line.rsplit(maxsplit=1)
            scores.setdefault(path, float(score))  # it takes a `From ` line in a body for another message
        return [scores[str(path)] for _, path in samples]

    def online(self, samples):
        scores = []
        for sample in samples:
            scores += self.classify([sample]) if scores else [0.5]  # it has no database until it has learned
            self.train([sample])
        return scores


class Crm114:
    """OSB on a message's first 16,000 bytes, learning on errors and within pR 10, as its manual advises."""

    name = "CRM114"
    program = "crm"
    _SCRIPT = r"""
        isolate (:text:) //
        isolate (:stats:) //
        isolate (:pr:) //
        learn <osb unique microgroom> (spam.css) [:text:]
        learn <osb unique microgroom> (ham.css) [:text:]
        {
            match <fromend> (:: :label: :file:) /(ham|spam|score) ([^\n]+)\n/
            input (:text:) [:*:file: 0 16000]
            {
                classify <osb unique microgroom> (spam.css | ham.css) (:stats:) [:text:]
            }
            match (:: :found:) [:stats:] /pR: +([-0-9.]+)/
            alter (:pr:) /:*:found:/
            output /:*:pr:\n/
            {
                match [:label:] /spam/
                eval /:@: :*:pr: < 10 :/
                learn <osb unique microgroom> (spam.css) [:text:]
            }
            {
                match [:label:] /ham/
                eval /:@: :*:pr: > -10 :/
                learn <osb unique microgroom> (ham.css) [:text:]
            }
            liaf
        }
    """

    def __init__(self, state):
        self._state = state
        (state / "filter.crm").write_text(self._SCRIPT)

    def train(self, samples):
        self.online(samples)

    def classify(self, samples):
        return self.online([("score", path) for _, path in samples])

    def online(self, samples):
        lines = [f"{label} {path}" for label, path in samples]
        return list(map(float, run(self.program, "filter.crm", lines=lines, folder=self._state)))


FILTERS = (Hamkeep, Bogofilter, Crm114)
