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

    def set_block_to_apply(self, sender: str, *, waiting: bool) -> None:
        with self._database.transaction():
            others = [one for one in (self.read().blocks_to_apply or "").splitlines() if one != sender]
            self.update(blocks_to_apply="\n".join(others + [sender] * waiting) or None)
