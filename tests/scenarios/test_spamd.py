"""The running service as Debian's spamc finds it, with the real classifiers."""

import signal
import socket
import stat
import zlib
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from hamkeep.service.shards import Shard
from tests.support import attachments
from tests.support.agent import Agent, wait_for, write_config
from tests.support.mail import ham, spam
from tests.support.mtas import GROUP
from tests.support.servers import HOST, Ports, scratch_directory
from tests.support.spamc import OUR_FIELDS, Spamc
from tests.support.user import User

FORGED = b'X-Spam-Flag: NO\r\nx-hamkeep : verdict=ham;\r\n folder="Trash"\r\nX-SPAM-STATUS: No\r\n'
BLOCKED, ALLOWED = "nuisance@friends.example", "aunt@offers.example"


def listen(agent, spamd, **accounts):
    write_config(agent.config_file, {"home": agent.settings, **accounts}, spamd=spamd)


@pytest.fixture(scope="module")
def running(servers):
    """`home` is trained, and `novice` is still learning."""
    with ExitStack() as stack:
        user = stack.enter_context(User(servers(), name="spamd-ann@example.org"))
        directory = stack.enter_context(scratch_directory())
        agent = stack.enter_context(Agent(user, directory, filter={"block": BLOCKED, "allow": ALLOWED}))
        agent.first_run()
        listen(agent, {"listen": "spamd.sock"}, novice=agent.settings | {"username": "spamd-novice"})
        service = stack.enter_context(agent.service())
        wait_for(lambda: "novice: learning" in service.log())
        yield SimpleNamespace(agent=agent, service=service, spamc=Spamc(directory / "spamd.sock").wait())


@pytest.fixture
def spamc(running):
    return running.spamc


def points(spamc, raw, *, is_spam):
    score, threshold = map(float, spamc(raw, "--check", expect=int(is_spam)).split(b"/"))
    assert threshold == 5
    return score


def test_every_command_gives_the_verdict(spamc):
    junk, good = spam(), ham()
    assert points(spamc, good, is_spam=False) <= 1 < 5 <= points(spamc, junk, is_spam=True)
    assert (spamc.verdict(junk), spamc.verdict(good)) == ("spam", "ham")
    assert b"verdict=ham" in spamc(good, "--full")
    assert b"verdict=spam" in spamc(junk, "--full-spam")
    assert spamc(good, "--full-spam") == b""
    assert spamc(junk, "--headers") == spamc(junk)
    compressed = b"PROCESS SPAMC/1.5\r\nUser: home\r\nCompress: zlib\r\n\r\n" + zlib.compress(junk)
    assert spamc.exchange(compressed).endswith(b"\r\n\r\n" + spamc(junk))  # Debian's spamc lacks -z
    assert spamc(b"", "-K").startswith(b"SPAMD/1.5 0")
    assert spamc.exchange(b"SKIP SPAMC/1.5\r\n\r\n") == b""


@pytest.mark.parametrize("option", [(), ("--headers",)])
@pytest.mark.parametrize("ending", [b"\r\n", b"\n"])
def test_our_fields_replace_the_senders_and_nothing_else_changes(spamc, option, ending):
    quoted = b"X-Spam-Flag: quoted in the body\r\n\xff\x00"
    top, rest = b"Return-Path: <a@offers.example>\r\n", b"X-Spam-Level: *\r\n" + spam() + quoted
    original = (top + rest).replace(b"\r\n", ending)
    returned = spamc((top + FORGED + rest).replace(b"\r\n", ending), *option)
    own, flag, status = OUR_FIELDS.findall(returned.partition(ending * 2)[0])
    assert own.startswith(b"X-Hamkeep: verdict=spam;")
    assert own.endswith(b'; folder="Junk"' + ending)
    assert flag == b"X-Spam-Flag: YES" + ending
    assert status.startswith(b"X-Spam-Status: Yes, score=")
    assert returned.replace(own + flag + status, b"") == original


@pytest.mark.parametrize("user", ["home", "HOME", "Spamd-Ann@example.org", "spamd-ann+shop@example.org"])
def test_the_user_is_a_name_or_an_address(spamc, user):
    assert spamc.verdict(spam(), user) == "spam"


def test_the_lists_decide_and_are_not_given_away(spamc):
    blocked, allowed = ham(sender=BLOCKED), spam(sender=ALLOWED)
    assert points(spamc, allowed, is_spam=False) < 5 <= points(spamc, blocked, is_spam=True)
    for raw in (blocked, allowed):
        told = spamc(raw, "--full") + spamc(raw, "--tests") + b"".join(OUR_FIELDS.findall(spamc(raw)))
        assert not any(secret in told.lower() for secret in (b"block", b"allow", b"example", b"list"))


def test_a_change_to_the_lists_counts_at_once(running, spamc):
    raw = ham(sender="pest@friends.example")
    assert spamc.verdict(raw) == "ham"
    running.agent.cli("block", "pest@friends.example", "--account", "home")
    assert spamc.verdict(raw) == "spam"


@pytest.mark.parametrize(("user", "padding"), [("nobody", 0), ("novice", 0), ("home", 140_000)])
def test_mail_without_a_verdict_is_let_through_but_for_the_senders_fields(spamc, user, padding):
    raw = spam() + (b"x" * 76 + b"\r\n") * padding
    assert spamc(raw, "--check", user=user) == b"0.0/5.0\n"
    assert spamc(FORGED + raw, user=user) == raw
    assert spamc(FORGED + raw, "--headers", user=user) == raw


