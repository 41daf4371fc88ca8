"""What `allow` and `block` have changed. The last change to a sender that was not undone stands."""

from collections.abc import Collection

from sqlalchemy import bindparam, delete, insert, select

from hamkeep.store.database import Database
from hamkeep.store.schema import list_changes
from hamkeep.terms import Verdict

_ALL = select(list_changes.c.sender, list_changes.c.verdict).order_by(list_changes.c.entry)
_ABOUT = _ALL.where(list_changes.c.sender.in_(bindparam("senders", expanding=True)))


class Lists:
    """An allowed sender's verdict is ham, and a blocked one's spam."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def active(self, among: Collection[str] | None = None) -> dict[str, Verdict]:
        rows = (
            self._database.rows(_ALL)
            if among is None
            else self._database.rows(_ABOUT, {"senders": list(among)})
        )
        return {sender: verdict for sender, verdict in dict(rows).items() if verdict}

    def ever_changed(self) -> set[str]:
        """With those that were taken off again."""
        return {sender for sender, _ in self._database.rows(_ALL)}

    def change(self, entry_id: int, sender: str, verdict: Verdict | None) -> None:
        """None takes the sender off."""
        self._database.execute(
            insert(list_changes), {"entry": entry_id, "sender": sender, "verdict": verdict}
        )

    def undo(self, entry_id: int) -> None:
        self._database.execute(delete(list_changes).where(list_changes.c.entry == entry_id))
