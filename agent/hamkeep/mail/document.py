"""The Document that classifiers get. Each view is worked out once, when first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from hamkeep.api import Anchor, Attachment, Document, History, Origin
from hamkeep.batching import batches
from hamkeep.mail.body import Body, read_body
from hamkeep.mail.extract import Extract
from hamkeep.mail.headers import informative_headers, plain_subject, without_years
from hamkeep.mail.limits import WORDS_LENGTH
from hamkeep.mail.origin import anchors_of, origin_of
from hamkeep.mail.scripts import space_out
from hamkeep.mail.tokens import HashedTokens, joined_tokens, tagged_tokens, whole_tokens, word_tokens
from hamkeep.mail.traits import find_traits

_BATCH = 128  # a tenth quicker than 32; more gains little

_FINISHED = ("headers", "origin", "subject", "text", "links", "anchors")

_Views = tuple[Extract, dict[str, object], bytes, tuple[int, int]]


def build_document(extract: Extract) -> Document:
    return _Document(extract)


def build_documents(extracts: Iterable[Extract]) -> Iterator[Document]:
    """The same as `build_document` for each, and a third quicker over many.

    Each step is done for a batch of messages in turn, so that its code stays in the processor's cache.
    """
    for batch in batches(map(_Document, extracts), _BATCH):
        for view in (*_FINISHED, "words", "header_words", "traits", "tokens.distinct"):
            work_out = attrgetter(view)
            for document in batch:
                work_out(document)
        yield from batch


class _Document:
    def __init__(self, extract: Extract) -> None:
        self._extract = extract

    def __getstate__(self) -> _Views:
        """What a worker process hands back: the finished views, and none of the steps that led to them."""
        sizes = len(self.header_words.hashes), len(self.words.hashes)
        finished = {view: getattr(self, view) for view in _FINISHED}
        return self._extract, finished, self.tokens.hashes.tobytes(), sizes

    def __setstate__(self, views: _Views) -> None:
        self._extract, finished, data, (first, second) = views
        vars(self).update(finished)
        hashes = np.frombuffer(data, np.uint64)
        again = _Document(self._extract)
        self.header_words = HashedTokens(hashes[:first], lambda: again.header_words.spellings)
        self.words = HashedTokens(hashes[first : first + second], lambda: again.words.spellings)
        self.traits = HashedTokens(hashes[first + second :], lambda: again.traits.spellings)

    @cached_property
    def _body(self) -> Body:
        return read_body(self._extract.parts)

    @cached_property
    def headers(self) -> Sequence[tuple[str, str]]:
        return informative_headers(self._extract.headers)

    @property
    def sender(self) -> str:
        return self.origin.author.address

    @cached_property
    def origin(self) -> Origin:
        return origin_of(self._extract)

    @property
    def history(self) -> History:
        return self._extract.arrival.history

    @cached_property
    def subject(self) -> str:
        return plain_subject(self._extract.subject)

    @cached_property
    def text(self) -> str:
        return self._body.text

    @cached_property
    def links(self) -> Sequence[str]:
        return self._body.links

    @cached_property
    def anchors(self) -> Sequence[Anchor]:
        return anchors_of(self._body)

    @property
    def attachments(self) -> Sequence[Attachment]:
        parts = self._extract.parts
        return [Attachment(part.name, part.content_type) for part in parts if part.attached or part.name]

    @cached_property
    def words(self) -> HashedTokens:
        return word_tokens(space_out(without_years(f"{self.subject}\n{self.text[:WORDS_LENGTH]}")))

    @cached_property
    def header_words(self) -> HashedTokens:
        return tagged_tokens([(name, space_out(value)) for name, value in self.headers])

    @cached_property
    def traits(self) -> HashedTokens:
        return whole_tokens(find_traits(self._extract, self._body, self.origin))

    @cached_property
    def tokens(self) -> HashedTokens:
        return joined_tokens([self.header_words, self.words, self.traits])
