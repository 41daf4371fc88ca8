"""Sharing the accounts out among several processes."""

import hashlib
import re
from typing import NamedTuple, Self

from hamkeep.errors import UsageError


class Shard(NamedTuple):
    number: int  # from 1
    shards: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """0/N is another name for N/N, so that numbering from 0 covers all accounts too."""
        numbers = re.fullmatch(r"([0-9]{1,6})/([1-9][0-9]{0,5})", text)
        if not numbers or int(numbers[1]) > int(numbers[2]):
            raise UsageError(f"--shard {text}: write I/N with I from 1 to N, as in 2/4")
        return cls(int(numbers[1]) or int(numbers[2]), int(numbers[2]))

    def holds(self, account_name: str) -> bool:
        """By the name alone, so no other account's coming or going changes it.

        The shard that draws highest gets it. So a further shard takes some from each, and no others move.
        """

        def draw(number: int) -> bytes:
            return hashlib.sha256(f"{number} {account_name.casefold()}".encode()).digest()

        return max(range(1, self.shards + 1), key=draw) == self.number
