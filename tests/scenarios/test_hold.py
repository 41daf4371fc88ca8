"""`hold_strangers`, on real servers."""

import itertools

import pytest
from imapclient import SEEN

from hamkeep.sorting import survey_of_senders
from hamkeep.store.state import AccountState
from tests.scenarios.stories.requests import entry_for
from tests.scenarios.test_digest import digests, subjects, text_of
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.cuts import CUTS, kill_at_write
from tests.support.delivered import bounce
from tests.support.mail import doubtful, ham, spam
from tests.support.providers import ALL_MAIL, GMAIL, GMAIL_SPAM, GmailUser, announcing
from tests.support.proxy import answer
from tests.support.story import saved
from tests.written_mail import written_mail

ANN, BOB = "ann@friends.example", "bob@friends.example"
FORM = "Website <forms@friends.example>"
CHOIR = {
    "list_id": "Choir <choir.lists.example>",
    "list_post": "<mailto:choir@lists.example>",
    "return_path": "<choir-bounces@lists.example>",
}
CODE = {"subject": "Your code", "body": "Your verification code is 482913."}


def checked(raw, result="pass", envelope="friends.example"):
    """As a provider stamps it that checks DMARC and SPF."""
    spf = "pass" if envelope != "friends.example" else result
    checks = f"dmarc={result} header.from=friends.example; spf={spf} smtp.mailfrom={envelope}"
    return f"Authentication-Results: mail.example.org; {checks}\r\n".encode() + raw


def sent(user, to, **headers):
    return user.deliver(ham(sender="me@example.org", to=to, received=None, **headers), "Sent", flags=[SEEN])


def fates(agent, *mail):
    """Deliver these, and return where each is after one pass."""
    delivered = [agent.user.deliver(raw) for raw in mail]
    agent.run()
    return [folder for raw in delivered for folder in agent.user.where(raw)]


def turn_on(agent, **settings):
    agent.configure(hold_strangers=True, **settings)
    agent.run()
    return agent


@pytest.fixture
def holding(scripted, long_ago, trained):
    return turn_on(trained)


@pytest.mark.parametrize("server", ["dovecot", "cyrus"], indirect=True)
def test_with_the_real_classifiers_every_interface_agrees(trained, user, tmp_path):
    user.deliver(ham(sender=ANN), age=DAY)
    turn_on(trained)
    (file := tmp_path / "new.eml").write_bytes(new := ham(sender=BOB))
    assert "unsure" in trained.cli("classify", file).stdout
    assert trained.json("explain", file)["summary"].endswith("held in Unsure only because its sender is new.")
    assert fates(trained, new, ham(sender=ANN), spam()) == ["Unsure", "INBOX", "Junk"]

    explained = trained.json("explain", entry_for(trained, new))
    assert explained["summary"] == "Held in Unsure only because its sender is new."
    assert explained["reasons"] == []
    assert "held (new sender), moved to Unsure" in trained.cli("log").stdout
    status = trained.status()
    assert (status["held_waiting"], status["unsure_waiting"], status["today"]["unsure"]) == (1, 0, 0)

    user.drag(new, "INBOX")
    assert fates(trained, ham(sender=BOB)) == ["INBOX"]
    mistakes = trained.status()["mistakes"]
    assert (mistakes["unsure"], mistakes["ham_lost"], mistakes["ham"]) == (0, 0, 2)


def test_mail_that_was_there_when_it_was_turned_on_makes_its_sender_known(scripted, agent, user, monkeypatch):
    monkeypatch.setattr(survey_of_senders, "batch_size", lambda _: 5)
    places = {"inbox": "INBOX", "filed": "Archive", "binned": "Trash", "junked": "Junk"}
    for name, folder in places.items():
        user.deliver(ham(sender=f"{name}@friends.example"), folder, age=DAY)
    agent.first_run()
    user.deliver(ham(sender="since@friends.example"))
    agent.run()
    agent.configure(hold_strangers=True)
    again = [ham(sender=f"{name}@friends.example") for name in (*places, "since", "new", "new")]
    assert fates(agent, *again) == ["INBOX", "INBOX", "Unsure", "Unsure", "INBOX", "Unsure", "Unsure"]


