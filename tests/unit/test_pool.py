"""The pool of workers, and the sharing out of accounts."""

import threading
from collections import Counter

import pytest

from hamkeep.errors import UsageError
from hamkeep.service.pool import Pool
from hamkeep.service.shards import Shard
from hamkeep.sorting.tools import Effort
from tests.support.agent import wait_for


class Job:
    def __init__(self, effort=Effort.ORDINARY, *, held=True, waited=0.0):
        self.effort, self.waited = effort, waited
        self.release = threading.Event()
        self.at_work, self.done = False, 0
        if not held:
            self.release.set()

    def work(self, announce):
        if self.effort != Effort.ORDINARY:
            announce(self.effort)
        self.at_work = True
        self.release.wait(30)
        self.at_work, self.done = False, self.done + 1

    def seconds_waited(self):
        return self.waited


def finish(pool, jobs):
    for job in jobs:
        job.release.set()
    assert pool.wait(30)


def test_heavy_work_is_bounded_waits_without_a_thread_and_holds_up_no_other():
    pool, before = Pool(4), threading.active_count()
    heavy = [Job(Effort.BULK) for _ in range(50)]
    others = [Job(held=False), Job(held=False)]
    for job in heavy + others:
        pool.submit(job)
    wait_for(lambda: all(job.done for job in others) and pool.queued == 48)
    wait_for(lambda: threading.active_count() <= before + 2)
    assert sum(job.at_work for job in heavy) == 2
    finish(pool, heavy)
    assert [job.done for job in heavy] == [1] * 50


def test_ordinary_passes_are_bounded_and_new_mail_goes_first():
    pool, (first, poll, news) = Pool(1), (Job() for _ in range(3))
    pool.submit(first)
    pool.submit(poll)
    pool.submit(news, urgent=True)
    assert pool.queued == 2
    first.release.set()
    wait_for(lambda: news.at_work)
    assert pool.queued == 1
    finish(pool, [poll, news])


@pytest.mark.parametrize("effort", Effort)
def test_a_pass_that_hangs_gives_up_its_slot(effort):
    pool, hanging, other = Pool(1), [Job(effort, waited=60) for _ in range(20)], Job(effort, held=False)
    for job in [*hanging, other]:
        pool.submit(job)
    wait_for(lambda: other.done, seconds=10)
    finish(pool, hanging)


def test_news_during_a_pass_brings_exactly_one_more():
    pool, job = Pool(4), Job()
    pool.submit(job)
    for _ in range(5):
        pool.submit(job, urgent=True)
    finish(pool, [job])
    assert job.done == 2


def test_a_restart_during_a_pass_does_not_wait_behind_heavy_work():
    pool, heavy, removed, proceed = Pool(2), Job(Effort.BULK), Job(held=False), threading.Event()
    pool.submit(heavy)
    wait_for(lambda: heavy.at_work)

    def turn_out_heavy(announce):
        del removed.work
        proceed.wait(30)
        announce(Effort.BULK)

    removed.work = turn_out_heavy
    pool.submit(removed)
    pool.restart(removed)
    proceed.set()
    wait_for(lambda: removed.done, seconds=5)
    finish(pool, [heavy])


def shard_of(name, shards):
    (number,) = (number for number in range(1, shards + 1) if Shard(number, shards).holds(name))
    return number


def test_every_account_is_in_one_shard_and_a_further_shard_moves_only_its_own():
    names = [f"member{number}@example.org" for number in range(1000)]
    assert all(200 < size < 300 for size in Counter(shard_of(name, 4) for name in names).values())
    assert all(shard_of(name, 5) in (shard_of(name, 4), 5) for name in names)


def test_an_accounts_shard_is_the_same_in_every_release():
    assert [shard_of(name, 4) for name in ("ann", "bob", "cy", "di", "home")] == [1, 1, 2, 3, 1]


def test_shards_may_be_numbered_from_zero():
    assert Shard.parse("0/3") == Shard.parse("3/3")


@pytest.mark.parametrize("text", ["3/2", "1/0", "2", "-1/2", "a/b", "1/2/3"])
def test_a_wrong_shard_is_refused(text):
    with pytest.raises(UsageError, match="I/N"):
        Shard.parse(text)
