"""Which Authentication-Results fields the user's own provider wrote. A sender can write them too.

Each server adds its fields on top, so whatever stands above the border is the provider's. The border is the
Received field with which it took the message in. Some providers put their results below it. Then only the
name can tell, as they remove forgeries that use it (RFC 8601 §5).
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hamkeep.mail.addresses import outside_quotes_and_comments

Fields = Sequence[tuple[str, str]]

_FASTMAIL, _ICLOUD, _MICROSOFT = ".messagingengine.com", ".icloud.com", ".microsoft.com"
_MICROSOFT_BORDER = ".mail.protection.outlook.com"
_MICROSOFT_HOSTS = (".outlook.com", ".office365.com", ".exchangelabs.com")
_LAST_OF_ICLOUD = "spf.icloud.com"
_BETWEEN_RESULTS = ("x-arc-", "x-dmarc-", "x-icl-", "bimi-", "received-spf")  # iCloud's notes on each check
_CHECKS = frozenset({"dkim", "dmarc", "spf"})

_PROTOCOL = re.compile(r"\swith\s+(\w+)")
_RECEIVER = re.compile(r"(?<!\S)by\s++([\w.-]++)")
_PEER_ADDRESS = re.compile(r"\[(?:ipv6:)?+([0-9a-f.:]++)\]")
_INNER_ADDRESSES = ("10.", "127.", "::1")


class Results(NamedTuple):
    """One field, without comments and quoted strings: a sender can choose what those hold."""

    server: str
    clauses: list[str]

    @property
    def checks(self) -> frozenset[str]:
        return _CHECKS.intersection(clause.partition("=")[0].strip() for clause in self.clauses)


def providers_results(fields: Fields, authserv_ids: Sequence[str]) -> Iterator[Results]:
    names = {_with_kin(name.lower()) for name in authserv_ids}
    hops = [(at, text.lower()) for at, (name, text) in enumerate(fields) if name == "received"]
    border = _known_border(hops, names)
    if border is None:
        border = next((at for at, hop in hops if not _is_local(hop)), 0)
        names.discard(_MICROSOFT)  # it writes nothing below its border
    else:
        names.clear()
    above = [_read(text) for name, text in fields[:border] if name == "authentication-results"]
    yield from above
    # Once it has spoken, another in its name is a forgery.
    if names and not any(_name_among(results.server, names) for results in above):
        yield from _named_below(fields[border:], names)


def _with_kin(name: str) -> str:
    """These providers write under many names, of which the user will have seen one."""
    return next((kin for kin in (_FASTMAIL, _ICLOUD, _MICROSOFT) if f".{name}".endswith(kin)), name)


def _known_border(hops: list[tuple[int, str]], names: set[str]) -> int | None:
    """For the providers that pass a message on between their own servers."""
    if _FASTMAIL in names:
        return next((at for at, hop in hops if _is_by(hop, _FASTMAIL) and not _is_within_fastmail(hop)), None)
    if _MICROSOFT in names:
        return next((at for at, hop in hops if _is_by(hop, _MICROSOFT_BORDER)), None)
    # The topmost Received is never the sender's, so an unbroken line of Microsoft's needs no setting.
    for at, hop in () if names else hops:
        receivers = _RECEIVER.findall(hop)
        if not receivers or not all(host.endswith(_MICROSOFT_HOSTS) for host in receivers):
            break
        if _is_by(hop, _MICROSOFT_BORDER):
            return at
    return None


def _is_by(hop: str, ending: str) -> bool:
    return any(host.endswith(ending) for host in _RECEIVER.findall(hop))


def _is_within_fastmail(hop: str) -> bool:
    # The sender chooses the name that it greets with, but cannot keep its own address out.
    if addresses := _PEER_ADDRESS.findall(hop):
        return all(address.startswith(_INNER_ADDRESSES) for address in addresses)
    return any(peer.endswith((_FASTMAIL, ".internal", "localhost")) for peer in hop.split(maxsplit=2)[1:2])


def _is_local(hop: str) -> bool:
    """Whether this is the last step, from the provider's mail server into the mailbox."""
    # Every "with" must say so, because the sender chooses some of the words in the provider's Received.
    protocols = _PROTOCOL.findall(hop)
    return bool(protocols) and all("lmtp" in protocol for protocol in protocols)


def _named_below(fields: Fields, names: set[str]) -> Iterator[Results]:
    """The first, and the rest of its row where the provider writes one for each check.

    The sender's own fields can follow directly, so the row ends before any check is reported again.
    """
    heard: set[str] = set()
    started = False
    for name, text in fields:
        if name != "authentication-results":
            if started and not name.startswith(_BETWEEN_RESULTS):
                return
            continue
        results = _read(text)
        known = _name_among(results.server, names)
        repeatable = set() if "spf" in heard else {"dkim"}  # there is one for each signature
        if not known or (results.checks & heard) - repeatable:
            return
        yield results
        if not known.startswith(".") or len(results.checks) > 1 or results.server == _LAST_OF_ICLOUD:
            return
        heard |= results.checks
        started = True


def _name_among(server: str, names: set[str]) -> str:
    covering = (name for name in names if server == name or (name[0] == "." and server.endswith(name)))
    return max(covering, key=len, default="")


def _read(text: str) -> Results:
    pieces: list[list[str]] = [[]]
    for piece in outside_quotes_and_comments(text.lower()):
        if piece == ";":
            pieces.append([])
        else:
            pieces[-1].append(piece)
    clauses = ["".join(clause) for clause in pieces]
    return Results(next(iter(clauses[0].split()), ""), clauses)
