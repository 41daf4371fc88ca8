"""Reading arrivals, to learn which message each is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from itertools import groupby

from hamkeep.batching import batches
from hamkeep.imap.errors import Refused
from hamkeep.imap.fetching import Contents, Fetched, Unreadable, batch_size
from hamkeep.imap.roles import Layout
from hamkeep.imap.visits import Numbering, Place
from hamkeep.mail.extract import READ_LIMIT
from hamkeep.mail.fingerprint import Fingerprint, identifiable, identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.received import first_received
from hamkeep.mail.verdict_fields import has_signature, signed_verdict
from hamkeep.sorting.digests import recognise_digest
from hamkeep.sorting.observe.dates import header_confirms
from hamkeep.sorting.observe.folders import pass_over
from hamkeep.sorting.reading import flags_of, note_unreadable
from hamkeep.sorting.sent_mail import remember_sent
from hamkeep.sorting.snapshot import Download, numbering, place_in
from hamkeep.sorting.tools import BULK, Effort, Tools
from hamkeep.store.messages import Namesake
from hamkeep.store.records import Copy, Delivery, Discovery, Folder
from hamkeep.store.signing_key import read_signing_key
from hamkeep.store.uid_sets import without
from hamkeep.terms import Progress, Role, Verdict

_GLANCE = 16_384  # enough to identify nearly every message; the rest are read again at full length
_MOST_HELD_BYTES = 2**24
_MOST_A_COMMIT = 250


class _Why(Enum):
    ARRIVED = auto()
    RETRY = auto()
    BACKLOG = auto()


class Identifier:
    """It commits as it goes, so that a stopped first run resumes where it was."""

    def __init__(self, tools: Tools, layout: Layout, now: float, progress: Progress) -> None:
        self.contents: dict[Place, Download] = {}
        self._tools = tools
        self._layout = layout
        self._now = now
        self._progress = progress
        self._room = _MOST_HELD_BYTES

    @contextmanager
    def identifying(self, arrivals: Mapping[Folder, Sequence[int]]) -> Iterator[set[Folder]]:
        """Yield the folders that could not be read. The block is committed with the last of the messages."""
        with ExitStack() as last_commit:
            failed = self._identify(arrivals, _Why.ARRIVED, last_commit)
            with self._tools.state.database.transaction():
                yield failed

    def retry(self, folders: Mapping[str, Folder]) -> dict[str, int]:
        """Try again what could not be fetched. Returns the highest UID that is left in each folder."""
        table = self._tools.state.folders
        retries = table.retries()
        by_id = {folder.id: folder for folder in folders.values()}
        due: dict[Folder, list[int]] = {}
        for retry in sorted(retries):
            if retry.due < self._now:
                due.setdefault(by_id[retry.folder_id], []).append(retry.uid)
        if due:
            self._identify(due, _Why.RETRY)
            retries = table.retries()
        return {by_id[retry.folder_id].name: retry.uid for retry in sorted(retries)}

    def identify_unread(self, folders: Mapping[str, Folder]) -> None:
        """All unread mail in the inboxes, however old."""
        table, mailbox = self._tools.state.folders, self._tools.mailbox
        for folder in (folder for folder in folders.values() if folder.role == Role.INBOX):
            (unread,) = mailbox.uids({numbering(folder): folder.messages or 0}, "UNSEEN").values()
            if isinstance(unread, Refused):
                raise unread
            unidentified = without(table.uids(folder), table.identified(folder))
            self._identify({folder: sorted(set(unread).intersection(unidentified.tolist()))}, _Why.BACKLOG)

    def _identify(
        self, wanted: Mapping[Folder, Sequence[int]], why: _Why, last_commit: ExitStack | None = None
    ) -> set[Folder]:
        mailbox = self._tools.mailbox
        folders = {numbering(folder): folder for folder in wanted}
        places = [place_in(folder, uid) for folder, uids in wanted.items() for uid in uids]
        if len(places) > BULK:
            self._tools.announce(Effort.BULK)
        # New mail that is about to be judged is fetched once, at full length.
        judged = {
            name for name, one in folders.items() if one.uidnext and one.role in (Role.INBOX, Role.SPAM)
        }
        size = batch_size(READ_LIMIT if judged else _GLANCE)
        if sum(place.folder not in judged for place in places) > size:
            judged, size = set(), batch_size(_GLANCE)
        failed = set()
        chunks = list(batches(places, size))
        for chunk in self._progress(chunks, "Reading your folders") if len(chunks) > 1 else chunks:
            limit = (
                READ_LIMIT if self._room > 0 and any(place.folder in judged for place in chunk) else _GLANCE
            )
            contents = mailbox.read([place for place in chunk if folders[place.folder] not in failed], limit)
            too_short = [place for place, content in contents.items() if _too_short(content, limit)]
            contents = {place: content for place, content in contents.items() if place not in too_short}
            for longer in batches(too_short, batch_size(READ_LIMIT)):
                failed |= self._record(folders, mailbox.read(longer, READ_LIMIT), READ_LIMIT, why)
            # A refusal can end the pass, and must not take back what was read with it.
            if (
                last_commit
                and chunk is chunks[-1]
                and not any(isinstance(one, Refused) for one in contents.values())
            ):
                last_commit.enter_context(self._tools.state.database.transaction())
            failed |= self._record(folders, contents, limit, why)
        return failed

    def _record(
        self, folders: Mapping[Numbering, Folder], contents: Contents, limit: int, why: _Why
    ) -> set[Folder]:
        state = self._tools.state
        answered = [(place, one) for place, one in sorted(contents.items()) if not isinstance(one, Refused)]
        for some in batches(answered, _MOST_A_COMMIT):
            with state.database.transaction():
                for name, inside in groupby(some, key=lambda pair: pair[0].folder):
                    self._record_in(
                        folders[name], {place.uid: content for place, content in inside}, limit, why
                    )
        refused = {folders[place.folder]: one for place, one in contents.items() if isinstance(one, Refused)}
        for folder, refusal in refused.items():
            pass_over(self._tools, self._layout, folder.name, refusal)
        return set(refused)

    def _record_in(
        self, folder: Folder, contents: Mapping[int, Fetched | Unreadable], limit: int, why: _Why
    ) -> None:
        state = self._tools.state
        fetched = {uid: content for uid, content in contents.items() if isinstance(content, Fetched)}
        for uid in contents.keys() - fetched:
            note_unreadable(self._tools, folder, uid)
        for uid, content in fetched.items():
            found = folder.origin if uid < folder.origin_uidnext else None
            restored = why == _Why.ARRIVED and uid <= folder.highest_uid
            message = RawMessage(content.raw)
            if found == Discovery.RELISTED and header_confirms(message, content.received_at):
                found = Discovery.RENUMBERED
            if self._room > 0 and (limit == READ_LIMIT or len(content.raw) < limit):
                self.contents[place_in(folder, uid)] = Download(message, content.flags)
                self._room -= len(content.raw)
            self._add(folder, uid, content, message, Discovery.RESTORED if restored else found)
            if folder.role == Role.SENT:
                remember_sent(state.contacts, message, content.received_at)
        if (
            folder.origin == Discovery.FIRST_RUN
            and why != _Why.BACKLOG
            and any(uid < folder.origin_uidnext for uid in fetched)
        ):
            state.health.update(first_run_done=False)  # it has more to learn from
        state.folders.add_uids(folder, list(contents))
        state.folders.clear_failures(folder, list(fetched))

    def _add(
        self, folder: Folder, uid: int, content: Fetched, message: RawMessage, origin: Discovery | None
    ) -> None:
        messages, now = self._tools.state.messages, self._now
        fingerprint, received_at = identify(message), first_received(message, content.received_at)
        if known := _recognise(fingerprint, messages.namesakes(fingerprint.header_hash), folder.role):
            message_id = known.id
            messages.seen_again(message_id, fingerprint.body_hash, now)
        else:
            message_id = messages.add(
                fingerprint.key, fingerprint.header_hash, fingerprint.body_hash, received_at, now
            )
            if recognise_digest(self._tools.state.digests, message):
                messages.note_digest(message_id)
            elif delivery := self._delivery(message):
                messages.note_delivery(message_id, delivery)
        # After its last placing even if the clock has been set back, or a drag would teach nothing.
        found_at = max(now, known.since) if known and known.since else now
        flags = flags_of(content.flags)
        copy = Copy(
            folder.name,
            uid,
            folder.role,
            flags,
            received_at,
            found_at,
            content.size,
            origin,
            content.saved_at,
        )
        messages.add_copy(message_id, folder, copy)

    def _delivery(self, message: RawMessage) -> Delivery | None:
        if not has_signature(message) or not (key := read_signing_key(self._tools.account.directory)):
            return None
        signed = signed_verdict(message, key)
        return Delivery(*signed) if signed and signed != (Verdict.HAM, None) else None


def _too_short(content: object, limit: int) -> bool:
    return (
        isinstance(content, Fetched)
        and READ_LIMIT > limit <= len(content.raw)
        and not identifiable(content.raw)
    )


def _recognise(fingerprint: Fingerprint, namesakes: list[Namesake], role: Role) -> Namesake | None:
    for known in namesakes:
        if fingerprint.key == known.key or fingerprint.body_hash == known.body_hash:
            return known
    # Outlook rebuilds the body as it moves a message, and may upload a rescue before deleting the original.
    for known in namesakes if fingerprint.has_received else ():
        rescued = known.role in (Role.SPAM, Role.UNSURE) and role in (Role.INBOX, Role.KEPT)
        if not known.live or known.moving or rescued:
            return known
    return None
