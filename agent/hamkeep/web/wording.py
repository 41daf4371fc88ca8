"""The page's plain words. Templates know this module as `words`."""

import time
from datetime import date

from hamkeep.app.senders import split_sender as sender
from hamkeep.store.records import Entry, Event
from hamkeep.terms import Source, Verdict

__all__ = ["sender"]

NO_SUCH_ENTRY = "That message is not in the log, or no longer."
_VERDICTS = {Verdict.HAM: "Good", Verdict.UNSURE: "Unsure", Verdict.SPAM: "Spam"}
_CLASSIFIERS = {
    "identity": "Who sent it",
    "logistic": "Its overall pattern",
    "fisher": "Its most telling words",
    "chain": "Its words together",
    "markov": "Its phrases",
    "geometric": "Its average word",
    "gaussian": "Its word counts",
}
_WHY_LEARNED = {
    Source.USER: "you moved it to {}",
    Source.UNREAD: "you kept it in {}",
    Source.KEPT: "you read it and kept it in {}",
    Source.DELETED: "you deleted it unread",
    Source.PROVIDER: "your provider put it in {}",
    Source.VERDICT: "you left it in {}",
}


def verdict(which: str | None) -> str:
    return _VERDICTS[Verdict(which)] if which else ""


def classifier(name: str) -> str:
    return _CLASSIFIERS.get(name, name)


def badge(entry: Entry) -> tuple[str, str]:
    """Its text, and the verdict whose colour it has."""
    match entry.event:
        case Event.SORTED if entry.held:
            return "Held", "plain"
        case Event.SORTED if entry.filed_in and entry.target:
            return "Filed", Verdict.HAM
        case Event.MARKED if entry.filed_in:
            return "Filed", Verdict.HAM
        case Event.SORTED | Event.MARKED:
            return verdict(entry.verdict), str(entry.verdict)
        case Event.MAY_BE_GOOD:
            return "May be good", Verdict.UNSURE
        case Event.LISTED:
            return "List", "plain"
        case Event.UNREADABLE:
            return "Unreadable", "plain"
        case Event.LEFT:
            return "Not sorted", "plain"
        case Event.LEARNED | Event.RETRACTED | Event.FILED:
            return "Lesson", "plain"


def happened(entry: Entry) -> str:
    label = verdict(entry.verdict).lower()
    match entry.event:
        case Event.SORTED if entry.held and entry.target:
            return f"New sender, held in {entry.target}"
        case Event.SORTED if entry.filed_in and entry.target:
            return f"Filed in {entry.target}"
        case Event.SORTED:
            return f"Moved to {entry.target}" if entry.target else f"Left in {entry.folder}"
        case Event.MAY_BE_GOOD:
            return f"Your provider put it in {entry.folder}"
        case Event.LEFT:
            return f"Left in {entry.folder}, since you may have moved it there yourself"
        case Event.FILED:
            return f"Learned its folder: you moved it to {entry.folder}"
        case Event.MARKED if entry.filed_in:
            return f"You filed it in {entry.filed_in}"
        case Event.MARKED if entry.reason:
            return "You replied to it, so it is good" + (
                f" and went to {entry.target}" if entry.target else ""
            )
        case Event.MARKED:
            return f"You marked it as {label}" + (f", and it went to {entry.target}" if entry.target else "")
        case Event.LEARNED:
            return f"Learned as {label}: {_WHY_LEARNED[Source(entry.reason or '')].format(entry.folder)}"
        case Event.RETRACTED:
            return "Lesson dropped" + ("" if entry.reason else f": you moved it to {entry.folder}")
        case Event.LISTED:
            state = listed(entry.verdict)
            return f"No longer {state}" if entry.reason else f"Always {state} from now on"
        case Event.UNREADABLE:
            return f"The server would not hand it over, so it stays in {entry.folder}"


def listed(which: Verdict | None) -> str:
    return {Verdict.HAM: "allowed", Verdict.SPAM: "blocked", None: "on neither list"}[which]


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """Of an error's text. A first word that is a name or a path stays as it is."""
    start = text[:1].upper() if text.partition(" ")[0].isalpha() else text[:1]
    return f"{start}{text[1:].rstrip('.')}."


def likelihood(probability: float) -> str:
    return "under 1%" if probability < 0.01 else f"{min(probability, 0.99):.0%}"


def signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def day(when: date) -> str:
    return f"{when.day} {when:%b}"


def dated(at: float) -> str:
    when = date.fromtimestamp(at)  # noqa: DTZ012
    return f"{day(when)} {when.year}"


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(at))


def ago(at: float) -> str:
    """Not a time of day, since the server may be in another time zone than its reader."""
    span = _span(time.time() - at, shortest=60)
    return f"{span} ago" if span else "just now"


def waited(since: float) -> str:
    span = _span(time.time() - since, shortest=3600)
    return f", waiting for {span}" if span else ""


def from_now(at: float) -> str:
    span = _span(at - time.time(), shortest=1)
    return f"in {span}" if span else "now"


def _span(seconds: float, shortest: int) -> str | None:
    for length, unit in ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second")):
        if seconds >= length >= shortest:
            return some(int(seconds // length), unit)
    return None
