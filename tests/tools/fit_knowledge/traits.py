"""The identity classifier's regression, on each message as a stranger's and in its own mailbox."""

import random
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit

from hamkeep.api import Label
from hamkeep_plugins.identity import excuse, with_history
from hamkeep_plugins.identity.findings import own_traits
from hamkeep_plugins.identity.knowledge import BIAS, EXCUSED, WORDING, Knowledge
from hamkeep_plugins.identity.memory import Memory
from hamkeep_plugins.identity.traits import HISTORY, OWN, TRAITS

HAM, SPAM = Label
STREAMS = ("list-2020", "list-2021", "spamassassin")
NAMES = [*TRAITS, WORDING, EXCUSED, BIAS]
SIDES = np.array([*(trait.side for trait in TRAITS.values()), 1, -1, -1])  # no trait, no suspicion
SUSPECT = [name for name, trait in OWN.items() if trait.side > 0]
# Before any mail is seen, each trait is presumed to be worth this much on its side, in log-odds. Public mail
# has little history and hardly any targeted fraud, so the weights of those traits stay near it. So
# does that of an excuse, which by Bayes' rule is 1.
PRESUMED = SIDES * np.array(
    [*(3 if name in HISTORY.keys() - {"passed_on"} else 1.4 for name in TRAITS), 0, 1, 0]
)
# It pulls the mean of an input's two weights towards that, and a third as hard their difference towards 0.
PULL = np.kron(np.array([[7, -1], [-1, 7]]) / 12, np.diag([3.0] * len(TRAITS) + [0.1, 30, 0.1]))
WORTH = 1000  # messages that all the sources count as, against that
# The share of each class that comes to a mailbox of its own kind. The rest comes as a stranger's.
AT_HOME = {HAM: 0.5, SPAM: 0.2}
# The sources of a mailbox's ham and spam, and the most of each that it has learned.
MAILBOXES = [
    *((name, name, *size) for name in STREAMS for size in ((1000, 500), (100, 20), (100, 5))),
    ("talk-ham", "list-2020", 100, 0),
    ("campaigns", "list-2020", 200, 100),
]
MOST_LATER = 300


class Mailbox(NamedTuple):
    sources: frozenset
    lessons: list  # each a document and its label
    rows: range  # of its later mail


