"""The ways in which talking to a server goes wrong."""

from hamkeep.errors import HamkeepError


class ConnectionLost(HamkeepError):
    """The server cannot be reached, hung up or went silent. It may still have acted on the last command."""


class CertificateRejected(HamkeepError):
    """TLS could not be set up safely, so no password was sent."""


class LoginRefused(HamkeepError):
    """The server said no to the password or token."""


class MailboxUnavailable(HamkeepError):
    """The server took the password or token, and then would not open the mailbox."""


class IdentityIgnored(MailboxUnavailable):
    """The server opens the master user's own mailbox, whoever's was asked for."""


class Throttled(HamkeepError):
    """The server asked to be left alone for a while."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class Refused(HamkeepError):
    """The server said no to one command. The connection is still good."""

    def __init__(self, message: str, *, may_have_acted: bool = False) -> None:
        super().__init__(message)
        self.may_have_acted = may_have_acted  # it reported trouble of its own, perhaps half-way through


class Interrupted(BaseException):
    """hamkeep is stopping. Like KeyboardInterrupt, this is no failure and is not to be recorded as one."""
