"""The sender table, the cache of features, the user's moves, filing, and plainer names."""

import sqlalchemy as sa
from alembic import op

from hamkeep.store.search import fold

revision = "0003"
down_revision = "0002"


def _add_looking_after() -> None:
    op.add_column("digest_progress", sa.Column("told_at", sa.Float()))
    op.create_table("awaited_digests", sa.Column("message_id", sa.Text(), primary_key=True))
    op.create_table(
        "known_senders",
        sa.Column("digest", sa.LargeBinary(), primary_key=True),
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("needs_lesson", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "hold_progress",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("progress", sa.Text(), nullable=False),
    )


def _extend_health() -> None:
    op.add_column("health", sa.Column("verified_inbox", sa.Integer()))
    op.add_column("health", sa.Column("blocks_to_apply", sa.Text()))


def _add_awaited_replies() -> None:
    op.create_table(
        "awaited_replies",
        sa.Column(
            "message_id", sa.Integer(), sa.ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("digest", sa.LargeBinary(), primary_key=True),
        sa.Column("is_answer", sa.Boolean(), nullable=False),
    )


def upgrade() -> None:
    _add_looking_after()
    _extend_health()
    _add_awaited_replies()
    _extend_history()
    op.rename_table("intents", "pending_moves")
    op.alter_column("pending_moves", "wished", new_column_name="requested")
    op.alter_column("messages", "adrift_since", new_column_name="missing_since")
    op.drop_index("ix_messages_wish", "messages")
    op.alter_column("messages", "wish", new_column_name="request")
    op.create_index("ix_messages_request", "messages", ["request"])
    op.create_table(
        "senders",
        _key_of_an_extract(),
        sa.Column("address", sa.Text(), index=True),
        sa.Column("failed_dmarc", sa.Boolean()),
        sa.Column("vouched_for", sa.Boolean()),
        sa.Column("on_behalf_of", sa.Text()),
    )
    op.execute("INSERT INTO senders (key) SELECT key FROM extracts")
    op.create_table(
        "features",
        _key_of_an_extract(),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.add_column("messages", sa.Column("folder", sa.Text()))
    op.execute(
        """UPDATE messages SET folder = (
        SELECT name FROM copies JOIN folders ON folders.id = folder_id
        WHERE message_id = messages.id AND folders.role = messages.role
        ORDER BY deleted, found_at DESC LIMIT 1)"""
    )
    op.create_table(
        "user_moves",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("key", sa.LargeBinary(), nullable=False, index=True),
        sa.Column("source", sa.Text()),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
    )
    _add_filing()
    _add_deliveries()


def _add_deliveries() -> None:
    op.add_column("health", sa.Column("spam_folder", sa.Text()))
    op.add_column("health", sa.Column("unsure_folder", sa.Text()))
    op.add_column("messages", sa.Column("delivery_verdict", sa.String(16)))
    op.add_column("messages", sa.Column("delivery_folder", sa.Text()))


def _add_filing() -> None:
    op.add_column("lessons", sa.Column("folder", sa.Text()))
    op.create_index("ix_lessons_folder", "lessons", ["folder", "undone"])
    op.create_table(
        "lesson_versions",
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
    )
    op.add_column("folders", sa.Column("filed_into", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("messages", sa.Column("taught_folder", sa.Text()))
    op.add_column("health", sa.Column("filing_swept_at", sa.Float()))
    op.add_column("health", sa.Column("filing_moves_seen", sa.Integer()))
    op.add_column("history", sa.Column("filed_in", sa.Text()))
    op.add_column("history", sa.Column("filing_reason", sa.Text()))
    op.add_column("history", sa.Column("filing_lesson", sa.Integer()))


def _extend_history() -> None:
    """Link the entries that `undo` treats together, mark warnings, and store what a search compares."""
    for name in ("list_change", "replaces"):
        op.add_column("history", sa.Column(name, sa.Integer()))
    op.add_column("history", sa.Column("warned", sa.Boolean(), nullable=False, server_default="0"))
    op.drop_index("ix_history_listing", "history")
    folded = ["folded_sender", "folded_subject"]
    for name in folded:
        op.add_column("history", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    driver = op.get_bind().connection.driver_connection
    assert driver
    driver.create_function("fold", 1, fold)
    op.execute("UPDATE history SET folded_sender = fold(sender), folded_subject = fold(subject)")
    op.create_index("ix_history_listing", "history", ["at", "id", "event", "verdict", *folded])


def _key_of_an_extract() -> sa.Column[bytes]:
    reference = sa.ForeignKey("extracts.key", ondelete="CASCADE")
    return sa.Column("key", sa.LargeBinary(), reference, primary_key=True)
