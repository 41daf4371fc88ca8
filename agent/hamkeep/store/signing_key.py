"""The account's secret, with which verdicts given at delivery are signed."""

import secrets
import threading
from pathlib import Path

from hamkeep.private_file import write_private_file

SIGNING_KEY_FILE = "signing-key"
_KEY_BYTES = 32
_making = threading.Lock()


def read_signing_key(directory: Path) -> bytes | None:
    try:
        key = (directory / SIGNING_KEY_FILE).read_bytes()
    except FileNotFoundError:
        return None
    return key if len(key) == _KEY_BYTES else None  # anyone could sign with an emptied one


def signing_key(directory: Path) -> bytes:
    """Return it, and make it first if there is none."""
    with _making:
        if not (key := read_signing_key(directory)):
            write_private_file(directory / SIGNING_KEY_FILE, key := secrets.token_bytes(_KEY_BYTES))
        return key
