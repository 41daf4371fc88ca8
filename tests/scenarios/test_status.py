"""`status` beside a real service that runs, stops, dies or is reloaded."""

import signal

from tests.support.agent import wait_for, write_config


def is_up(agent):
    return (found := agent.status())["running"] and found["healthy"]


def test_a_stopped_service_is_no_failure_and_a_killed_one_is_until_the_next_run(trained):
    assert trained.json("status")["running"] is False  # as under cron
    with trained.service() as service:
        wait_for(lambda: is_up(trained))
        assert trained.json("status")["running"] is True
        assert service.stop() == 0
    assert "not running" in trained.cli("status").stdout

    for clears in ("once", "service"):
        with trained.service() as service:
            wait_for(lambda: is_up(trained))
            service.stop(signal.SIGKILL)
        shown = trained.cli("status", expect=1).stdout
        assert "has died" in shown
        assert "sorting" not in shown
        assert trained.json("status", expect=1)["running"] is False
        if clears == "once":
            trained.cli("run", "--once")
        else:
            with trained.service() as service:
                wait_for(lambda: is_up(trained))
                service.stop()
        assert trained.cli("status").stdout.startswith("home: sorting")


def test_it_tells_what_the_service_makes_of_a_changed_file(trained, hang_ups):
    def shown():
        return trained.cli("status").stdout

    with trained.service() as service:
        wait_for(lambda: is_up(trained))
        assert "reload" not in shown()

        write_config(trained.config_file, {"home": trained.settings | {"filter": {"classifiers": "fishy"}}})
        assert "differs from what the service runs" in shown()
        service.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "The last reload failed" in shown())
        assert "no classifier is named fishy" in trained.json("status")["reload_error"]

        trained.config_file.write_text(trained.config_file.read_text() + "[[broken")
        complaint = trained.cli("status", expect=2).stderr
        assert "not valid TOML" in complaint
        assert "goes on with the old configuration" in complaint

        trained.configure(poll_interval="2m")
        service.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "reload" not in shown())
        service.stop()
    trained.config_file.write_text(trained.config_file.read_text() + "[[broken")
    assert "old configuration" not in trained.cli("status", expect=2).stderr
