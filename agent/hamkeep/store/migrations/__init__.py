"""Bringing a database to today's schema. Imported only when needed, as Alembic is slow to load."""

import threading
from pathlib import Path

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

# Alembic's `op` is one global, and accounts are opened from several threads.
_one_at_a_time = threading.Lock()


def scripts() -> ScriptDirectory:
    return ScriptDirectory(Path(__file__).parent)


def is_known(revision: str) -> bool:
    with _one_at_a_time:
        return revision in {step.revision for step in scripts().walk_revisions()}


def upgrade(connection: Connection) -> None:
    """Inside the caller's transaction, from the revision found there: another process may have gone first."""
    current = connection.scalar(text("SELECT version_num FROM alembic_version"))
    with _one_at_a_time, Operations.context(MigrationContext.configure(connection)):
        directory = scripts()
        for step in reversed(list(directory.iterate_revisions("head", current))):
            step.module.upgrade()
        head = directory.get_current_head()
    connection.execute(text("DELETE FROM alembic_version"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:head)"), {"head": head})
