"""A Document as bytes, cached beside its lesson so that a rebuild parses no mail.

The layout is a checksum, the number of tokens in each of three groups, their hashes, and the rest as JSON.
"""

import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from hamkeep.api import Address, Anchor, Attachment, Authentication, Document, History, Origin
from hamkeep.mail.caching import cached_property
from hamkeep.mail.document import ParsedMessage, tokenise_headers, tokenise_texts
from hamkeep.mail.tokens import HashedTokens, joined_tokens

#: Raise this whenever an extract would give another Document. Cached features and models are then made anew.
FEATURES_VERSION = 2

_CHECKSUM, _COUNTS = struct.Struct("<I"), struct.Struct("<3I")
_HASH = np.dtype("<u8")


def pack_features(message: ParsedMessage, preparations: Mapping[str, Any]) -> bytes:
    counts = [len(group.hashes) for group in (message.header_words, message.words, message.traits)]
    slots = {link: slot for slot, link in enumerate(message.links)}
    views = [
        *(message.headers, message.subject, message.text, message.links, message.traits.spellings),
        *(message.origin, message.history, message.attachments),
        [(slots[target], *rest) for target, *rest in message.anchors],
    ]
    content = (
        _COUNTS.pack(*counts) + message.tokens.hashes.astype(_HASH).tobytes() + to_json([views, preparations])
    )
    return _CHECKSUM.pack(zlib.crc32(content)) + content


def unpack_features(packed: bytes) -> Document | None:
    """Return the Document that was packed, or None if the bytes are damaged."""
    intact = packed[: _CHECKSUM.size] == _CHECKSUM.pack(zlib.crc32(memoryview(packed)[_CHECKSUM.size :]))
    return _CachedDocument(packed) if intact else None


class _CachedDocument:
    def __init__(self, packed: bytes) -> None:
        counts, start = _COUNTS.unpack_from(packed, _CHECKSUM.size), _CHECKSUM.size + _COUNTS.size
        hashes = np.frombuffer(packed, _HASH, sum(counts), start)
        views, preparations = from_json(packed[start + hashes.nbytes :])
        pairs, subject, text, links, traits, self._origin, history, self._attachments, self._anchors = views
        headers = [(name, value) for name, value in pairs]
        self.headers: Sequence[tuple[str, str]] = headers
        self.subject: str = subject
        self.text: str = text
        self.links: Sequence[str] = links
        self.history = History(*history)
        self.preparations: dict[str, Any] = preparations

        first, second = counts[0], counts[0] + counts[1]
        self.header_words = HashedTokens(hashes[:first], lambda: tokenise_headers([headers])[0].spellings)
        self.words = HashedTokens(
            hashes[first:second], lambda: tokenise_texts([(subject, text)])[0].spellings
        )
        self.traits = HashedTokens(hashes[second:], lambda: list(traits))
        self.tokens = joined_tokens([self.header_words, self.words, self.traits])

    @property
    def sender(self) -> str:
        return self.origin.author.address

    @cached_property
    def origin(self) -> Origin:
        author, reply_to, return_path, recipients, signers, found, on_behalf_of = self._origin
        return Origin(
            Address(*author),
            Address(*reply_to),
            Address(*return_path),
            tuple(map(Address._make, recipients)),
            tuple(signers),
            Authentication._make(tuple(each) if isinstance(each, list) else each for each in found),
            on_behalf_of,
        )

    @cached_property
    def anchors(self) -> Sequence[Anchor]:
        return [Anchor(self.links[slot], text, host, domain) for slot, text, host, domain in self._anchors]

    @property
    def attachments(self) -> Sequence[Attachment]:
        return list(map(Attachment._make, self._attachments))