def test_turned_on_again_it_knows_who_wrote_meanwhile(holding):
    holding.configure(hold_strangers=False)
    assert fates(holding, ham(sender=ANN)) == ["INBOX"]
    assert fates(turn_on(holding), ham(sender=ANN), ham(sender=BOB)) == ["INBOX", "Unsure"]


def test_it_holds_while_the_account_is_still_learning(agent, user):
    old = user.deliver(ham(sender=ANN), age=DAY)
    turn_on(agent)
    held = ham(sender=BOB)
    assert fates(agent, ham(sender=ANN), held, ham(**CODE)) == ["INBOX", "Unsure", "INBOX"]
    assert (user.where(old), agent.status()["state"]) == (["INBOX"], "learning")
    other = ham(sender=BOB)
    assert fates(agent, other) == ["Unsure"]
    user.drag(held, "INBOX")
    assert (fates(agent, ham(sender=BOB)), user.where(other)) == (["INBOX"], ["INBOX"])


def test_waiting_reading_and_deleting_teach_nothing_and_let_nobody_in(agent, user, clock, long_ago):
    """Until it has a model it holds spam too, which a later model would gladly learn."""
    turn_on(agent)
    first = [ham(sender=ANN), ham(sender=BOB), spam()]
    assert fates(agent, *first) == ["Unsure"] * 3
    waiting, read, deleted = first
    agent.cli("train", *_files(agent, "--ham", ham), *_files(agent, "--spam", spam))
    user.read(read)
    user.drag(deleted, "Trash")
    for _ in range(2):
        agent.run()
        clock.advance(60 * DAY)
    assert agent.lessons().keys().isdisjoint(map(key_of, first))
    assert fates(agent, ham(sender=ANN), ham(sender=BOB)) == ["Unsure"] * 2
    assert user.where(waiting) == ["Unsure"]


def _files(agent, option, make):
    (folder := agent.config_file.with_name(option.strip("-"))).mkdir()
    for number in range(12):
        (folder / f"{number}.eml").write_bytes(make())
    return option, folder


@pytest.mark.parametrize("way", ["drag", "file", "mark", "reply", "write", "allow"])
def test_one_act_lets_a_sender_in_with_all_their_held_mail(holding, user, way):
    mail = [ham(sender=ANN, message_id="<one@friends.example>"), ham(sender=f"Ann <{ANN}>"), ham(sender=BOB)]
    assert fates(holding, *mail) == ["Unsure"] * 3
    first, second, others = mail
    {
        "drag": lambda: user.drag(first, "INBOX"),
        "file": lambda: user.drag(first, "Archive"),
        "mark": lambda: holding.cli("mark", entry_for(holding, first), "ham"),
        "reply": lambda: sent(user, ANN, in_reply_to="<one@friends.example>"),
        "write": lambda: sent(user, ANN),
        "allow": lambda: holding.cli("allow", ANN),
    }[way]()
    assert fates(holding, ham(sender=ANN), ham(sender=BOB)) == ["INBOX", "Unsure"]
    assert (user.where(second), user.where(others)) == (["INBOX"], ["Unsure"])
    assert user.where(first) == ["Archive" if way == "file" else "INBOX"]
    assert key_of(second) not in holding.lessons()
    assert "because you have let this sender in" in holding.cli("explain", entry_for(holding, second)).stdout
    holding.run()
    assert holding.proxy.sent("FETCH", "MOVE") == []


def test_undoing_the_rescue_makes_them_a_stranger_again_for_good(holding, user, clock):
    first = ham(sender=ANN)
    assert fates(holding, first) == ["Unsure"]
    holding.cli("mark", entry_for(holding, first), "ham")
    holding.run()
    holding.cli("undo", holding.history()[-1]["id"], "--yes")
    for _ in range(3):
        assert fates(holding, ham(sender=ANN)) == ["Unsure"]
        clock.advance(100 * DAY)


