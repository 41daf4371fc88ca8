"""Who a message is from and to, and where it leads, each with its registered domain."""

import re
from collections.abc import Sequence

from hamkeep.api import Address, Anchor, Origin
from hamkeep.mail.addresses import address_like_words, display_name, shown_address
from hamkeep.mail.body import Body
from hamkeep.mail.extract import Extract
from hamkeep.mail.headers import signer
from hamkeep.mail.links import owner_domain

_MOST_RECIPIENTS, _MOST_SIGNERS = 50, 10
_NAME_LENGTH = 200
_FORM_LENGTH = 600  # characters
_ONE_USE = re.compile(r"(?=(?:[^@\d]*+\d){6})[^@]{24}")  # long, and with many digits
_ADDRESS_FIELD = re.compile(
    r"mail\b[^@\n:]{0,12}[:\n]\s{0,8}([\w.+-]{1,64}@[\w-]++(?:\.[\w-]++)++)", re.IGNORECASE
)


def origin_of(extract: Extract, text: str) -> Origin:
    first = dict(reversed(extract.headers))
    author = _mailbox(first.get("from", ""), extract.provenance.authors.address)
    reply_to, return_path = (
        _mailbox(value, shown_address(value))
        for value in (first.get("reply-to", ""), first.get("return-path", ""))
    )
    recipients = address_like_words(f"{first.get('to', '')} {first.get('cc', '')}")[:_MOST_RECIPIENTS]
    signatures = [value for name, value in extract.headers if name == "dkim-signature"][:_MOST_SIGNERS]
    return Origin(
        author,
        reply_to,
        return_path,
        tuple([_address("", address) for address in recipients]),
        tuple([owner_domain(signer(signature)) for signature in signatures]),
        extract.provenance.authentication,
        _on_behalf_of(author, reply_to, recipients, text),
    )


def _on_behalf_of(author: Address, reply_to: Address, recipients: Sequence[str], text: str) -> str:
    """Return another domain's address in Reply-To, or else in a form's field at the start of the text.

    A recipient's does not count: a list has replies go to itself, and a newsletter names its reader. Of an
    address that a mailing service made for this one message, only the domain is returned.
    """
    candidates = [reply_to]
    if "@" in text[:_FORM_LENGTH] and (field := _ADDRESS_FIELD.search(text, 0, _FORM_LENGTH)):
        candidates.append(_address("", field[1].lower()))
    others = (each for each in candidates if each.domain not in ("", author.domain))
    found = next((each for each in others if each.address not in recipients), _address("", ""))
    return found.domain if _ONE_USE.match(found.address) else found.address


def anchors_of(body: Body) -> list[Anchor]:
    texts = {anchor.target: anchor.text for anchor in body.page.anchors if anchor.text} if body.page else {}
    hosts = [(target, link.host) for target, link in body.links.items()]
    return [Anchor(target, texts.get(target, ""), host, owner_domain(host)) for target, host in hosts if host]


def _mailbox(decoded: str, address: str) -> Address:
    return _address(display_name(decoded)[:_NAME_LENGTH], address)


def _address(name: str, address: str) -> Address:
    return Address(name, address, owner_domain(address.rpartition("@")[2].strip(".")))
