"""The builder's process: it reads one job a line, publishes that account's next model, and answers.

It holds nothing that is not in the lesson log, so it may be killed at any instant.
"""

import json
import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from hamkeep.errors import HamkeepError, describe_error
from hamkeep.store.filings import FilingLog
from hamkeep.store.lessons import LessonLog
from hamkeep.store.sqlite_file import FILE_NAME, REVISION, SqliteFile
from hamkeep.terms import no_progress
from hamkeep.training import registry
from hamkeep.training.building import current_build, load_build, save_build
from hamkeep.training.features import cache_missing_features
from hamkeep.training.filing_builds import current_filing, load_filing, save_filing
from hamkeep.training.fingerprint import filer_fingerprint, model_fingerprint

_NICENESS = 10  # sorting comes first
_UPGRADED = "hamkeep or a plugin has changed since the service started; restart the service"


class Job(NamedTuple):
    database_folder: str
    models_folder: str
    options: dict[str, Any]  # each enabled classifier's table, in their order
    fingerprint: str  # as the service works it out, which may run older code than is now installed
    revision: str = REVISION
    filing: bool = False  # it is the filing model, and `options` holds the filer's table


def build(job: Job) -> None:
    models = Path(job.models_folder)
    if job.filing:
        filer = registry.filer_recipe(next(iter(job.options)), job.options)
        with _opened(job, filer and filer_fingerprint(filer)) as log:
            assert filer
            save_filing(models, current_filing(FilingLog(log.file), filer, load_filing(models, filer)))
    else:
        recipes = registry.recipes(job.options, job.options)
        with _opened(job, model_fingerprint(recipes)) as log:
            save_build(models, current_build(log, recipes, lambda: load_build(models, recipes)))


@contextmanager
def _opened(job: Job, fingerprint: str | None) -> Iterator[LessonLog]:
    """Yield the account's log, with the features of every lesson cached."""
    if (job.fingerprint, job.revision) != (fingerprint, REVISION):
        raise HamkeepError(_UPGRADED)
    with SqliteFile(Path(job.database_folder, FILE_NAME)) as file:
        file.prepare_for_writing()
        log = LessonLog(file)
        cache_missing_features(log, no_progress)
        yield log


class _Forwarder(logging.Handler):
    """The service logs for it, in its own format and under the account's name."""

    def __init__(self, answers: TextIO) -> None:
        super().__init__(logging.WARNING)
        self._answers = answers

    def emit(self, record: logging.LogRecord) -> None:
        print(json.dumps({"warning": record.getMessage()}), file=self._answers, flush=True)


def _read_jobs(jobs: "queue.SimpleQueue[str]") -> None:
    for line in sys.stdin:
        jobs.put(line)
    os._exit(0)  # the service has gone, even if it was killed


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the service gets Ctrl-C too, and ends this process
    if sys.platform != "win32":
        os.nice(_NICENESS)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a plugin prints must not pass for an answer
    logging.getLogger("hamkeep").addHandler(_Forwarder(answers))
    jobs: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_jobs, args=(jobs,), daemon=True).start()
    while True:
        line, failure = jobs.get(), None
        try:
            build(Job(**json.loads(line)))
        except Exception as error:
            failure = describe_error(error)
        print(json.dumps({"failure": failure}), file=answers, flush=True)


if __name__ == "__main__":
    main()
