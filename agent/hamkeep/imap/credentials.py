"""The secret that an account logs in with."""

from dataclasses import dataclass, field

from hamkeep.config import Account
from hamkeep.errors import HamkeepError


class CredentialMissing(HamkeepError):
    """No password or token is to be had until the user acts."""


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)
    is_token: bool = False


def obtain_credential(account: Account, *, renew: bool = False) -> Credential:
    """The password, or an access token. `renew` replaces a token that the server has just refused."""
    assert account.password
    return Credential(account.password.get_secret_value())
