"""Ways to cut a pass short at its nth step. Each returns whether the pass got as far as that step."""

import itertools
import os
import resource
import signal
import traceback
from contextlib import contextmanager, suppress

from hamkeep.errors import HamkeepError
from hamkeep.store.database import Database, StoreFailed
from tests.support.agent import wait_for
from tests.support.proxy import WRITES, drop

_DISK_FULL = 3


def drop_at_command(agent, step):
    """The connection fails, and the agent lives to handle it."""
    with _at_command(agent.proxy, step, drop) as reached:
        try:
            agent.run()
        except HamkeepError:
            if not reached:
                raise
    return bool(reached)


def kill_at_write(agent, step):
    """kill -9 as a command that changes the mailbox is on its way, or its answer is. Later ones are lost."""
    return _kill_at_write(agent, step, drop)


def kill_in_mid_pipeline(agent, step):
    """Likewise, but the server goes on with all that it has been sent."""
    killed = _kill_at_write(agent, step, lambda command: command.session.update(deaf=True))
    wait_for(lambda: not agent.proxy.sessions, poll=0.005)
    return killed


def _kill_at_write(agent, step, then):
    learn, announce = os.pipe()

    def kill(command):
        os.kill(int(os.read(learn, 20)), signal.SIGKILL)
        then(command)

    try:
        with _at_command(agent.proxy, step, kill, only=WRITES):
            return _ends_early(agent, lambda: os.write(announce, b"%d" % os.getpid()))
    finally:
        os.close(announce)
        os.close(learn)


def kill_at_commit(agent, step):
    return _at_commit(agent, step, lambda: os.kill(os.getpid(), signal.SIGKILL))


def fill_disk_at_commit(agent, step):
    """From this step on, no file can be written to."""
    return _at_commit(agent, step, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))


CUTS = (drop_at_command, kill_at_write, kill_in_mid_pipeline, kill_at_commit)


def _at_commit(agent, step, strike):
    """Just before it, with all its work done. A write outside any transaction is a commit too."""
    steps = itertools.count()
    transaction, execute = Database.transaction, Database.execute
    depth = 0

    def count_step():
        if not depth and next(steps) == step:
            strike()

    @contextmanager
    def mortal_transaction(database):
        nonlocal depth
        with transaction(database):
            depth += 1
            try:
                yield
            finally:
                depth -= 1
            count_step()

    def mortal_execute(database, statement, *parameters):
        if statement.is_dml:
            count_step()
        return execute(database, statement, *parameters)

    def prepare():
        Database.transaction, Database.execute = mortal_transaction, mortal_execute

    return _ends_early(agent, prepare)


@contextmanager
def _at_command(proxy, step, strike, only=None):
    """A write is two steps: before the server acts, and after. For a read, nobody can tell those apart."""
    steps = itertools.count()
    reached = []

    def count_step(command):
        if next(steps) == step:
            reached.append(command)
            strike(command)

    def quirk(command, forward):
        if command.name in WRITES:
            count_step(command)
        responses = forward(command)
        if only is None or command.name in only:
            count_step(command)
        return responses

    proxy.quirks.insert(0, quirk)
    try:
        yield reached
    finally:
        proxy.quirks.remove(quirk)


def _ends_early(agent, prepare):
    """A pass in a forked process: the death is real, without the cost of starting Python."""
    agent.proxy.commands.clear()
    if (child := os.fork()) == 0:
        status = 1
        try:
            prepare()
            agent.run()
            status = 0
        except StoreFailed:
            status = _DISK_FULL if resource.getrlimit(resource.RLIMIT_FSIZE) == (0, 0) else 1
        except BaseException:
            with suppress(OSError):
                os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, _DISK_FULL, -signal.SIGKILL), "the pass failed by itself"
    return status != 0
