"""What is known of the big providers: their servers, and what each needs before it lets a program in."""

from dataclasses import dataclass
from typing import Literal

from hamkeep.config import Account


@dataclass(frozen=True)
class Authority:
    """An OAuth 2 authorisation server."""

    flow: Literal["device", "redirect"]
    scope: str
    token_url: str
    authorization_url: str | None = None
    device_url: str | None = None
    redirect_host: str = "127.0.0.1"
    extra_parameters: tuple[tuple[str, str], ...] = ()


_MICROSOFT = "https://login.microsoftonline.com/common/oauth2/v2.0"
AUTHORITIES = {
    "google": Authority(
        flow="redirect",  # Google's device flow refuses the mail scope
        scope="https://mail.google.com/",
        token_url="https://oauth2.googleapis.com/token",
        authorization_url="https://accounts.google.com/o/oauth2/v2/auth",
        # Without these, a second sign-in brings no refresh token.
        extra_parameters=(("access_type", "offline"), ("prompt", "consent")),
    ),
    "microsoft": Authority(
        flow="device",
        scope="https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
        token_url=f"{_MICROSOFT}/token",
        authorization_url=f"{_MICROSOFT}/authorize",
        device_url=f"{_MICROSOFT}/devicecode",
        redirect_host="localhost",  # the one loopback name that its portal lets a user register
    ),
}


@dataclass(frozen=True)
class Provider:
    key: str
    hosts: tuple[str, ...]  # the usual one first
    domains: tuple[str, ...]
    needs: str
    port: int | None = None
    security: Literal["tls", "starttls"] = "tls"
    authority: str | None = None  # a key of AUTHORITIES
    takes_password: bool = True
    own_certificate: bool = False
    own_domain_host: str | None = None  # where customers' own domains have another server
    # The names under which it writes Authentication-Results; a leading dot means any subdomain.
    # Empty unless seen in mail that it delivered: a wrong name would let a sender vouch for itself.
    authserv_ids: tuple[str, ...] = ()


def _under(name: str, endings: str) -> tuple[str, ...]:
    return tuple(f"{name}.{ending}" for ending in endings.split())


def _zoho(key: str, region: str) -> Provider:
    return Provider(
        key,
        (f"imap.zoho.{region}", f"imappro.zoho.{region}"),
        (f"zoho.{region}", f"zohomail.{region}"),
        "Switch on IMAP access in Zoho's settings, which also name the server for your plan and region. "
        "With two-factor sign-in, use an app password.",
        own_domain_host=f"imappro.zoho.{region}",
    )


_SWITCH_ON = "IMAP is off until you switch it on in the web mail's settings, under POP3/IMAP."
_NETEASE = (
    "Switch on IMAP in the web mail's settings, under POP3/SMTP/IMAP. The password is the authorisation "
    "code that it then shows, not your usual one."
)

PROVIDERS = (
    Provider(
        "gmail",
        ("imap.gmail.com", "imap.googlemail.com"),
        ("gmail.com", "googlemail.com"),
        "Gmail needs an app password, not your usual one. Turn on 2-Step Verification, then make one at "
        "https://myaccount.google.com/apppasswords",
        authority="google",
        authserv_ids=("mx.google.com",),
    ),
    Provider(
        "outlook",
        ("outlook.office365.com", "outlook.office.com", "imap-mail.outlook.com"),
        (
            *_under("outlook", "com de fr es it jp com.au com.br"),
            *_under("hotmail", "com co.uk de fr es it nl be ca"),
            *_under("live", "com co.uk de fr it nl ca com.au"),
            "msn.com",
        ),
        "Microsoft takes no passwords, only OAuth with a client id of your own. Register an app at "
        "https://entra.microsoft.com; a personal account needs an Azure directory first. If signing in by a "
        "code is blocked, add --flow redirect. docs/providers.md has the steps.",
        authority="microsoft",
        takes_password=False,
        authserv_ids=("mx.microsoft.com",),
    ),
    Provider(
        "icloud",
        ("imap.mail.me.com",),
        ("icloud.com", "me.com", "mac.com"),
        "iCloud needs an app-specific password. Make one under Sign-In and Security at "
        "https://account.apple.com",
        authserv_ids=(".icloud.com",),
    ),
    Provider(
        "yahoo",
        ("imap.mail.yahoo.com", "export.imap.mail.yahoo.com"),
        (*_under("yahoo", "com co.uk de fr es it ca in co.in com.au com.br"), "ymail.com", "rocketmail.com"),
        "Yahoo needs an app password. Make one at https://login.yahoo.com/account/security",
        authserv_ids=(".yahoo.com",),
    ),
    Provider(
        "aol",
        ("imap.aol.com", "export.imap.aol.com"),
        (*_under("aol", "com co.uk de"), "aim.com"),
        "AOL needs an app password. Make one at https://login.aol.com/account/security",
        authserv_ids=(".yahoo.com",),
    ),
    Provider(
        "fastmail",
        ("imap.fastmail.com", "mail.messagingengine.com"),
        _under("fastmail", "com fm net org co.uk"),
        "Fastmail needs an app password with IMAP access. Make one in Settings, under Privacy & Security.",
        authserv_ids=(".messagingengine.com",),
    ),
    Provider("gmx", ("imap.gmx.net",), _under("gmx", "net de at ch"), _SWITCH_ON, authserv_ids=("gmx.net",)),
    Provider("gmx.com", ("imap.gmx.com",), _under("gmx", "com us co.uk fr es"), _SWITCH_ON),
    Provider("web.de", ("imap.web.de",), ("web.de",), _SWITCH_ON),
    Provider(
        "proton",
        ("127.0.0.1",),
        ("proton.me", "protonmail.com", "protonmail.ch", "pm.me"),
        "Proton Mail Bridge must be running here. Use the password that Bridge shows, and export its "
        "certificate (cert.pem) from its advanced settings.",
        port=1143,
        security="starttls",
        own_certificate=True,
    ),
    _zoho("zoho", "com"),
    _zoho("zoho.eu", "eu"),
    _zoho("zoho.in", "in"),
    _zoho("zoho.com.au", "com.au"),
    Provider("163", ("imap.163.com",), ("163.com",), _NETEASE),
    Provider("126", ("imap.126.com",), ("126.com",), _NETEASE),
    Provider("yeah.net", ("imap.yeah.net",), ("yeah.net",), _NETEASE),
    Provider(
        "yandex",
        ("imap.yandex.com", "imap.yandex.ru"),
        ("yandex.com", "yandex.ru", "ya.ru"),
        "Switch on IMAP in Yandex Mail's settings, and make an app password in your Yandex ID.",
    ),
    Provider(
        "mailbox.org",
        ("imap.mailbox.org",),
        ("mailbox.org",),
        "With two-factor sign-in, mailbox.org needs an app password.",
    ),
    Provider(
        "posteo",
        ("posteo.de",),
        _under("posteo", "de net org eu at ch"),
        "Posteo's additional account protection blocks IMAP, so it must be off.",
    ),
)


def provider_for_host(host: str) -> Provider | None:
    """Proton Bridge is never found this way: any server can listen on loopback."""
    name = host.lower().removesuffix(".")
    return next((each for each in PROVIDERS if name in each.hosts and not each.own_certificate), None)


def authserv_ids(account: Account) -> tuple[str, ...]:
    """The names under which this account's provider writes its Authentication-Results."""
    provider = provider_for_host(account.host)
    return account.authserv_id or (provider.authserv_ids if provider else ())


def provider_for_address(address: str) -> Provider | None:
    domain = address.rpartition("@")[2].lower()
    return next((each for each in PROVIDERS if domain in each.domains), None)
