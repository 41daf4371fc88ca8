"""Who has sent this mailbox good mail, under what names, to whom and by what routes."""

import json
import re
from collections import Counter
from functools import lru_cache

import numpy as np

from hamkeep.api import Address, Document, Hashes, Label, Origin, State
from hamkeep_plugins.identity.domains import has_cheap_ending, is_shared
from hamkeep_plugins.identity.spelling import label_of, skeleton, telling_words

_MOST_RECIPIENTS = 10
# Until there is this much spam no classifier of words has a say, yet a drag must act on mail like it.
_FIRST_SPAM = 9
_ALIKE, _FEWEST_WORDS = 0.35, 12  # the share of words in common, of at least so many
_DIGITS = re.compile(r"\d+")


class Memory:
    """The same lessons fill it alike in any order."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._owners: dict[str, str] = {}  # of names and of spellings
        self._first_spam: list[Hashes] = []

    def note(self, document: Document, label: Label) -> None:
        origin = document.origin
        author, route = origin.author, route_of(origin)
        if label == Label.SPAM:
            self._counts["texts"] += 1
            kept = self._counts["texts"] <= _FIRST_SPAM
            self._first_spam = [*self._first_spam, document.words.distinct] if kept else []
        if not author.address or (label == Label.SPAM and origin.authentication.dmarc == "fail"):
            return  # a forgery says nothing of the address's owner
        self._counts.update(
            [
                label,
                f"{label} from {author.address}",
                f"{label} from {author.name} {author.address}",
                f"{label} of {party_of(author)}",
            ]
        )
        if label == Label.SPAM:
            return
        self._counts.update([f"by {route}", f"{party_of(author)} by {route}"])
        self._counts.update([f"to {_untagged(one.address)}" for one in origin.recipients[:_MOST_RECIPIENTS]])
        if name := _name_key(author.name):
            self._counts[f"{party_of(author)} as {name}"] += 1
            self._claim(f"name {name}", party_of(author))
        if len(label_of(author.domain)) >= 5:
            self._claim(f"spelling {skeleton(label_of(author.domain))}", author.domain)

    @property
    def good_mail(self) -> int:
        return self._counts[Label.HAM]

    def from_address(self, address: str, label: Label) -> int:
        return self._counts[f"{label} from {address}"]

    def from_author(self, author: Address, label: Label) -> int:
        """A service writes for many, from one address under each one's name."""
        return self._counts[f"{label} from {author.name} {author.address}"]

    def from_party(self, party: str, label: Label) -> int:
        return self._counts[f"{label} of {party}"]

    def resembles_first_spam(self, words: Hashes) -> bool:
        for spam in self._first_spam:
            shared = len(np.intersect1d(words, spam, assume_unique=True))
            if shared >= max(_FEWEST_WORDS, _ALIKE * (len(words) + len(spam) - shared)):
                return True
        return False

    def knows_recipient(self, recipient: Address) -> bool:
        return f"to {_untagged(recipient.address)}" in self._counts

    def knows_route(self, origin: Origin) -> bool:
        return f"by {route_of(origin)}" in self._counts

    def is_usual_route(self, origin: Origin) -> bool:
        """For that sender."""
        return f"{party_of(origin.author)} by {route_of(origin)}" in self._counts

    def other_owner_of_name(self, author: Address) -> str | None:
        """Who has used this display name in good mail, if its author has not."""
        name = _name_key(author.name)
        return None if f"{party_of(author)} as {name}" in self._counts else self._owners.get(f"name {name}")

    def look_alike_of(self, domain: str) -> str | None:
        """The same label under another ending is not one: firms have several."""
        known = self._owners.get(f"spelling {skeleton(label_of(domain))}")
        if (
            known is None
            or self.from_party(domain, Label.HAM)
            or known.partition(".")[0] == domain.partition(".")[0]
        ):
            return None
        return known

    def borrowed_by(self, author: Address) -> str | None:
        """A known domain whose label is in this host, but for that same label under a usual ending."""
        pieces = re.split("[.-]", author.address.rpartition("@")[2])[:-1]
        own = "" if has_cheap_ending(author.domain) else author.domain.partition(".")[0]
        known = (self._owners.get(f"spelling {skeleton(piece)}") for piece in pieces if piece != own)
        return next(
            (each for each in known if each and not is_shared(each) and each.partition(".")[0] in pieces),
            None,
        )

    def export_state(self) -> State:
        memory = [self._counts, self._owners, [words.tolist() for words in self._first_spam]]
        return {"memory": np.frombuffer(json.dumps(memory).encode(), np.uint8)}

    def load_state(self, state: State) -> None:
        counts, self._owners, first_spam = json.loads(state["memory"].tobytes())
        self._counts = Counter(counts)
        self._first_spam = [np.array(words, np.uint64) for words in first_spam]

    def _claim(self, key: str, owner: str) -> None:
        self._owners[key] = min(owner, self._owners.get(key, owner))


def party_of(author: Address) -> str:
    """A firm is its domain, and a user of free mail their address."""
    return author.address if is_shared(author.domain) else author.domain


def route_of(origin: Origin) -> str:
    """Where bounces go, which is whoever last sent the message on, and whether its author signed it."""
    host = origin.return_path.address.rpartition("@")[2]
    return f"{_relay_of(host)} {origin.author.domain in origin.signers}"


@lru_cache(maxsize=1024)
def _relay_of(host: str) -> str:
    return _DIGITS.sub("", ".".join(host.split(".")[-3:]))


@lru_cache(maxsize=1024)
def _name_key(name: str) -> str:
    """Empty for a name that many share, such as "Ann" or "Support"."""
    key = skeleton("".join(sorted(telling_words(name))))
    return key if len(key) >= 6 else ""


def _untagged(address: str) -> str:
    local, _, host = address.rpartition("@")
    return f"{local.partition('+')[0]}@{host}"
