"""Who is a stranger, for `hold_strangers`.

A message goes by several names: its writer's and its list's, each as proven by the provider or as merely
claimed. Good mail makes its best names known, and new mail passes if any of its names is known. So once a
sender's mail has come proven, a mere claim to be them earns nothing.
"""

from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from hamkeep.filter.decision import Score
from hamkeep.filter.one_time_codes import is_genuine_code
from hamkeep.filter.rules import UserRules
from hamkeep.mail.addresses import shown_address
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.links import owner_domain
from hamkeep.store.contacts import Contact, Contacts, of_message
from hamkeep.store.known_senders import HoldProgress, KnownSenders
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson
from hamkeep.store.sqlite_file import SqliteFile
from hamkeep.terms import HELD, Label, Source
from hamkeep.training.features import read_extracts
from hamkeep.training.senders import Reputation

# Such mail is not merely held: to let it in would be to let in whoever claims that address.
UNPROVEN = "it may not come from the sender that it names"
# Of the lessons that no pass has stored the senders of yet: the latest of all, and of the sender at hand.
_LATEST, _LATEST_OF_SENDER = 30, 5


class _Names(NamedTuple):
    proven: Sequence[str] = ()
    claimed: Sequence[str] = ()
    disputed: Sequence[str] = ()  # a check has failed, so only the user can vouch for mail that comes so

    @property
    def all(self) -> list[str]:
        return [*self.proven, *self.claimed, *self.disputed]


class Taught(NamedTuple):
    """Whom a lesson of good mail makes known."""

    lesson: Lesson
    names: Sequence[str]
    beyond_address: bool  # From does not tell which mail that is: a discussion list's, or a machine's


