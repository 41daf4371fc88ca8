"""Good mail of kinds that a mailbox has never seen, and the spam that it gets later.

    python -m tests.benchmarks.strangers CORPORA [--set-aside] [--shipped] [--only MAILBOX]

CORPORA is the folder that tests/tools/fit_knowledge reads, with modern-dev in it too. Each mailbox learns the
earlier half of its mail. What ships is fitted anew without the mailbox's sources and the one under test, or
with --shipped is used as it is. Half of all senders are set aside, and only --set-aside measures on them: do
that last, and never tune on what it shows.
"""

import argparse
import sys
from collections import Counter
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from unittest.mock import patch

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.lab.mailbox import SimulatedMailbox
from hamkeep.terms import Verdict
from hamkeep.training import blend
from hamkeep_plugins.identity import knowledge
from tests.tools.fit_knowledge import Fitter
from tests.tools.fit_knowledge.sources import CAMPAIGNS, by_label, written

HAM, SPAM = Label
# The source of each one's good mail, and that of its spam.
MAILBOXES = {
    "modern-dev": ("modern-dev", "modern-dev"),
    "talk-ham": ("talk-ham", "modern-dev"),
    "list-2021": ("list-2021", "list-2021"),
    "spamassassin": ("spamassassin", "spamassassin"),
}
MOST_LEARNED, MOST_MEASURED = 1000, 300
# In percent: the most good mail in Spam and in Unsure; the least spam out of the inbox and in Spam.
STRANGERS_TARGET = (0.3, 15)
SPAM_TARGETS = {"trained": (93, 70), "no spam learned": (80, 30), "a quarter of the inbox is spam": (80, 0)}


class Benchmark:
    def __init__(self, corpora, set_aside, shipped):
        names = ("modern-dev", "talk-ham", "list-2021", "spamassassin", "bounce-ham", "modern-ham")
        self._mail = {name: by_label(corpora / name) for name in names}
        modern = self._mail.pop("modern-ham")[HAM]
        self._mail |= {"campaigns": {HAM: modern[:CAMPAIGNS]}, "notices": {HAM: modern[CAMPAIGNS:]}}
        self._set_aside = set_aside
        self._fitter = None if shipped else Fitter(corpora)

    def run(self, name):
        """Print the mailbox's rows, and return whether it meets every target."""
        sources = frozenset(MAILBOXES[name])
        (ham, later_ham), (spam, later_spam) = (
            halves(self._mail[source][label]) for source, label in zip(MAILBOXES[name], Label, strict=True)
        )
        misfiled = min(len(ham) // 3, len(spam) * 2 // 3)
        starts = {
            "trained": (ham, spam),
            "no spam learned": (ham, []),
            "a quarter of the inbox is spam": (ham[-3 * misfiled :] + spam[:misfiled], spam[misfiled:]),
        }
        print(f"\n{name:50} {'Inbox':>7} {'Unsure':>7} {'Spam':>7}")
        strangers = {start: Counter() for start in list(starts)[:2]}
        for source in sorted(self._mail.keys() - sources):
            with self._fitted_without(sources | {source}):
                found = {each: sort(*starts[each], self._part(self._mail[source][HAM])) for each in strangers}
            show(f"  {source}, trained", found["trained"])
            strangers = {start: total + found[start] for start, total in strangers.items()}
        results = []
        for start, counts in strangers.items():
            lost, unsure = (percent(counts, verdict) for verdict in (Verdict.SPAM, Verdict.UNSURE))
            results.append(lost <= STRANGERS_TARGET[0] and unsure <= STRANGERS_TARGET[1])
            show(f"All real strangers, {start}", counts, results[-1])
        with self._fitted_without(sources):
            show("Model-written strangers, trained", sort(ham, spam, written("held_out")))
            show("Model-written spam, trained", sort(ham, spam, written("held_out_spam")))
            for start, (out, in_spam) in SPAM_TARGETS.items():
                show(f"Later good mail, {start}", sort(*starts[start], self._part(later_ham)))
                counts = sort(*starts[start], self._part(later_spam))
                results.append(
                    100 - percent(counts, Verdict.HAM) >= out and percent(counts, Verdict.SPAM) >= in_spam
                )
                show(f"Later spam, {start}", counts, results[-1])
        return all(results)

    def _part(self, messages):
        chosen = [each for each in messages if is_set_aside(each) == self._set_aside]
        return chosen[:: len(chosen) // MOST_MEASURED + 1]

    @contextmanager
    def _fitted_without(self, sources):
        if not self._fitter:
            yield
            return
        fitted = self._fitter.fit(sources - {"modern-dev"})
        with (
            patch.object(knowledge, "shipped", lambda: fitted.knowledge),
            patch.object(blend, "shipped_weights", lambda: fitted.blend),
        ):
            yield


def is_set_aside(message):
    return bool(blake2b(message.sender.encode(), digest_size=1).digest()[0] & 1)


def halves(messages):
    return messages[: len(messages) // 2][-MOST_LEARNED:], messages[len(messages) // 2 :]


def sort(inbox, junk, later):
    """Return the verdicts on the later mail, after a first run on these folders and with no more lessons."""
    found = [(HAM, each.extract) for each in inbox] + [(SPAM, each.extract) for each in junk]
    mailbox = SimulatedMailbox(found + [(HAM, each.extract) for each in later], FilterSettings(), {})
    mailbox.first_run(enumerate(label for label, _ in found))
    return Counter(mailbox.deliver(position).verdict for position in range(len(found), len(mailbox.mail)))


def percent(counts, verdict):
    return 100 * counts[verdict] / counts.total()


def show(title, counts, met=True):
    figures = [f"{counts[verdict]:7}" for verdict in (Verdict.HAM, Verdict.UNSURE, Verdict.SPAM)]
    shares = f"{percent(counts, Verdict.UNSURE):5.1f}% {percent(counts, Verdict.SPAM):5.1f}%"
    print(f"{title:50}", *figures, " ", shares, "" if met else " MISSED", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("--set-aside", action="store_true")
    parser.add_argument("--shipped", action="store_true")
    parser.add_argument("--only", action="append", choices=MAILBOXES)
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.corpora, arguments.set_aside, arguments.shipped)
    results = [benchmark.run(name) for name in arguments.only or MAILBOXES]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
