"""All that is asked of a message itself: its name, address, envelope, links and text."""

import re
from functools import lru_cache

from hamkeep.api import Address, Document
from hamkeep_plugins.identity import domains, spelling
from hamkeep_plugins.identity.memory import party_of
from hamkeep_plugins.identity.spelling import agrees, is_gibberish, label_of, telling_words, words_of
from hamkeep_plugins.identity.together import weighed_together
from hamkeep_plugins.identity.traits import Findings

_MANY_LINKS = 8
_TEXT_READ = 3000  # characters at each end
_GAPS = bytes(byte for byte in range(128) if chr(byte).isspace()) + b"-"
_PERSON = re.compile(r"(?:[^\W\d_]++[ ,.'-]*+){1,4}")
_ON_BEHALF = re.compile(r"\b(?:via|on behalf of|über|par|por|przez)\b|\(", re.IGNORECASE)
_FIRM_WORDS = frozenset({
    "admin", "agency", "alert", "bank", "banco", "banque", "billing", "center", "centre", "claims",
    "company", "corp", "customer", "delivery", "department", "dept", "desk", "finance", "financial", "fund",
    "group", "helpdesk", "inc", "invoice", "limited", "llc", "loan", "lottery", "ltd", "notice",
    "notification", "office", "payment", "rewards", "security", "service", "services", "support", "team",
})  # fmt: skip
_TITLES = frozenset({
    "mr", "mrs", "miss", "ms", "dr", "barrister", "barr", "engr", "sgt", "gen", "rev", "pastor", "sir",
    "madam", "hon",
})  # fmt: skip
_HOST_IN_NAME = re.compile(r"(?<![\w-])(?:[\w-]++\.)+(?:com|org|net|co\.\w\w)\b")
_SHORT_LINK = re.compile(r"https?://[\w-]{1,7}\.\w{2,3}/(?=[a-z]*[A-Z\d])\w{4,12}/?")
_REPLY = re.compile(r"\W*re\W", re.IGNORECASE)
_SUM = r" ?\d{1,3}(?:(?:[,.]\d{3}){2}|(?:\.\d)? ?m\b)"
# A pattern for each beginning, because one that starts with fixed characters is found many times faster.
_FORTUNES = {
    **{sign: re.compile(re.escape(sign) + _SUM) for sign in ("$", "€", "£", "usd")},
    "million": re.compile(r"million (?:\w+ ){0,2}(?:dollars|usd|euros?|pounds)"),
}
_PROGRAM = re.compile(r"\.(?:s?html?|svg|exe|js|iso|img|rar|scr|xlsm|docm)$", re.IGNORECASE)
# Traits of the message as hamkeep read it, and ours for each.
_STRUCTURE = {
    "from:(styled-letters)": "name_disguised",
    "from:(look-alike)": "name_disguised",
    "from:(split-word)": "name_disguised",
    "subject:(styled-letters)": "text_disguised",
    "subject:(look-alike)": "text_disguised",
    "subject:(split-word)": "text_disguised",
    "text:look-alike": "text_disguised",
    "subject:(capitals)": "subject_shouts",
    "html:mostly-hidden": "mostly_hidden",
    "html:images-with-little-text": "only_pictures",
    "link:(numeric-host)": "link_numeric",
    "link:(shows-other-domain)": "link_misnamed",
}
_STRUCTURE_BY_HASH: dict[int, str] = {}  # filled when first needed, since only a document's tokens can hash


def own_traits(document: Document) -> dict[str, str] | None:
    """Return the traits that a message shows by itself, each with its detail, or None for bare text."""
    author, headers, text = document.origin.author, dict(document.headers), document.text
    if "from" not in headers and "received" not in headers:
        return None
    text = (text if len(text) < 2 * _TEXT_READ else text[:_TEXT_READ] + text[-_TEXT_READ:]).lower()
    found = [*_author(author), *_envelope(document, headers), *_links(document)]
    return weighed_together(dict([*found, *_text(document, headers, text), *_structure(document)]), text)


@lru_cache(maxsize=1024)  # most mail is from someone who has written before
def _author(author: Address) -> tuple[tuple[str, str], ...]:
    return (*_name(author), *_address(author))


def _name(author: Address) -> Findings:
    name, address, domain = author
    local, _, host = address.rpartition("@")
    if not name or name.lower() == address:
        yield "nameless", ""
        return
    words = words_of(name)
    firm = not _FIRM_WORDS.isdisjoint(words)
    in_address = agrees(name, f"{local}.")
    if domains.is_free_mail(domain):
        if firm:
            yield "firm_on_free_mail", ""
        if spelling.is_latin(name):
            yield "name_in_free_address" if in_address else "name_not_in_free_address", ""
    elif spelling.spells(name, domain):
        yield "name_is_domain", ""
    elif agrees(name, domain):
        yield "name_agrees", ""
    elif agrees(name, host):
        yield "name_in_subdomain", ""
    elif spelling.is_latin(name) and not _ON_BEHALF.search(name):
        person = not firm and len(words) <= 3 and _PERSON.fullmatch(name)
        yield "person_in_address" if person and in_address else "name_elsewhere", ""
    if any(not shown.endswith(domain) for shown in _HOST_IN_NAME.findall(name.lower())):
        yield "name_shows_other_domain", ""
    if spelling.is_decorated(name):
        yield "name_decorated", ""
    if spelling.has_swapped_letters(name) and not spelling.spells(name, domain):
        yield "name_disguised", ""
    if words and words[0] in _TITLES:
        yield "name_titled", ""
    if len(words) > 1 and name.isascii() and (name.islower() or name.isupper()):
        yield "name_in_one_case", ""


