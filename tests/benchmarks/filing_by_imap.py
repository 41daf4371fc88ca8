"""Filing as a user lives with it, through Dovecot. docs/benchmarks.md gives the method.

python -m tests.benchmarks.filing_by_imap INDEX...

Each index has `FOLDER PATH` lines in date order. It exits 1 if a target is missed.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from imapclient import SEEN

from hamkeep.batching import batches
from tests.support.agent import Agent, key_of
from tests.support.clock import DAY, Clock
from tests.support.servers import Dovecot, scratch_directory
from tests.support.user import User

_A_DAY = 15  # messages
_LEAST_RIGHT, _LEAST_FILED = 0.93, 0.45


def main(indexes):
    results = []
    with Dovecot() as server:
        for index in indexes:
            outcomes = _live(server, _filed_mail(index / "index" if index.is_dir() else index))
            filed = outcomes["right"] + outcomes["wrong"]
            results.append((filed / outcomes.total(), outcomes["right"] / (filed or 1)))
            share, right = results[-1]
            print(
                f"{index.name:<12} {share:6.1%} filed, {right:6.1%} of that rightly  {dict(outcomes)}",
                flush=True,
            )
    mean = fmean(share for share, _ in results)
    print(f"{'Mean':<12} {mean:6.1%} filed")
    return int(mean < _LEAST_FILED or any(right < _LEAST_RIGHT for _, right in results))


def _filed_mail(index):
    """Return (folder, message) pairs, each message once."""
    pairs = (line.rsplit(" ", 1) for line in index.read_text().splitlines())
    mail = (("Filed/" + re.sub(r"\W", "_", name), (index.parent / path).read_bytes()) for name, path in pairs)
    return list({key_of(raw): (folder, raw) for folder, raw in mail}.values())


def _live(server, mail):
    """The first half is in its folders. Each day the user reads the new mail, and drags what is misplaced."""
    old, new = mail[: len(mail) // 2], mail[len(mail) // 2 :]
    clock, outcomes = Clock(days_ago=len(new) // _A_DAY + 30), Counter()
    with User(server, clock) as user, scratch_directory() as folder, Agent(user, folder) as agent:
        user.create(*{name for name, _ in mail})
        for number, (name, raw) in enumerate(old):
            user.deliver(raw, name, flags=[SEEN], age=(len(old) - number) * DAY / _A_DAY)
        agent.configure(file_into=["Filed/*"])
        with agent.sorter() as sorter:
            sorter.run_pass()
            for day in batches(new, _A_DAY):
                clock.advance(DAY)
                keys = [key_of(user.deliver(raw)) for _, raw in day]
                sorter.run_pass()
                for key, (home, _) in zip(keys, day, strict=True):
                    (copy,) = sorter.state.messages.with_key(key).copies
                    wrong = "wrong" if copy.folder.startswith("Filed/") else copy.folder
                    outcomes["right" if copy.folder == home else wrong] += 1
                    user.imap.select_folder(copy.folder)
                    user.imap.add_flags([copy.uid], [SEEN])
                    if copy.folder != home:
                        user.imap.move([copy.uid], home)
                sorter.run_pass()
    return outcomes


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]) if sys.argv[1:] else __doc__)
