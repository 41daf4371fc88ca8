"""Who a message is from and to, and where it leads, each with its registered domain."""

from hamkeep.api import Address, Anchor, Origin
from hamkeep.mail.addresses import address_like_words, display_name, shown_address
from hamkeep.mail.body import Body
from hamkeep.mail.extract import Extract
from hamkeep.mail.headers import signer
from hamkeep.mail.links import owner_domain

_MOST_RECIPIENTS, _MOST_SIGNERS = 50, 10
_NAME_LENGTH = 200


def origin_of(extract: Extract) -> Origin:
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
    )


def anchors_of(body: Body) -> list[Anchor]:
    texts = {anchor.target: anchor.text for anchor in body.page.anchors if anchor.text} if body.page else {}
    hosts = [(target, link.host) for target, link in body.links.items()]
    return [Anchor(target, texts.get(target, ""), host, owner_domain(host)) for target, host in hosts if host]


def _mailbox(decoded: str, address: str) -> Address:
    return _address(display_name(decoded)[:_NAME_LENGTH], address)


def _address(name: str, address: str) -> Address:
    return Address(name, address, owner_domain(address.rpartition("@")[2].strip(".")))
