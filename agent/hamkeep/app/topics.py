"""What a clue is about, in everyday words. Most classifiers give bare tokens, such as `relay:192.0.2.*`."""

import re
from enum import StrEnum
from typing import NamedTuple

_GIVE_TOKENS = frozenset({"chain", "fisher", "geometric", "logistic", "markov"})
_GIVE_MEASURES = frozenset({"gaussian"})
_WORD = re.compile(r"[^\W\d_]{1,20}(?:['-][^\W\d_]{1,20})?[!?]?")
_SLIGHT_WORD = re.compile(r"[A-Za-z][a-z]{0,2}")  # such as "an", which would tell the user nothing
_HOST = re.compile(r"(?:link:|https?://)((?:[\w-]+\.)+[a-z]{2,})(?:[/?:]|$)")
_TAG = re.compile(r"([a-z][a-z\d-]*):(.*)")


class Topic(StrEnum):
    """Each begins a sentence, which goes on "like that of your spam"."""

    WORDING = "Its wording is"
    SENDER = "Its sender's name or address is"
    LINKS = "Its choice of links is"
    ROUTE = "Its route to you is"
    LAYOUT = "Its layout is"
    ATTACHMENT = "Its attachment is"
    SIGNATURE = "Its proof of who sent it is"
    SENDING = "The way it was addressed and sent is"


_TAGS = {
    Topic.WORDING: "subject",
    Topic.SENDER: "from sender reply-to return-path",
    Topic.LINKS: "link links http https",
    Topic.ROUTE: "received relay",
    Topic.LAYOUT: "html image part parts text content-type",
    Topic.ATTACHMENT: "attachment",
    Topic.SIGNATURE: "auth dkim-signature",
}
_TOPICS = {tag: topic for topic, tags in _TAGS.items() for tag in tags.split()}


class Subject(NamedTuple):
    topic: Topic
    example: str = ""  # a word or a site that the user would recognise


def subject_of(classifier: str, clue: str) -> Subject | None:
    """None if the clue is in words already, as the plugin contract asks."""
    if classifier in _GIVE_MEASURES:
        return Subject(Topic.WORDING)
    if classifier not in _GIVE_TOKENS:
        return None
    token = clue.partition(" ")[0]  # of a phrase
    if host := _HOST.match(token):
        return Subject(Topic.LINKS, host[1])
    if tagged := _TAG.fullmatch(token):
        topic = _TOPICS.get(tagged[1], Topic.SENDING)
        if topic != Topic.WORDING:
            return Subject(topic)
        token = tagged[2]
    word = token.strip('.,;"')
    return Subject(Topic.WORDING, word if _WORD.fullmatch(word) and not _SLIGHT_WORD.fullmatch(word) else "")


def as_sentence(clue: str) -> str:
    """Many leave out their subject, as in "hides who it was sent to"."""
    first = clue.partition(" ")[0]
    if not (first.isalpha() and first.islower()):
        return f"{clue}."
    if first.endswith(("s", "ed")) and first not in ("its", "this"):
        return f"It {clue}."
    return f"{clue[0].upper()}{clue[1:]}."