def _address(author: Address) -> Findings:
    local, _, host = author.address.rpartition("@")
    domain = author.domain
    if "." not in domain:
        yield "no_address", ""
        return
    odd = any(map(is_gibberish, re.split(r"[\W\d_]+", local))) or re.search("[a-z]{22}", local)
    if odd and not agrees(author.name, f"{local}."):
        yield "address_generated", ""
    if domains.is_free_mail(domain):
        yield "free_mail", ""
        if re.search(r"\d{3}", local):
            yield "free_address_numbered", ""
        return
    odd = any(map(is_gibberish, re.split("[.-]", host))) or re.search(r"\d{4}", label_of(domain))
    if odd and not spelling.spells(author.name, domain):
        yield "domain_generated", ""
    if domains.has_cheap_ending(domain):
        yield "domain_cheap", ""
    elif domains.is_rented(domain):
        yield "domain_rented", ""
    elif domains.has_unusual_ending(domain):
        yield "domain_unusual", ""
    elif domains.is_official(domain):
        yield "domain_official", ""
    elif host != domain:
        yield "subdomain", ""


def _envelope(document: Document, headers: dict[str, str]) -> Findings:
    author, reply_to, return_path, recipients, claimed, authentication = document.origin
    signers = authentication.signers if authentication.dkim else claimed
    if authentication.failed_dmarc or (authentication.spf == "fail" and not authentication.vouches):
        yield "check_failed", ""
    elif not (signers or authentication.vouches) and "received" in headers:  # or it is not from outside
        yield "unsigned", ""
    elif signers and author.domain not in signers:
        yield "signed_by_other", signers[0]
    if reply_to.domain and party_of(reply_to) != party_of(author):
        # A service that writes for a small firm signs its mail, links to itself, and has the firm answer.
        for_client = author.domain in signers and document.anchors and not domains.is_free_mail(author.domain)
        own_firm = agrees(author.name, author.domain) and not domains.is_free_mail(author.domain)
        if domains.is_free_mail(reply_to.domain) and not (for_client or own_firm):
            yield "replies_to_free_mail", reply_to.address
        elif domains.has_cheap_ending(reply_to.domain) or domains.is_free_mail(author.domain):
            yield "replies_elsewhere", reply_to.address
    if return_path.domain != author.domain and _is_throwaway(return_path.domain):
        yield "bounces_to_throwaway", return_path.domain
    if all(recipient.address == author.address for recipient in recipients):
        yield "recipients_hidden", ""


def _links(document: Document) -> Findings:
    author, anchors = document.origin.author, document.anchors
    if not anchors:
        return
    targets = list(dict.fromkeys([anchor.domain for anchor in anchors]))
    if len(anchors) >= _MANY_LINKS:
        yield "many_links", ""
    if label_of(author.domain) in map(label_of, targets) and not domains.is_free_mail(author.domain):
        yield "links_home", ""
    elif len(targets) <= 2 and not any(agrees(author.name, target) for target in targets):
        yield "links_elsewhere" if len(anchors) < _MANY_LINKS else "many_links_elsewhere", targets[0]
    # Among many links some one is always odd. The sender's own domain has been counted already.
    many = len(anchors) >= _MANY_LINKS and len(targets) > 2
    others = [target for target in (targets[:1] if many else targets) if target != author.domain]
    if rented := next(filter(domains.is_rented, others), None):
        yield "link_rented", rented
    if throwaway := next(filter(_is_throwaway, others), None):
        yield "link_throwaway", throwaway
    if many:
        return
    if short := next((anchor.host for anchor in anchors if _SHORT_LINK.fullmatch(anchor.target)), None):
        yield "link_shortened", short
    if any(anchor.text for anchor in anchors) and all(
        anchor.target.startswith("http:") for anchor in anchors
    ):
        yield "links_unencrypted", ""


def _text(document: Document, headers: dict[str, str], text: str) -> Findings:
    origin, subject = document.origin, document.subject
    name, _, domain = origin.author
    if not domains.is_free_mail(domain) and _names(text, domain):
        yield "text_names_domain", ""
    if spelling.is_latin(name) and (words := telling_words(name)) and not any(word in text for word in words):
        yield "text_lacks_name", ""
    if "in-reply-to" not in headers and "references" not in headers:
        if _REPLY.match(subject):
            yield "false_reply", ""
    elif ":" in subject:
        yield "reply", ""
    if not subject:
        yield "no_subject", ""
    elif re.search(r"\w_\w+_|[a-z]_[A-Z]|#\w*[a-z]\w*[A-Z]|!!", subject):
        yield "subject_decorated", ""
    locals_ = (recipient.address.partition("@")[0] for recipient in origin.recipients[:1])
    if any(len(local) >= 5 and local in f"{name} {subject}" for local in locals_):
        yield "greets_by_address", ""
    if any(start in text and fortune.search(text) for start, fortune in _FORTUNES.items()):
        yield "fortune", ""
    if any(_PROGRAM.search(attachment.name) for attachment in document.attachments):
        yield "attachment_runs", ""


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


def _is_throwaway(domain: str) -> bool:
    """Honest link trackers have unpronounceable names too, but seldom with letters that never meet."""
    return domains.has_cheap_ending(domain) or spelling.has_rare_pairs(label_of(domain))
