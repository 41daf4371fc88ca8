"""Where hamkeep keeps a secret: in the keyring if a background service can open it, else in a 0600 file."""

import getpass
import os
import shlex
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.private_file import write_private_file

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")
KEYRING_DEADLINE = 15.0  # seconds; a keyring that takes longer is waiting for a person
_SECRET_SERVICE = "keyring.backends.SecretService"
_OPEN_AT_LOGIN = ("keyring.backends.macOS", "keyring.backends.Windows")
_LINGERING_USERS = Path("/var/lib/systemd/linger")


class CredentialMissing(HamkeepError):
    """No password or token is to be had until the user acts."""


class CredentialUnavailable(HamkeepError):
    """No password or token is to be had just now: the keyring is locked, or the token server is down."""


def login_command(account: Account, *options: str) -> str:
    return f"`{shlex.join(['hamkeep', 'login', '--account', account.name, *options])}`"


class Vault:
    """One secret of one account. Where both places hold it, the file is the newer."""

    def __init__(self, account: Account, kind: Literal["password", "token"]) -> None:
        self.file = account.directory / kind
        self._account = account
        self._kind = kind
        service = f"hamkeep:{account.host}" if kind == "password" else f"hamkeep-oauth:{account.host}"
        # A master user's password must not take the place of the person's own.
        self._entry = (service, "*".join(filter(None, [account.username, account.master_user])))

    @property
    def place(self) -> str:
        return str(self.file) if self.file.exists() else "the system keyring"

    def read(self) -> str | None:
        try:
            return self.file.read_text(encoding="utf-8")
        except FileNotFoundError:
            return self._ask(lambda keyring: keyring.get_password(*self._entry))
        except (OSError, UnicodeDecodeError):
            raise CredentialMissing(
                f"{self.file} cannot be read; replace it with {login_command(self._account)}"
            ) from None

    def write(self, secret: str, *, use_keyring: bool = True) -> None:
        """A secret that is in a file stays there: whatever reads it may have no keyring."""

        def keep(keyring: "KeyringBackend") -> bool:
            if not _opens_unattended(keyring):
                return False
            keyring.set_password(*self._entry, secret)
            return keyring.get_password(*self._entry) == secret

        if use_keyring and not self.file.exists():
            with suppress(CredentialUnavailable):
                if self._ask(keep):
                    return
        write_private_file(self.file, secret.encode())

    def erase(self) -> None:
        def delete(keyring: "KeyringBackend") -> None:
            if keyring.get_password(*self._entry) is not None:
                keyring.delete_password(*self._entry)

        was_in_file = self.file.exists()
        self.file.unlink(missing_ok=True)
        try:
            self._ask(delete)
        except CredentialUnavailable:
            if not was_in_file:
                raise

    def _ask(self, request: Callable[["KeyringBackend"], T]) -> T | None:
        """None where there is no keyring. It has a thread of its own, since a keyring can wait for ever."""
        answer: Future[T | None] = Future()

        def work() -> None:
            try:
                keyring = _unlocked_keyring()
                answer.set_result(request(keyring) if keyring else None)
            except Exception as error:  # each back end has errors of its own
                answer.set_exception(error)

        threading.Thread(target=work, name="keyring", daemon=True).start()
        try:
            return answer.result(KEYRING_DEADLINE)
        except Exception as error:
            raise CredentialUnavailable(
                f"the keyring is locked or does not answer ({type(error).__name__}); unlock it, or keep "
                f"the {self._kind} in a private file with {login_command(self._account, '--no-keyring')}"
            ) from None


def _unlocked_keyring() -> "KeyringBackend | None":
    import keyring
    from keyring.backends import chainer, fail
    from keyring.errors import KeyringLocked

    backend = keyring.get_keyring()
    if isinstance(backend, chainer.ChainerBackend):
        backend = backend.backends[0]
    if isinstance(backend, fail.Keyring):
        return None
    if type(backend).__module__ == _SECRET_SERVICE:
        import secretstorage

        # Left to itself the back end would put a dialog on the screen, at every attempt.
        with closing(secretstorage.dbus_init()) as bus:
            try:
                if secretstorage.Collection(bus).is_locked():
                    raise KeyringLocked
            except secretstorage.ItemNotFoundException:
                return None
    return backend


def _opens_unattended(keyring: "KeyringBackend") -> bool:
    module = type(keyring).__module__
    if module == _SECRET_SERVICE:
        # A user service sees only the user's main bus. A lingering one starts before a login unlocks it.
        main_bus = f"unix:path={os.environ.get('XDG_RUNTIME_DIR')}/bus"
        on_main_bus = os.environ.get("DBUS_SESSION_BUS_ADDRESS", "").partition(",")[0] == main_bus
        return on_main_bus and not (_LINGERING_USERS / getpass.getuser()).exists()
    return module in _OPEN_AT_LOGIN or "PYTHON_KEYRING_BACKEND" in os.environ
