"""What filing learns and moves while the user renames folders, drags, taps and undoes."""

import itertools
import random

import pytest

from hamkeep.app import mark
from hamkeep.errors import HamkeepError
from hamkeep.terms import Source
from tests.scenarios.stories.requests import entry_for, undoes
from tests.support import mail
from tests.support.agent import key_of
from tests.support.clock import DAY, Clock
from tests.support.cuts import kill_at_commit
from tests.support.filing import FOLDERS, bulletin, choir, fill_folders, letter, receipt, with_folders
from tests.support.mail import doubtful, spam
from tests.support.providers import GMAIL, GMAIL_SPAM, GmailUser, announcing
from tests.support.proxy import answer
from tests.support.story import saved
from tests.support.user import WAYS

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")
on_both = pytest.mark.parametrize("server", ["dovecot-no-move", "cyrus"], indirect=True)


@pytest.fixture
def filer(agent):
    return with_folders(agent)


@pytest.fixture
def gmail(servers, agent_for, clock):
    with GmailUser(servers(**GMAIL), clock) as user:
        agent = agent_for(user.server, user, file_into=FOLDERS)
        agent.proxy.quirks += [announcing("X-GM-EXT-1"), user.quirk]
        fill_folders(user, 3)
        yield agent.first_run(junk=GMAIL_SPAM)


def arrived(agent, raw):
    raw = agent.user.deliver(raw)
    agent.run()
    return raw


def dragged_and_deleted(agent, *folders):
    """Give each folder an explicit lesson that its mail could not teach again."""
    letters = [agent.user.deliver(letter()) for _ in folders]
    agent.run()
    for raw, folder in zip(letters, folders, strict=True):
        agent.user.drag(raw, folder)
    agent.run()
    for raw in letters:
        agent.user.delete(raw)
    agent.run()


def renamed(agent, new_names):
    """Return the lessons as they should be after these renames."""
    spelt = {agent.user.on_server(old): agent.user.on_server(new) for old, new in new_names.items()}
    return {key: spelt.get(folder, folder) for key, folder in agent.filing_lessons().items()}


def is_explicit(agent, raw, folder):
    return (key_of(raw), agent.user.on_server(folder), Source.USER) in agent.lesson_log()


class TestRenaming:
    def test_two_folders_swap_names(self, filer, user):
        """Not on Cyrus, which gives folders made in one second the same UIDVALIDITY."""
        dragged_and_deleted(filer, "Receipts", "Lists/Choir")
        expected = renamed(filer, {"Receipts": "Lists/Choir", "Lists/Choir": "Receipts"})
        for old, new in (("Receipts", "Aside"), ("Lists/Choir", "Receipts"), ("Aside", "Lists/Choir")):
            user.rename(old, new)
        filer.run()
        assert filer.filing_lessons() == expected

    @pytest.mark.parametrize("flavour", ["dovecot"])
    def test_a_kill_does_not_rename_twice(self, private_server, agent_for):
        agent = with_folders(agent_for(private_server))
        dragged_and_deleted(agent, "Lists/Choir")
        expected = renamed(agent, {"Receipts": "Lists/Shops", "Lists/Choir": "Receipts"})
        agent.user.rename("Receipts", "Lists/Shops")
        agent.user.rename("Lists/Choir", "Receipts")
        with saved(agent) as rewind:
            for step in itertools.count():
                killed = kill_at_commit(agent, step)
                agent.run()
                assert agent.filing_lessons() == expected, step
                if not killed:
                    break
                rewind(server_too=False)
        assert step >= 5

    @on_both
    def test_a_parent_takes_its_children_along(self, filer, user):
        user.create("Lists/Sailing")
        filer.configure(file_into=["*"])
        dragged_and_deleted(filer, "Lists/Choir", "Lists/Sailing")
        expected = renamed(filer, {"Lists/Choir": "Clubs/Choir", "Lists/Sailing": "Clubs/Sailing"})
        user.rename("Lists", "Clubs")
        filer.run()
        assert filer.filing_lessons() == expected

    @on_both
    def test_a_folder_that_is_put_away_and_made_anew_goes_on(self, filer, user):
        before = filer.filing_lessons()
        user.rename("Receipts", "Receipts 2026")
        user.create("Receipts")
        filer.run()
        assert filer.filing_lessons() == before

    def test_a_renumbering_that_hides_a_drag_is_none(self, filer, user):
        bill = user.listing("Receipts")[0].raw
        expected = filer.filing_lessons() | {key_of(bill): "Lists/Sailing"}
        user.create("Lists/Sailing")
        user.drag(bill, "Lists/Sailing")
        user.renumber()
        filer.run()
        assert filer.filing_lessons() == expected

    def test_a_drag_out_of_it_counts(self, filer, user):
        notice = arrived(filer, choir())
        user.rename("Lists/Choir", "Lists/Singing")
        user.drag(notice, "INBOX")
        filer.run()
        assert is_explicit(filer, notice, "INBOX")

    def test_a_label_on_gmail(self, gmail):
        expected = renamed(gmail, {"Lists/Choir": "Lists/Singing"})
        gmail.user.delete(gmail.user.listing("Lists/Choir")[0].raw)
        gmail.run()
        gmail.user.rename("Lists/Choir", "Lists/Singing")
        gmail.run()
        assert gmail.filing_lessons() == expected

    def test_a_deleted_label_leaves_its_lessons_to_no_other(self, gmail):
        before = gmail.filing_lessons()
        gmail.user.remove("Receipts")
        gmail.run()
        assert gmail.filing_lessons() == before

    def test_an_older_export_does_not_bring_the_old_name_back(self, filer, user, tmp_path):
        dragged_and_deleted(filer, "Lists/Choir")
        filer.cli("export", file := tmp_path / "lessons.gz")
        expected = renamed(filer, {"Lists/Choir": "Lists/Singing"})
        user.rename("Lists/Choir", "Lists/Singing")
        filer.run()
        filer.cli("import", file)
        filer.run()
        assert filer.filing_lessons() == expected


