"""All the traits that a message shows by itself, and those of its links and text in particular."""

import re

from hamkeep.api import Document
from hamkeep_plugins.identity import domains
from hamkeep_plugins.identity.author import author_traits, writes_for_another
from hamkeep_plugins.identity.spelling import label_of
from hamkeep_plugins.identity.traits import Findings

_MANY_LINKS = 6
_TEXT_READ = 3000  # characters at each end
_GAPS = bytes(byte for byte in range(128) if chr(byte).isspace()) + b"-"
_REPLY = re.compile(r"\W*re\W", re.IGNORECASE)
_CALL = re.compile(r"call\b[^\d+(]{0,60}([+(]?\d(?:[ ().-]{0,2}\d){7,14})")
_AMOUNT = re.compile(r"[$€£] ?\d{3}|\d{3}(?:\.\d\d)? ?usd")
_DISPUTE = re.compile(r"unauthori|(?:not|n't) (?:make|authori|place|order|recogni)|fraud|dispute|refund")
_NEAR = 300  # characters
_PROGRAM = re.compile(r"\.(?:exe|scr|msi|bat|cmd|vbs|lnk|hta|apk|iso|img)$", re.IGNORECASE)
_SCRIPT = re.compile(r"\.(?:js|xlsm|docm)$", re.IGNORECASE)
# Traits of the message as hamkeep read it, and ours for each.
_STRUCTURE = {
    "from:(styled-letters)": "name_decorated",
    "from:(look-alike)": "name_disguised",
    "from:(split-word)": "name_disguised",
    "subject:(styled-letters)": "text_disguised",
    "subject:(look-alike)": "text_disguised",
    "subject:(split-word)": "text_disguised",
    "text:look-alike": "text_disguised",
    "subject:(capitals)": "subject_shouts",
}
_STRUCTURE_BY_HASH: dict[int, str] = {}  # filled when first needed, since only a document's tokens can hash


def own_traits(document: Document) -> dict[str, str] | None:
    """Return the traits that a message shows by itself, each with its detail, or None for bare text."""
    headers = dict(document.headers)
    if "from" not in headers and "received" not in headers:
        return None
    found = dict([*author_traits(document, headers), *_links(document), *_text(document, headers)])
    found.update(_structure(document))
    # Real firms write under their staff's and brands' names too, but then they say who they are.
    if "text_names_domain" in found or "many_links" in found:
        found.pop("name_unrelated", None)
        found.pop("person_unrelated", None)
    origin = document.origin
    if not (origin.signers or origin.authentication.vouches) and "received" in headers:
        # It came from outside unsigned, so anyone could have claimed the domain.
        found.pop("name_is_domain", None)
        found.pop("text_names_domain", None)
    if writes_for_another(origin, headers):  # the service's own name says nothing of the writer
        found.pop("text_names_domain", None)
    return found


def _links(document: Document) -> Findings:
    author, anchors = document.origin.author, document.anchors
    if not anchors:
        return
    files = (anchor.target.partition("?")[0].split("/")[3:] for anchor in anchors[:_MANY_LINKS])
    if program := next((path[-1] for path in files if path and _PROGRAM.search(path[-1])), None):
        yield "link_to_program", program
    targets = list(dict.fromkeys([anchor.domain for anchor in anchors]))
    many = len(anchors) >= _MANY_LINKS
    # Among many sites some one is always odd.
    for target in targets[:1] if many and len(targets) > 2 else targets:
        if target != author.domain and domains.is_rented(target):
            yield "link_rented", target
    if many:
        yield "many_links", ""
    elif any(each.text for each in anchors) and all(each.target.startswith("http:") for each in anchors):
        yield "links_unencrypted", ""


def _text(document: Document, headers: dict[str, str]) -> Findings:
    origin, subject, text = document.origin, document.subject, document.text
    name, _, domain = origin.author
    text = text if len(text) < 2 * _TEXT_READ else text[:_TEXT_READ] + text[-_TEXT_READ:]
    text = text.lower()
    if not domains.is_free_mail(domain) and _names(text, domain):
        yield "text_names_domain", ""
    if "call" in text and (call := _CALL.search(text)):
        around = text[max(call.start() - _NEAR, 0) : call.end() + _NEAR]
        if _AMOUNT.search(around) and _DISPUTE.search(around):
            yield "asks_to_call", call[1]
    if "in-reply-to" not in headers and "references" not in headers and _REPLY.match(subject):
        yield "false_reply", ""
    for recipient in origin.recipients[:1]:
        local = recipient.address.partition("@")[0]
        # A list's name in brackets is no greeting.
        if len(local) >= 5 and local in f"{name} {subject}".replace(f"[{local}", ""):
            yield "greets_by_address", ""
    for attachment in document.attachments:
        if _PROGRAM.search(attachment.name) or _SCRIPT.search(attachment.name):
            yield "attached_program", attachment.name


def _names(text: str, domain: str) -> bool:
    """Whether the text has the domain's label, even with spaces or hyphens in it."""
    label = label_of(domain)
    if len(label) < 3 or not _may_hold(text, label):
        return False
    # A link in running text stands there as its host, and does not count.
    prose = "".join([word for word in text.split() if "@" not in word and not word.endswith(domain)])
    return label in prose.replace("-", "")


def _may_hold(text: str, label: str) -> bool:
    """A quick look at the ASCII alone, which spares most mail the cutting into words."""
    return label.encode("ascii", "ignore") in text.encode("ascii", "ignore").translate(None, _GAPS)


def _structure(document: Document) -> Findings:
    traits = document.traits
    if not _STRUCTURE_BY_HASH:
        hashes = traits.hash_spellings(list(_STRUCTURE)).tolist()
        _STRUCTURE_BY_HASH.update(dict(zip(hashes, _STRUCTURE.values(), strict=True)))
    return ((_STRUCTURE_BY_HASH[each], "") for each in traits.hashes.tolist() if each in _STRUCTURE_BY_HASH)
