"""Strangers' text, spelled so that no mail client makes a link of it.

Look-alike characters do that in plain text too, where markup cannot, and no client strips them as it may
invisible ones.
"""

import re

from hamkeep.printable import printable

_SPELLINGS = [
    (re.compile(r"(?<=\S)[@＠](?=\S)"), " at "),
    # IDNA reads the three wide stops as dots (RFC 3490 §3.1). Before Chinese or Japanese they end a sentence.
    (re.compile(r"""\.(?=[^\s."')])|[。．｡](?=[A-Za-z0-9])"""), "\N{ONE DOT LEADER}"),
    (re.compile(r"(?<=[A-Za-z]):(?=\S)|:(?=/)"), "\N{RATIO}"),  # https://host, mailto:, tel:
    (re.compile(r"\\{2,}"), r"\\"),  # Outlook links \\host\share
]


def unlinked(text: str, limit: int | None = None) -> str:
    """One printable line."""
    text = " ".join(printable(text, limit).split())
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    return text
