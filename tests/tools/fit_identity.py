"""Fit the starting weights of the identity classifier, and write them into its package.

    python -m tests.tools.fit_identity CORPORA

CORPORA is a folder that holds the corpora named below, each with a TREC-style index. docs/classifiers.md says
where they come from. Only numbers are written: no text, address or domain of any message.
"""

import argparse
import random
from collections import Counter
from hashlib import blake2b
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import hamkeep_plugins.identity
from hamkeep.api import Label
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import Arrival, read_message
from hamkeep.mail.sources import read_index
from hamkeep_plugins.identity import examine
from hamkeep_plugins.identity.memory import Memory, party_of
from hamkeep_plugins.identity.traits import TRAITS
from tests.good_mail import good_mail

# Each source's share of its class.
HAM = {"modern-ham": 0.4, "written": 0.4, "list-2020": 0.15, "spamassassin": 0.05}
SPAM = {"list-2020": 0.55, "spam-2026": 0.35, "spamassassin": 0.1}
PROVIDERS = Arrival(authserv_ids=("mx.google.com",))
MAILBOX = 100  # good messages that a simulated mailbox has seen
WORTH = 250  # messages that all the sources count as, against what was presumed of each trait
PRESUMED = np.array([trait.presumed for trait in TRAITS.values()])


def read(corpora, source, label):
    if source == "written":
        raws = [raw for _, raw in good_mail("fitting")]
    else:
        raws = [mail.raw for given, mail in read_index(corpora / source) if given == label]
    if source == "spam-2026":  # its links were made harmless
        raws = [raw.replace(b"hxxp", b"http").replace(b"[.]", b".").replace(b"[://]", b"://") for raw in raws]
    documents = list(parse_all(read_message(raw, PROVIDERS) for raw in raws))
    return [each for each in documents if source != "modern-ham" or is_for_fitting(each)]


def is_for_fitting(document):
    """The other half of modern-ham's senders is left for measuring."""
    return blake2b(document.origin.author.domain.encode()).digest()[0] % 2 == 0


def mailbox_of(documents):
    memory = Memory()
    for document in documents:
        memory.note(document, Label.HAM)
    return memory


def row_of(document, memory, *, addressed_rightly=False):
    found = examine(document, memory) or {}
    if addressed_rightly:
        found.pop("for_another", None)
    return [name in found for name in TRAITS]


def ham_rows(documents):
    """Each twice: in a mailbox of its own kind, and as a first contact, where the other traits must do."""
    documents = random.Random(0).sample(documents, len(documents))
    rows, shares, senders = [], [], Counter(party_of(each.origin.author) for each in documents)
    for fold in range(10):
        others = [each for place, each in enumerate(documents) if place % 10 != fold]
        usual = mailbox_of(others[:MAILBOX])
        for document in documents[fold::10]:
            party = party_of(document.origin.author)
            strangers = mailbox_of(
                [each for each in others[:MAILBOX] if party_of(each.origin.author) != party]
            )
            rows += [row_of(document, usual), row_of(document, strangers)]
            shares += [senders[party] ** -0.5] * 2
    return np.array(rows, float), np.array(shares) / sum(shares)


def spam_rows(documents, mailbox):
    """A campaign counts for little more than one message. Redacted recipients say nothing."""
    memory = mailbox_of(random.Random(0).sample(mailbox, MAILBOX))
    redacted = not any(memory.knows_recipient(to) for each in documents for to in each.origin.recipients)
    rows = [tuple(row_of(each, memory, addressed_rightly=redacted)) for each in documents]
    copies = Counter(rows)
    shares = np.array([copies[row] ** -0.6 for row in rows])
    return np.array(rows, float), shares / shares.sum()


def gather(corpora):
    """The rows of each class, and each row's share of it."""
    good = {source: read(corpora, source, Label.HAM) for source in HAM}
    ham = [(*ham_rows(good[source]), share) for source, share in HAM.items()]
    spam = [
        (*spam_rows(read(corpora, source, Label.SPAM), good.get(source, good["written"])), share)
        for source, share in SPAM.items()
    ]
    return [
        (
            np.vstack([rows for rows, _, _ in parts]),
            np.concatenate([each * share for _, each, share in parts]),
        )
        for parts in (ham, spam)
    ]


def fit(ham, spam, worth=WORTH):
    """Logistic regression with equal classes: the weights, and then the bias."""
    rows = np.vstack([ham[0], spam[0]])
    rows = np.column_stack([rows, np.ones(len(rows))])
    signs = np.repeat([-1.0, 1.0], [len(ham[0]), len(spam[0])])
    counts = np.concatenate([ham[1], spam[1]]) * worth / 2
    start, pull = np.append(PRESUMED, 0), np.append(np.ones(len(PRESUMED)), 0.01)

    def loss(weights):
        margins, off = signs * (rows @ weights), weights - start
        slope = pull * off - rows.T @ (counts * signs * expit(-margins))
        return counts @ np.logaddexp(0, -margins) + pull @ off**2 / 2, slope

    bounds = [(0, None) if presumed > 0 else (None, 0) for presumed in PRESUMED] + [(None, None)]
    return minimize(loss, start, jac=True, bounds=bounds).x


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    ham, spam = gather(parser.parse_args().corpora)
    *weights, bias = fit(ham, spam)
    figures = zip(TRAITS, weights, ham[1] @ ham[0], spam[1] @ spam[0], strict=True)
    lines = [
        '"""Written by tests/tools/fit_identity.py. docs/classifiers.md names the sources."""',
        "",
        f"BIAS = {bias:.2f}",
        "# Each trait's weight in log-odds, and the shares of ham and of spam that had it.",
        "START = {",
        *(f'    "{name}": ({weight:.2f}, {good:.3f}, {bad:.3f}),' for name, weight, good, bad in figures),
        "}",
    ]
    Path(hamkeep_plugins.identity.__file__).with_name("start.py").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
