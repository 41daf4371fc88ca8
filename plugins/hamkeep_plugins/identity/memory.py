"""Who has sent this mailbox good mail, under what names, to whom and by what routes."""

import re
from functools import lru_cache

import numpy as np

from hamkeep.api import Address, Document, Hashes, Label, Origin, State
from hamkeep_plugins.identity.author import party_of, speaks_for_domain
from hamkeep_plugins.identity.domains import has_cheap_ending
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
        self._spam_texts: list[Hashes] = []

    def note(self, document: Document, label: Label) -> None:
        origin, counts, spam = document.origin, self._counts, label == _SPAM
        author = origin.author
        if spam:
            counts[_SPAM] += 1
            kept = counts[_SPAM] <= _FIRST_SPAM
            self._spam_texts = [*self._spam_texts, document.words.distinct] if kept else []
        if not author.address or (spam and origin.authentication.failed_dmarc):
            return  # a forgery says nothing of the address's owner
        party, side = party_of(author), _SPAM if spam else _HAM
        counts[f"{side} from {author.name} {origin.writer}"] += 1
        if spam:
            if not origin.on_behalf_of:
                counts[f"spam of {party} {_is_signed(origin)}"] += 1
            return
        counts[f"ham of {party}"] += 1
        route = _route_of(origin)
        counts[f"by {route}"] += 1
        counts[f"{party} by {route}"] += 1
        for recipient in origin.recipients[:_MOST_RECIPIENTS]:
            counts[f"to {_untagged(recipient.address)}"] += 1
        # Whoever fills in a form can give any name.
        if (name := _name_key(author.name)) and (not origin.on_behalf_of or speaks_for_domain(origin)):
            self._claim(f"name {name}", party)
        if speaks_for_domain(origin):
            counts[f"ham for {author.domain}"] += 1
        if len(label_of(author.domain)) >= 5:
            self._claim(_spelling_key(author.domain), author.domain)

    def knows_domain(self, domain: str) -> bool:
        """Whether good mail has come under the domain's own name."""
        return self._counts[f"ham for {domain}"] > 0

    def from_writer(self, origin: Origin) -> tuple[int, int]:
        """Return the ham and the spam from this writer under this name. A service writes under many."""
        writer = f"{origin.author.name} {origin.writer}"
        return self._counts[f"ham from {writer}"], self._counts[f"spam from {writer}"]

    def ham_of(self, party: str) -> int:
        return self._counts[f"ham of {party}"]

    def spam_of_party(self, origin: Origin) -> int:
        """Unsigned spam may be forged, so it does not count against mail that is signed."""
        return self._counts[f"spam of {party_of(origin.author)} {_is_signed(origin)}"]

    def resembles_first_spam(self, words: Hashes) -> bool:
        for spam in self._spam_texts:
            shared = len(np.intersect1d(words, spam, assume_unique=True))
            if shared >= max(_FEWEST_WORDS, _ALIKE * (len(words) + len(spam) - shared)):
                return True
        return False

    def knows_recipient(self, recipient: Address) -> bool:
        return self._counts[f"to {_untagged(recipient.address)}"] > 0

    def knows_route(self, origin: Origin) -> bool:
        return self._counts[f"by {_route_of(origin)}"] > 0

    def is_usual_route(self, origin: Origin) -> bool:
        """For that sender."""
        return self._counts[f"{party_of(origin.author)} by {_route_of(origin)}"] > 0

    def owner_of_name(self, name: str) -> str:
        """Return a party that has sent good mail under this display name, or an empty string."""
        return self._owners[f"name {_name_key(name)}"] or ""

    def look_alike_of(self, domain: str) -> str:
        """Return the known domain that this one looks like, or an empty string.

        The same label under another ending does not count: firms have several.
        """
        known = self._owners[_spelling_key(domain)]
        if not known or known.partition(".")[0] == domain.partition(".")[0] or self.ham_of(domain):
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
            if known and self.knows_domain(known) and known.partition(".")[0] in pieces:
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
            **{f"spam_text_{number}": words for number, words in enumerate(self._spam_texts)},
        }

    def load_state(self, state: State) -> None:
        self._counts.load_pages(state["count_pages"], state["count_starts"])
        self._owners.load_pages(state["owner_pages"], state["owner_starts"])
        self._spam_texts = [words for name, words in state.items() if name.startswith("spam_text_")]

    def _claim(self, key: str, owner: str) -> None:
        earlier = self._owners[key]
        self._owners[key] = owner if earlier is None else min(owner, earlier)


def _route_of(origin: Origin) -> str:
    """Where bounces go, which is whoever last sent the message on, and whether its author signed it."""
    host = origin.return_path.address.rpartition("@")[2]
    return f"{_relay_of(host)} {_is_signed(origin)}"


def _is_signed(origin: Origin) -> bool:
    return origin.author.domain in origin.signers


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
