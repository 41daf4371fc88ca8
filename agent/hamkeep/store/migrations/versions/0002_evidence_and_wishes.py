"""What tells a user's act from a delivery, and what the user asks for while the service runs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "health": [sa.Column("newest_received", sa.Float()), sa.Column("first_received", sa.Float())],
        "folders": [_zero("unseen_departures", sa.Integer), _zero("gappiness", sa.Integer)],
        "messages": [
            sa.Column("came_from", sa.String(16)),
            sa.Column("received_at", sa.Float()),
            sa.Column("wish", sa.Integer()),
            _zero("is_digest", sa.Boolean),
        ],
        "copies": [
            _zero("junk", sa.Boolean),
            _zero("not_junk", sa.Boolean),
            sa.Column("saved_at", sa.Float()),
            _zero("brought", sa.Boolean),
        ],
        "history": [sa.Column("preview", sa.Text()), _zero("made_read", sa.Boolean)],
        "intents": [_zero("wished", sa.Boolean), sa.Column("seen", sa.Boolean())],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.alter_column("messages", "torn_since", new_column_name="adrift_since")
    op.create_index("ix_messages_wish", "messages", ["wish"])
    op.create_table("doubted_folders", sa.Column("name", sa.Text(), primary_key=True))
    op.create_table(
        "list_changes",
        sa.Column("entry", sa.Integer(), primary_key=True),
        sa.Column("sender", sa.Text(), nullable=False, index=True),
        sa.Column("verdict", sa.String(16)),
    )
    op.create_table(
        "digest_progress",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("period_began", sa.Float()),
        sa.Column("told", sa.Integer()),
        sa.Column("awaited_id", sa.Text()),
        sa.Column("telling", sa.Integer()),
        sa.Column("inbox_uidnext", sa.Integer()),
        sa.Column("retry_at", sa.Float()),
        sa.Column("refusal", sa.Text()),
    )
    op.drop_index("ix_history_at", "history")
    op.create_index("ix_history_listing", "history", ["at", "id", "event", "verdict", "sender", "subject"])

    op.execute("UPDATE intents SET wished = undoing")
    op.execute(
        "UPDATE messages SET received_at ="
        " (SELECT received_at FROM copies WHERE message_id = messages.id ORDER BY found_at LIMIT 1)"
    )
    op.execute(
        "UPDATE messages SET adrift_since = changed_at WHERE id NOT IN (SELECT message_id FROM copies)"
    )
    # Sent mail is read once more, to learn who each message was to.
    for table in ("copies", "unreadable"):
        op.execute(f"DELETE FROM {table} WHERE folder_id IN (SELECT id FROM folders WHERE role = 'sent')")
    op.execute("DELETE FROM folders WHERE role = 'sent'")
    op.execute(
        "UPDATE health SET first_received = first_run_at,"
        " newest_received = (SELECT max(received_at) FROM copies)"
    )


def _zero(name: str, kind: type[sa.Integer | sa.Boolean]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default="0")
