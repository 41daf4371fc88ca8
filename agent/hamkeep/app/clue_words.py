"""Clues in everyday words. Most classifiers give bare tokens, such as `relay:192.0.2.*`."""

import re
from collections.abc import Sequence

from hamkeep.api import Label
from hamkeep.app.sums import Part

_GIVE_TOKENS = frozenset({"chain", "fisher", "gaussian", "geometric", "logistic", "markov"})
# These count whole tokens, so what they cite has been in the lessons. The others cite parts and phrases.
_COUNT_TOKENS = frozenset({"chain", "fisher", "geometric"})
_MOST_EXAMPLES = 3
_WORD = re.compile(r"(?:subject:)?([^\W\d_]{7,20})[!?]?")  # a shorter one seldom means anything alone
_SITE = re.compile(r"link:((?:[\w-]+\.)+[a-z]{2,})")
_MAIL = {Label.HAM: "mail that you have kept", Label.SPAM: "spam that you have had"}


def gives_tokens(classifier: str) -> bool:
    """Whether its clues mean nothing to a lay reader. Any other's are in words, as the contract asks."""
    return classifier in _GIVE_TOKENS


def likeness(parts: Sequence[Part], side: Label) -> str:
    """Return the one sentence for all these classifiers, with a few words or sites that a reader can find."""
    sign = 1 if side == Label.SPAM else -1
    clues = [clue for part in parts if part.name in _COUNT_TOKENS for clue in part.clues]
    tokens = [text for text, push in sorted(clues, key=lambda clue: -sign * clue.log_odds) if sign * push > 0]
    sentence = f"It is much like {_MAIL[side]}"
    if site := next(filter(None, map(_SITE.fullmatch, tokens)), None):
        return f"{sentence}, which also linked to {site[1]}."
    words = list({word[1].lower(): None for word in map(_WORD.fullmatch, tokens) if word})
    quoted = ", ".join(f'"{word}"' for word in words[:_MOST_EXAMPLES])
    return f"{sentence}, with words such as {quoted}." if len(words) > 1 else f"{sentence}."


def as_sentence(clue: str) -> str:
    """Return it with a capital and a full stop. Some leave out their subject: "hides who it was sent to"."""
    first, clue = clue.partition(" ")[0], clue.removesuffix(".")
    if not (first.isalpha() and first.islower()):
        return f"{clue}."
    if first.endswith(("s", "ed")) and first not in ("its", "this"):
        return f"It {clue}."
    return f"{clue[0].upper()}{clue[1:]}."
