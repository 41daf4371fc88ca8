"""Writing a page that is too long for the extract as short HTML that reads the same."""

from collections import Counter
from html import escape
from itertools import groupby

from hamkeep.mail.html.rendering import render
from hamkeep.mail.html.visibility import Visibility
from hamkeep.mail.limits import LINK_COUNT, TEXT_LENGTH
from hamkeep.mail.scripts import squeeze

_ADDRESS_LENGTH = 300
# By visibility, and by whether the text leaves a gap.
_STYLES = {
    (Visibility.DOUBTFUL, False): "opacity:.2",
    (Visibility.DOUBTFUL, True): "color:#ddd",
    (Visibility.HIDDEN, False): "opacity:0",
    (Visibility.HIDDEN, True): "color:#fff",
}


def flatten(html: str) -> str:
    """Return its text, links and images. What may be hidden has a room of its own."""
    page = render(html)
    pieces = [f"<{name}></{name}>" for name in page.active]
    links = Counter[Visibility]()
    room = TEXT_LENGTH
    for (look, target), runs in groupby(page.runs, key=lambda run: run[:2]):
        text = squeeze("".join([run.text for run in runs]))
        if not look.text:
            text = " " if text.isspace() else text[: max(room, 0)]
            room -= len(text.strip())
        text = escape(text, quote=False)
        style = f" style={_STYLES[look.text, look.leaves_gap]}" if look.text else ""
        links[look.text] += target is not None
        if target is not None and links[look.text] <= LINK_COUNT:
            link = f'href="{escape(target[:_ADDRESS_LENGTH])}"{style}'
            pieces.append(f"<a {link}>{text}</a>" if text else f"<area {link}>")
        elif text:
            pieces.append(f"<i{style}>{text}</i>" if style else text)
    size = " width=1 height=1" if page.has_pixel else ""
    return "".join([*pieces, *(f'<img src="{escape(one[:_ADDRESS_LENGTH])}"{size}>' for one in page.images)])