def test_a_sender_outlasts_their_lesson(holding, user):
    first = ham(sender=ANN)
    assert fates(holding, first) == ["Unsure"]
    user.drag(first, "INBOX")
    holding.run()
    user.delete(first)
    with AccountState(holding.account.directory) as state:
        state.lessons.trim([key_of(first)])
    assert fates(holding, ham(sender=ANN)) == ["INBOX"]


def test_a_shared_address_or_domain_lets_in_one_writer_at_a_time(holding, user):
    sent(user, "forms@friends.example")
    mail = [ham(sender=FORM, reply_to=writer) for writer in ("cy@one.example", "di@two.example")]
    assert fates(holding, *mail) == ["Unsure"] * 2
    user.drag(mail[0], "INBOX")
    later = [ham(sender=FORM, reply_to=writer) for writer in ("cy@one.example", "ed@one.example")]
    borrowed = ham(sender=BOB, reply_to="cy@one.example")
    assert fates(holding, *later, borrowed) == ["INBOX", "Unsure", "Unsure"]
    assert user.where(mail[1]) == ["Unsure"]


def test_a_friend_who_passes_on_an_address_is_no_form(scripted, trained, user):
    user.deliver(ham(sender=ANN), age=DAY)
    trained.run()
    assert fates(turn_on(trained), ham(sender=ANN, body="Her email: jo@one.example")) == ["INBOX"]


def test_forgery_earns_nothing(scripted, agent, user):
    agent.configure(authserv_id=["mail.example.org"])
    user.deliver(checked(ham(sender=ANN)), age=DAY)
    user.deliver(checked(ham(sender=BOB), "fail"), age=DAY)
    user.deliver(checked(ham(**CHOIR), "none", "lists.example"), age=DAY)
    sent(user, "cy@friends.example")
    turn_on(agent.first_run())
    genuine = [
        checked(ham(sender=ANN)),
        checked(ham(**CHOIR), "none", "lists.example"),
        checked(ham(sender="cy@friends.example"), "none"),
        checked(ham(**CODE)),
    ]
    forged = [
        checked(ham(sender=ANN), "fail"),
        checked(ham(sender=ANN), "none"),
        checked(ham(sender=f"{ANN}, eve@friends.example")),
        checked(ham(sender=f'"{ANN}" <eve@friends.example>')),
        checked(ham(sender=BOB), "fail"),
        checked(ham(sender="cy@friends.example"), "fail"),
        checked(ham(**CHOIR), "none"),
        checked(ham(**CHOIR | {"return_path": "<a@evil.example>"}), "none", "evil.example"),
        checked(ham(in_reply_to="<invented@example.org>")),
        checked(ham(**CODE), "fail"),
    ]
    assert fates(agent, *genuine, *forged) == ["INBOX"] * len(genuine) + ["Unsure"] * len(forged)
    assert "may not come from" in agent.json("explain", entry_for(agent, forged[1]))["summary"]

    user.drag(forged[4], "INBOX")  # Bob's mail always fails, since it is forwarded
    assert fates(agent, checked(ham(sender=BOB), "fail"), checked(ham(sender=BOB))) == ["INBOX"] * 2


def test_one_rescue_lets_in_a_list_with_all_its_authors(holding, user):
    first, second, private = ham(sender=ANN, **CHOIR), ham(sender=BOB, **CHOIR), ham(sender=BOB)
    assert fates(holding, first, second, private) == ["Unsure"] * 3
    user.drag(first, "INBOX")
    other_list = CHOIR | {"list_id": "<band.lists.example>"}
    assert fates(holding, ham(**CHOIR), ham(**other_list)) == ["INBOX", "Unsure"]
    assert (user.where(second), user.where(private)) == (["INBOX"], ["Unsure"])
    sent(user, "cy@friends.example")
    holding.run()
    assert "Unsure" not in {command.folder for command in holding.proxy.sent("FETCH")}