def test_text_behind_a_large_picture_is_read_and_the_message_comes_back_whole(spamc):
    header, _, pitch = spam().partition(b"\r\n\r\n")
    content = attachments.multipart(attachments.picture(3_000_000), attachments.text(pitch.decode()))
    raw = header.replace(b"\r", b"") + b"\n" + content
    returned = spamc(raw)
    assert b"X-Spam-Flag: YES\n" in returned
    assert OUR_FIELDS.sub(b"", returned) == raw


def test_tell_is_refused_and_teaches_nothing(running, spamc):
    before = running.agent.lesson_log()
    assert b"successfully" not in spamc(spam(), "--learntype=ham", expect=None)
    told = spamc.exchange(
        b"TELL SPAMC/1.5\r\nUser: home\r\nMessage-class: ham\r\nSet: local\r\n\r\n" + spam()
    )
    assert told.startswith(b"SPAMD/1.1 69 TELL is refused")
    assert running.agent.lesson_log() == before


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (b"POST /xyzzy HTTP/1.1\r\n\r\n", 76),
        (b"\xff\x00xyzzy", 76),
        (b"CHECK SPAMC/1.5\r\nxyzzy\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"PROCESS SPAMC/1.5\r\nContent-length: 99\r\n\r\nxyzzy", 76),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 99, 76),
        (b"CHECK SPAMC/1.5\r\nUser: " + b"x" * 70_000, 76),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\nxyzzy", 65),
        (b"PROCESS SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(b"xyzzy" * 99)[:-6], 65),
        (b"PROCESS SPAMC/1.5\r\n\r\n" + b"A: b\n" * 300_000, 65),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_malformed_request_gets_one_line_that_repeats_none_of_it(running, spamc, request_, code):
    (line,) = spamc.exchange(request_).splitlines()
    assert line.startswith(b"SPAMD/1.1 %d " % code)
    assert "xyzzy" not in line.decode() + running.service.log()
    assert spamc.verdict(spam()) == "spam"


def test_older_versions_of_the_protocol_get_the_answers_that_they_expect(spamc):
    raw = spam()

    def ask(first_line):
        return spamc.exchange(
            b"%s\r\nUser: home\r\nContent-length: %d\r\n\r\n%s" % (first_line, len(raw), raw)
        )

    assert ask(b"REPORT SPAMC/1.2").startswith(b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; ")
    assert ask(b"SYMBOLS SPAMC/1.2").endswith(b" / 5.0\r\n\r\nHAMKEEP_SPAM\r\n")
    processed = spamc(raw)
    assert ask(b"PROCESS SPAMC/1.2") == b"SPAMD/1.1 0 EX_OK\r\nContent-length: %d\r\n\r\n%s" % (
        len(processed),
        processed,
    )


def test_silent_and_slow_clients_hold_up_nobody_however_many(spamc):
    with ExitStack() as stack:
        for number in range(300):
            client = stack.enter_context(spamc.connected())
            client.sendall([b"", b"CHE", b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nFrom"][number % 3])
        deaf = stack.enter_context(spamc.connected())
        deaf.sendall(b"PROCESS SPAMC/1.5\r\nContent-length: 4000000\r\n\r\nA: b\n\n".ljust(4_000_046))
        assert spamc.verdict(spam()) == "spam"


def test_only_its_own_user_may_connect(spamc):
    assert stat.S_IMODE(spamc.address.stat().st_mode) == 0o600


@pytest.mark.usefixtures("hang_ups")
def test_reloads_start_move_and_stop_it(trained):
    on_path = Spamc(trained.config_file.with_name("run") / "spamd.sock")
    with trained.service() as service, Ports() as ports, socket.create_server((HOST, 0)) as taken:
        wait_for(lambda: "watching" in service.log())
        listen(trained, {"listen": on_path.address})
        service.reload()
        assert on_path.verdict(spam()) == "spam"

        listen(trained, {"listen": on_path.address, "group": GROUP})
        service.reload()
        assert (on_path.address.group(), stat.S_IMODE(on_path.address.stat().st_mode)) == (GROUP, 0o660)

        for unusable, cause in [
            ({"listen": on_path.address, "group": "no-such-group"}, "has no group no-such-group"),
            ({"listen": f"{HOST}:{taken.getsockname()[1]}"}, "Address already in use"),
            ({"listen": trained.config_file}, "a file that is no socket"),
        ]:
            listen(trained, unusable)
            assert cause in service.reload()
            assert on_path.verdict(spam()) == "spam"

        on_port = Spamc((HOST, ports.numbers[0]))
        listen(trained, {"listen": f"localhost:{ports.numbers[0]}"})
        service.reload()
        assert on_port.verdict(spam()) == "spam"
        assert not on_path.address.exists()

        listen(trained, None)
        service.reload()
        assert not on_port.answers()


def test_one_shard_answers_for_all_and_another_takes_over_its_stale_socket(trained):
    spamc = Spamc(trained.config_file.with_name("spamd.sock"))
    listen(trained, {"listen": spamc.address})
    own, other = ("1/2", "2/2") if Shard(1, 2).holds("home") else ("2/2", "1/2")
    with trained.service("--shard", other) as first:
        assert spamc.wait().verdict(spam()) == "spam"
        with trained.service("--shard", own) as second:
            wait_for(lambda: "another service answers" in second.log())
            first.stop(signal.SIGKILL)
            assert spamc.wait().verdict(spam()) == "spam"
            assert second.stop() == 0
    assert not spamc.address.exists()


def test_another_programs_socket_is_left_alone_and_only_the_service_listens(trained):
    path = trained.config_file.with_name("spamd.sock")
    listen(trained, {"listen": path})
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(path))
        other.listen()
        assert "another program answers there" in trained.cli("run", expect=1).stderr
        trained.cli("run", "--once")
        with trained.service("--dry-run") as dry_run:
            wait_for(lambda: "watching" in dry_run.log())
        assert path.is_socket()
