"""Links and the domains in them."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

#: A link in running text. The group is its host.
LINK_IN_TEXT = re.compile(r"""https?://([\w.@%:-]{1,300}+)[^\s<>"')\]]*+""", re.ASCII)

_LINK = re.compile(
    r"(?:([a-z][a-z0-9+.-]{0,15}):)?(?:[/\\]{2,}([^/\\?#]*@)?(\[[\da-f:.]*\]|[^/\\?#:]*)(:\d+)?)?(.*)",
    re.DOTALL,
)
# To a browser, a host whose last label is a number is an IPv4 address (URL Standard, section 3.5).
_IP_ADDRESS = re.compile(r"[:\[]|(?:^|\.)(?:\d+|0x[\da-f]*)$")


class Link(NamedTuple):
    scheme: str
    user: str
    host: str
    port: str
    rest: str


def split_link(target: str) -> Link:
    """Split a link into its parts, in lower case. Unlike `urllib.parse`, this refuses nothing."""
    found = _LINK.match(target[:500].lower())
    assert found  # every group is optional
    scheme, user, host, port, rest = found.groups("")
    return Link(scheme, user, host.strip(". ")[-100:], port, rest)


@lru_cache(maxsize=4096)
def owner_domain(host: str) -> str:
    """Return the part of a host that someone registered, by the Public Suffix List: example.co.uk, a.web.app.

    An IP address is its own owner, and so is a name with no such part.
    """
    host = host.lower().rstrip(".")
    if "xn--" in host:
        host = ".".join(map(_unicode_label, host.split(".")))
    return host if _IP_ADDRESS.search(host) else _public_suffixes().privatesuffix(host) or host


def has_known_ending(host: str) -> bool:
    ending = _unicode_label(host.rpartition(".")[2])
    # Some endings, such as za, are on the list only with their second levels.
    names = (f"a.{second}.{ending}" for second in ("a", "co"))
    return any(_public_suffixes().publicsuffix(name, accept_unknown=False) for name in names)


def is_public_suffix(host: str) -> bool:
    """Whether the names under it are different people's: co.uk, web.app."""
    return bool(_public_suffixes().is_public(".".join(map(_unicode_label, host.split(".")))))


def _unicode_label(label: str) -> str:
    """Decode an `xn--` label. One that is not valid stays as it is."""
    import idna  # few hosts need it; the standard codec would turn `straße` into `strasse`

    try:
        return idna.ulabel(label)
    except UnicodeError:
        return label


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # most commands never need it

    return PublicSuffixList(accept_encoded_idn=False)  # hosts come decoded, and encoding the list takes 30 ms
