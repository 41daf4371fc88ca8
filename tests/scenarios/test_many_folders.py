"""An account with many folders is checked in one round trip, where the server can do that."""

import pytest

from tests.support.agent import key_of


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_moves_are_seen_without_a_status_for_each_folder(trained, user):
    folders = ["R&D", "2024", "Büro ordner", *(f"Project{number}" for number in range(20))]
    user.create(*folders)
    trained.run()
    for message, folder in zip(trained.old_spam, folders[:3], strict=False):
        user.drag(message, folder)
    trained.run()
    assert [trained.lessons()[key_of(message)].label for message in trained.old_spam[:4]] == ["ham"] * 3 + [
        "spam"
    ]
    trained.run()
    assert sum(command.name == "STATUS" for command in trained.proxy.commands) == 1
