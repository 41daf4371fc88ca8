"""A parsed message: the Document that classifiers get. Each view is worked out once, when first asked for."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from hamkeep.api import Anchor, Attachment, History, Origin
from hamkeep.batching import batches
from hamkeep.mail.body import Body, read_bodies
from hamkeep.mail.caching import cached_property
from hamkeep.mail.extract import Extract
from hamkeep.mail.headers import informative_headers, plain_subject, without_years
from hamkeep.mail.limits import WORDS_LENGTH
from hamkeep.mail.origin import anchors_of, origin_of
from hamkeep.mail.scripts import space_out
from hamkeep.mail.tokens import HashedTokens, joined_tokens, tagged_tokens, whole_tokens, word_tokens
from hamkeep.mail.traits import find_traits

_BATCH = 128  # a tenth quicker than 32; more gains little
_THREAD = ("in-reply-to", "references")  # anyone can invent one, so it must earn nothing
_VIEWS = ("headers", "subject", "text", "origin", "links", "anchors")


class ParsedMessage:
    """Implements `hamkeep.api.Document`, by the likeliest reading. That is the one which a lesson learns."""

    def __init__(self, extract: Extract) -> None:
        self.extract = extract
        self.preparations: dict[str, Any] = {}

    @cached_property
    def _bodies(self) -> list[Body]:
        return read_bodies(self.extract.parts)

    @property
    def _body(self) -> Body:
        return self._bodies[0]

    @cached_property
    def other_readings(self) -> list["ParsedMessage"]:
        """The message with more or less of what may be hidden. Most mail has none."""
        return list(map(self._with_body, self._bodies[1:]))

    def _with_body(self, body: Body) -> "ParsedMessage":
        other = ParsedMessage(self.extract)
        other._bodies = [body]
        other.headers, other.header_words, other.origin = self.headers, self.header_words, self.origin
        return other

    @cached_property
    def headers(self) -> Sequence[tuple[str, str]]:
        return informative_headers(self.extract.headers)

    @property
    def sender(self) -> str:
        return self.extract.provenance.authors.address

    @cached_property
    def origin(self) -> Origin:
        return origin_of(self.extract, self.text)

    @property
    def history(self) -> History:
        return self.extract.arrival.history

    @cached_property
    def subject(self) -> str:
        return plain_subject(self.extract.subject)

    @cached_property
    def text(self) -> str:
        return self._body.text

    @cached_property
    def links(self) -> Sequence[str]:
        return list(self._body.links)

    @cached_property
    def anchors(self) -> Sequence[Anchor]:
        return anchors_of(self._body)

    @property
    def attachments(self) -> Sequence[Attachment]:
        parts = self.extract.parts
        return [Attachment(part.name, part.content_type) for part in parts if part.attached or part.name]

    @cached_property
    def words(self) -> HashedTokens:
        return tokenise_texts([(self.subject, self.text)])[0]

    @cached_property
    def header_words(self) -> HashedTokens:
        return tokenise_headers([self.headers])[0]

    @cached_property
    def traits(self) -> HashedTokens:
        return whole_tokens([self.find_traits()])[0]

    @cached_property
    def tokens(self) -> HashedTokens:
        return joined_tokens([self.header_words, self.words, self.traits])

    def find_traits(self) -> list[str]:
        return find_traits(self.extract, self._body, self.origin)


def parse_all(extracts: Iterable[Extract]) -> Iterator[ParsedMessage]:
    """Yield each message with all its views worked out, which is a third quicker than one by one.

    Each step is done for a batch of messages in turn, so that its code stays in the processor's cache,
    and their tokens are hashed together.
    """
    for batch in batches(map(ParsedMessage, extracts), _BATCH):
        for work_out in map(attrgetter, _VIEWS):
            for message in batch:
                work_out(message)
        words = tokenise_texts([(message.subject, message.text) for message in batch])
        header_words = tokenise_headers([message.headers for message in batch])
        traits = whole_tokens([message.find_traits() for message in batch])
        for message, *groups in zip(batch, words, header_words, traits, strict=True):
            message.words, message.header_words, message.traits = groups
        for message in batch:
            _ = message.tokens.distinct
        yield from batch


def tokenise_texts(messages: Iterable[tuple[str, str]]) -> list[HashedTokens]:
    """Return the words of each message, given its subject and text."""
    texts = (f"{subject}\n{text[:WORDS_LENGTH]}" for subject, text in messages)
    return word_tokens([space_out(without_years(text)) for text in texts])


def tokenise_headers(messages: Iterable[Sequence[tuple[str, str]]]) -> list[HashedTokens]:
    """Return the header words of each message, given its fields."""
    return tagged_tokens(
        [[(name, space_out(value)) for name, value in fields if name not in _THREAD] for fields in messages]
    )
