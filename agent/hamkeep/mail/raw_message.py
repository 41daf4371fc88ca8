"""A message as it came, split once for all who read its header."""

import re
from collections import defaultdict
from io import BytesIO

from hamkeep.mail.abridging import read_abridged
from hamkeep.mail.addresses import Authors, read_authors, read_recipients
from hamkeep.mail.caching import cached_property
from hamkeep.mail.fields import normalise, split_fields
from hamkeep.mail.limits import READ_LIMIT, TEXT_SIZE
from hamkeep.mail.mime import Part
from hamkeep.mail.parts import kept_parts

_MESSAGE_ID = re.compile(rb"<([^<>\s]{1,500})>")


class RawMessage:
    """Any bytes will do, a cut-off message included. Field names are in lower case."""

    def __init__(self, raw: bytes) -> None:
        self.fields, self.body = split_fields(normalise(raw))  # of the first READ_LIMIT bytes
        self.is_cut = len(raw) == READ_LIMIT  # as a server gives a long message
        self._long = raw if len(raw) > READ_LIMIT else None
        self._by_name: dict[bytes, list[bytes]] = defaultdict(list)
        for name, value in self.fields:
            self._by_name[name].append(value)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        if self._long:
            raw = self._long if len(self._long) <= TEXT_SIZE else read_abridged(BytesIO(self._long))
            return kept_parts(*split_fields(normalise(raw, limit=None)))
        return kept_parts(self.fields, self.body)

    def complete(self, parts: tuple[Part, ...]) -> None:
        """Give a message that was cut off the parts of the whole."""
        self.parts, self.is_cut = parts, False

    def values(self, *names: bytes) -> list[bytes]:
        """Return the undecoded values of the fields with these names, name by name."""
        return [value for name in names for value in self._by_name.get(name, ())]

    def first(self, name: bytes) -> bytes:
        """Return the topmost value of this field, or nothing if it is missing."""
        return self._by_name[name][0] if name in self._by_name else b""

    @cached_property
    def authors(self) -> Authors:
        return read_authors(self.values(b"from"))

    def recipients(self, *names: bytes) -> list[str]:
        return read_recipients(self.values(*names))

    def message_ids(self, *names: bytes) -> list[str]:
        """Return those in these fields, without their angle brackets."""
        return [
            found.decode(errors="replace") for found in _MESSAGE_ID.findall(b" ".join(self.values(*names)))
        ]
