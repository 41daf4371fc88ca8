"""The one row that describes the account as a whole."""

from dataclasses import asdict, fields, replace
from typing import Any

from sqlalchemy import insert, select

from hamkeep.store.database import Database
from hamkeep.store.records import Health
from hamkeep.store.schema import health

_READ = select(*(health.c[field.name] for field in fields(Health)))
_WRITE = insert(health).prefix_with("OR REPLACE")


class HealthRecord:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self) -> Health:
        rows = self._database.rows(_READ)
        return Health(*rows[0]) if rows else Health()

    def update(self, **changes: Any) -> None:
        with self._database.transaction():
            self._database.execute(_WRITE, asdict(replace(self.read(), **changes)) | {"id": 1})
