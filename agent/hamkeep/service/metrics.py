"""Figures for Prometheus. They are totals over the accounts, whose names are often addresses."""

import time
from collections.abc import Callable, Sequence

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)

from hamkeep.api import Label
from hamkeep.service.agent import Agent
from hamkeep.sorting.report import Report
from hamkeep.store.records import Event
from hamkeep.terms import Source, Verdict

_DELAYS = (1, 2, 5, 10, 30, 60, 300, 3600)


class Metrics:
    def __init__(self, agents: Callable[[], Sequence[Agent]], queued: Callable[[], int]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, namespace="hamkeep", registry=registry)

        def gauge(name: str, meaning: str, reading: Callable[[], float]) -> None:
            Gauge(name, meaning, namespace="hamkeep", registry=registry).set_function(reading)

        self._passes = counter("passes", "Passes over an account")
        self._errors = counter("errors", "Passes that failed")
        verdicts = counter("verdicts", "Messages sorted", "verdict")
        self._verdicts = {verdict: verdicts.labels(verdict) for verdict in Verdict}
        self._filed = counter("filed", "Good messages filed into a folder")
        corrections = counter("corrections", "Lessons that users gave by a drag or on the page", "label")
        self._corrections = {Verdict(label): corrections.labels(label) for label in Label}
        answers = counter("spamd_answers", "Messages that a mail server asked about", "verdict")
        self._answers = {verdict: answers.labels(verdict or "none") for verdict in (*Verdict, None)}
        self._delays = Histogram(
            "hamkeep_delivery_to_verdict_seconds",
            "From the server's date on a message until its verdict",
            buckets=_DELAYS,
            registry=registry,
        )
        gauge("accounts", "Accounts that this process works", lambda: len(agents()))
        gauge(
            "accounts_failing",
            "Those whose last pass failed",
            lambda: sum(bool(one.error) for one in agents()),
        )
        gauge("accounts_queued", "Those that wait for a worker", queued)
        gauge(
            "unsure_waiting", "Messages in the unsure folders", lambda: sum(one.waiting for one in agents())
        )
        gauge(
            "last_pass_timestamp_seconds",
            "The last good pass of the account that has gone longest without one, or else when it was added",
            lambda: min((one.well_at for one in agents()), default=time.time()),
        )

    def count(self, report: Report) -> None:
        self._passes.inc()
        for delay in report.delays:
            self._delays.observe(max(0, delay))
        for entry in report.entries:
            if entry.verdict and entry.event == Event.SORTED:
                self._verdicts[entry.verdict].inc()
                self._filed.inc(bool(entry.filed_in))
            elif entry.filed_in and not entry.lesson:
                continue  # the user has chosen a folder, and corrected no verdict
            elif entry.verdict and (entry.event == Event.MARKED or entry.reason == Source.USER):
                self._corrections[entry.verdict].inc()

    def count_answer(self, verdict: Verdict | None) -> None:
        """None is for mail that was let through without one."""
        self._answers[verdict].inc()

    def count_error(self) -> None:
        self._errors.inc()

    def text(self) -> bytes:
        return generate_latest(self._registry)
