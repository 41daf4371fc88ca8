"""Filing, with the real classifiers and the real filer."""

import pytest
from imapclient import SEEN

from hamkeep.app import filing, mark
from hamkeep.app.explain import recall_entry
from hamkeep.config import load_config
from hamkeep.errors import HamkeepError
from hamkeep.training.filing_builds import filing_folder
from tests.scenarios.stories.requests import entry_for
from tests.support.agent import key_of, wait_for
from tests.support.clock import DAY, Clock
from tests.support.filing import FOLDERS, bulletin, choir, fill_folders, letter, receipt, with_folders
from tests.support.in_process import hamkeep
from tests.support.mail import spam
from tests.support.providers import GMAIL, GMAIL_SPAM, GmailUser, announcing
from tests.support.story import expecting
from tests.support.user import WAYS

pytestmark = pytest.mark.usefixtures("long_ago")
on_both = pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)


@pytest.fixture
def filer(agent):
    return with_folders(agent)


def sorted_into(agent, *messages):
    """Deliver them, make a pass, and return the folder of each."""
    delivered = [agent.user.deliver(raw) for raw in messages]
    agent.run()
    return [folder for raw in delivered for folder in agent.user.where(raw)]


def drag_new(agent, make, folder, count=3, way="move"):
    delivered = [agent.user.deliver(make()) for _ in range(count)]
    agent.run()
    for raw in delivered:
        agent.user.drag(raw, folder, way)


@on_both
def test_the_first_run_moves_nothing_and_new_mail_is_filed(agent, user):
    fill_folders(user)
    user.seed()
    user.deliver(receipt())
    agent.configure(file_into=["receipts", "Lists/*"])
    before = user.snapshot()
    agent.run()
    assert user.snapshot() == before
    new = receipt(), choir(), letter(), spam()
    assert sorted_into(agent, *new) == ["Receipts", "Lists/Choir", "INBOX", "Junk"]
    assert [SEEN in stored.flags for raw in new for stored in user.copies(raw)] == [False] * 4


def test_it_is_off_unless_set_and_learns_the_folders_when_turned_on(agent, user):
    fill_folders(user)
    agent.first_run()
    assert sorted_into(agent, receipt()) == ["INBOX"]
    assert agent.filing_lessons() == {}
    labels = agent.lessons()
    agent.configure(file_into=FOLDERS)
    assert sorted_into(agent, receipt()) == ["Receipts"]
    assert agent.lessons() == labels
    agent.configure(file_into=False)
    assert sorted_into(agent, receipt()) == ["INBOX"]


@pytest.mark.parametrize("way", WAYS)
def test_three_drags_start_a_new_folder(filer, user, way):
    for _ in range(10):
        user.deliver(bulletin(), flags=[SEEN], age=20 * DAY)
    filer.clock.advance(DAY)
    filer.run()
    user.create("Lists/Sailing")
    drag_new(filer, bulletin, "Lists/Sailing", way=way)
    assert sorted_into(filer, bulletin(), letter()) == ["Lists/Sailing", "INBOX"]


def test_mail_left_behind_by_the_first_drags_does_not_take_them_back(filer, user):
    sorted_into(filer, *(bulletin() for _ in range(6)))
    user.create("Lists/Sailing")
    drag_new(filer, bulletin, "Lists/Sailing")
    filer.run()
    filer.clock.advance(8 * DAY)
    filer.run()
    assert sorted_into(filer, bulletin()) == ["Lists/Sailing"]


def test_a_drag_back_acts_on_the_next_message_of_the_same_pass(filer, user):
    wrong = receipt()
    assert sorted_into(filer, wrong) == ["Receipts"]
    user.drag(wrong, "INBOX")
    assert sorted_into(filer, receipt()) == ["INBOX"]
    assert user.where(wrong) == ["INBOX"]


def test_a_folder_of_random_mail_gets_nothing(agent, user):
    user.create("Heads", "Tails")
    for number in range(120):
        raw = letter()
        user.deliver(
            raw, ("Heads", "Tails", "INBOX")[key_of(raw)[0] % 3], flags=[SEEN], age=200 * DAY - number * DAY
        )
    agent.configure(file_into=["*"])
    agent.first_run()
    assert sorted_into(agent, *(letter() for _ in range(20))) == ["INBOX"] * 20


def test_what_the_user_calls_spam_is_no_filing_lesson(filer, user):
    (stored, *_) = user.listing("Receipts")
    user.drag(stored.raw, "Junk")
    filer.run()
    assert key_of(stored.raw) not in filer.filing_lessons()


