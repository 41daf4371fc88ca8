"""What this mailbox's history says of a message's sender."""

import re

from hamkeep.api import Document
from hamkeep_plugins.identity.domains import has_cheap_ending, is_free_mail
from hamkeep_plugins.identity.memory import Memory, party_of
from hamkeep_plugins.identity.spelling import label_of
from hamkeep_plugins.identity.traits import Findings

_ENOUGH_TO_COMPARE = 20  # good messages, before anything counts as strange to this mailbox
_LINKS_COMPARED = 8
_SPAM_TO_CONDEMN = 3  # a whole domain, which may be a service that many write through
_FORWARDED = re.compile(r"^srs[01][=+-]|\+srs=")  # a return path, by the Sender Rewriting Scheme


def acquaintance(document: Document, memory: Memory) -> Findings:
    """Yield the traits that depend on what the mailbox has been taught."""
    author = document.origin.author
    good, bad = memory.from_party(party_of(author))
    yield from _standing(document, memory, good, bad)
    whole_party = bad > good and (bad >= _SPAM_TO_CONDEMN or has_cheap_ending(author.domain))
    good_as_named, bad_as_named = memory.from_author(author)
    if whole_party or bad_as_named > good_as_named:
        yield "sent_spam", ""
    if not good and not document.history.written_to:
        yield from _stranger(document, memory)


def _standing(document: Document, memory: Memory, good: int, bad: int) -> Findings:
    """Whether this is the sender that the mailbox knows, who has sent it so much of each."""
    origin = document.origin
    new_route, relay = not memory.knows_route(origin), origin.return_path.address.rpartition("@")[2]
    rerouted = new_route and (good or _FORWARDED.search(origin.return_path.address))
    if rerouted and _is_signed_for_another(document, memory):
        yield "passed_on", relay
    elif origin.authentication.failed_dmarc and not memory.is_usual_route(origin):
        return
    elif good > bad and new_route:
        yield "other_route", relay
    elif good > bad:
        yield "known_address" if memory.knows_address(origin.author.address) else "known_domain", ""
    elif document.history.written_to:
        yield "written_to", ""


def _stranger(document: Document, memory: Memory) -> Findings:
    author = document.origin.author
    if memory.good_mail >= _ENOUGH_TO_COMPARE:
        yield "first_contact", ""
    if _is_for_another(document, memory):
        yield "for_another", document.origin.recipients[0].address
    owner = memory.other_owner_of_name(author)
    if owner and label_of(owner) != label_of(author.domain):
        yield "name_known_elsewhere", owner
    if borrowed := memory.borrowed_by(author):
        yield "borrows_domain", borrowed
    linked = [anchor.domain for anchor in document.anchors[:_LINKS_COMPARED]]
    for domain in dict.fromkeys([*linked, author.domain]):
        if known := memory.look_alike_of(domain):
            yield "look_alike", f"{domain} looks like {known}"


def _is_for_another(document: Document, memory: Memory) -> bool:
    recipients = document.origin.recipients
    known = document.history.to_user or any(map(memory.knows_recipient, recipients))
    return bool(recipients) and not known and memory.good_mail >= _ENOUGH_TO_COMPARE


def _is_signed_for_another(document: Document, memory: Memory) -> bool:
    """Scammers have a real firm write to an address of theirs, and send that on with its signature intact."""
    domain = document.origin.author.domain
    return (
        domain in document.origin.signers
        and not is_free_mail(domain)
        and _is_for_another(document, memory)
        and not any(name in ("list-id", "in-reply-to") for name, _ in document.headers)
    )
