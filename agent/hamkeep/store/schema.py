"""The tables as they are now. A change here needs a migration, and a test holds the two together."""

from enum import StrEnum

from sqlalchemy import (
    Boolean,
    Column,
    Enum,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

from hamkeep.api import Label
from hamkeep.store.records import Discovery, Displacement, Event, MoveStatus, Placer
from hamkeep.terms import Role, Source, Verdict

metadata = MetaData()


def _word(kind: type[StrEnum]) -> Enum:
    return Enum(kind, native_enum=False, length=16, values_callable=lambda members: list(map(str, members)))


health = Table(
    "health",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("first_run_at", Float),
    Column("first_run_done", Boolean, nullable=False),
    Column("has_unidentified", Boolean, nullable=False),
    Column("observed_at", Float),
    Column("synced_at", Float),
    Column("error", Text),
    Column("error_at", Float),
    Column("failures", Integer, nullable=False),
    Column("blocked_until", Float),
    Column("refused_credential", LargeBinary),
    Column("verified_inbox", Integer),
    Column("blocks_to_apply", Text),
    Column("newest_received", Float),
    Column("first_received", Float),
    Column("filing_swept_at", Float),
    Column("filing_moves_seen", Integer),
    Column("spam_folder", Text),
    Column("unsure_folder", Text),
)

# Numbers are never used twice, because checkpoints and the history name lessons by number.
lessons = Table(
    "lessons",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("key", LargeBinary, nullable=False, index=True),
    Column("label", _word(Label)),  # NULL retracts, unless there is a folder
    Column("source", _word(Source), nullable=False),
    Column("at", Float, nullable=False),
    Column("undone", Boolean, nullable=False),
    Column("folder", Text),  # in place of a label, for a filing lesson
    Index("ix_lessons_folder", "folder", "undone"),
    sqlite_autoincrement=True,
)

# Raised with every change to the lessons of a kind, so that a reader need not look through them.
lesson_versions = Table(
    "lesson_versions",
    metadata,
    Column("kind", Text, primary_key=True),  # label or folder
    Column("version", Integer, nullable=False),
)

extracts = Table(
    "extracts",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The sender table: who sent each lesson's message. Joined with the active lessons, it gives a sender's label.
senders = Table(
    "senders",
    metadata,
    Column("key", ForeignKey("extracts.key", ondelete="CASCADE"), primary_key=True),
    Column("address", Text, index=True),  # NULL until it has been read from the extract
    Column("failed_dmarc", Boolean),
    Column("vouched_for", Boolean),
    Column("on_behalf_of", Text),
)

# A cache of what the classifiers read in each extract.
features = Table(
    "features",
    metadata,
    Column("key", ForeignKey("extracts.key", ondelete="CASCADE"), primary_key=True),
    Column("version", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

folders = Table(
    "folders",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", _word(Role), nullable=False),
    Column("uidvalidity", Integer, nullable=False),
    Column("origin", _word(Discovery), nullable=False),
    Column("origin_uidnext", Integer, nullable=False),
    Column("highest_uid", Integer, nullable=False),
    Column("uidnext", Integer),
    Column("messages", Integer),
    Column("uids", LargeBinary, nullable=False),  # every UID dealt with, identified or not
    Column("unseen_departures", Integer, nullable=False, server_default="0"),
    Column("gappiness", Integer, nullable=False, server_default="0"),
    Column("filed_into", Boolean, nullable=False, server_default="0"),
)

# Folders whose names promise good mail, but whose mail scored as spam.
doubted_folders = Table("doubted_folders", metadata, Column("name", Text, primary_key=True))

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("header_hash", LargeBinary, nullable=False, index=True),
    Column("body_hash", LargeBinary, nullable=False),
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("changed_at", Float, nullable=False),
    Column("review_at", Float, index=True),
    Column("displaced", _word(Displacement)),
    Column("role", _word(Role)),
    Column("since", Float),
    Column("by", _word(Placer)),
    Column("settled", Boolean),
    Column("missing_since", Float),
    Column("reversals", Integer),
    Column("may_be_good", Boolean),
    Column("came_from", _word(Role)),
    Column("received_at", Float),
    Column("request", Integer, index=True),  # an entry in the history
    Column("is_digest", Boolean, nullable=False, server_default="0"),
    Column("folder", Text),
    Column("taught_folder", Text),  # where it was when it last gave a filing lesson, or was passed over
    Column("delivery_verdict", _word(Verdict)),
    Column("delivery_folder", Text),
)

user_moves = Table(
    "user_moves",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", LargeBinary, nullable=False, index=True),
    Column("source", Text),
    Column("target", Text, nullable=False),
    Column("at", Float, nullable=False),
)

copies = Table(
    "copies",
    metadata,
    Column("folder_id", ForeignKey("folders.id", ondelete="CASCADE"), primary_key=True),
    Column("uid", Integer, primary_key=True),
    Column("message_id", ForeignKey("messages.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("received_at", Float, nullable=False),
    Column("found_at", Float, nullable=False),
    Column("size", Integer, nullable=False),
    Column("origin", _word(Discovery)),
    Column("seen", Boolean, nullable=False),
    Column("handled", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("junk", Boolean, nullable=False, server_default="0"),
    Column("not_junk", Boolean, nullable=False, server_default="0"),
    Column("saved_at", Float),
    Column("brought", Boolean, nullable=False, server_default="0"),
)

unreadable = Table(
    "unreadable",
    metadata,
    Column("folder_id", ForeignKey("folders.id", ondelete="CASCADE"), primary_key=True),
    Column("uid", Integer, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("retry_at", Float),
)

pending_moves = Table(
    "pending_moves",
    metadata,
    Column("message_id", ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
    Column("source", Text, nullable=False),
    Column("uid", Integer),
    Column("target", Text, nullable=False),
    Column("target_role", _word(Role), nullable=False),
    Column("target_uidnext", Integer, nullable=False),
    Column("by_copy", Boolean, nullable=False),
    Column("at", Float, nullable=False),
    Column("entry", Integer, nullable=False),
    Column("stage", _word(MoveStatus), nullable=False),
    Column("undoing", Boolean, nullable=False),
    Column("requested", Boolean, nullable=False, server_default="0"),
    Column("seen", Boolean),
)

history = Table(
    "history",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("event", _word(Event), nullable=False),
    Column("folder", Text, nullable=False),
    Column("key", LargeBinary, index=True),
    Column("sender", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("verdict", _word(Verdict)),
    Column("score", Float),
    Column("reason", Text),
    Column("target", Text),
    Column("lesson", Integer),
    Column("undone", Boolean, nullable=False),
    Column("explanation", LargeBinary),
    Column("preview", Text),  # the start of the text, for mail that was not left in the inbox
    Column("made_read", Boolean, nullable=False, server_default="0"),
    Column("list_change", Integer),
    Column("replaces", Integer),
    Column("warned", Boolean, nullable=False, server_default="0"),
    Column("filed_in", Text),
    Column("filing_reason", Text),
    Column("filing_lesson", Integer),
    Column("folded_sender", Text, nullable=False, server_default=""),  # see `search.fold`
    Column("folded_subject", Text, nullable=False, server_default=""),
    # Searching and counting read this alone, and not the rows with their explanations.
    Index("ix_history_listing", "at", "id", "event", "verdict", "folded_sender", "folded_subject"),
    sqlite_autoincrement=True,
)

list_changes = Table(
    "list_changes",
    metadata,
    Column("entry", Integer, primary_key=True),  # in the history, which is pruned sooner
    Column("sender", Text, nullable=False, index=True),
    Column("verdict", _word(Verdict)),  # NULL takes it off
)

digest_progress = Table(
    "digest_progress",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("period_began", Float),
    Column("told", Integer),
    Column("awaited_id", Text),
    Column("telling", Integer),
    Column("inbox_uidnext", Integer),
    Column("retry_at", Float),
    Column("refusal", Text),
    Column("told_at", Float),
)

# The Message-IDs of other accounts' digests that are on their way to this inbox.
awaited_digests = Table("awaited_digests", metadata, Column("message_id", Text, primary_key=True))

# For `hold_strangers`: hashes of the senders and lists that good mail has come from. They outlast lessons.
known_senders = Table(
    "known_senders",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("key", LargeBinary, primary_key=True),  # of the message that showed it
    Column("needs_lesson", Boolean, nullable=False),  # it counts only because it was learned as good
)

hold_progress = Table(
    "hold_progress",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("progress", Text, nullable=False),  # `known_senders.HoldProgress`, as JSON
)

# For mail that was sorted into Unsure: the digests that a reply to it would add to the contacts.
awaited_replies = Table(
    "awaited_replies",
    metadata,
    Column("message_id", ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("is_answer", Boolean, nullable=False),  # or else any follow-up: a forward, an automatic reply
)

# Hashes of what the user's sent mail shows: recipients, message ids and their own addresses.
contacts = Table(
    "contacts",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("at", Float, nullable=False),
)