@on_both
@pytest.mark.parametrize("emptied", [False, True])
def test_a_renamed_folder_keeps_its_lessons(filer, user, emptied):
    if emptied:
        user.erase(*user.listing("Lists/Choir"))
        filer.run()
    user.rename("Lists/Choir", "Lists/Singing")
    assert sorted_into(filer, choir()) == ["Lists/Singing"]
    assert user.on_server("Lists/Choir") not in filer.filing_lessons().values()


def test_a_folder_renamed_out_of_file_into_gets_mail_once_it_is_named(filer, user):
    user.rename("Receipts", "Bills")
    assert sorted_into(filer, receipt()) == ["INBOX"]
    user.erase(*user.listing("Bills"))
    filer.configure(file_into=["Bills"])
    assert sorted_into(filer, receipt()) == ["Bills"]


@on_both
def test_a_deleted_folder_gets_nothing_and_is_not_made_again(filer, user):
    user.remove("Receipts")
    assert sorted_into(filer, receipt(), choir()) == ["INBOX", "Lists/Choir"]
    assert "Receipts" not in user.folders()


def test_a_folder_deleted_just_before_the_move_leaves_the_mail_in_the_inbox(filer, user):
    bill = user.deliver(receipt())
    filer.proxy.on("MOVE", lambda command: user.remove("Receipts"))
    with pytest.raises(HamkeepError):
        filer.run()
    filer.run()
    assert (user.where(bill), "Receipts" in user.folders()) == (["INBOX"], False)
    assert filer.json("log")["entries"][-1]["moved_to"] is None


def test_gmails_labels(servers, agent_for, clock):
    with GmailUser(servers(**GMAIL), clock) as user:
        agent = agent_for(user.server, user, file_into=FOLDERS)
        agent.proxy.quirks += [announcing("X-GM-EXT-1"), user.quirk]
        fill_folders(user)
        agent.first_run(junk=GMAIL_SPAM)
        filed, labelled = user.deliver(receipt()), user.deliver(receipt())
        user.relabel(labelled, "INBOX", "Lists/Choir")  # by a filter of the user's
        agent.run()
        assert ("INBOX" in user.where(filed), "Receipts" in user.where(filed)) == (False, True)
        assert ("INBOX" in user.where(labelled), "Receipts" in user.where(labelled)) == (True, False)
        for labels, lesson in (
            ([], None),
            (["Lists/Choir"], "Lists/Choir"),
            (["Lists/Choir", "INBOX"], "INBOX"),
        ):
            user.relabel(filed, *labels)
            agent.run()
            assert agent.filing_lessons().get(key_of(filed)) == lesson


def test_a_dry_run_says_where_and_changes_nothing(filer, user):
    user.deliver(receipt())
    with expecting(filer):
        assert "would file in Receipts" in filer.cli("run", "--once", "--dry-run").stdout


def test_explain_classify_and_the_log_say_where_and_why(filer, user, tmp_path):
    bill = receipt()
    sorted_into(filer, bill)
    number = entry_for(filer, bill)
    explained = filer.json("explain", number)
    assert explained["folder"] == explained["likeliest_folders"][0]["folder"] == "Receipts"
    assert explained["folder_clues"][0] in filer.cli("explain", number).stdout
    (entry,) = filer.json("log")["entries"]
    assert (entry["moved_to"], entry["filed_in"]) == ("Receipts", "Receipts")
    assert explained["folder_clues"][0] in entry["filing_reason"]
    for raw, folder in ((receipt(), "Receipts"), (letter(), None), (spam(), None)):
        (file := tmp_path / "one.eml").write_bytes(raw)
        assert filer.json("explain", file)["folder"] == filer.json("classify", file)["folder"] == folder
    assert filing.likeliest_folders(filer.account, recall_entry(filer.account, number))[0] == "Receipts"


def test_a_tap_on_doubted_mail_rescues_it_too_and_only_named_folders_are_taken(filer, user):
    junked = spam()
    sorted_into(filer, junked)
    with pytest.raises(HamkeepError, match="not among the folders"):
        mark.file_in(filer.account, entry_for(filer, junked), "Trash")
    tap = mark.file_in(filer.account, entry_for(filer, junked), "Receipts")
    filer.run()
    assert user.where(junked) == ["Receipts"]
    assert (filer.lessons()[key_of(junked)].label, filer.filing_lessons()[key_of(junked)]) == (
        "ham",
        "Receipts",
    )
    filer.cli("undo", tap.id, "--yes")
    assert user.where(junked) == ["Junk"]
    assert key_of(junked) not in filer.lessons() | filer.filing_lessons()