def test_one_rescue_lets_in_a_machine_that_has_no_address(agent, user):
    holding = turn_on(agent)
    mail = [ham(sender=name) for name in ("root (Cron Daemon)", "root (Cron Daemon)", "backup")]
    assert fates(holding, *mail) == ["Unsure"] * 3
    user.drag(mail[0], "INBOX")
    holding.run()
    assert [user.where(raw) for raw in mail] == [["INBOX"], ["INBOX"], ["Unsure"]]


def test_mail_that_was_opened_before_the_pass_stays_but_lets_nobody_in(holding, user, clock):
    read = user.deliver(ham(sender=ANN), flags=[SEEN])
    for _ in range(2):
        holding.run()
        clock.advance(8 * DAY)
    assert holding.lessons()[key_of(read)].source == "kept"
    assert (user.where(read), fates(holding, ham(sender=ANN))) == (["INBOX"], ["Unsure"])


def test_mail_that_was_kept_before_the_hold_counts_though_it_is_gone(
    scripted, long_ago, trained, user, clock
):
    read = user.deliver(ham(sender=ANN), flags=[SEEN])
    for _ in range(2):
        trained.run()
        clock.advance(8 * DAY)
    user.delete(read)
    assert fates(turn_on(trained), ham(sender=ANN), ham(sender=BOB)) == ["INBOX", "Unsure"]


def test_a_release_that_was_undone_is_not_made_again(holding, user):
    first, second = ham(sender=ANN), ham(sender=ANN)
    assert fates(holding, first, second) == ["Unsure"] * 2
    user.drag(first, "INBOX")
    holding.run()
    holding.cli("undo", holding.history()[-1]["id"], "--yes")
    sent(user, ANN)
    holding.run()
    assert user.where(second) == ["Unsure"]


def test_a_release_that_the_server_refuses_is_made_later(holding, user, clock):
    first, second = ham(sender=ANN), ham(sender=ANN)
    assert fates(holding, first, second) == ["Unsure"] * 2
    user.drag(first, "INBOX")

    def refuse(command, forward):
        refused = (command.name, command.folder) == ("FETCH", "Unsure")
        return answer("NO [UNAVAILABLE] Try later")(command) if refused else forward(command)

    holding.proxy.quirks.append(refuse)
    holding.run()
    assert user.where(second) == ["Unsure"]
    holding.proxy.quirks.remove(refuse)
    clock.advance(DAY)
    holding.run()
    assert user.where(second) == ["INBOX"]


def test_while_it_learns_nothing_says_that_no_mail_is_moved(agent, user, caplog):
    agent.configure(hold_strangers=True)
    said = [agent.cli("status", expect=None).stdout]
    with caplog.at_level("INFO", "hamkeep"):
        agent.run()
    said += [caplog.text, agent.cli("status").stdout, agent.cli("check").stdout]
    for text in (" ".join(each.split()) for each in said):
        assert "only mail from new senders is moved" in text
        assert "nothing is moved" not in text


def test_whoever_answers_the_users_mail_passes_and_may_write_again(scripted, trained, user):
    holding = turn_on(trained)
    asked = sent(user, "info@friends.example", message_id="<asked@example.org>")
    answer = ham(sender=ANN, in_reply_to="<asked@example.org>")
    assert fates(holding, answer, bounce(asked)) == ["INBOX"] * 2
    assert fates(holding, ham(sender=ANN)) == ["INBOX"]


def test_a_note_to_self_passes_but_not_a_claim_to_be_one(agent, user):
    turn_on(agent)
    note = sent(user, "me@example.org")
    claim = ham(sender="me@example.org")
    user.deliver(b"Received: by mail.example.org; Mon, 5 Jan 2026 10:00:00 +0000\r\n" + note)
    assert fates(agent, claim) == ["Unsure"]
    assert len(user.listing("INBOX")) == 1


