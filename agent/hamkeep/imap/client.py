"""imapclient, mended where its behaviour would be unsafe here. The only use of its private parts."""

import socket
from collections.abc import Iterator, Sequence
from typing import Any

from imapclient import IMAPClient
from imapclient.response_parser import parse_response


class Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._imap.debug = 0  # its debug log holds passwords and whole messages
        # It sends some commands in two writes, and Nagle's algorithm holds the second back for 40 ms.
        self.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def fetch_by_uid(self, uids: Sequence[int], items: str) -> Iterator[dict[bytes, Any]]:
        """Replies that name a UID asked for. `fetch` files an unsolicited `* 3 FETCH` under UID 3."""
        self._imap.untagged_responses.pop("FETCH", None)
        data = self._command_and_check("fetch", ",".join(map(str, uids)), f"(UID {items})", uid=True)
        wanted = set(uids)
        for reply in parse_response(data)[1::2]:
            fields = {name.upper(): value for name, value in zip(reply[::2], reply[1::2], strict=True)}
            if fields.get(b"UID") in wanted:
                yield fields

    def list_undecoded(self) -> Any:
        """As `list_folders`, where one name in bad UTF-7 would fail the whole list."""
        self.folder_encode = False
        try:
            return self.list_folders()
        finally:
            self.folder_encode = True

    def list_statuses(self, items: str) -> Iterator[tuple[bytes, dict[bytes, Any]]]:
        """Every folder's undecoded name and STATUS in one round trip (RFC 5819)."""
        self._checkok("list", *self._imap._simple_command("LIST", '""', '"*"', f"RETURN (STATUS ({items}))"))
        replies = parse_response([line for line in self._imap.untagged_responses.get("STATUS", []) if line])
        self.drop_notices()
        for name, values in zip(replies[::2], replies[1::2], strict=True):
            spelt = b"%d" % name if isinstance(name, int) else name
            yield spelt, dict(zip(values[::2], values[1::2], strict=True))

    def drop_notices(self) -> None:
        """imaplib keeps every unsolicited reply until the next SELECT, which may be months away."""
        self._imap.untagged_responses.clear()
