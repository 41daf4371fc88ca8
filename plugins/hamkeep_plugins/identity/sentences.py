"""Telling the user what was found."""

from hamkeep.api import Document
from hamkeep_plugins.arrays import strongest
from hamkeep_plugins.identity.knowledge import Vocabulary
from hamkeep_plugins.identity.traits import TRAITS

_EXAMPLES = 3
_TOO_LITTLE = "Its few words are more usual in spam than in good mail."
_SHORTEST_EXAMPLE = 5  # letters. Shorter words seldom mean anything alone


def trait_sentence(trait: str, detail: str, document: Document) -> str:
    name, address, domain = document.origin.author
    unknown = "an unknown address"
    return TRAITS[trait].sentence.format(
        name=name or "nobody", address=address or unknown, domain=domain or unknown, detail=detail
    )


def wording_sentence(document: Document, vocabulary: Vocabulary, push: float) -> str:
    if push < 0:
        return "It reads like ordinary mail."
    weights = vocabulary.spam_weights(document).clip(0)
    words = [document.words.spell(place).lower().rstrip("!?") for place in strongest(weights, 20)]
    telling = [word for word in dict.fromkeys(words) if len(word) >= _SHORTEST_EXAMPLE and word.isalpha()]
    quoted = ", ".join(f'"{word}"' for word in telling[:_EXAMPLES])
    return f"It reads like common spam, with words such as {quoted}." if telling[1:] else _TOO_LITTLE