def test_undo_takes_back_drags_and_what_they_filed(filer, user):
    user.create("Lists/Sailing")
    drag_new(filer, bulletin, "Lists/Sailing")
    follower = bulletin()
    assert sorted_into(filer, follower) == ["Lists/Sailing"]
    filer.cli("undo", "--since", "3000d", "--yes")
    assert user.where(follower) == ["INBOX"]
    assert sorted_into(filer, bulletin(), receipt()) == ["INBOX", "Receipts"]


def test_lessons_move_to_a_server_that_spells_folders_otherwise(filer, servers, agent_for, tmp_path):
    filer.cli("export", file := tmp_path / "lessons.gz")
    moved = agent_for(servers("dovecot-no-move"), file_into=FOLDERS)
    moved.user.create("Receipts", "Lists/Choir")
    moved.run()
    moved.cli("import", file)
    assert moved.filing_lessons() == filer.filing_lessons()
    assert moved.user.on_server("Lists/Choir") != "Lists/Choir"
    assert sorted_into(moved, choir(), letter()) == ["Lists/Choir", "INBOX"]


def test_check_says_what_it_would_file_and_names_a_folder_that_is_missing(agent, user):
    def filing_findings():
        checks = agent.json("check")["accounts"]["home"]["checks"]
        return [(each["result"], each["detail"]) for each in checks if each["check"] == "filing"]

    fill_folders(user, 30)
    with expecting(agent):
        ((_, offer),) = filing_findings()
    assert 'file_into = ["Lists/Choir", "Receipts"]' in offer
    agent.configure(file_into=["Reciepts", "Lists/*", "Trash"])
    agent.first_run()
    slip, binned, outlook = filing_findings()
    assert slip == ("warning", "file_into: no folder of your own matches Reciepts; did you mean Receipts?")
    assert binned == ("warning", "file_into: nothing is filed into Trash, since its role is trash")
    assert "% of Lists/Choir" in outlook[1]
    assert "Receipts" not in outlook[1]


def test_an_idle_pass_sends_no_more_commands(agent, user):
    def idle_commands():
        agent.run()
        agent.run()
        return [(command.name, command.arguments) for command in agent.proxy.commands]

    fill_folders(user)
    agent.first_run()
    without = idle_commands()
    agent.configure(file_into=FOLDERS)
    assert idle_commands() == without


class TestInRealTime:
    @pytest.fixture
    def clock(self):
        return Clock()

    def test_the_service_files_and_follows_drags(self, agent, user):
        fill_folders(user)
        user.seed()
        user.create("Lists/Sailing")
        agent.configure(file_into=FOLDERS, poll_interval="1s")
        with agent.service() as service:
            wait_for(lambda: "filing: learned" in service.log())
            bill, first = user.deliver(receipt()), [user.deliver(bulletin()) for _ in range(3)]
            wait_for(lambda: user.where(bill) == ["Receipts"] and service.log().count("left in INBOX") == 3)
            for raw in first:
                user.drag(raw, "Lists/Sailing")
            follower = user.deliver(bulletin())
            wait_for(lambda: user.where(follower) == ["Lists/Sailing"])
            assert "ERROR" not in service.log()

    def test_the_service_files_the_message_that_shows_it_a_rename(self, filer, user):
        filer.configure(poll_interval="1h")
        with filer.service():
            wait_for(lambda: filer.proxy.sent("IDLE"))
            user.rename("Lists/Choir", "Lists/Singing")
            notice = user.deliver(choir())
            wait_for(lambda: user.where(notice) == ["Lists/Singing"], seconds=20)

    def test_a_filing_model_that_cannot_be_built_shows_in_status_and_spam_is_sorted(self, agent, user):
        fill_folders(user, 20)
        agent.first_run().configure(file_into=FOLDERS)
        filing_folder(agent.account.models).write_text("in the way")
        with agent.service():
            junk = user.deliver(spam())
            wait_for(lambda: user.where(junk) == ["Junk"])
            assert "cannot be saved" in wait_for(lambda: agent.status()["last_error"])

    def test_init_says_what_it_would_file_and_leaves_it_off(self, server, user):
        fill_folders(user, 30)
        flags = ("--host", server.host, "--port", server.port, "--security", "none", "--password-stdin")
        said = " ".join(hamkeep("init", user.name, *flags, stdin=user.password).stdout.split())
        assert "% of Receipts" in said
        assert "% of Lists/Choir" in said
        assert load_config().select_one(None).file_into == ()
