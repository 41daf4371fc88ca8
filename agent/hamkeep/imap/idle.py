"""IDLE (RFC 2177), used only to wake the poller."""

import threading
import time
from collections.abc import Callable

from hamkeep.imap.connection import Connection

# Well inside the time after which servers and NAT tables forget a quiet connection.
_RENEWAL_SECONDS = 240
_SHORTEST_ROUND = 0.1


def watch_inbox(connection: Connection, wake: Callable[[], None], stop: threading.Event) -> None:
    """Call `wake` whenever the inbox may have changed, until stopped or the connection fails."""
    with connection.command("opening the inbox") as client:
        client.select_folder("INBOX", readonly=True)
    while not stop.is_set():
        began = time.monotonic()
        with connection.command("waiting for mail") as client:
            client.drop_notices()
            client.idle()
        # Waking after IDLE has begun, whatever ended the last one, leaves no gap for a notice to be lost in.
        wake()
        with connection.command("waiting for mail", _RENEWAL_SECONDS + 30) as client:
            while client.is_only_kept_alive(max(0, began + _RENEWAL_SECONDS - time.monotonic())):
                pass
        stop.wait(began + _SHORTEST_ROUND - time.monotonic())
        with connection.command("waiting for mail") as client:
            client.idle_done()
