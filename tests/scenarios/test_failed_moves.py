"""On any error the message stays where it is, the error shows, and the move is tried again."""

import pytest

from hamkeep.errors import HamkeepError
from tests.support.agent import key_of
from tests.support.clock import HOUR
from tests.support.mail import doubtful, spam
from tests.support.proxy import answer, drop, stall
from tests.support.servers import flavours
from tests.support.story import expecting, moves

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")
on_every_server = pytest.mark.parametrize("server", flavours(), indirect=True)
without_move = pytest.mark.parametrize("server", ["dovecot-no-uidplus", "cyrus-no-move"], indirect=True)


def moving_command(agent):
    return "COPY" if "MOVE" in agent.user.server.knobs.hidden else "MOVE"


def fails(agent, reason):
    with pytest.raises(HamkeepError, match=reason) as failure:
        agent.run()
    assert agent.health()["error"] == str(failure.value)


def recovers(agent):
    agent.run()
    assert agent.health()["error"] is None


@on_every_server
def test_the_target_folder_is_deleted_just_before_the_move(trained, user):
    message = user.deliver(doubtful())
    trained.proxy.on(moving_command(trained), lambda _: user.remove("Unsure"))
    with expecting(trained):
        fails(trained, "Unsure")
    with expecting(trained, moves(message, "Unsure")):
        recovers(trained)


@pytest.mark.parametrize("flavour", ["dovecot-no-move", "cyrus-no-move"])
def test_a_copy_over_quota(agent_for, servers, flavour):
    agent = agent_for(servers(flavour, quota_kb=100)).first_run()
    ballast = agent.user.deliver(doubtful(body="ballast\r\n" * 4000), "Trash")
    message = agent.user.deliver(spam(body="jackpot\r\n" * 4000))
    with expecting(agent):
        fails(agent, "(?i)quota")
        fails(agent, "(?i)quota")
    agent.user.delete(ballast)
    with expecting(agent, moves(message, "Junk")):
        recovers(agent)


@without_move
@pytest.mark.parametrize("refusal", ["NO [NOPERM] Permission denied", "BAD Not now"])
def test_a_refused_store_makes_no_second_copy(trained, user, refusal):
    message = user.deliver(spam())
    trained.proxy.on("STORE", answer(refusal), times=2)
    with expecting(trained, moves(message, "Junk")):
        fails(trained, "refused")
        user.clock.advance(48 * HOUR)
        fails(trained, "refused")
        recovers(trained)


