"""State that cannot be trusted stops the account. It is never taken for empty."""

import itertools
import sqlite3
import stat
from contextlib import closing

import pytest

from hamkeep.errors import HamkeepError
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from tests.support.cuts import fill_disk_at_commit
from tests.support.mail import doubtful, ham, spam
from tests.support.servers import flavours
from tests.support.story import expecting, learns, moves


def emptied(data):
    return b""


def cut_short(data):
    return data[: len(data) // 2]


def overwritten(data):
    return b"\xa5" * len(data)


def holed(data):
    quarter = len(data) // 4
    return data[:quarter] + bytes(quarter) + data[2 * quarter :]


DAMAGE = [emptied, cut_short, overwritten, holed]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_stops_the_account_and_is_left_as_it_is(scripted, trained, user, damage):
    user.deliver(spam())
    path = trained.database_file
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(HamkeepError, match="damaged"):
        trained.run()
    assert trained.proxy.writes() == []
    assert path.read_bytes() == damaged


def test_a_database_from_a_newer_version_is_refused_untouched(scripted, trained, user):
    user.deliver(spam())
    with closing(sqlite3.connect(trained.database_file)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = trained.database_file.read_bytes()
    with pytest.raises(HamkeepError, match="newer"):
        trained.run()
    assert trained.proxy.writes() == []
    assert trained.database_file.read_bytes() == before


def test_without_its_database_it_starts_again_and_leaves_rescued_mail_alone(scripted, trained, user):
    rescued = user.deliver(spam())
    trained.run()
    user.drag(rescued, "INBOX")
    trained.database_file.unlink()
    trained.run()
    trained.run()
    assert user.where(rescued) == ["INBOX"]


@pytest.mark.parametrize("server", flavours("dovecot"), indirect=True)
def test_the_disk_fills_at_any_commit(scripted, trained, user):
    for step in itertools.count():
        rescued = user.deliver(ham(), "Unsure")
        trained.run()
        user.drag(rescued, "INBOX", source="Unsure")
        junk = user.deliver(spam())
        with expecting(trained, moves(junk, "Junk") + learns(rescued, "ham"), step):
            if not fill_disk_at_commit(trained, step):
                break
            assert step or trained.proxy.writes() == []
            trained.run()
    assert step > 0


def test_a_damaged_checkpoint_is_rebuilt_to_the_same_scores(trained, user):
    def score():
        with trained.sorter() as sorter:
            sorter.run_pass()
            sorter.learner.catch_up()
            return sorter.tools.filter().decide(ParsedMessage(probe)).score.log_odds

    probe = read_message(doubtful(subject="cheap garden jackpot"))
    healthy = score()
    for damage in DAMAGE:
        files = [path for path in trained.account.models.rglob("*") if path.is_file()]
        assert files
        for path in files:
            path.write_bytes(damage(path.read_bytes()))
        assert score() == healthy, damage


def test_nobody_else_can_read_the_state(trained):
    directory = trained.account.directory
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [directory, *directory.rglob("*")]}
    assert {name: oct(mode) for name, mode in modes.items() if mode & 0o077} == {}
