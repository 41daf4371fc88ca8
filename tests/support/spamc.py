"""Asking the service at delivery: through Debian's spamc, or byte by byte."""

import re
import socket
import subprocess
from contextlib import contextmanager

from tests.support.agent import wait_for

OUR_FIELDS = re.compile(rb"(?m)^(?:X-Hamkeep|X-Spam-Flag|X-Spam-Status):.*\n(?:[ \t].*\n)*")


class Spamc:
    """`address` is a socket's path, or a host and a port."""

    def __init__(self, address):
        self.address = address

    def __call__(self, raw, *options, user="home", expect=0):
        """Without -x, spamc would hide a failure by passing the message on."""
        if isinstance(self.address, tuple):
            where = ["-d", self.address[0], "-p", str(self.address[1])]
        else:
            where = ["-U", self.address]
        command = ["spamc", "-x", *where, "-u", user, "-s", "50000000", "--connect-retries=1", *options]
        done = subprocess.run(command, input=raw, capture_output=True, timeout=60)
        assert expect in (None, done.returncode), done
        return done.stdout

    def verdict(self, raw, user="home"):
        return self(raw, "--tests", user=user).decode().removeprefix("HAMKEEP_").lower()

    @contextmanager
    def connected(self):
        with socket.socket(socket.AF_INET if isinstance(self.address, tuple) else socket.AF_UNIX) as client:
            client.settimeout(60)
            client.connect(self.address if isinstance(self.address, tuple) else str(self.address))
            yield client

    def exchange(self, request):
        with self.connected() as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    def answers(self):
        try:
            return self.exchange(b"PING SPAMC/1.5\r\n\r\n") == b"SPAMD/1.5 0 PONG\r\n"
        except OSError:
            return False

    def wait(self):
        wait_for(self.answers)
        return self