@pytest.mark.parametrize("server", ["dovecot-no-uidplus"], indirect=True)
def test_a_move_is_finished_though_the_clock_has_been_set_back(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("STORE", answer("NO Not now"))
    fails(trained, "refused")
    user.renumber()
    trained.clock_error = -48 * HOUR
    recovers(trained)
    trained.run()
    assert (user.where(message), trained.proxy.writes()) == (["Junk"], [])


@without_move
def test_a_copy_that_says_ok_and_copies_nothing_costs_no_mail(trained, user):
    user.deliver(spam())
    trained.proxy.on("COPY", answer("OK Done"), times=100)
    with expecting(trained):
        trained.run()
        trained.run()


@without_move
def test_the_original_stays_if_the_copy_is_gone_before_it_is_confirmed(trained, user):
    message = user.deliver(spam())
    trained.proxy.on("COPY", lambda _: user.delete(message, "Junk"), after=True)
    trained.run()
    trained.run()
    assert user.where(message) == ["INBOX"]
    assert key_of(message) not in trained.lessons()


@on_every_server
def test_one_refused_move_does_not_hold_up_the_rest(trained, user):
    stuck, other = user.deliver(spam()), user.deliver(spam())
    (copy,) = user.copies(stuck)
    trained.proxy.on(
        moving_command(trained),
        answer("NO [CANNOT] Not this one"),
        times=100,
        when=lambda command: command.arguments.startswith(f"{copy.uid} "),
    )
    with expecting(trained, moves(other, "Junk")):
        fails(trained, "Not this one")


@on_every_server
def test_a_move_that_the_server_finishes_after_the_connection_died_is_not_doubled(trained, user):
    message = user.deliver(spam())
    name = moving_command(trained)

    def finish_late(seconds):
        assert seconds >= 2
        user.copy(message, "Junk") if name == "COPY" else user.drag(message, "Junk")

    trained.proxy.on(name, drop)
    with expecting(trained, moves(message, "Junk")):
        fails(trained, "connection")
        with trained.sorter(sleep=finish_late) as sorter:
            sorter.run_pass()
    assert len(trained.proxy.sent(name)) == 1


def test_it_waits_for_as_long_as_the_moves_of_a_dead_connection_keep_arriving(trained, user):
    messages = [user.deliver(spam()) for _ in range(5)]
    late = messages[:3]
    trained.proxy.on("MOVE", drop)
    with expecting(trained, sum((moves(message, "Junk") for message in messages), ())):
        fails(trained, "connection")
        with trained.sorter(sleep=lambda _: late and user.drag(late.pop(0), "Junk")) as sorter:
            sorter.run_pass()
    assert (late, len(trained.proxy.sent("MOVE"))) == ([], 1 + 2)


@pytest.mark.parametrize("failure", [answer("NO [UNAVAILABLE] Try later"), answer("OK Done"), drop])
def test_a_server_that_serves_no_mail_is_an_error_however_long_it_lasts(trained, user, failure):
    messages = [user.deliver(spam()) for _ in range(2)]
    outage = trained.proxy.on("FETCH", failure, times=10**6)
    with expecting(trained):
        for _ in range(6):
            fails(trained, "no mail can be fetched")
            user.clock.advance(12 * HOUR)
    assert trained.history() == []
    trained.proxy.quirks.remove(outage)
    with expecting(trained, moves(messages[0], "Junk") + moves(messages[1], "Junk")):
        recovers(trained)


def test_an_outage_is_told_from_a_bad_message_in_an_inbox_that_holds_no_other(trained, user):
    user.erase(*user.listing("INBOX"))
    user.deliver(spam())
    outage = trained.proxy.on("FETCH", answer("NO Cannot read it"), times=10**6)
    fails(trained, "no mail can be fetched")
    trained.proxy.quirks.remove(outage)
    trained.proxy.on(
        "FETCH", answer("NO Cannot read it"), times=10**6, when=lambda asked: asked.folder == "INBOX"
    )
    recovers(trained)
    assert [entry["event"] for entry in trained.history()] == ["unreadable"]


@pytest.mark.parametrize("name", ["GREETING", "LIST", "MOVE"])
def test_a_silent_server_meets_a_deadline(trained, user, name):
    message = user.deliver(spam())
    trained.configure(timeout="500ms")
    trained.proxy.on(name, stall)
    with expecting(trained):
        fails(trained, "silent")
    trained.configure(timeout=None)
    with expecting(trained, moves(message, "Junk")):
        recovers(trained)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("LIST", "NO [UNAVAILABLE] Try later"),
        ("LIST", "OK Nothing to list"),
        ("STATUS", "NO [UNAVAILABLE] Try later"),
        ("EXAMINE", "NO [UNAVAILABLE] Try later"),
        ("SEARCH", "NO [UNAVAILABLE] Try later"),
        ("SEARCH", "OK Nothing found"),
    ],
)
def test_a_failed_listing_is_not_an_empty_folder(trained, user, name, reply):
    """Were Junk taken for empty, a message that is also in the inbox would count as rescued."""
    user.copy(trained.old_spam[0], "INBOX")
    user.delete(trained.old_spam[1])
    with expecting(trained):
        fault = trained.proxy.on(
            name,
            answer(reply),
            times=100,
            when=lambda command: name == "LIST" or "Junk" in f"{command.folder} {command.arguments}",
        )
        fails(trained, "127.0.0.1|Junk")
        trained.proxy.quirks.remove(fault)
        recovers(trained)