class Strangers:
    def __init__(self, database: SqliteFile, rules: UserRules, set_aside: Container[int]) -> None:
        self._known = KnownSenders(database)
        self._contacts = Contacts(database)
        self._lessons = LessonLog(database)
        self._rules = rules
        self._set_aside = set_aside

    def reason_to_hold(
        self, message: ParsedMessage, reputation: Reputation, score: Score | None
    ) -> str | None:
        """Return why this message has to wait in Unsure though nothing else speaks against it, or None."""
        origin = message.origin
        writers = [_writer(message)]
        # An address in the text makes no form of a sender who also writes without one.
        if origin.on_behalf_of not in (origin.reply_to.address, origin.reply_to.domain):
            writers.append(origin.author.address)
        names = [name for writer in writers for name in self._writers_names(message, writer).all]
        recent = self._recent_names(reputation, origin.on_behalf_of)

        def knows(names: Sequence[str]) -> bool:
            return not recent.isdisjoint(names) or self._known.knows(names, self._set_aside)

        if knows([*names, *_lists_names(message).all]) or self._is_users_own(message):
            return None
        if self.is_reply(message):
            return None
        if self._is_disputed(message) or knows([f"proven {writer}" for writer in writers]):
            return UNPROVEN
        if self._is_written_to(message, writers[-1]):
            disowned = origin.authentication.spf == "softfail" and not origin.authentication.vouches
            return UNPROVEN if disowned else None
        return None if is_genuine_code(message, score) else f"{HELD} {origin.on_behalf_of}".strip()

    def names_earned(self, message: ParsedMessage, source: Source) -> list[str]:
        """Return the names that this good message makes known."""
        writer, mailing_list = self._writers_names(message, _writer(message)), _lists_names(message)
        earned = [name for names in (writer, mailing_list) for name in names.proven or names.claimed]
        if writer.disputed and not writer.claimed and source == Source.USER:
            earned += [*writer.disputed, f"proven {_writer(message)}"]
        return earned

    def taught_by(self, lessons: Sequence[Lesson]) -> Iterator[Taught]:
        """Once the hold is on, mail lets nobody in by lying in the inbox.

        A stranger's gets there as a code, or by being opened before a pass has seen it.
        """
        passive = (Source.KEPT, Source.UNREAD) if self._progress.surveyed else ()
        by_key = {lesson.key: lesson for lesson in lessons if lesson.source not in passive}
        for key, extract in read_extracts(self._lessons, list(by_key)):
            lesson, message = by_key[key], ParsedMessage(extract)
            beyond_address = bool(extract.header("list-post")) or not message.sender
            yield Taught(lesson, self.names_earned(message, lesson.source), beyond_address)

    def is_reply(self, message: ParsedMessage) -> bool:
        """Whether it answers the user's mail. A firm's answer may come from any of its people."""
        cited = message.extract.provenance.cited
        return self._contacts.knows(Contact.MESSAGE_ID, cited) and not self._is_disputed(message)

    def _writers_names(self, message: ParsedMessage, writer: str) -> _Names:
        if not writer:
            return _Names()
        origin = message.origin
        disputed = [f"disputed {writer} via {origin.return_path.domain}"]
        if self._is_disputed(message):
            return _Names(disputed=disputed)
        proven = [f"proven {writer}"] if self._rules.is_proven(origin.authentication) else []
        return _Names(proven, [f"claimed {writer}"], disputed)

    def _is_disputed(self, message: ParsedMessage) -> bool:
        provenance = message.extract.provenance
        checks = provenance.authentication
        failed_spf = checks.spf == "fail" and not self._rules.is_proven(checks)
        return failed_spf or self._rules.may_be_forged(provenance)

    def _is_written_to(self, message: ParsedMessage, writer: str) -> bool:
        """To have written to a shared address is not to have written to all who use it."""
        addresses = writer.split()
        return bool(addresses) and all(self._contacts.knows(Contact.RECIPIENT, [each]) for each in addresses)

    def _is_users_own(self, message: ParsedMessage) -> bool:
        """A note to self, or a copy of sent mail. Spam often claims the user's address, so it needs proof."""
        extract = message.extract
        authors, checks, *_ = extract.provenance
        if checks.may_be_forged or len(authors.addresses) > 1 or not self._rules.is_own(authors.addresses):
            return False
        sent = of_message(extract.header("message-id").strip("<> "), extract.subject)
        return checks.vouches or self._contacts.knows(Contact.SUBJECT, [sent])

    def _recent_names(self, reputation: Reputation, on_behalf_of: str) -> set[str]:
        """Return those of the latest lessons, so that a rescue counts for the very next message."""
        own = [
            lesson
            for lesson, sender in reputation.lessons
            if lesson.number > self._progress.lesson
            and lesson.label == Label.HAM
            and sender.on_behalf_of in ("", on_behalf_of)
        ]
        return self._latest_names.union(*(each.names for each in self.taught_by(own[-_LATEST_OF_SENDER:])))

    @cached_property
    def _progress(self) -> HoldProgress:
        return self._known.progress()

    @cached_property
    def _latest_names(self) -> set[str]:
        numbers = self._known.good_lessons_after(self._progress.lesson)[-_LATEST:]
        counted = [number for number in numbers if number not in self._set_aside]
        lessons = self._lessons.newest(_LATEST, counted, among=True)
        return {name for each in self.taught_by(lessons) for name in each.names}


def _writer(message: ParsedMessage) -> str:
    """A machine's own mail may have no address, as in `root (Cron Daemon)`."""
    return message.origin.writer if message.sender else message.extract.sender.lower().strip()


def _lists_names(message: ParsedMessage) -> _Names:
    """A list is its List-Id together with who sent it on, since anyone can copy the first."""
    extract, origin = message.extract, message.origin
    if not (name := extract.header("list-id").rpartition("<")[2].strip("> ").lower()):
        return _Names()
    checks = origin.authentication
    # Before delivery there may be no Return-Path yet.
    relay = origin.return_path.domain or owner_domain(shown_address(extract.header("sender")).split("@")[-1])
    provers = [domain for domain in (owner_domain(name), relay) if domain in checks.signers]
    provers += [relay] if relay and checks.spf == "pass" else []
    claimed = [] if checks.spf == "fail" or not relay else [f"claimed list {name} via {relay}"]
    return _Names([f"proven list {name} by {domain}" for domain in dict.fromkeys(provers)], claimed)
