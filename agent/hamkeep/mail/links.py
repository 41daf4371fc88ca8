"""Links and the domains in them."""

import re
from functools import lru_cache
from typing import NamedTuple

#: A link in running text. The group is its host.
LINK_IN_TEXT = re.compile(r"""https?://([\w.@%:-]{1,300}+)[^\s<>"')\]]*+""", re.ASCII)

_LINK = re.compile(
    r"(?:([a-z][a-z0-9+.-]{0,15}):)?(?:[/\\]{2,}([^/\\?#]*@)?([^/\\?#:]*)(:\d+)?)?(.*)", re.DOTALL
)
_SECOND_LEVELS = frozenset({"ac", "co", "com", "edu", "go", "gob", "gov", "ne", "net", "or", "org"})


class Link(NamedTuple):
    scheme: str
    user: str
    host: str
    port: str
    rest: str


def split_link(target: str) -> Link:
    """Unlike `urllib.parse`, this refuses nothing."""
    found = _LINK.match(target[:500].lower())
    assert found  # every group is optional
    scheme, user, host, port, rest = found.groups("")
    return Link(scheme, user, host.strip(". ")[-100:], port, rest)


@lru_cache(maxsize=4096)
def owner_domain(host: str) -> str:
    """The part of a host name that someone registered, near enough: example.org, example.co.uk."""
    labels = host.split(".")
    under_country = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVELS
    return ".".join(labels[-3 if under_country else -2 :])