class TestDrags:
    @on_both
    @pytest.mark.parametrize("way", WAYS)
    def test_new_mail_that_no_pass_has_seen(self, filer, user, way):
        news = [user.deliver(bulletin()) for _ in range(2)]
        user.create("Lists/Sailing")
        for raw, folder in zip(news, ("Receipts", "Lists/Sailing"), strict=True):
            user.drag(raw, folder, way)
        filer.run()
        assert is_explicit(filer, news[0], "Receipts")
        assert is_explicit(filer, news[1], "Lists/Sailing")

    def test_what_a_rule_files_is_no_drag(self, filer, user):
        user.drag(user.deliver(letter()), "Trash")
        user.deliver(spam(), "Junk")
        by_rule = user.deliver(bulletin(), "Receipts")
        filer.run()
        assert not is_explicit(filer, by_rule, "Receipts")

    def test_mail_that_is_read_and_dragged_after_a_week_counts_in_that_pass(self, filer, user):
        late = arrived(filer, letter())
        filer.clock.advance(9 * DAY)
        user.read(late)
        user.drag(late, "Receipts")
        filer.run()
        assert is_explicit(filer, late, "Receipts")
        assert filer.lessons()[key_of(late)].label == "ham"


class TestTapsAndUndo:
    @on_both
    def test_the_mail_still_comes_to_teach_ham(self, filer, user):
        tapped, confirmed, undone = (arrived(filer, receipt()) for _ in range(3))
        mark.file_in(filer.account, entry_for(filer, tapped), user.on_server("Lists/Choir"))
        mark.file_in(filer.account, entry_for(filer, confirmed), user.on_server("Receipts"))
        undoes(filer, entry_for(filer, undone))
        filer.run()
        for raw in (tapped, confirmed, undone):
            user.read(raw)
        filer.clock.advance(8 * DAY)
        filer.run()
        assert [key_of(raw) in filer.lessons() for raw in (tapped, confirmed, undone)] == [True] * 3

    def test_undoing_a_tap_from_a_folder_that_has_gone_leaves_it_in_the_inbox(self, filer, user):
        bill = arrived(filer, receipt())
        tap = mark.file_in(filer.account, entry_for(filer, bill), "INBOX")
        filer.run()
        user.remove("Receipts")
        filer.cli("undo", tap.id, "--yes")
        assert user.where(bill) == ["INBOX"]

    class TestInRealTime:
        @pytest.fixture
        def clock(self):
            return Clock()

        @pytest.mark.parametrize("seen_first", [False, True])
        def test_a_drag_into_a_new_folder_is_final(self, filer, user, seen_first):
            bill = arrived(filer, receipt())
            tap = mark.file_in(filer.account, entry_for(filer, bill), "Lists/Choir")
            filer.run()
            user.create("Tax")
            user.drag(bill, "Tax")
            if seen_first:
                filer.run()
            undoes(filer, tap.id)
            filer.run()
            assert user.where(bill) == ["Tax"]


