"""The one row that describes the account as a whole."""

from typing import Any

from sqlalchemy import insert

from hamkeep.store.database import Database
from hamkeep.store.readers import HealthReader
from hamkeep.store.schema import health

_WRITE = insert(health).prefix_with("OR REPLACE")


class HealthRecord(HealthReader):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._database = database

    def update(self, **changes: Any) -> None:
        with self._database.transaction():
            self._database.execute(_WRITE, vars(self.read()) | changes | {"id": 1})
