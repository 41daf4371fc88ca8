"""How long each screen of the page takes to open, over HTTP. docs/benchmarks.md gives the method.

python -m tests.benchmarks.page
"""

import shutil
import sqlite3
import statistics
import sys
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import requests

from hamkeep.app.sign_in import make_link
from hamkeep.demo.showcase import showcase
from hamkeep.store.database import FILE_NAME
from hamkeep.terms import no_progress
from hamkeep.web.server import PageServer
from tests.support.agent import write_config
from tests.support.clock import DAY
from tests.support.page import attributes, free_port, idle_service, texts

ENTRIES, MESSAGES, LESSONS, EXPLAINED, WAITING = 100_000, 30_000, 20_000, 10_000, 500  # the most that is kept
ACCOUNTS = 1000
TARGET_MS = 200
REPEATS = 9

# Made from the demo's real decisions, spread evenly over 90 days. Of the newest, every tenth waits in Unsure.
_FILL = f"""
CREATE TEMP TABLE model AS SELECT row_number() OVER () - 1 AS position, * FROM history WHERE event = 'sorted';
CREATE UNIQUE INDEX temp.by_position ON model (position);
CREATE TEMP TABLE made AS
    WITH RECURSIVE numbers(n) AS (SELECT {ENTRIES} UNION ALL SELECT n - 1 FROM numbers WHERE n > 1)
    SELECT n, randomblob(16) AS key, unixepoch() - n * {90 * DAY / ENTRIES} AS at,
        folder, sender, subject, score,
        iif(n % 10 = 0 AND n <= {10 * WAITING}, 'unsure', iif(verdict = 'spam', 'spam', 'ham')) AS verdict,
        iif(n <= {EXPLAINED}, explanation, NULL) AS explanation
    FROM numbers JOIN model ON position = n % (SELECT count(*) FROM model);
INSERT INTO history (at, event, folder, key, sender, subject, verdict, score, undone, explanation, preview)
    SELECT at, 'sorted', folder, key, sender, subject || ' ' || n, verdict, score, 0, explanation,
        iif(verdict = 'unsure', hex(randomblob(250)), NULL)
    FROM made ORDER BY n DESC;
UPDATE history SET folded_sender = lower(sender), folded_subject = lower(subject);
INSERT INTO messages
    (id, header_hash, body_hash, key, changed_at, role, since, "by", settled, reversals, may_be_good)
    SELECT {ENTRIES} + n, key, key, key, at, iif(verdict = 'ham', 'inbox', verdict), at, 'hamkeep', 1, 0, 0
    FROM made WHERE n <= {MESSAGES};
INSERT INTO copies (folder_id, uid, message_id, received_at, found_at, size, seen, handled, deleted)
    SELECT folders.id, messages.id, messages.id, since, since, 1, 0, 0, 0
    FROM messages JOIN folders USING (role) WHERE messages.id > {ENTRIES};
INSERT INTO lessons (key, label, source, at, undone)
    SELECT key, iif(verdict = 'spam' OR n % 70 = 1, 'spam', 'ham'), iif(n % 70 = 1, 'user', 'kept'), at, 0
    FROM made WHERE n <= {LESSONS} ORDER BY n DESC;
INSERT INTO extracts SELECT key, (SELECT data FROM extracts LIMIT 1) FROM made WHERE n <= {LESSONS};
"""


@contextmanager
def signed_in(service):
    server = PageServer()
    server.follow(service)
    with requests.Session() as http:
        http.trust_env = False
        http.get(make_link(service.config, None, DAY))
        yield lambda path: http.get(service.config.web.url + path)


def measure(get, what, path):
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - start))
    return what, statistics.median(times)


def full_log(config):
    with closing(sqlite3.connect(config.accounts["demo"].directory / FILE_NAME)) as database:
        database.executescript(_FILL)
    with signed_in(idle_service(config.path)) as get:
        assert int(texts(get("/"), ".lead")[0].split()[0]) >= WAITING
        paths = {
            "Review": "/",
            "Review, a late page": "/?page=16",
            "One message": attributes(get("/"), "[data-key=o]", "href")[0],
            "Activity": "/activity",
            "Activity, 80 days back": f"/activity?before={time.time() - 80 * DAY}:1:demo",
            "Activity, a search that finds nothing": "/activity?search=nowhere",
            "Activity, likewise beyond ASCII": "/activity?search=Größe",
            "Activity, a filter that finds nothing": "/activity?show=marked",
            "Overview": "/overview",
            "Lists and lessons": "/lists",
        }
        for what, path in paths.items():
            yield measure(get, what, path)


def many_accounts(config, small_database):
    """No mail server is involved: each account has a stand-in for an agent that has made a pass."""
    names = [f"user{number}" for number in range(ACCOUNTS)]
    accounts = {name: {"host": "imap.example.org", "username": name} for name in names}
    write_config(config.path, accounts, web={"listen": f"127.0.0.1:{free_port()}"})
    service = idle_service(config.path)
    (config.state_dir / names[0]).mkdir()
    shutil.copy(small_database, config.state_dir / names[0] / FILE_NAME)
    service._agents = {
        name: SimpleNamespace(
            name=name, account=account, error=None, passed_at=time.time(), waiting=3, stage=None
        )
        for name, account in service.config.accounts.items()
    }
    with signed_in(service) as get:
        yield measure(get, f"Overview of {ACCOUNTS:,} accounts", "/overview")
        yield measure(get, f"Review, choosing among {ACCOUNTS:,}", "/")
        yield measure(get, f"Review of one of {ACCOUNTS:,}", f"/?account={names[0]}")


def main():
    all_met = True
    with showcase(no_progress) as config:
        small = shutil.copy(config.accounts["demo"].directory / FILE_NAME, config.state_dir / "small")
        for measurements in (full_log(config), many_accounts(config, small)):
            for what, ms in measurements:
                all_met &= (met := ms <= TARGET_MS)
                print(f"{what:<42} {ms:5.0f} ms  [{TARGET_MS} ms: {'met' if met else 'MISSED'}]", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