class TraitFitter:
    """Each attribute that is an array has an entry for each row: a message in one mailbox, or in none."""

    def __init__(self, parts, words):
        self._words = words
        self.documents, self.mailboxes, self._rows = [], [], []
        for part in parts:
            if part.trait_share:
                self._add(part.source, part.label, part.sample, part.trait_share, [])
        strangers = len(self.documents)
        for ham, spam, most_ham, most_spam in MAILBOXES:
            mail = {HAM: mail_of(parts, ham, HAM), SPAM: mail_of(parts, spam, SPAM)}
            self._add_mailbox({HAM: ham, SPAM: spam}, mail, {HAM: most_ham, SPAM: most_spam})
        sources, spam, shares, traits, self._in_ham = zip(*self._rows, strict=True)
        self.sources, self.spam, self.shares, self._traits = map(np.array, (sources, spam, shares, traits))
        self.at_home = np.arange(len(self.documents)) >= strangers

    def fit(self, without):
        """Return the knowledge that the other sources give, and each row's score by a fit without its own."""
        shares = self._usual_shares(without)
        inputs = self._inputs(without, shares)
        totals, counts = self._held_out(inputs, without), self.counts(without, AT_HOME)
        # Mail from a new source is less like the rest than any of them is, so the weights must shrink.
        slope = minimize_scalar(lambda slope: log_loss(slope * totals, self.spam, counts), (0.5, 1.5)).x
        pairs = slope * self._regress(inputs, without).reshape(2, -1).T
        weights = dict(zip(NAMES, map(tuple, pairs.tolist()), strict=True))
        return Knowledge(self._words.fit(without), weights, shares), slope * totals

    def ablations(self):
        """Yield each input with the rise in the held-out log loss when it is left out."""
        inputs = self._inputs(frozenset(), self._usual_shares(frozenset()))
        counts = self.counts((), AT_HOME)
        whole = log_loss(self._held_out(inputs, frozenset()), self.spam, counts)
        for name in NAMES[:-1]:
            fewer = inputs * np.tile([each != name for each in NAMES], 2)
            yield name, log_loss(self._held_out(fewer, frozenset()), self.spam, counts) / whole - 1

    def counts(self, without, at_home):
        """Return what each row counts for. Each class adds up to a half."""
        counts = self.shares * ~np.isin(self.sources, list(without))
        for label, share in at_home.items():
            for home, part in ((True, share), (False, 1 - share)):
                rows = (self.spam == (label == SPAM)) & (self.at_home == home)
                counts[rows] *= part / 2 / (counts[rows].sum() or 1)
        return counts

    def _add_mailbox(self, sources, mail, size):
        earlier = {label: mail[label][: len(mail[label]) // 2] for label in Label}
        lessons = [(each, HAM) for each in earlier[HAM][-size[HAM] :]]
        spam = random.Random(0).sample(earlier[SPAM], min(size[SPAM], len(earlier[SPAM])))
        lessons += [(each, SPAM) for each in spam]
        start = len(self.documents)
        for label in Label:
            later = mail[label][len(earlier[label]) :]
            self._add(sources[label], label, later[:: len(later) // MOST_LATER + 1], 1, lessons)
        self.mailboxes.append(
            Mailbox(frozenset(sources.values()), lessons, range(start, len(self.documents)))
        )

    def _add(self, source, label, documents, share, lessons):
        memory, in_ham = Memory(), Counter()
        for document, given in lessons:
            memory.note(document, given)
            if given == HAM:
                in_ham.update([*(own_traits(document) or ()), None])
        senders = Counter(document.sender for document in documents)
        total = sum(count**0.5 for count in senders.values())
        for document in documents:
            found = with_history(own_traits(document) or {}, document, memory)
            own_share = share * senders[document.sender] ** -0.5 / total
            self._rows.append((source, label == SPAM, own_share, [name in found for name in TRAITS], in_ham))
        self.documents += documents

    def _usual_shares(self, without):
        counts = self.counts(without, {HAM: 0}) * ~self.spam
        shares = dict(zip(TRAITS, counts @ self._traits / counts.sum(), strict=True))
        return {name: max(float(shares[name]), 0.01) for name in SUSPECT}

    def _inputs(self, without, usual_shares):
        """Return each input as far as the message is a letter, and then each as far as it is bulk."""
        vocabularies = {source: self._words.fit(without | {source}) for source in set(self.sources.tolist())}
        wordings = [
            vocabularies[source].read(each) for source, each in zip(self.sources, self.documents, strict=True)
        ]
        spam, bulk = np.array(wordings).T
        excused = [
            sum(
                excuse(in_ham[name], in_ham[None], usual_shares[name])
                for name, found in zip(SUSPECT, row, strict=True)
                if found
            )
            for row, in_ham in zip(
                self._traits[:, list(map(NAMES.index, SUSPECT))].tolist(), self._in_ham, strict=True
            )
        ]
        inputs = np.column_stack([self._traits, spam, excused, np.ones(len(spam))])
        return np.hstack([inputs * (1 - bulk[:, None]), inputs * bulk[:, None]])

    def _held_out(self, inputs, without):
        totals = np.zeros(len(inputs))
        for source in set(self.sources.tolist()) - without:
            rows = self.sources == source
            totals[rows] = inputs[rows] @ self._regress(inputs, without | {source})
        return totals

    def _regress(self, inputs, without):
        counts = self.counts(without, AT_HOME) * WORTH
        return regress(inputs, self.spam, counts, np.tile(PRESUMED, 2), PULL, np.tile(SIDES, 2))


def mail_of(parts, source, label):
    """Of a source in several parts, the largest."""
    return max((part.documents for part in parts if part[:2] == (source, label)), key=len, default=[])


def regress(inputs, spam, counts, presumed, pull, sides):
    """Return the weights of a logistic regression, by Newton's method. Each keeps to its side of 0."""
    inputs, spam, counts = (each[counts > 0] for each in (inputs, spam, counts))
    weights = np.zeros(len(presumed))
    for _ in range(10):
        chances = expit(inputs @ weights)
        slope = inputs.T @ (counts * (chances - spam)) + pull @ (weights - presumed)
        curve = (inputs.T * (counts * chances * (1 - chances))) @ inputs + pull
        free = (sides == 0) | (weights * sides > 0) | (slope * sides < 0)
        weights[free] -= np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[weights * sides < 0] = 0
    return weights


def log_loss(log_odds, spam, counts):
    return counts @ np.logaddexp(0, np.where(spam, -log_odds, log_odds))
