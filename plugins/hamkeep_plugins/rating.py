"""Classifiers that rate each token by its counts, and differ only in how they combine the ratings."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from hamkeep.api import Classifier, Clue, Document, Hashes, Tokens
from hamkeep_plugins.arrays import segment_sums, strongest
from hamkeep_plugins.counting import CountingClassifier, CountingOptions
from hamkeep_plugins.counts import Floats
from hamkeep_plugins.table import Slots

SLOT_BITS = 20
# Graham's bounds. Without them one token seen in one class would settle every message that holds it.
GRAHAM_BOUNDS = (0.01, 0.99)
SHARP_OFTEN = 10  # a token seen in more messages than this, all of one class, gets the sharper rating

_SHIFT = np.array(64 - SLOT_BITS, np.uint64)


Strength = Annotated[float, Field(ge=1e-6, le=1e6)]
Deviation = Annotated[float, Field(ge=0, lt=0.5)]


class RatingOptions(CountingOptions):
    rating: Literal["robinson", "graham", "sharp"] = "robinson"
    strength: Strength = 0.3  # Robinson's s
    unknown: float = Field(default=0.5, ge=0.001, le=0.999)  # Robinson's x
    min_dev: Deviation = 0.2
    most_tokens: NonNegativeInt = 0  # 0 is no limit
    degeneration: bool = False


class RatingClassifier(CountingClassifier):
    def __init__(self, options: RatingOptions) -> None:
        super().__init__(options, SLOT_BITS)
        self._options = options

    @abstractmethod
    def _combine(self, ratings: Floats, sizes: list[int]) -> list[float]:
        """Return the log-odds of each message, given their ratings end to end and how many each has.

        Every rating is strictly between 0 and 1.
        """

    def clues(self, document: Document, limit: int) -> Sequence[Clue]:
        if not self._ready:
            return []
        tokens = document.tokens
        ratings = self._rate_tokens([tokens])
        chosen, _ = self._choose(ratings, [len(ratings)])
        evidence = log_odds_of(ratings[chosen])
        places = strongest(evidence, limit)
        spellings = _spell(tokens, tokens.distinct[chosen[places]])
        return [Clue(*clue) for clue in zip(spellings, evidence[places].tolist(), strict=True)]

    def share_tables(self, other: Classifier) -> bool:
        if isinstance(other, RatingClassifier) and self._counts_every_token and other._counts_every_token:
            self._counts = other._counts
            return True
        return False

    @property
    def _counts_every_token(self) -> bool:
        """Under the other regimes it counts by its own errors, and another's subclass may count anything."""
        return self._regime == "everything" and type(self).__module__.startswith(f"{__package__}.")

    def _slots(self, document: Document) -> Slots:
        return _slots_of(document.tokens.distinct)

    def _log_odds(self, documents: Sequence[Document]) -> list[float]:
        batch = [document.tokens for document in documents]
        ratings = self._rate_tokens(batch)
        chosen, sizes = self._choose(ratings, [len(tokens.distinct) for tokens in batch])
        return self._combine(ratings.take(chosen), sizes)

    def _rate_tokens(self, batch: Sequence[Tokens]) -> Floats:
        """Return the ratings of each message's distinct tokens, end to end."""
        ham, spam = self._counts.look_up(_slots_of(np.concatenate([tokens.distinct for tokens in batch])))
        ratings = self._rate(ham, spam)
        if self._options.degeneration:
            unseen, start = ham + spam == 0, 0
            for tokens in batch:
                if len(unknown := np.flatnonzero(unseen[start : start + len(tokens.distinct)])):
                    ratings[start + unknown] = self._rate_by_variants(tokens, tokens.distinct[unknown])
                start += len(tokens.distinct)
        return ratings

    def _rate(self, ham: Floats, spam: Floats) -> Floats:
        options = self._options
        all_ham, all_spam = self._counts.messages
        seen = ham + spam
        # The tiny term turns an unknown token's 0/0 into 0 and changes no other quotient.
        graham = spam / (spam + ham * (all_spam / all_ham) + 1e-300)
        if options.rating == "graham":
            return np.where(seen > 0, graham.clip(*GRAHAM_BOUNDS), options.unknown)
        strength = 1.0 if options.rating == "sharp" else options.strength
        robinson: Floats = (strength * options.unknown + seen * graham) / (strength + seen)
        if options.rating == "robinson":
            return robinson
        doubt = np.where(seen > SHARP_OFTEN, 0.0001, 0.0002)
        return np.where((ham > 0) == (spam > 0), robinson, np.where(spam > 0, 1 - doubt, doubt))

    def _rate_by_variants(self, tokens: Tokens, unknown: Hashes) -> Floats:
        """b8's degeneration: each token takes the most extreme rating among its known variants."""
        variants = [variant for spelling in _spell(tokens, unknown) for variant in _variants(spelling)]
        ham, spam = self._counts.look_up(_slots_of(tokens.hash_spellings(variants)))
        ratings = self._rate(ham, spam)
        extremity = np.where(ham + spam > 0, np.abs(ratings - 0.5), -1).reshape(len(unknown), -1)
        places: Slots = extremity.argmax(axis=1) + np.arange(0, len(variants), extremity.shape[1])
        return ratings[places]

    def _choose(self, ratings: Floats, sizes: list[int]) -> tuple[Slots, list[int]]:
        """Return the places of the ratings that count, and how many of them each message has."""
        # In doubles 0.7 - 0.5 < 0.5 - 0.3, which would drop a rating on the limit and give ties to one class.
        deviations = np.abs(ratings - 0.5).astype(np.float32)
        (chosen,) = (deviations >= np.float32(self._options.min_dev)).nonzero()
        spans = list(pairwise(chosen.searchsorted([0, *accumulate(sizes)]).tolist()))
        if not (most := self._options.most_tokens):
            return chosen, [end - start for start, end in spans]
        # A positive float's bits sort as it does. Ties go by place: hash order favours neither class.
        keys = -deviations.take(chosen).view(np.int32).astype(np.int64) << 32 | chosen
        best = [np.sort(keys[start:end])[:most] for start, end in spans]
        return np.concatenate(best) & 0xFFFFFFFF, list(map(len, best))


def log_odds_of(ratings: Floats) -> Floats:
    return np.log(ratings / (1 - ratings))


def log_sums(ratings: Floats, sizes: list[int]) -> tuple[list[float], list[float]]:
    """Return each message's sum of log(1 - f), and of log(f), over its ratings f."""
    return segment_sums(np.log(1 - ratings), sizes), segment_sums(np.log(ratings), sizes)


def _slots_of(hashes: Hashes) -> Slots:
    return (hashes >> _SHIFT).astype(np.intp)


def _spell(tokens: Tokens, wanted: Hashes) -> list[str]:
    order = tokens.hashes.argsort()
    positions = order[tokens.hashes.searchsorted(wanted, sorter=order)]
    return [tokens.spell(position) for position in positions.tolist()]


def _variants(spelling: str) -> list[str]:
    """Always as many, so that they line up in rows: three endings, each in four cases."""
    stem = spelling.rstrip("!?.") or spelling
    field, colon, _ = stem.rpartition(":")
    start = len(field + colon)
    words = (spelling[start:], spelling[start : len(stem) + 1], stem[start:])
    cases = (str, str.lower, str.upper, str.capitalize)
    return [field + colon + case(word) for word in words for case in cases]
