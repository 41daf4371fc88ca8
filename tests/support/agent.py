"""hamkeep on one user's mailbox: in this process for speed, or as the real command."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

from hamkeep.app.digest.sending import send_if_due
from hamkeep.config import load_config
from hamkeep.filter.filter import Filter
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.database import FILE_NAME, open_database
from hamkeep.store.filings import FilingLog
from hamkeep.store.lessons import LessonLog
from hamkeep.terms import Source
from tests.support import in_process
from tests.support.proxy import Proxy

HAMKEEP = (sys.executable, "-m", "hamkeep")


def key_of(raw):
    return identify(RawMessage(raw)).key


def wait_for(condition, seconds=60, poll=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(poll)
    return result


def write_config(path, accounts, **top):
    """Settings are nested dictionaries, in which None leaves a key out."""

    def toml(value):
        if isinstance(value, dict):
            return f"{{{', '.join(pairs(value))}}}"
        return json.dumps(value, default=str, ensure_ascii=False)

    def pairs(table):
        return [f"{key} = {toml(value)}" for key, value in table.items() if value is not None]

    lines = pairs({"state_dir": path.parent / "state"} | top)
    for name, settings in accounts.items():
        lines += [f"[accounts.{name}]", *pairs(settings)]
    path.write_text("\n".join([*lines, ""]), encoding="utf-8")
    path.chmod(0o600)


class Agent(ExitStack):
    """Its account is named `home`, and reaches the server through `proxy`."""

    def __init__(self, user, directory, filter_type=Filter, **settings):
        super().__init__()
        self.filter_type = filter_type
        self.program = HAMKEEP
        self.may_add_digests = self.may_mark_read = False  # whether the user has ever asked for that
        self.user = user
        self.clock = user.clock
        self.clock_error = 0  # how many seconds the agent's machine is ahead of the server
        self.proxy = self.enter_context(Proxy(user.server))
        directory.mkdir(parents=True, exist_ok=True)
        self.config_file = directory / "config.toml"
        self.account_folder = directory / "state/home"
        self.database_file = self.account_folder / FILE_NAME
        self.settings = {
            "host": user.server.host,
            "port": self.proxy.port,
            "security": "none",
            "username": user.name,
            "password": user.password,
        }
        self.configure(**settings)

    def configure(self, **settings):
        """Change keys of [accounts.home], as in `configure(folders={"spam": "Bulk"}, password=None)`."""
        self.settings |= settings
        self.may_add_digests |= bool(settings.get("digest"))
        self.may_mark_read |= bool(settings.get("mark_spam_read"))
        write_config(self.config_file, {"home": self.settings})

    @property
    def account(self):
        return load_config(self.config_file).accounts["home"]

    def sorter(self, **options):
        usual = {"clock": lambda: self.clock() + self.clock_error, "sleep": self.clock.advance}
        usual["filter_type"] = self.filter_type
        return Sorter(self.account, **usual | options)

    def run(self, **options):
        """One pass from a cold start, as `run --once` makes. Afterwards `proxy.commands` are this pass's."""
        self.proxy.commands.clear()
        with self.sorter() as sorter:
            report = sorter.run_pass(**options)
            send_if_due(sorter, sleep=self.clock.advance)
            return report

    def first_run(self, **seed):
        self.old_ham, self.old_spam = self.user.seed(**seed)
        self.run()
        return self

    def health(self):
        return self._rows("SELECT * FROM health")[0]

    def lessons(self):
        """Those that stand, by the key of their message."""
        with open_database(self.account.directory) as database:
            return {lesson.key: lesson for lesson in LessonLog(database).active()}

    def filing_lessons(self):
        """The folder of each that stands, by the key of its message."""
        with open_database(self.account.directory) as database:
            return {lesson.key: lesson.folder for lesson in FilingLog(database).active()}

    def lesson_log(self):
        """Every entry as (key, label, source), replaced ones too, so that a double lesson would show."""
        rows = self._rows(
            "SELECT key, coalesce(label, folder), source FROM lessons WHERE NOT undone ORDER BY number"
        )
        return [(key, label, Source(source)) for key, label, source in rows]

    def history(self):
        return [dict(row) for row in self._rows("SELECT * FROM history ORDER BY id")]

    def _rows(self, query):
        if not self.database_file.exists():
            return []
        with closing(sqlite3.connect(self.database_file)) as database:
            database.row_factory = sqlite3.Row
            return database.execute(query).fetchall()

    def cli(self, *arguments, expect=0, input=None):
        """Run a command to its end. `expect=None` takes any exit status."""
        self.may_add_digests |= arguments[0] == "digest"
        if self.program == HAMKEEP and arguments[0] != "run":  # only `run` needs a process of its own
            with patch.dict(os.environ, self._environment()):
                return in_process.hamkeep(*arguments, stdin=input, expect=expect)
        result = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self._environment(),
            input=input,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert expect in (None, result.returncode), result.stderr
        return result

    def json(self, *arguments, expect=0):
        return json.loads(self.cli(*arguments, "--json", expect=expect).stdout)

    def status(self):
        return self.json("status", expect=None)["accounts"]["home"]

    def service(self, *arguments):
        """`hamkeep run` in the background, for the length of a `with` block."""
        return running([*self.program, "run", *arguments], self._environment())

    def _environment(self):
        return os.environ | {"HAMKEEP_CONFIG": str(self.config_file)}


class Service:
    def __init__(self, process, output):
        self.process = process
        self._output = output

    def log(self):
        return os.pread(self._output.fileno(), 1 << 24, 0).decode(errors="replace")

    def reload(self):
        """Returns what it says about that."""
        said = self.log().count("reloaded")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log().count("reloaded") > said)
        return [line for line in self.log().splitlines() if "reloaded" in line][-1]

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)


@contextmanager
def running(command, environment=None):
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process,
    ):
        service = Service(process, output)
        try:
            yield service
        except BaseException as error:
            error.add_note(service.log()[-4000:])
            raise
        finally:
            process.kill()