def test_a_code_passes_but_lets_its_sender_in_no_further(holding, user, clock):
    scam = ham(sender=BOB, subject="Your code", body=f"{CODE['body']} Not you? Call 888 555 0142.")
    code = ham(sender=ANN, **CODE)
    assert fates(holding, code, scam) == ["INBOX", "Unsure"]
    user.read(code)
    clock.advance(8 * DAY)
    holding.run()
    assert holding.lessons()[key_of(code)].source == "kept"
    assert fates(holding, ham(sender=ANN)) == ["Unsure"]


def test_with_the_real_classifiers_codes_pass_and_scams_dressed_as_codes_do_not(agent, user):
    for _, raw in written_mail("people")[:60]:
        user.deliver(raw, flags=[SEEN], age=30 * DAY)
    turn_on(agent)
    kinds, mail = zip(*written_mail("codes"), strict=True)
    delivered = [user.deliver(raw) for raw in mail]
    agent.run()
    inbox = {stored.raw for stored in user.listing("INBOX")}
    assert [raw in inbox for raw in delivered] == [kind == "code" for kind in kinds]


def test_the_digest_shows_held_mail_by_sender_and_says_what_still_waits(holding, user, clock):
    holding.configure(digest="1d")
    mail = [ham(sender=ANN, subject="one"), ham(sender=ANN, subject="two"), doubtful(subject="letter")]
    fates(holding, *mail)
    (digest,) = digests(user)
    assert subjects(digest) == ["two", "letter"]
    assert "NEW SENDERS (2)" in text_of(digest)
    assert "sign" not in text_of(digest).partition("UNSURE (")[0]
    counts = []
    for _ in range(50):
        clock.advance(DAY + 1)
        holding.run()
        counts.append(len(digests(user)))
    assert (counts.index(2), counts.index(3), counts[-1]) == (6, 13, 5)
    reminder = text_of(digests(user)[2])
    for words in ("the oldest for 14 days", "2 messages; the first has waited 14 days", "Has waited 14 days"):
        assert words in reminder


def test_on_gmail_all_mail_does_not_make_a_new_sender_known(scripted, servers, agent_for, clock):
    with GmailUser(servers(**GMAIL), clock) as user:
        agent = agent_for(user.server, user)
        agent.proxy.quirks += [announcing("X-GM-EXT-1"), user.quirk]
        user.deliver(ham(sender=ANN), ALL_MAIL, age=DAY)
        agent.first_run(junk=GMAIL_SPAM).configure(hold_strangers=True)
        for _ in range(2):
            known, new = user.deliver(ham(sender=ANN)), user.deliver(ham(sender=BOB))
            agent.run()
            assert ("INBOX" in user.where(known), "Unsure" in user.where(new)) == (True, True)


@pytest.mark.parametrize(
    ("flavour", "cuts"), [("dovecot", [kill_at_write]), pytest.param("dovecot", CUTS, marks=pytest.mark.slow)]
)
def test_cut_at_every_step_it_holds_and_releases_once(scripted, long_ago, private_server, agent_for, cuts):
    agent = agent_for(private_server).first_run()
    user = agent.user
    turn_on(agent)
    fates(agent, first := ham(sender=ANN), second := ham(sender=ANN))
    agent.configure(hold_strangers=False)
    fates(agent, ham(sender=BOB))
    agent.configure(hold_strangers=True)
    user.drag(first, "INBOX")
    known, new = user.deliver(ham(sender=BOB)), user.deliver(ham())
    with saved(agent) as rewind:
        for cut in cuts:
            for step in itertools.count():
                was_cut = cut(agent, step)
                agent.run()
                places = [user.where(raw) for raw in (second, known, new)]
                assert places == [["INBOX"], ["INBOX"], ["Unsure"]], (cut, step)
                rewind(server_too=True)
                if not was_cut:
                    assert step >= 2
                    break
