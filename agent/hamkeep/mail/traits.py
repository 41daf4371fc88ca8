"""Facts about a message that its words do not show. Each is a token, and the models learn what it means."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from hamkeep.api import Origin
from hamkeep.mail.body import Body
from hamkeep.mail.extract import Extract
from hamkeep.mail.links import Link, owner_domain, split_link
from hamkeep.mail.mime import Part
from hamkeep.mail.scripts import fold

if TYPE_CHECKING:
    from hamkeep.mail.html.readings import Reading

_LINKS_READ = 30
_DOMAIN = re.compile(r"@([\w-]++(?:\.[\w-]++)++)")
_SHOWN_HOST = re.compile(r"(?:https?://|www\.)([\w.-]+)", re.IGNORECASE)
_RELAY_ADDRESS = re.compile(r"\[((\d{1,3}\.\d{1,3})\.\d{1,3})\.\d{1,3}[\])]")
_RELAY_ADDRESS_6 = re.compile(r"\[(?:IPv6:)?([23]\w{3}:\w{1,4}):")
_ZONE = re.compile(r":\d\d ([+-]\d{4}|[A-Z]{1,4})\b")
_PATH_WORD = re.compile(r"(?<![a-z0-9%])[a-z]{3,15}(?![a-z0-9])")
_TRACKING_CODE = re.compile(r"(?:[\w%=-]{0,39}+[^\w%=-])*+[\w%=-]{40}")  # reads each shorter run only once
_EXPECTED = ("from", "to", "subject", "date", "message-id")


def find_traits(extract: Extract, body: Body, origin: Origin) -> list[str]:
    """Return the spelling of each trait of a message, once."""
    first = dict(reversed(extract.headers))
    sender = origin.author.domain
    traits = [
        *_origin(first, sender),
        *_authentication(origin),
        *_route(extract.headers),
        *_structure(extract.parts),
        *_links(body.links.values(), sender),
        *(_page(body.page) if body.page else ()),
        *[f"text:{disguise}" for disguise in body.disguises],
        f"text:length~{_about(len(body.text))}",
    ]
    return list(dict.fromkeys(traits))


def _about(count: int) -> int:
    """Round down to a power of two."""
    return 1 << count.bit_length() >> 1


def _domain_of(mailbox: str) -> str:
    domains = _DOMAIN.findall(mailbox[:500])
    return owner_domain(domains[-1].lower()) if domains else ""


def _origin(first: dict[str, str], sender: str) -> Iterator[str]:
    if missing := [name for name in _EXPECTED if not first.get(name)]:
        yield f"missing:{','.join(missing)}"
    if sender:
        yield f"sender:{sender}"
        yield f"sender:.{sender.rpartition('.')[2]}"
        if len({owner_domain(domain) for domain in _DOMAIN.findall(first["from"][:500].lower())}) > 1:
            yield "sender:name-shows-other-domain"
        for name in ("reply-to", "return-path", "message-id", "to"):
            if domain := _domain_of(first.get(name, "")):
                yield f"sender:{'same' if domain == sender else 'other'}-domain-in-{name}"
    if recipients := first.get("to", "").count("@") + first.get("cc", "").count("@"):
        yield f"recipients:~{_about(recipients)}"
    if zone := _ZONE.search(first.get("date", "")):
        yield f"zone:{zone[1]}"
    for name in ("from", "subject"):
        for disguise in fold(first.get(name, "")).disguises:
            yield f"{name}:({disguise})"
    if first.get("subject", "").isupper():
        yield "subject:(capitals)"
    if unsubscribe := first.get("list-unsubscribe"):
        ways = [way for way in ("mailto:", "http:", "https:") if way in unsubscribe]
        yield f"unsubscribe:{''.join(ways)}{'one-click' if 'list-unsubscribe-post' in first else ''}"


def _authentication(origin: Origin) -> Iterator[str]:
    for signer in origin.signers:
        yield f"auth:signed-by-{'sender' if signer == origin.author.domain else 'other'}"
    dmarc, spf, dkim, *_ = origin.authentication
    for method, result in (("dmarc", dmarc), ("spf", spf), ("dkim", dkim)):
        if result:
            yield f"auth:{method}={result}"


def _route(headers: Sequence[tuple[str, str]]) -> Iterator[str]:
    route = " ".join([value for name, value in headers if name == "received"][-12:])
    for network, wider in _RELAY_ADDRESS.findall(route.replace("(", "["))[:20]:
        yield f"relay:{network}.*"
        yield f"relay:{wider}.*"
    for network in _RELAY_ADDRESS_6.findall(route)[:12]:
        yield f"relay:{network.lower()}:*"


def _structure(parts: Sequence[Part]) -> Iterator[str]:
    yield "parts:" + ",".join([part.content_type for part in parts[:4]])
    for part in parts[:20]:
        if part.attached or part.name:
            yield f"attachment:{part.content_type}"
            stem, dot, extension = fold(part.name).text.lower().rpartition(".")
            if dot:
                yield f"attachment:.{extension[:10]}"
            for word in _PATH_WORD.findall(stem or extension)[:5]:
                yield f"attachment:{word}"
        else:
            yield f"part:{part.content_type};{part.charset};{part.encoding}"


def _links(links: Collection[Link], sender: str) -> Iterator[str]:
    if not links:
        return
    yield f"links:~{_about(len(links))}"
    owners = set()
    for scheme, user, host, port, rest in islice(links, _LINKS_READ):
        yield f"link:{scheme}:"
        if not host:
            continue
        if host.replace(".", "").isdigit():
            yield "link:(numeric-host)"
        elif not host.isascii() or "xn--" in host:
            yield "link:(international-host)"
        if user or port:
            yield "link:(user-name)" if user else "link:(port)"
        if len(rest) >= 40 and _TRACKING_CODE.match(rest):
            yield "link:(tracking-code)"
        if "http" in rest:
            yield "link:(redirect)"
        owner = owner_domain(host)
        owners.add(owner)
        yield f"link:{host}"
        yield f"link:{owner}"
        yield f"link:.{host.rpartition('.')[2]}"
        for word in _PATH_WORD.findall(rest, 0, 80)[:4]:
            yield f"link:/{word}"
    if sender and owners:
        yield f"links:{'none' if sender not in owners else 'all' if len(owners) == 1 else 'some'}-to-sender"


def _page(reading: "Reading") -> Iterator[str]:
    page = reading.source
    for tag in page.active:
        yield f"html:<{tag}>"
    if page.hidden_length:
        yield f"html:hidden-text~{_about(page.hidden_length)}"
        if page.is_mostly_hidden:
            yield "html:mostly-hidden"
    if page.has_pixel:
        yield "html:tracking-pixel"
    if page.images:
        yield f"html:images~{_about(len(page.images))}"
        if len(reading.text) < 200:
            yield "html:images-with-little-text"
    for source in page.images[:_LINKS_READ]:
        link = split_link(source)
        yield f"image:{owner_domain(link.host) or link.scheme}"
    for target, text in reading.anchors:
        shown = _SHOWN_HOST.match(text)
        if shown and owner_domain(shown[1].lower().strip(".")) != owner_domain(split_link(target).host):
            yield "link:(shows-other-domain)"
