"""The traits that depend on what the mailbox has been taught."""

import re

from hamkeep.api import Document, Origin
from hamkeep_plugins.identity.author import party_of, speaks_for_domain
from hamkeep_plugins.identity.domains import is_free_mail, is_shared, is_throwaway
from hamkeep_plugins.identity.memory import Memory
from hamkeep_plugins.identity.spelling import label_of, skeleton
from hamkeep_plugins.identity.traits import Findings

_LINKS_COMPARED = 8
_SPAM_TO_CONDEMN = 3
_FORWARDED = re.compile(r"^srs[01][=+-]|\+srs=")  # a return path, by the Sender Rewriting Scheme


def acquaintance(document: Document, memory: Memory) -> Findings:
    origin = document.origin
    author = origin.author
    writer = origin.on_behalf_of if "@" in origin.on_behalf_of else author.address
    good, bad = memory.from_writer(origin)
    party_good, party_bad = memory.ham_of(party_of(author)), memory.spam_of_party(origin)
    trust = _trust(document, memory, good)
    if bad > good:
        yield "sent_spam", writer
    elif party_bad > 2 * party_good and _blame_is_shared(origin, party_bad):
        yield "domain_sent_spam", party_of(author)
    elif _is_passed_on(document, memory):
        yield "passed_on", origin.return_path.domain
    elif trust and origin.authentication.may_be_forged and not memory.is_usual_route(origin):
        yield "forges_known", ""
    elif trust:
        yield trust, writer
        return
    # All that comes through one form reads alike.
    if not origin.on_behalf_of and memory.resembles_first_spam(document.words.distinct):
        yield "copies_spam", ""
    if not party_good:
        yield from _imitations(document, memory)


def _blame_is_shared(origin: Origin, spam: int) -> bool:
    """Whether a party's spam speaks against all of it. A domain may be one that many people write from."""
    domain = origin.author.domain
    if origin.on_behalf_of or any(recipient.domain == domain for recipient in origin.recipients[:1]):
        return False  # spam often forges the user's own domain
    one_owner = is_shared(domain) or is_throwaway(domain) or speaks_for_domain(origin)
    return one_owner or spam >= _SPAM_TO_CONDEMN


def _trust(document: Document, memory: Memory, good: int) -> str | None:
    """Return the trait by which the mailbox knows the sender, if it does."""
    origin = document.origin
    if good:
        return "known_writer"
    if document.history.written_to and not origin.on_behalf_of:
        return "written_to"
    return "known_domain" if memory.knows_domain(origin.author.domain) and speaks_for_domain(origin) else None


def _imitations(document: Document, memory: Memory) -> Findings:
    origin = document.origin
    author = origin.author
    owner = memory.owner_of_name(author.name)
    # A service that writes for someone whom the user knows rightly bears their name.
    if owner and label_of(owner) != label_of(author.domain) and owner != party_of(origin.reply_to):
        yield "name_known_elsewhere", owner
    if known := memory.look_alike_of(author.domain) or memory.borrowed_by(author):
        yield "imitates_domain", known
    for recipient in origin.recipients[:1]:
        alike = skeleton(label_of(recipient.domain)) == skeleton(label_of(author.domain))
        is_users = document.history.to_user or memory.knows_recipient(recipient)
        shared = is_shared(recipient.domain) or is_shared(author.domain)  # a provider has many endings
        if alike and is_users and recipient.domain != author.domain and not shared:
            yield "imitates_your_domain", recipient.domain
    for domain in {anchor.domain: None for anchor in document.anchors[:_LINKS_COMPARED]}:
        if domain != author.domain and (known := memory.look_alike_of(domain)):
            yield "link_imitates_domain", f"{domain}, which is not the {known}"


def _is_passed_on(document: Document, memory: Memory) -> bool:
    """Scammers have a real firm write to an address of theirs, and send that on with its signature intact."""
    origin = document.origin
    domain = origin.author.domain
    return (
        bool(origin.recipients and origin.return_path.domain)
        and domain in origin.signers
        and not origin.authentication.failed_dmarc
        and not is_free_mail(domain)
        and bool(_FORWARDED.search(origin.return_path.address) or memory.knows_domain(domain))
        and not (document.history.to_user or any(map(memory.knows_recipient, origin.recipients)))
        and not memory.knows_route(origin)
        and all(name != "list-id" for name, _ in document.headers)
    )
