"""Which Authentication-Results fields the user's own provider wrote. A sender can write them too.

Each server adds its fields on top, so whatever stands above the border is the provider's. The border is the
Received field with which it took the message in. Some providers put their results below it. Then only the
name can tell, as they remove forgeries that use it (RFC 8601 §5).
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hamkeep.domains import ascii_domain
from hamkeep.mail.addresses import outside_quotes_and_comments
from hamkeep.mail.raw_message import RawMessage

Fields = Sequence[tuple[str, str]]

_FASTMAIL, _ICLOUD, _MICROSOFT = ".messagingengine.com", ".icloud.com", ".microsoft.com"
_MICROSOFT_BORDER = ".mail.protection.outlook.com"
_MICROSOFT_HOSTS = (".outlook.com", ".office365.com", ".exchangelabs.com")
_LAST_OF_ICLOUD = "spf.icloud.com"
_WRITE_ONE_FIELD = ("mx.google.com", "gmx.net")
# The notes on each check that iCloud, OpenDKIM, OpenDMARC and OpenARC add.
_BETWEEN_RESULTS = (
    *("x-arc-", "x-dmarc-", "x-icl-", "bimi-", "received-spf"),
    *("dkim-filter", "dmarc-filter", "arc-"),
)
_IDENTITY_OF = {"dmarc": ("header.from",), "dkim": ("header.d", "header.i"), "spf": ("smtp.mailfrom",)}

_EQUALS = re.compile(r" ?= ?")
_QUOTED_NAME = re.compile(r'\s*+"([\w.-]++)[/"]')
_PROTOCOL = re.compile(r"\swith\s+(\w+)")
_RECEIVER = re.compile(r"(?<!\S)by\s++([\w.-]++)")
_PEER_ADDRESS = re.compile(r"\[(?:ipv6:)?+([0-9a-f.:]++)\]")
_INNER_ADDRESSES = ("10.", "127.", "::1")


class Check(NamedTuple):
    method: str
    result: str
    domain: str  # that it is about, if it says
    policy: str  # DMARC's, if it says

    @property
    def passed(self) -> bool:
        return self.result == "pass" and "." in self.domain


class Results(NamedTuple):
    """One field, without comments and quoted strings: a sender can choose what those hold."""

    server: str
    checks: list[Check]

    @property
    def methods(self) -> set[str]:
        """Which of DKIM, DMARC and SPF it reports."""
        return _IDENTITY_OF.keys() & {check.method for check in self.checks}


def text_fields(message: RawMessage) -> Fields:
    return [(name.decode(), value.decode(errors="replace")) for name, value in message.fields]


def read_results(text: str) -> Results:
    text = text.lower()
    pieces: list[list[str]] = [[]]
    for piece in outside_quotes_and_comments(text):
        if piece == ";":
            pieces.append([])
        else:
            pieces[-1].append(piece)
    clauses = [_EQUALS.sub("=", " ".join("".join(clause).split())) for clause in pieces]
    # OpenDKIM and OpenDMARC can follow their name with a slash and the job's number, all in quotes.
    server = quoted[1] if (quoted := _QUOTED_NAME.match(text)) else re.split("[ /]", clauses[0])[0]
    return Results(server, [_read_check(clause) for clause in clauses if "=" in clause])


def providers_results(fields: Fields, authserv_ids: Sequence[str]) -> Iterator[Results]:
    names = {_with_kin(name.lower()) for name in authserv_ids}
    hops = _hops(fields)
    border = _known_border(hops, names)
    if border is None:
        border = _usual_border(hops)
        names.discard(_MICROSOFT)  # it writes nothing below its border
    else:
        names.clear()
    above = [read_results(text) for name, text in fields[:border] if name == "authentication-results"]
    yield from above
    # Once it has said all, another in its name is a forgery.
    own = [results for results in above if _name_among(results.server, names)]
    if names and not any(map(_ends_row, own)):
        yield from _named_below(fields[border:], names, {each for results in own for each in results.methods})


def receivers(fields: Fields) -> list[str]:
    """Return the names that the provider's servers give themselves, if the mail came from outside."""
    hops = _hops(fields)
    border = _usual_border(hops)
    own = [hop for at, hop in hops if at <= border]
    # RFC 3848: a final A is for a sender who has logged in.
    if not own or not any(name.endswith(("smtp", "smtps")) for name in _PROTOCOL.findall(own[-1])):
        return []
    return [host for hop in own for host in _RECEIVER.findall(hop)]


def _read_check(clause: str) -> Check:
    first, *rest = clause.split(" ")
    method, _, result = first.partition("=")
    properties = dict(word.partition("=")[::2] for word in reversed(rest))
    named = (properties[name] for name in _IDENTITY_OF.get(method, ()) if name in properties)
    policy = properties.get("policy.dmarc", "")
    if (method, result) == ("dmarc", "none") and policy in ("quarantine", "reject"):
        result = "fail"  # as Stalwart writes it, where neither SPF nor DKIM passed
    return Check(method, result[:12], ascii_domain(next(named, "").rpartition("@")[2]), policy)


def _hops(fields: Fields) -> list[tuple[int, str]]:
    return [(at, text.lower()) for at, (name, text) in enumerate(fields) if name == "received"]


def _usual_border(hops: list[tuple[int, str]]) -> int:
    return next((at for at, hop in hops if not _is_local(hop)), 0)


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
        hosts = _RECEIVER.findall(hop)
        if not hosts or not all(host.endswith(_MICROSOFT_HOSTS) for host in hosts):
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


def _named_below(fields: Fields, names: set[str], heard: set[str]) -> Iterator[Results]:
    """The first, and the rest of its row where the provider writes one for each check.

    The sender's own fields can follow directly, so the row ends before any check is reported again.
    `heard` are those reported above the border, where a row can begin.
    """
    started = bool(heard)
    for name, text in fields[started:]:
        if name != "authentication-results":
            if started and not name.startswith(_BETWEEN_RESULTS):
                return
            continue
        results = read_results(text)
        repeatable = set() if "spf" in heard else {"dkim"}  # there is one for each signature
        if not _name_among(results.server, names) or (results.methods & heard) - repeatable:
            return
        yield results
        if _ends_row(results):
            return
        heard, started = heard | results.methods, True


def _ends_row(results: Results) -> bool:
    """A field with several checks, or that says none was made, is all that its server has to say."""
    whole = len(results.methods) > 1 or not results.checks
    return whole or results.server in (_LAST_OF_ICLOUD, *_WRITE_ONE_FIELD)


def _name_among(server: str, names: set[str]) -> bool:
    return any(server == name or (name[0] == "." and server.endswith(name)) for name in names)
