"""The traits of a message's sender: their name and address, and where replies go."""

import re
from functools import lru_cache

from hamkeep.api import Address, Document, Origin
from hamkeep_plugins.identity import domains, spelling
from hamkeep_plugins.identity.spelling import agrees, is_gibberish, label_of, words_of
from hamkeep_plugins.identity.traits import Findings

_PERSON = re.compile(r"(?:[^\W\d_]++[ ,.'-]*+){1,4}")
_ON_BEHALF = re.compile(r"\b(?:via|on behalf of|über|przez)\b|\bat [\w-]+\.\w", re.IGNORECASE)
_UNATTENDED = re.compile(r"no.?t?.?reply|notif|form|web|wordpress|www|mailer|submi")
_FIRM_WORDS = frozenset({
    "admin", "agency", "alert", "bank", "banco", "banque", "billing", "center", "centre", "claims",
    "company", "corp", "customer", "delivery", "department", "dept", "desk", "finance", "financial", "fund",
    "group", "helpdesk", "inc", "invoice", "limited", "llc", "loan", "lottery", "ltd", "notice",
    "notification", "office", "payment", "rewards", "security", "service", "services", "support", "team",
})  # fmt: skip
_TITLES = frozenset({
    "mr", "mrs", "miss", "ms", "barrister", "barr", "engr", "sgt", "gen", "rev", "pastor", "sir",
    "madam", "hon",
})  # fmt: skip


def author_traits(document: Document, headers: dict[str, str]) -> Findings:
    origin = document.origin
    author, reply_to = origin.author, origin.reply_to
    checks = origin.authentication
    if checks.failed_dmarc or (checks.spf == "fail" and not checks.vouches):
        yield "check_failed", ""
    yield from _spelling(author.name, author.domain)
    if writes_for_another(origin, headers):
        # The writer is judged in place of the service. Nothing vouches for them, so they earn nothing.
        yield from _address(reply_to._replace(name=author.name))
        owners = (author.address, reply_to.address, reply_to.name + ".")
        if spelling.telling_words(author.name) and not any(agrees(author.name, each) for each in owners):
            yield "name_unrelated", ""
        return
    yield from _address(author)
    if domains.is_official(author.domain):
        yield "domain_official", ""
    if author.name and author.name.lower() != author.address and not _ON_BEHALF.search(author.name):
        yield from _name(author)
    if _replies_go_elsewhere(origin) and domains.is_free_mail(reply_to.domain):
        yield "replies_to_free_mail", reply_to.address


def speaks_for_domain(origin: Origin) -> bool:
    """Whether the domain's owner seems to write, and not one of the many people who may use that domain."""
    name, _, domain = origin.author
    if domains.is_shared(domain) or _ON_BEHALF.search(name) or not agrees(name, domain):
        return False
    return not origin.on_behalf_of or agrees(name, origin.on_behalf_of.rpartition("@")[2])


def party_of(author: Address) -> str:
    """A firm is its domain, and a user of free mail their address."""
    return author.address if domains.is_shared(author.domain) else author.domain


def _replies_go_elsewhere(origin: Origin) -> bool:
    """A list may send them back to itself."""
    reply_to = origin.reply_to
    return (
        bool(reply_to.domain)
        and party_of(reply_to) != party_of(origin.author)
        and all(recipient.address != reply_to.address for recipient in origin.recipients)
    )


def writes_for_another(origin: Origin, headers: dict[str, str]) -> bool:
    """Whether From is a form, a list or a service, whose Reply-To rightly leads to someone else."""
    name, address, domain = origin.author
    if not _replies_go_elsewhere(origin) or domains.is_free_mail(domain) or speaks_for_domain(origin):
        return False
    neighbours = {recipient.address for recipient in origin.recipients if recipient.domain == domain}
    return bool(
        (neighbours if "list-id" in headers else neighbours - {address})
        or _UNATTENDED.search(address.rpartition("@")[0])
        or _ON_BEHALF.search(name)
        or (domain in origin.signers and (agrees(name, domain) or agrees(name, origin.reply_to.domain)))
    )


@lru_cache(maxsize=1024)  # most mail is from someone who has written before
def _spelling(name: str, domain: str) -> tuple[tuple[str, str], ...]:
    if not name:
        return ()
    found = {
        "name_decorated": spelling.is_decorated(name),
        "name_disguised": spelling.has_swapped_letters(name) and not spelling.spells(name, domain),
        "name_titled": not _TITLES.isdisjoint(words_of(name)[:1]),
    }
    return tuple([(trait, "") for trait, holds in found.items() if holds])


def _name(author: Address) -> Findings:
    name, address, domain = author
    local, _, host = address.rpartition("@")
    if not domain or domains.is_free_mail(domain):
        return
    if spelling.spells(name, domain) or agrees(name, domain):
        yield "name_is_domain", ""
    elif spelling.is_latin(name) and not agrees(name, host):
        person = len(words_of(name)) <= 3 and _PERSON.fullmatch(name) and spelling.is_named_in(name, local)
        yield "person_unrelated" if person and not _is_firm(name) else "name_unrelated", ""


@lru_cache(maxsize=1024)
def _address(author: Address) -> tuple[tuple[str, str], ...]:
    """What speaks against an address."""
    name, address, domain = author
    if domains.is_free_mail(domain):
        return (("firm_on_free_mail", address),) if _is_firm(name) else ()
    traits = []
    labels = re.split("[.-]", address.rpartition("@")[2])
    odd = any(map(is_gibberish, labels)) or re.search(r"\d{4}", label_of(domain))
    if odd and not spelling.spells(name, domain):
        traits.append(("domain_generated", address))
    if domains.is_throwaway(domain):
        traits.append(("domain_throwaway", f".{domain.partition('.')[2]}"))
    return tuple(traits)


def _is_firm(name: str) -> bool:
    return not _FIRM_WORDS.isdisjoint(words_of(name))
