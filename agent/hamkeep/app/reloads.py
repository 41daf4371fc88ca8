"""Whether the services run what the configuration file says."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from hamkeep.config import Config
from hamkeep.config.loading import likely_state_dir
from hamkeep.service.presence import Record, services


class Reloads(NamedTuple):
    needed: bool  # the file differs from what runs
    errors: list[str]  # why the last one failed, once for all the services that say the same


def reloads(config: Config, accounts: Collection[str], records: Sequence[Record]) -> Reloads:
    """Of the live services that have these accounts, or that run this file and have yet to hear of them."""
    file, wanted = str(config.path.resolve()), set(accounts)
    concerned = [
        record
        for record in records
        if record.alive and (record.config_file == file or not wanted.isdisjoint(record.accounts))
    ]
    return Reloads(
        any(record.config_digest != config.digest for record in concerned),
        sorted({record.reload_error for record in concerned if record.reload_error}),
    )


def is_in_use(config_file: Path) -> bool:
    """Whether a live service was started from this file, which may since have been broken."""
    file = str(config_file.resolve())
    return any(each.alive and each.config_file == file for each in services(likely_state_dir(config_file)))
