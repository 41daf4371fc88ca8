"""The mail that is fitted on. Two Enron users, and half of the campaigns and people, are left out."""

import re
from collections import defaultdict
from zlib import crc32

from hamkeep.api import Address
from hamkeep.lab.filing import read_filed
from hamkeep.mail.document import parse_all
from hamkeep.mail.extract import read_message
from hamkeep.mail.sources import read_index
from hamkeep_plugins.identity.domains import is_shared
from hamkeep_plugins.ranker import features
from tests.tools.fit_knowledge.sources import CAMPAIGNS, HAM, as_sent_to_the_list, by_label, has_pictures
from tests.written_mail import written_mail

FITTED_USERS, OTHER_USERS = ("beck-s", "farmer-d"), ("lokay-m", "sanders-r")
PARCELS = 48  # in modern-ham these follow the campaigns, and notices of maintenance follow them
WRITTEN = ("adverts", "customers", "firms", "languages", "machines", "mixed", "people")
LEAST_LIST = 20  # messages


def owner_of(document):
    """Return who is behind a message: its firm, or its address at a free provider."""
    author = document.origin.author
    return author.address if is_shared(author.domain) else author.domain


def is_held_out(document):
    return crc32(owner_of(document).encode()) % 2 == 1


def read_users(corpora):
    """Return the features and the folder of each message of each user."""
    users = (read_filed(corpora / "enron-folders" / name) for name in FITTED_USERS)
    return [[(features.read(document), folder) for document, folder in user] for user in users]


def read_families(corpora):
    """Return kinds of mail that a user might keep together. Each has runs of features, oldest first.

    They are given twice: for a user with one address, and for one who gives each firm an alias.
    """
    modern, old = (by_label(corpora / name)[HAM] for name in ("modern-ham", "spamassassin"))
    talk = fitted_half(by_label(corpora / "talk-ham")[HAM])
    written, lists = defaultdict(list), defaultdict(list)
    for name in WRITTEN:
        kinds, raws = zip(*written_mail(name), strict=True)
        for kind, document in zip(kinds, parse_all(map(read_message, raws)), strict=True):
            written[kind].append(document)
    for document in [*talk, *old, *by_label(corpora / "list-2021")[HAM]]:
        lists[dict(document.headers).get("list-id")].append(document)
    unlisted = lists.pop(None)
    direct = {
        "letters": [fitted_half(as_letters(corpora / "talk-ham")), written["person"], written["customer"]],
        "firms": [written["small-firm"]],
        "newsletters": [
            fitted_half(modern[:CAMPAIGNS]),
            written["advert"],
            [*filter(has_pictures, unlisted)],
        ],
        "receipts": [written["service"], modern[CAMPAIGNS : CAMPAIGNS + PARCELS]],
        "notices": [written["notice"], written["code"]],
        "maintenance": [modern[CAMPAIGNS + PARCELS :]],
        "alerts": [written["machine"], by_label(corpora / "bounce-ham")[HAM]],
        "feeds": [[each for each in unlisted if each.sender.startswith("rssfeeds@")]],
    }
    long_lists = (run for run in lists.values() if len(run) >= LEAST_LIST)
    posts = {f"list {number}": [[*map(features.read, run)]] for number, run in enumerate(long_lists)}
    return [
        posts
        | {
            name: [as_received(run, aliases and name != "letters") for run in runs]
            for name, runs in direct.items()
        }
        for aliases in (False, True)
    ]


def fitted_half(documents):
    return [document for document in documents if not is_held_out(document)]


def as_letters(corpus):
    """Return a list's posts without what the list added, to stand for letters from people."""
    raws = (as_sent_to_the_list(mail.raw.replace(b"\r\n", b"\n")) for _, mail in read_index(corpus))
    return list(parse_all(read_message(re.sub(rb"(?im)^reply-to:", b"X-Was:", raw)) for raw in raws))


def as_received(documents, aliases):
    """Return their features as mail to one user, or the recipient would tell one corpus from another."""
    for document in documents:
        recipient = Address(
            "", f"{document.origin.author.domain if aliases else 'robin'}@example.net", "example.net"
        )
        document.origin = document.origin._replace(recipients=(recipient,))
    return [*map(features.read, documents)]
