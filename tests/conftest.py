"""Fixtures for every test. `server` is Dovecot unless a test is parametrised over flavours."""

import os
import shutil
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.support import mail
from tests.support.clock import Clock
from tests.support.servers import FLAVOURS, ServerMissing, scratch_directory
from tests.support.user import User

os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef):
    if fixturedef.scope != "function":
        mail.seed(fixturedef.argname)


@pytest.fixture(autouse=True)
def _same_mail_in_any_order(request):
    """Words are drawn at random and sway scores, so a test must get the same ones on any worker."""
    mail.seed(request.node.name)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the configuration, state or desktop session of whoever runs it."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(path))
    for name in list(os.environ):
        if name.startswith(("XDG_", "DBUS_")) or name in ("HAMKEEP_CONFIG", "FORCE_COLOR", "NO_COLOR"):
            monkeypatch.delenv(name)
    return path


@pytest.fixture(scope="session")
def servers():
    """`servers("cyrus", quota_kb=100)` is a running server, shared by the tests that ask for the same."""
    started = {}
    with ExitStack() as stack:

        def provide(flavour="dovecot", **knobs):
            kind, usual = FLAVOURS[flavour]
            key = (flavour, *sorted(knobs.items()))
            if key not in started:
                try:
                    started[key] = stack.enter_context(kind(**usual | knobs))
                except ServerMissing as missing:
                    raise pytest.fail.Exception(str(missing), pytrace=False) from None
            return started[key]

        yield provide
        for server in started.values():
            server.stop(wait=False)  # all at once, since Dovecot takes a second


@pytest.fixture
def server(servers, request):
    return servers(getattr(request, "param", "dovecot"))


@pytest.fixture
def private_server(servers, flavour):
    """One that can be rewound without copying the mail of other tests."""
    shared = servers(flavour)
    with type(shared)(**vars(shared.knobs)) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The tests of the page need Chromium: run `make servers`"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def hang_ups():
    """Ask for this so that child processes heed SIGHUP, even if the tests run under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.fixture
def long_ago():
    """Ask for this to start the clock years back, so that the test can pass days and still get mail."""


@pytest.fixture
def clock(request):
    return Clock(days_ago=2000 if "long_ago" in request.fixturenames else 0)


@pytest.fixture
def user(server, clock):
    with User(server, clock) as user:
        yield user


@pytest.fixture
def scripted():
    """Ask for this to give in-process agents the scripted filter, which is never in doubt."""
    from tests.support.scripted import SETTINGS, ScriptedFilter

    return {"filter_type": ScriptedFilter, **SETTINGS}


@pytest.fixture
def agent_for(request, clock):
    """`agent_for(server, **settings)` is an agent for a new user of that server, found at `.user`."""
    from tests.support.agent import Agent
    from tests.support.promises import check_commands

    usual = request.getfixturevalue("scripted") if "scripted" in request.fixturenames else {}
    agents = []
    with ExitStack() as stack:

        def provide(server, user=None, **settings):
            user = user or stack.enter_context(User(server, clock))
            directory = stack.enter_context(scratch_directory())
            agents.append(stack.enter_context(Agent(user, directory, **usual | settings)))
            return agents[-1]

        yield provide
    for agent in agents:
        check_commands(agent)


@pytest.fixture
def agent(agent_for, server, user):
    """Not yet run, on an empty mailbox."""
    return agent_for(server, user)


@pytest.fixture
def trained(agent):
    """After its first run on 12 ham and 12 spam, which are `.old_ham` and `.old_spam`."""
    return agent.first_run()
