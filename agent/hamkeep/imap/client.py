"""imapclient, mended where its behaviour would be unsafe here. The only use of its private parts."""

import re
import socket
from collections.abc import Iterator, Sequence
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import ProtocolError
from imapclient.response_parser import parse_message_list

from hamkeep.imap.replies import fetched_messages, folder_statuses, listed_folders


class Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._imap.debug = 0  # its debug log holds passwords and whole messages
        # It sends some commands in two writes, and Nagle's algorithm holds the second back for 40 ms.
        self.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._last_folder = ""
        self.was_slowed_down = False
        self._complete = self._imap._command_complete
        self._imap._command_complete = self._complete_and_listen

    def fetch_by_uid(self, uids: Sequence[int], items: str) -> Iterator[dict[bytes, Any]]:
        """Replies that name a UID asked for. `fetch` files an unsolicited `* 3 FETCH` under UID 3."""
        self._imap.untagged_responses.pop("FETCH", None)
        data = self._command_and_check("fetch", ",".join(map(str, uids)), f"(UID {items})", uid=True)
        wanted = set(uids)
        return (fields for fields in fetched_messages(data) if fields.get(b"UID") in wanted)

    def introduce_as(self, name: str, version: str) -> None:
        """As `id_` (RFC 2971), without parsing the server's own description."""
        self._checkok("id", *self._imap._simple_command("ID", f'("name" "{name}" "version" "{version}")'))

    def list_undecoded(self) -> list[tuple[list[bytes], bytes | None, bytes]]:
        """As `list_folders`, where one odd name would fail the whole list."""
        return list(listed_folders(self._command_and_check("list", '""', '"*"')))

    def status_of(self, folder: str, items: str) -> dict[bytes, int]:
        data = self._command_and_check("status", self._normalise_folder(folder), f"({items})")
        return list(folder_statuses(data))[-1][1]  # any before it were unsolicited

    def list_statuses(self, items: str) -> Iterator[tuple[bytes, dict[bytes, int]]]:
        """Every folder's undecoded name and STATUS in one round trip (RFC 5819)."""
        self._checkok("list", *self._imap._simple_command("LIST", '""', '"*"', f"RETURN (STATUS ({items}))"))
        replies = self._imap.untagged_responses.get("STATUS", [])
        self.drop_notices()
        return folder_statuses(replies)

    def search_uids(self, criteria: str) -> list[int]:
        """As `search`, which takes every BAD for a mistake in the criteria, throttling included."""
        return list(parse_message_list(self._command_and_check("search", criteria, uid=True)))

    def noop(self) -> None:
        """Without parsing the notices that it brings, which can hold any keyword."""
        self._command_and_check("noop")

    def idle(self) -> None:
        """Notices may come before the `+` (RFC 3501 §7), and from Exchange they do."""
        self._idle_tag = self._imap._command("IDLE")
        while self._imap._get_response() is not None:
            if self._imap.tagged_commands[self._idle_tag]:
                self._finish_idle()
                raise self.Error("idle failed: it ended before it began")
            self._imap._check_bye()

    def is_only_kept_alive(self, seconds: float) -> bool:
        """Wait in IDLE for a notice. None at all means that the time is up, or the server has hung up."""
        try:
            notices = self.idle_check(seconds)
        except (ProtocolError, ValueError):  # a keyword that it cannot parse is still news
            return False
        return bool(notices) and all(notice[0] == b"OK" for notice in notices)

    def idle_done(self) -> None:
        """As with `noop`, the notices are left unparsed."""
        self._imap.send(b"DONE\r\n")
        self._finish_idle()

    def drop_notices(self) -> None:
        """imaplib keeps every unsolicited reply until the next SELECT, which may be months away."""
        self._imap.untagged_responses.clear()

    def without_folder_name(self, words: str) -> str:
        """Servers repeat the name in their answers, and a folder may well be called Bandwidth."""
        name = re.escape(self._last_folder)
        return re.sub(rf"(?<![\w\[]){name}(?![\w\]])", "", words, count=1) if name else words

    def _complete_and_listen(self, name: str, tag: bytes) -> tuple[str, list[bytes]]:
        """imaplib throws away the words of an OK, where Gmail says `Success [THROTTLED]`."""
        status, words = self._complete(name, tag)
        if status == "OK" and b"[THROTTLED]" in words[-1]:
            self.was_slowed_down |= "[THROTTLED]" in self.without_folder_name(words[-1].decode("latin-1"))
        return status, words

    def _finish_idle(self) -> None:
        self._checkok("idle", *self._imap._command_complete("IDLE", self._idle_tag))

    def _normalise_folder(self, folder_name: str) -> Any:
        self._last_folder = folder_name
        return super()._normalise_folder(folder_name)
