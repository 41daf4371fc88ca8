"""The mail that is fitted on, and how much each part of it counts. modern-dev is only ever measured on."""

import re
from collections import Counter
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import Arrival, read_message
from hamkeep.mail.sources import read_index
from tests.written_mail import written_mail

HAM, SPAM = Label
CAMPAIGNS = 444  # modern-ham begins with these, and goes on with notices from other collections
PROVIDERS = Arrival(authserv_ids=("mx.google.com", "mx.example.net"))
MOST_OF_A_PART = 700
LIST_FIELD = re.compile(
    rb"list-|return-path|dkim-signature:.*d=(?:lists\.|ozlabs)", re.IGNORECASE | re.DOTALL
)
LIST_FOOTER = re.compile(rb"_{20,}\s+\S+ mailing list.{0,160}-leave@\S+", re.DOTALL)


class Part(NamedTuple):
    source: str
    label: Label
    bulk: bool | None  # None where it is mixed
    word_share: float  # of its class, against the other parts'
    trait_share: float  # 0 where its headers were scrubbed
    documents: list  # oldest first

    @property
    def sample(self):
        """Without more than a few messages of one sender, or of one text."""
        seen, chosen = Counter(), []
        for document in self.documents:
            sender, opening = document.sender or id(document), re.sub(r"[\W\d]", "", document.text[:150])
            if seen[sender] < 6 and seen[opening] < 2:
                chosen.append(document)
                seen.update([sender, opening])
        return chosen[:: len(chosen) // MOST_OF_A_PART + 1]


def read_parts(corpora):
    def corpus(name, mend=lambda raw: raw):
        return by_label(corpora / name, mend)

    modern, old, enron = corpus("modern-ham")[HAM], corpus("spamassassin"), corpus("enron-dev")
    lists = {name: corpus(name, as_sent_to_the_list) for name in ("list-2020", "list-2021")}
    return [
        Part("campaigns", HAM, True, 3, 3, modern[:CAMPAIGNS]),
        Part("notices", HAM, True, 1, 1, modern[CAMPAIGNS:]),
        Part("talk-ham", HAM, False, 1, 1.5, corpus("talk-ham")[HAM]),
        *(Part(name, HAM, False, 0.4, 0.3, mail[HAM]) for name, mail in lists.items()),
        Part("spamassassin", HAM, True, 1, 0.3, [each for each in old[HAM] if has_pictures(each)]),
        Part("spamassassin", HAM, False, 1, 0.7, [each for each in old[HAM] if not has_pictures(each)]),
        Part("enron-dev", HAM, False, 1, 0, enron[HAM]),
        Part("bounce-ham", HAM, None, 0.2, 0.2, corpus("bounce-ham")[HAM]),
        Part("written", HAM, False, 2, 1.5, written("people", "customers")),
        Part("written", HAM, True, 3, 2.5, written("firms", "adverts")),
        Part("written", HAM, None, 3.5, 3, written("languages", "machines", "mixed")),
        Part("modern-spam", SPAM, None, 2, 0, corpus("modern-spam")[SPAM]),
        Part("spam-2026", SPAM, None, 2, 1, corpus("spam-2026", with_links_restored)[SPAM]),
        *(Part(name, SPAM, None, 1.75, 1.75, mail[SPAM]) for name, mail in lists.items()),
        Part("spamassassin", SPAM, None, 0.75, 0.5, old[SPAM]),
        Part("enron-dev", SPAM, None, 0.5, 0, enron[SPAM]),
        Part("written", SPAM, None, 2.5, 3, written("spam")),
    ]


def by_label(corpus, mend=lambda raw: raw):
    """Return a corpus's messages of each label, oldest first."""
    labels, raws = zip(*((label, mend(mail.raw)) for label, mail in read_index(corpus)), strict=True)
    pairs = list(zip(labels, parse(raws), strict=True))
    if corpus.name == "spamassassin":  # its index is shuffled
        pairs.sort(key=lambda pair: received_at(pair[1]))
    return {label: [message for given, message in pairs if given == label] for label in Label}


def written(*names):
    return parse(raw for name in names for _, raw in written_mail(name))


def parse(raws):
    return list(parse_all(read_message(raw, PROVIDERS) for raw in raws))


def received_at(message):
    with suppress(ValueError):
        return parsedate_to_datetime(message.extract.header("received").rpartition(";")[2]).timestamp()
    return 0


def has_pictures(document):
    return any(trait.startswith("html:images") for trait in document.traits.spellings)


def with_links_restored(raw):
    return raw.replace(b"hxxp", b"http").replace(b"[.]", b".").replace(b"[://]", b"://")


def as_sent_to_the_list(raw):
    """Most real spam here came through lists, and what a list adds must not be taken for a sign of spam."""
    header, gap, body = raw.partition(b"\n\n")
    fields = [field for field in re.split(rb"\n(?![ \t])", header) if not LIST_FIELD.match(field)]
    return b"\n".join(fields) + gap + LIST_FOOTER.sub(b"", body)
