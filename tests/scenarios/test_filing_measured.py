"""What `init` and `evaluate --filing` say of an account's own folders."""

from hamkeep.config import load_config
from tests.support.filing import FOLDERS, fill_folders, receipt
from tests.support.story import expecting
from tests.support.terminal import converse


def test_evaluate_has_a_row_for_each_folder_and_changes_nothing(agent, user):
    fill_folders(user, 50)
    user.deliver(receipt(), "Archive")
    with expecting(agent):
        folders = agent.json("evaluate", "--filing", "--account", "home")["folders"]
    assert not agent.account_folder.exists()
    assert set(folders) == {"Receipts", "Lists/Choir", "INBOX"}
    assert all(folders[name]["right"] == folders[name]["filed"] > 10 for name in ("Receipts", "Lists/Choir"))


def test_evaluate_does_not_count_hamkeeps_own_filing(agent, user):
    fill_folders(user, 40)
    agent.configure(file_into=FOLDERS)
    before = agent.first_run().json("evaluate", "--filing")["messages"]
    bill = user.deliver(receipt())
    agent.run()
    assert user.where(bill) == ["Receipts"]
    assert agent.json("evaluate", "--filing")["messages"] == before


def test_evaluate_says_when_there_is_too_little(agent):
    assert "more than 100 messages in folders" in agent.cli("evaluate", "--filing", expect=2).stderr


def test_init_offers_the_folders_that_it_would_file_well(server, user):
    fill_folders(user, 30)
    user.create("Empty")
    flags = [
        "--host",
        f"{server.host}:{server.port}",
        "--security",
        "none",
        "--no-digest",
        "--no-web",
        "--no-preview",
    ]
    answers = [
        ("(not shown): ", user.password),
        ("doubtful mail? [Y/n]: ", "y"),
        ("those folders? [Y/n]: ", "y"),
    ]
    converse(["init", user.name, *flags], answers)
    assert set(load_config().select_one(None).file_into) == {"Receipts", "Lists/Choir"}
