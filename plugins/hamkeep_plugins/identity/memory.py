"""Who has sent this mailbox good mail, under what names, to whom and by what routes."""

import re
from functools import lru_cache

import numpy as np

from hamkeep.api import Address, Document, Hashes, Label, Origin, State
from hamkeep_plugins.identity.domains import has_cheap_ending, is_shared
from hamkeep_plugins.identity.paged import PagedDict
from hamkeep_plugins.identity.spelling import label_of, skeleton, telling_words

_MOST_RECIPIENTS = 10
# Until there is this much spam no classifier of words has a say, yet a drag must act on mail like it.
_FIRST_SPAM = 9
_ALIKE, _FEWEST_WORDS = 0.35, 12  # the share of words in common, of at least so many
_DIGITS = re.compile(r"\d+")
_HAM, _SPAM = Label.HAM.value, Label.SPAM.value


class Memory:
    """The same lessons fill it alike in any order."""

    def __init__(self) -> None:
        self._counts = PagedDict(0)
        self._owners = PagedDict[str | None](None)  # of names and of spellings
        self._first_spam: list[Hashes] = []

    def note(self, document: Document, label: Label) -> None:
        origin, counts, spam = document.origin, self._counts, label == _SPAM
        author = origin.author
        if spam:
            counts["texts"] += 1
            kept = counts["texts"] <= _FIRST_SPAM
            self._first_spam = [*self._first_spam, document.words.distinct] if kept else []
        if not author.address or (spam and origin.authentication.failed_dmarc):
            return  # a forgery says nothing of the address's owner
        party, side = party_of(author), _SPAM if spam else _HAM
        counts[f"{side} from {author.name} {author.address}"] += 1
        counts[f"{side} of {party}"] += 1
        if spam:
            return
        route = route_of(origin)
        for key in (_HAM, f"ham from {author.address}", f"by {route}", f"{party} by {route}"):
            counts[key] += 1
        for recipient in origin.recipients[:_MOST_RECIPIENTS]:
            counts[f"to {_untagged(recipient.address)}"] += 1
        if name := _name_key(author.name):
            counts[f"{party} as {name}"] += 1
            self._claim(f"name {name}", party)
        if len(label_of(author.domain)) >= 5:
            self._claim(_spelling_key(author.domain), author.domain)

    @property
    def good_mail(self) -> int:
        return self._counts[_HAM]

    def knows_address(self, address: str) -> bool:
        """Whether good mail has come from it."""
        return self._counts[f"ham from {address}"] > 0

    def from_author(self, author: Address) -> tuple[int, int]:
        """Return the ham and the spam from this address under this name. A service writes under many."""
        name, address, _ = author
        return self._counts[f"ham from {name} {address}"], self._counts[f"spam from {name} {address}"]

    def from_party(self, party: str) -> tuple[int, int]:
        """Return the ham and the spam that it has sent."""
        return self._counts[f"ham of {party}"], self._counts[f"spam of {party}"]

    def resembles_first_spam(self, words: Hashes) -> bool:
        for spam in self._first_spam:
            shared = len(np.intersect1d(words, spam, assume_unique=True))
            if shared >= max(_FEWEST_WORDS, _ALIKE * (len(words) + len(spam) - shared)):
                return True
        return False

    def knows_recipient(self, recipient: Address) -> bool:
        return self._counts[f"to {_untagged(recipient.address)}"] > 0

    def knows_route(self, origin: Origin) -> bool:
        return self._counts[f"by {route_of(origin)}"] > 0

    def is_usual_route(self, origin: Origin) -> bool:
        """For that sender."""
        return self._counts[f"{party_of(origin.author)} by {route_of(origin)}"] > 0

    def other_owner_of_name(self, author: Address) -> str:
        """Return who has used this display name in good mail, if its author has not, or an empty string."""
        name = _name_key(author.name)
        owner = self._owners[f"name {name}"]
        return "" if not owner or self._counts[f"{party_of(author)} as {name}"] else owner

    def look_alike_of(self, domain: str) -> str:
        """Return the known domain that this one looks like, or an empty string.

        The same label under another ending does not count: firms have several.
        """
        known = self._owners[_spelling_key(domain)]
        if not known or known.partition(".")[0] == domain.partition(".")[0] or self.from_party(domain)[0]:
            return ""
        return known

    def borrowed_by(self, author: Address) -> str:
        """Return a known domain whose label is in the author's host, or an empty string.

        That same label under a usual ending does not count.
        """
        pieces = author.address.rpartition("@")[2].replace("-", ".").split(".")[:-1]
        own = "" if has_cheap_ending(author.domain) else author.domain.partition(".")[0]
        for piece in pieces:
            known = None if piece == own else self._owners[_spelling_key(piece)]
            if known and not is_shared(known) and known.partition(".")[0] in pieces:
                return known
        return ""

    def export_state(self) -> State:
        counts, count_starts = self._counts.export_pages()
        owners, owner_starts = self._owners.export_pages()
        return {
            "count_pages": counts,
            "count_starts": count_starts,
            "owner_pages": owners,
            "owner_starts": owner_starts,
            **{f"first_spam_{number}": words for number, words in enumerate(self._first_spam)},
        }

    def load_state(self, state: State) -> None:
        self._counts.load_pages(state["count_pages"], state["count_starts"])
        self._owners.load_pages(state["owner_pages"], state["owner_starts"])
        self._first_spam = [words for name, words in state.items() if name.startswith("first_spam_")]

    def _claim(self, key: str, owner: str) -> None:
        earlier = self._owners[key]
        self._owners[key] = owner if earlier is None else min(owner, earlier)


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
def _spelling_key(domain: str) -> str:
    return f"spelling {skeleton(label_of(domain))}"


@lru_cache(maxsize=1024)
def _name_key(name: str) -> str:
    """Empty for a name that many share, such as "Ann" or "Support"."""
    key = skeleton("".join(sorted(telling_words(name))))
    return key if len(key) >= 6 else ""


def _untagged(address: str) -> str:
    local, _, host = address.rpartition("@")
    return f"{local.partition('+')[0]}@{host}"