class TestAFolderThatTakesNoMail:
    @pytest.fixture
    def bills(self, filer, user):
        def into_receipts(command):
            return "Receipts" in command.arguments

        filer.proxy.on("MOVE", answer("NO [NOPERM] Permission denied"), times=1000, when=into_receipts)
        bills = [user.deliver(receipt(body="paid")) for _ in range(10)]
        with pytest.raises(HamkeepError, match="Receipts"):
            filer.run()
        return bills

    def test_it_holds_up_no_other_move(self, filer, user, bills):
        junk = user.deliver(spam())
        filer.proxy.on("MOVE", answer("NO Try again"), when=lambda command: "Junk" in command.arguments)
        for _ in range(2):
            with pytest.raises(HamkeepError):
                filer.run()
        assert user.where(junk) == ["Junk"]

    def test_after_a_day_its_mail_stays_in_the_inbox(self, filer, user, bills):
        filer.clock.advance(DAY + 1)
        filer.run()
        assert (user.where(bills[0]), filer.health()["error"]) == (["INBOX"], None)
        assert filer.json("explain", entry_for(filer, bills[0]))["folder"] is None


@on_both
def test_a_message_that_comes_twice_is_filed_twice_and_teaches_nothing(filer, user):
    before, bill = filer.lesson_log(), user.deliver(user.deliver(receipt()))
    filer.run()
    assert (user.where(bill), filer.lesson_log()) == (["Receipts"] * 2, before)


def test_the_backlog_is_filed_only_when_asked_and_not_learned_from(agent, user):
    waiting, dragged = user.deliver(receipt(), age=DAY), user.deliver(receipt(), age=DAY)
    with_folders(agent)
    for folder in ("Receipts", "INBOX"):
        user.drag(dragged, folder)
        agent.run()
    assert user.where(waiting) == ["INBOX"]
    agent.run(backlog=True)
    assert (user.where(waiting), user.where(dragged)) == (["Receipts"], ["INBOX"])
    for folders in (False, FOLDERS):
        agent.clock.advance(8 * DAY)
        agent.configure(file_into=folders)
        agent.run()
    assert key_of(waiting) not in agent.filing_lessons()


def test_weeks_of_filing_change_no_spam_lesson(agent_for, server):
    agents = [agent_for(server, file_into=folders) for folders in (FOLDERS, False)]
    chance, recent = random.Random(1), []
    for agent in agents:
        mail.seed("the same for both")
        fill_folders(agent.user, 3)
        agent.first_run()
    for _ in range(12):
        recent = recent[-4:] + [make() for make in chance.sample([receipt, choir, letter, spam, doubtful], 3)]
        targets = ["INBOX", "Receipts", "Lists/Choir", "Archive", "Junk", "Trash"]
        drags = list(zip(chance.sample(recent, 2), chance.sample(targets, 2), strict=True))
        read = chance.sample(recent, 3)
        for agent in agents:
            for raw in recent[-3:]:
                agent.user.deliver(raw)
            agent.run()
            for raw, target in drags:
                if agent.user.where(raw) != [target]:
                    agent.user.drag(raw, target)
            for raw in read:
                agent.user.read(raw)
            agent.run()
        agents[0].clock.advance(4 * DAY)
    filing, plain = ({key: (one.label, one.source) for key, one in a.lessons().items()} for a in agents)
    assert filing == plain
    assert sum(entry["event"] == "sorted" and bool(entry["filed_in"]) for entry in agents[0].history()) > 5
