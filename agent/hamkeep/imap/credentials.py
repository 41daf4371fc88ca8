"""The secret that an account logs in with. No error here repeats it, or anything that might hold it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from hamkeep.config import Account
from hamkeep.imap.vault import CredentialMissing, CredentialUnavailable, Vault, login_command

__all__ = [
    "Credential",
    "CredentialMissing",
    "CredentialUnavailable",
    "forget_credentials",
    "obtain_credential",
    "password_in",
    "password_source",
]

_READ_LIMIT = 65536


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)
    is_token: bool = False


def obtain_credential(account: Account, *, renew: bool = False) -> Credential:
    """The password, or an access token. `renew` replaces a token that the server has just refused."""
    if account.oauth:
        from hamkeep.imap.oauth import access_token

        return Credential(access_token(account, renew=renew), is_token=True)
    if source := password_source(account):
        return Credential(password_in(_read_source(account, source), source))
    if stored := Vault(account, "password").read():
        return Credential(password_in(stored.encode(), "the stored password"))
    raise CredentialMissing(
        f"no password is stored, or the keyring that holds it is out of reach; run {login_command(account)} "
        "(with --no-keyring for cron), or set password_command, password_file or password_env "
        f"in {account.config_file}"
    )


def forget_credentials(account: Account) -> None:
    """Erase the secret that hamkeep stored for it. Other entries of the keyring may be other accounts'."""
    if kind := stored_secret(account):
        Vault(account, kind).erase()


def stored_secret(account: Account) -> Literal["password", "token"] | None:
    return "token" if account.oauth else None if password_source(account) else "password"


def password_source(account: Account) -> str | None:
    """The setting that gives the password, in words. None if hamkeep keeps the secret itself."""
    if account.password is not None:
        return f"password in {account.config_file}"
    if account.password_env:
        return f"password_env ${account.password_env}"
    if account.password_file:
        return f"password_file {account.password_file}"
    return "password_command" if account.password_command is not None else None


def password_in(content: bytes, source: str) -> str:
    """The first line that is not blank: `pass` and its kin keep notes on the others."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise CredentialMissing(f"{source} is not UTF-8 text; save it as UTF-8")
    for line in text.replace("\r", "\n").split("\n"):
        if line.strip():
            return line
    raise CredentialMissing(f"{source} is empty; it should give the password on its first line")


def _read_source(account: Account, source: str) -> bytes:
    if account.password is not None:
        return account.password.get_secret_value().encode()
    if account.password_env:
        if account.password_env not in os.environ:
            raise CredentialMissing(f"{source} is not set in this environment; export it")
        return os.fsencode(os.environ[account.password_env])
    if account.password_file:
        try:
            with account.password_file.open("rb") as file:
                return file.read(_READ_LIMIT)
        except OSError as error:
            raise CredentialMissing(f"{source} cannot be read: {error.strerror}") from None
    return _run_command(account)


def _run_command(account: Account) -> bytes:
    """It runs without a terminal, as it will in the background, and beside the configuration file."""
    command = account.password_command
    if not command:
        raise CredentialMissing("password_command is an empty list; name a program")
    folder = account.config_file.parent
    try:
        process = subprocess.Popen(
            command if isinstance(command, str) else [os.path.expanduser(word) for word in command],  # noqa: PTH111
            shell=isinstance(command, str),
            cwd=folder if folder.is_dir() else None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise CredentialMissing(f"password_command cannot be started: {error.strerror}") from None
    with process:
        try:
            output, _ = process.communicate(timeout=account.timeout)
        except subprocess.TimeoutExpired:
            _kill(process)
            raise CredentialUnavailable(
                f"password_command did not finish in {account.timeout:g} s; it must not wait for a person"
            ) from None
        except BaseException:
            _kill(process)
            raise
    if process.returncode:
        raise CredentialMissing(
            f"password_command failed with exit status {process.returncode}; run it in a shell to see why"
        )
    return output


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
