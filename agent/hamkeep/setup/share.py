"""Which accounts one installed service runs."""

import re
from dataclasses import dataclass

from hamkeep.config import Account, Config
from hamkeep.errors import UsageError
from hamkeep.service.shards import Shard


@dataclass(frozen=True)
class Share:
    """One account, one shard, or with neither, all accounts."""

    account: str | None = None
    shard: str | None = None  # I/N

    def __post_init__(self) -> None:
        if self.shard is None:
            return
        if self.account:
            raise UsageError("give only one of --account and --shard")
        Shard.parse(self.shard)

    @property
    def label(self) -> str:
        if self.shard:
            return f"hamkeep.{self.shard.replace('/', '-of-')}"
        # To systemd an @ would make it an instance of a template.
        plain = re.sub(r"[^A-Za-z0-9_.-]", lambda char: f"_{char[0].encode().hex()}_", self.account or "")
        return f"hamkeep-{plain}" if plain else "hamkeep"

    @property
    def options(self) -> list[str]:
        """For `run`."""
        if self.shard:
            return ["--shard", self.shard]
        return ["--account", self.account] if self.account else []

    def accounts(self, config: Config) -> list[Account]:
        """Those that it may come to run."""
        return config.select(self.account) if self.account else list(config.accounts.values())

    def overlaps(self, other_label: str) -> bool:
        """Services stand side by side only as single accounts, or as shards of the same number."""
        return _family(self.label) != _family(other_label)


def _family(label: str) -> str:
    return re.sub(r"^(hamkeep-).*|^(hamkeep\.)\d+", r"\1\2", label)
