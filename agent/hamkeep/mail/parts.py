"""A message's parts as its extract keeps them: within the limits, and with a PDF's text if that is needed."""

import re
from collections.abc import Iterator, Sequence

from hamkeep.mail.body import read_bodies
from hamkeep.mail.fields import Fields
from hamkeep.mail.limits import HTML_LENGTH, LITTLE_TEXT, TEXT_LENGTH
from hamkeep.mail.mime import Part, read_parts
from hamkeep.mail.scripts import squeeze

_FALLBACK_LENGTH = 4_000
# Only lines that are too long to be words, since a sender can write `;base64,` before any text.
_EMBEDDED = re.compile(r";base64,(?:[A-Za-z0-9+/]{60,}+\s*+)++")


def kept_parts(fields: Fields, body: bytes, *, opens_pdf: bool = True) -> tuple[Part, ...]:
    found, pdf = read_parts(fields, body)
    parts = list(_bounded(found))
    if opens_pdf and pdf and says_little(parts):
        from hamkeep.mail.pdf import first_page_text  # other mail needs no subprocess

        first = next(number for number, part in enumerate(parts) if part.is_pdf)
        parts[first] = parts[first]._replace(text=first_page_text(pdf), fallback=False)
    return tuple(parts)


def says_little(parts: Sequence[Part]) -> bool:
    """Return whether any reading is short, so that hidden filler cannot keep a PDF from being read."""
    return any(len(" ".join(body.text.split())) < LITTLE_TEXT for body in read_bodies(parts))


def _bounded(parts: list[Part]) -> Iterator[Part]:
    """What is shown has its own allowance, so that an alternative that nobody sees cannot use it up."""
    pages = {fallback: _pages(parts, fallback) for fallback in (False, True)}
    room = {False: TEXT_LENGTH, True: _FALLBACK_LENGTH}
    for part in parts:
        text = next(pages[part.fallback], "") if part.is_html else part.text
        if part.fallback or not part.is_html:
            if len(text) > room[part.fallback]:
                text = squeeze(text)[: room[part.fallback]]
            room[part.fallback] -= len(text)
        yield part if text is part.text else part._replace(text=text)


def _pages(parts: list[Part], fallback: bool) -> Iterator[str]:
    """Yield each part's HTML without embedded images, or one flat page for them all if that is too long."""
    pages = [
        _EMBEDDED.sub(";base64,", part.text) for part in parts if part.is_html and part.fallback == fallback
    ]
    if sum(map(len, pages)) <= (_FALLBACK_LENGTH if fallback else HTML_LENGTH):
        yield from pages
    else:
        from hamkeep.mail.html.flattening import flatten  # the parsers are slow to load

        yield "<html>" + flatten("\n".join(pages))  # marked, for a part whose type says otherwise
