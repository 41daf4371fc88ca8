"""A keyring in memory, in place of the real one."""

import threading

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class MemoryKeyring(KeyringBackend):
    priority = 0
    viable = False  # never to be found by itself

    def __init__(self):
        super().__init__()
        self.entries = {}
        self.locked = False
        self.answering = threading.Event()
        self.answering.set()

    def get_password(self, service, username):
        self._open()
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self._open()
        self.entries[service, username] = password

    def delete_password(self, service, username):
        self._open()
        del self.entries[service, username]

    def _open(self):
        self.answering.wait()
        if self.locked:
            raise KeyringLocked
