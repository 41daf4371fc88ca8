import json
import re
import tomllib

import pytest

from hamkeep.errors import HamkeepError
from hamkeep.store.database import FILE_NAME
from tests.support.agent import write_config
from tests.support.in_process import hamkeep
from tests.support.proxy import answer, drop


def check(agent, expect=0):
    """The findings that are not plainly good."""
    report = json.loads(hamkeep("check", "--json", "--config", agent.config_file, expect=expect).stdout)
    assert report["accounts"]["home"]["ok"] == (expect == 0)
    findings = report["accounts"]["home"]["checks"]
    return {(each["check"], each["result"]): each["detail"] for each in findings if each["result"] != "ok"}


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_a_sound_account_passes_and_is_not_touched(agent, user):
    user.seed(2, 2)
    before = user.snapshot()
    output = hamkeep("check", "--config", agent.config_file).stdout
    assert "Unsure (to be created)" in output
    assert output.endswith("Ready to run.\n")
    assert user.password not in output
    assert (agent.proxy.writes(), user.snapshot()) == ([], before)
    assert not agent.account.directory.exists()


def test_all_that_hamkeep_stores_passes(trained):
    assert check(trained) == {}


@pytest.mark.parametrize(
    ("settings", "status", "failing", "remedy"),
    [
        ({"password": "wrong"}, 1, "login", "check the username and password"),
        ({"password": None}, 1, "password", "hamkeep login --account home"),
        ({"filter": {"classifiers": ["fischer"]}}, 2, "configuration", "did you mean fisher?"),
        ({"folders": {"inbox": ["Archiv"]}}, 2, "folders", "did you mean Archive?"),
    ],
)
def test_each_failure_has_its_remedy(agent, settings, status, failing, remedy):
    agent.configure(**settings)
    assert remedy in check(agent, status)[failing, "failed"]
    assert len(agent.proxy.sent("LOGIN")) <= 1


def test_tls_on_the_wrong_port_and_then_with_an_unknown_certificate(agent, server):
    agent.configure(security="tls", port=server.port)
    assert 'try security = "starttls"' in check(agent, 1)["connection", "failed"]
    agent.configure(port=server.tls_port)
    assert "ca_file" in check(agent, 1)["connection", "failed"]
    agent.configure(ca_file=server.ca_file)
    assert check(agent) == {}


def test_a_dropped_login_is_not_called_a_wrong_password(agent):
    agent.proxy.on("LOGIN", drop)
    assert list(check(agent, 1)) == [("connection", "failed")]


def test_a_folder_that_cannot_be_written_to(agent):
    agent.proxy.on(
        "SELECT", answer("NO [NOPERM] Permission denied"), when=lambda command: "Junk" in command.arguments
    )
    assert "opening Junk" in check(agent, 1)["folders", "failed"]


def test_a_server_on_which_originals_stay_behind(agent_for, servers):
    assert (
        "flagged as deleted"
        in check(agent_for(servers(hidden=("MOVE", "UIDPLUS"))))["capabilities", "warning"]
    )


def test_an_unclear_folder_is_asked_about_until_the_user_answers(agent, user):
    user.create('Spam "maybe"')
    question = check(agent)["folders", "warning"]
    assert "[accounts.home.folders]" in question
    assert re.search(r'unclear .* Spam "maybe"', hamkeep("check", "--config", agent.config_file).stdout)
    answers = re.findall(r"`(.*?)`", question)
    assert len(answers) == 3
    for setting in answers:
        agent.configure(folders=tomllib.loads(setting))
        assert check(agent) == {}


def test_a_password_that_others_can_read(agent):
    agent.config_file.chmod(0o644)
    assert f"chmod go= {agent.config_file}" in check(agent)["permissions", "warning"]


def test_a_damaged_database_fails_and_is_left_as_it_is(agent):
    agent.run()
    database = agent.account.directory / FILE_NAME
    database.write_bytes(b"not a database" * 100)
    findings = check(agent, 1)
    assert list(findings) == [("state", "failed")]
    assert "hamkeep forget" in findings["state", "failed"]
    assert database.read_bytes() == b"not a database" * 100


@pytest.mark.parametrize("command", ["check", "login"])
def test_a_login_that_works_lifts_the_back_off(agent, user, command):
    agent.configure(password=None)
    arguments = ("--config", agent.config_file)
    hamkeep("login", "--password-stdin", *arguments, stdin=user.password)
    agent.proxy.on("LOGIN", answer("NO [AUTHENTICATIONFAILED] Not today"))
    for cause in ("refused the login", "Not trying again"):
        with pytest.raises(HamkeepError, match=cause):
            agent.run()
    hamkeep(command, *arguments, *(["--password-stdin"] if command == "login" else []), stdin=user.password)
    agent.run()


def test_one_failing_account_does_not_hide_the_next(agent):
    write_config(
        agent.config_file,
        {"bad": agent.settings | {"password": "wrong", "username": "other"}, "good": agent.settings},
    )
    output = hamkeep("check", "--config", agent.config_file, expect=1).stdout
    assert "can write to INBOX, Junk" in output
    assert output.endswith("Failing: bad.\n")
    hamkeep("check", "--config", agent.config_file, "--account", "good")


def test_an_entry_of_the_file_that_matches_nobody(agent):
    agent.configure(filter={"block": ["carol@gmail", "gmail.com"]})
    assert "did you mean carol@gmail.com?" in check(agent)["configuration", "warning"]


def test_an_old_sqlite_is_refused_at_once(agent, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    for command in ("run", "init"):
        assert "needs 3.32 or later" in hamkeep(command, "--config", agent.config_file, expect=1).stderr
    assert "needs 3.32 or later" in check(agent, 1)["state", "failed"]
