"""What the filer reads of a message: exact keys, hashed terms in four fields, and the kind of mail."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hamkeep.api import Document, Origin
from hamkeep_plugins.arrays import distinct
from hamkeep_plugins.identity import knowledge
from hamkeep_plugins.identity.domains import is_shared

Floats = NDArray[np.float32]
Numbers = NDArray[np.intp]
Hashes = NDArray[np.uint32]

#: What two messages can have exactly in common. A circle is the writer with the recipients.
KEYS = ("sender", "list", "thread", "domain", "recipients", "circle")
SENDER, LIST, THREAD, DOMAIN = range(4)
#: The form of a message is its traits: its parts, its links and how it was sent.
FIELDS = ("subject", "people", "text", "form")
KINDS = ("bulk", "unsubscribe", "html", "reply", "list", "opt_out", "numbered")
#: Where a message may mention a folder's name.
PLACES = ("subject", "sender", "opening")

_TERM_BITS = 30  # the two above say which field a term is in
_FIELD_MARKS = np.arange(len(FIELDS), dtype=np.uint32) << _TERM_BITS
# Reading more than this is slower and, on the public corpora, no better.
_WORDS_READ, _RECIPIENTS_READ = 300, 30
_SUBJECT_LENGTH, _OPENING_LENGTH, _CLOSING_LENGTH = 200, 800, 1500
_PREFIXES = re.compile(r"(?:\s*+(?:[^\W\d]{1,3}\s?[:：]|\[[^\]]{0,40}\]))*+")  # Re:, AW:, [a-list]
_WORD = re.compile(r"[^\W_]+")
_SERIAL_NUMBER = re.compile(r"\d{5}")  # of an order, a ticket or a parcel
# Not every newsletter says in its header how to leave it.
_OPTING_OUT = ("unsubscribe", "opt out", "abmeld", "abbestell", "désinscri", "désabonn", "de baja", "afmeld")
_MASK = str.maketrans("123456789", "0" * 9)


class Features(NamedTuple):
    keys: Hashes  # one for each of KEYS, or 0 where the message has none
    terms: Hashes  # each once
    fields: Numbers  # of each term
    kind: Floats  # from 0 to 1 for each of KINDS
    mentions: tuple[Hashes, ...]  # the words in each of PLACES
    claims: Hashes  # the keys of the sender and the domain in a From that may be forged; otherwise empty


def read(document: Document) -> Features:
    origin, headers = document.origin, dict(document.headers)
    subject = document.subject[:_SUBJECT_LENGTH]
    words, topic = words_of(subject), words_of(_PREFIXES.sub("", subject, 1))
    recipients = sorted({each.address for each in origin.recipients[:_RECIPIENTS_READ]})
    mailing_list = _list_of(headers.get("list-id", ""), origin)
    trait_terms = knowledge.keys_of(document.traits.hashes)
    traits = list(map(document.traits.spell, range(len(trait_terms))))

    name, sender, domain = origin.author
    thread, claims = " ".join(topic), []
    if origin.authentication.may_be_forged:
        # Such mail has a history of its own, apart from that of the sender whom it names. Another domain's
        # list still counts, since lists break their members' signatures.
        if domain.translate(_MASK) in mailing_list:
            mailing_list = ""
        thread, claims = "", [sender, domain]
        name, sender, domain = "", f"unproven{crc32(sender.encode(errors='replace'))}", ""
        trait_terms = trait_terms.compress([not trait.startswith("sender:") for trait in traits])
    elif is_shared(domain):
        domain = ""

    audience = " ".join(recipients)
    circle = sender and f"{sender} {origin.on_behalf_of} {audience}"
    subject_terms = hashes_of([*words, *map(" ".join, pairwise(topic))])
    groups = [
        subject_terms,
        hashes_of(filter(None, [sender and f"from {sender}", sender, domain, mailing_list, *recipients])),
        knowledge.keys_of(document.words.hashes[:_WORDS_READ]),
        trait_terms,
    ]
    terms: Hashes = np.concatenate(groups)
    terms >>= 32 - _TERM_BITS
    terms |= _FIELD_MARKS.repeat([*map(len, groups)])
    terms = distinct(terms)
    form, closing = "\n".join(["", *traits]), document.text[-_CLOSING_LENGTH:].lower()
    kind = (
        knowledge.shipped().vocabulary.read(document).bulk,
        "\nunsubscribe:" in form,
        "\npart:text/html" in form,
        words != topic,
        mailing_list != "",
        "\nunsubscribe:" in form or any(stem in closing for stem in _OPTING_OUT),
        _SERIAL_NUMBER.search(subject) is not None,
    )
    return Features(
        hashes_of([sender, mailing_list, thread, domain, audience, circle]),
        terms,
        (terms >> _TERM_BITS).astype(np.intp),
        np.array(kind, np.float32),
        (
            subject_terms[: len(words)],
            hashes_of(words_of(f"{name} {sender} {mailing_list}")),
            hashes_of(words_of(document.text[:_OPENING_LENGTH])),
        ),
        hashes_of(claims),
    )


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def hashes_of(spellings: Iterable[str]) -> Hashes:
    """That of an empty string is 0."""
    return np.array([crc32(each.encode("utf-8", "replace")) for each in spellings], np.uint32)


def _list_of(field: str, origin: Origin) -> str:
    """Return what identifies a list. Its digits are masked, so an address tells `year7` from `year8`."""
    name = field.rpartition("<")[2].strip("> ")
    if "0" not in name:
        return name
    addresses = (each.address for each in origin.recipients)
    own = [each for each in addresses if name.startswith(each.partition("@")[0].translate(_MASK) + ".")]
    return f"{name} {min(own, default=origin.return_path.domain)}"
