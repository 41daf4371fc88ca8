"""Bringing a database to today's schema. Imported only when needed, as Alembic is slow to load."""

import threading
from pathlib import Path

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from hamkeep.store.database import Database, StoreFailed

# Alembic's `op` is one global, and accounts are opened from several threads.
_one_at_a_time = threading.Lock()


def scripts() -> ScriptDirectory:
    return ScriptDirectory(Path(__file__).parent)


def migrate(database: Database, revision: str | None) -> None:
    """Upgrade from `revision` in one transaction."""
    with _one_at_a_time:
        directory = scripts()
        if revision is not None and revision not in {step.revision for step in directory.walk_revisions()}:
            raise StoreFailed(f"{database.path} was written by a newer hamkeep; upgrade hamkeep to use it")
        with database.transaction():
            database.execute(text("CREATE TABLE IF NOT EXISTS alembic_version (version_num TEXT NOT NULL)"))
            # Read again under the lock, since another process may have just migrated.
            current = database.scalar(text("SELECT version_num FROM alembic_version"))
            steps = list(directory.iterate_revisions("head", current))
            with database.explained(), Operations.context(MigrationContext.configure(database.connection)):
                for step in reversed(steps):
                    step.module.upgrade()
            database.execute(text("DELETE FROM alembic_version"))
            head = {"head": directory.get_current_head()}
            database.execute(text("INSERT INTO alembic_version VALUES (:head)"), head)
