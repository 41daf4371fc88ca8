"""What `allow` and `block` have changed. The last change to a sender that was not undone holds."""

from collections.abc import Collection

from hamkeep.store.lessons import IS_ACTIVE
from hamkeep.store.sqlite_file import SqliteFile, placeholders
from hamkeep.terms import Label, Verdict


class Lists:
    """An allowed sender's verdict is ham, and a blocked one's spam."""

    def __init__(self, file: SqliteFile) -> None:
        self._query = file.query

    def active(self, among: Collection[str] | None = None) -> dict[str, Verdict]:
        """Return the senders that are on a list now: all of them, or those among the ones named."""
        chosen = "" if among is None else f"WHERE sender IN ({placeholders(among)})"
        rows = self._query(
            f"SELECT sender, verdict FROM list_changes {chosen} ORDER BY entry", list(among or ())
        )
        return {sender: Verdict(verdict) for sender, verdict in dict(rows).items() if verdict}

    def ever_changed(self) -> set[str]:
        """Return the senders that are on a list, and those that were taken off again."""
        return {sender for (sender,) in self._query("SELECT sender FROM list_changes")}

    def senders_under(self, entry: str) -> set[tuple[str, Label]]:
        """Return the addresses that this entry covers in the active lessons, with their labels."""
        rows = self._query(
            f"""SELECT DISTINCT address, label FROM senders CROSS JOIN lessons USING (key)
            WHERE (address = :entry OR substr(address, :start) IN ('@' || :entry, '.' || :entry)
                AND NOT instr(:entry, '@')) AND {IS_ACTIVE}""",
            {"entry": entry, "start": -len(entry) - 1},
        )
        return {(address, Label(label)) for address, label in rows}

    def is_last_change(self, entry_id: int, sender: str) -> bool:
        return self._query("SELECT max(entry) FROM list_changes WHERE sender = ?", (sender,)) == [(entry_id,)]

    def change(self, entry_id: int, sender: str, verdict: Verdict | None) -> None:
        """Put the sender on a list, or with None take it off."""
        self._query(
            "INSERT INTO list_changes (entry, sender, verdict) VALUES (?, ?, ?)", (entry_id, sender, verdict)
        )

    def undo(self, entry_id: int) -> None:
        self._query("DELETE FROM list_changes WHERE entry = ?", (entry_id,))
