"""Single values, as people type them."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from hamkeep.domains import canonical_sender

_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*"
_CENTURY = 36_525 * _UNITS["d"]  # far longer ones overflow dates and timeouts


def parse_duration(value: object) -> float:
    """Seconds in a duration such as `90s`, `1h30m` or `7 days`."""
    text = str(value).strip().lower()
    amounts = re.findall(_AMOUNT, text)
    if not re.fullmatch(f"(?:{_AMOUNT})+", text) or any(unit not in _UNITS for _, unit in amounts):
        raise ValueError(f'{value!r} is not a duration; write a number and a unit, as in "90s", "5m" or "7d"')
    return sum(float(number) * _UNITS[unit] for number, unit in amounts)


def _within_a_century(seconds: float) -> float:
    if seconds > _CENTURY:
        raise ValueError("this is longer than 100 years; shorten it")
    return seconds


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def usual_port(security: str) -> int:
    return 993 if security == "tls" else 143


def split_listen(text: str) -> tuple[str, int]:
    parts = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+)):([0-9]{1,5})", text)
    if not parts or not 1 <= int(parts[3]) <= 65535:
        raise ValueError('write an address and a port, as in "127.0.0.1:8025" or "[::1]:8025"')
    return parts[1] or parts[2], int(parts[3])


def _listen(text: str) -> str:
    split_listen(text)
    return text


def _socket_address(text: str, info: ValidationInfo) -> str:
    """Return a socket's whole path, or else a loopback address and a port."""
    if "/" in text or text.endswith(".sock"):
        return str(_beside_config(Path(text), info).absolute())
    try:
        host, port = split_listen(text.lower())
    except ValueError:
        raise ValueError(
            'write the path of a socket, as in "/run/hamkeep/spamd.sock", or a loopback address and a port, '
            'as in "127.0.0.1:7830"'
        ) from None
    if not is_loopback(host):
        raise ValueError(
            f"the protocol has no sign-in, so anyone who can reach {host} could use it; "
            "listen on 127.0.0.1 or on a socket"
        )
    return f"127.0.0.1:{port}" if host == "localhost" else text.lower()


def _public_url(text: str) -> str:
    try:
        url = urlsplit(text)
        plain = url.scheme in ("http", "https") and url.port != 0 and not re.search(r"[\s?#@]", text)
    except ValueError:
        plain = False
    if not plain or not url.hostname:
        raise ValueError('write the address of the page alone, as in "https://mail.example.org/hamkeep"')
    if url.scheme == "http" and not is_loopback(url.hostname):
        raise ValueError("the page shows private mail, so beyond loopback this must start with https://")
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    # A service's working directory is not the one that its user had in mind.
    folder: Path = info.context["folder"] if info.context else Path.cwd()
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path} starts with an unknown user's home; write ~/ for your own") from None


def _host(text: str) -> str:
    host = text.strip().lower()
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", host):
        raise ValueError('write the name alone, as in "imap.example.org"; a port goes in `port`')
    return host


def parse_sender(text: str) -> str:
    sender = text.strip().lower().removeprefix("*").removeprefix("@").rstrip(".")
    sender = sender if "@" in sender else sender.removeprefix(".")
    if not re.fullmatch(r"([^\s@<>,*]+@)?[\w-]+(\.[\w-]+)*", sender):
        raise ValueError(f'{text!r} is neither an address ("a@example.org") nor a domain ("example.org")')
    return canonical_sender(sender)


def _line(text: str) -> str:
    if not text.strip() or re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError("write one line of text, not empty")
    return text.strip()


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _none_if_false(value: object) -> object:
    return None if value is False else value


def _empty_if_false(value: object) -> object:
    return () if value is False else value


def _none_if_off(value: object) -> object:
    return None if _lowered(value) == "off" else value


# TOML has no null, and an account must be able to take back what [defaults] sets.
OrFalse = BeforeValidator(_none_if_false)
OrNone = BeforeValidator(_empty_if_false)
OrOff = BeforeValidator(_none_if_off)
OneOrMore = BeforeValidator(_listed)
AnyCase = BeforeValidator(_lowered)
Duration = Annotated[float, BeforeValidator(parse_duration), AfterValidator(_within_a_century)]
Interval = Annotated[Duration, Field(gt=0)]
FilePath = Annotated[Path, AfterValidator(_beside_config)]
Host = Annotated[str, AfterValidator(_host)]
Line = Annotated[str, AfterValidator(_line)]
Listen = Annotated[str, AnyCase, AfterValidator(_listen)]
SocketAddress = Annotated[Line, AfterValidator(_socket_address)]
PublicUrl = Annotated[Line, AfterValidator(_public_url)]
Lines = Annotated[tuple[Line, ...], OneOrMore]
Senders = Annotated[tuple[Annotated[str, AfterValidator(parse_sender)], ...], OneOrMore]
