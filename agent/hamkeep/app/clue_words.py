"""Clues in everyday words. Most classifiers give bare tokens, such as `relay:192.0.2.*`."""

import re
from collections.abc import Sequence

from hamkeep.api import Label
from hamkeep.app.sums import Part

_GIVE_TOKENS = frozenset({"chain", "fisher", "gaussian", "geometric", "logistic", "markov"})
_SITE = re.compile(r"link:((?:[\w-]+\.)+[a-z]{2,})")
_MAIL = {Label.HAM: "mail that you have kept", Label.SPAM: "spam that you have had before"}


def gives_tokens(classifier: str) -> bool:
    """Whether its clues mean nothing to a lay reader. Any other's are in words, as the contract asks."""
    return classifier in _GIVE_TOKENS


def likeness(parts: Sequence[Part], side: Label) -> str:
    """Return the one sentence for all these classifiers. Single words would tell a reader nothing."""
    sign = 1 if side == Label.SPAM else -1
    # `logistic` also weighs parts of words, so a site that it cites may never have been seen.
    clues = (clue for part in parts if part.name != "logistic" for clue in part.clues)
    sites = (_SITE.fullmatch(text) for text, push in clues if sign * push > 0)
    site = next(filter(None, sites), None)
    return f"It is much like {_MAIL[side]}" + (f": both link to {site[1]}." if site else ".")


def as_sentence(clue: str) -> str:
    """Return it with a capital and a full stop. Some leave out their subject: "hides who it was sent to"."""
    first, clue = clue.partition(" ")[0], clue.removesuffix(".")
    if not (first.isalpha() and first.islower()):
        return f"{clue}."
    if first.endswith(("s", "ed")) and first not in ("its", "this"):
        return f"It {clue}."
    return f"{clue[0].upper()}{clue[1:]}."
