"""The big providers, simulated on Dovecot. No test contacts a real one."""

import pytest
from imapclient import SEEN

from hamkeep.errors import HamkeepError
from hamkeep.mail.limits import TEXT_SIZE
from tests.support import providers
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.cuts import kill_at_commit
from tests.support.mail import doubtful, ham, spam
from tests.support.providers import ALL_MAIL, GMAIL_SPAM, GMAIL_TRASH
from tests.support.proxy import answer
from tests.support.story import NOTHING, expecting, learns, moves

pytestmark = pytest.mark.usefixtures("long_ago", "scripted")


def passes(agent, effects=NOTHING):
    with expecting(agent, effects):
        agent.run()
        agent.run()


def sorts_and_learns(agent, junk_folder, unsure_folder="Unsure"):
    user = agent.user
    junk, unsure, good = user.deliver(spam()), user.deliver(doubtful()), user.deliver(ham())
    passes(agent, moves(junk, junk_folder) + moves(unsure, unsure_folder))
    user.drag(junk, "INBOX", source=junk_folder)
    user.drag(good, junk_folder, source="INBOX")
    passes(agent, learns(junk, "ham") + learns(good, "spam"))


class TestGmail:
    @pytest.fixture
    def user(self, servers, clock):
        with providers.GmailUser(servers(**providers.GMAIL), clock) as user:
            user.create("Work")
            yield user

    @pytest.fixture
    def gmail(self, agent_for, user):
        agent = agent_for(user.server, user)
        agent.proxy.quirks += [providers.announcing("X-GM-EXT-1"), user.quirk]
        return agent

    @pytest.fixture
    def trained(self, gmail):
        return gmail.first_run(junk=GMAIL_SPAM)

    def test_the_first_run_learns_archived_mail_and_each_message_once_but_not_sent_mail(self, gmail, user):
        good, junk = user.seed(junk=GMAIL_SPAM)
        user.relabel(good[0], "INBOX", "Work", "[Gmail]/Starred", "[Gmail]/Important")
        user.relabel(good[1])
        for folder in ("[Gmail]/Sent Mail", "[Gmail]/Drafts"):
            user.deliver(ham(), folder, flags=[SEEN], age=DAY)
        lessons = [learns(raw, "ham", inferred=True) for raw in good] + [
            learns(r, "spam", inferred=True) for r in junk
        ]
        passes(gmail, sum(lessons, NOTHING))

    def test_new_mail_is_sorted_whatever_its_labels_and_that_teaches_nothing(self, trained, user):
        log = trained.lesson_log()
        junk, unsure = user.deliver(spam()), user.deliver(doubtful())
        user.relabel(junk, "INBOX", "Work", "[Gmail]/Important")
        user.relabel(unsure, "INBOX", "Work")
        for _ in range(2):
            trained.run()
            user.clock.advance(2 * DAY)
        assert user.where(junk) == [GMAIL_SPAM]
        assert user.where(unsure) == ["Unsure", "Work", ALL_MAIL]
        assert trained.lesson_log() == log

    def test_mail_that_arrives_between_two_folders_being_checked_is_still_sorted(self, trained, user):
        message = spam()
        trained.proxy.on(
            "STATUS", lambda _: user.deliver(message) and None, when=lambda asked: ALL_MAIL in asked.arguments
        )
        trained.run()
        trained.run()
        assert user.where(message) == [GMAIL_SPAM]

    def test_reporting_and_rescuing_teach_at_once(self, trained, user):
        reported, archived, rescued, filed = *trained.old_ham[:2], *trained.old_spam[:2]
        user.relabel(archived)
        passes(trained)
        user.relabel(reported, GMAIL_SPAM)
        user.relabel(archived, GMAIL_SPAM)
        user.relabel(rescued, "INBOX")
        user.relabel(filed)
        spam_lessons = learns(reported, "spam") + learns(archived, "spam")
        passes(trained, spam_lessons + learns(rescued, "ham") + learns(filed, "ham"))

    def test_leaving_unsure_teaches_only_where_it_cannot_be_a_deletion(self, trained, user):
        vanished, binned, filed, returned = messages = [user.deliver(doubtful()) for _ in range(4)]
        passes(trained, sum((moves(message, "Unsure") for message in messages), NOTHING))
        user.relabel(vanished)
        user.relabel(binned, GMAIL_TRASH)
        user.relabel(filed, "Work")
        user.relabel(returned, "INBOX", "Unsure")
        passes(trained, learns(filed, "ham") + learns(returned, "ham"))

    def test_sent_mail_and_drafts_never_become_lessons(self, trained, user):
        for folder in ("[Gmail]/Sent Mail", "[Gmail]/Drafts"):
            user.deliver(doubtful(), folder, flags=[SEEN])
        passes(trained)
        user.clock.advance(8 * DAY)
        passes(trained)

    def test_a_bandwidth_limit_pauses_the_first_run_and_loses_no_message(self, gmail, user):
        user.seed(junk=GMAIL_SPAM)
        gmail.proxy.on("FETCH", answer("NO [OVERQUOTA] Account exceeded command or bandwidth limits."))
        with pytest.raises(HamkeepError, match="pause"):
            gmail.run()
        user.clock.advance(DAY)
        gmail.run()
        assert len(gmail.lessons()) == 24

    def test_a_soft_throttle_brings_growing_pauses_and_mail_is_still_sorted(self, trained, user):
        throttle = providers.rewriting(rb"^(\w+ OK) .*", rb"\1 Success [THROTTLED]\r", "FETCH")
        trained.proxy.quirks.append(throttle)
        for pause in (60, 120):
            message = user.deliver(spam())
            with pytest.raises(HamkeepError, match="throttling"):
                trained.run()
            assert user.where(message) == [GMAIL_SPAM]
            user.clock.advance(0.6 * pause)
            with pytest.raises(HamkeepError, match="Not trying again"):
                trained.run()
            user.clock.advance(0.5 * pause)
        trained.proxy.quirks.remove(throttle)
        passes(trained)
        assert trained.health()["error"] is None


def test_icloud(agent_for, servers):
    agent = agent_for(servers(**providers.ICLOUD))
    agent.proxy.quirks.append(providers.capabilities_only_after_login)
    sorts_and_learns(agent.first_run(), "Junk")
    assert "Spam" not in agent.user.folders()


def test_yahoo(agent_for, servers):
    """Scaled down: 100 messages a command for 1,000, and a window of 250 for 10,000."""
    agent = agent_for(servers(**providers.YAHOO))
    user = agent.user
    agent.proxy.quirks += [
        providers.rewriting(rb" INBOX\b", b" Inbox", "LIST", "STATUS"),
        providers.message_limit(100),
        providers.sliding_window(250),
    ]
    user.server.fill_inbox(
        user.name, [spam() for _ in range(300)], received_at=user.clock() - 9 * DAY, flags=""
    )
    agent.first_run(junk="Bulk Mail")
    assert len(agent.lessons()) == 24
    sorts_and_learns(agent, "Bulk Mail")

    user.erase(*user.listing("INBOX")[200:260])  # old unread spam slides into view
    flood = [user.deliver(spam()) for _ in range(3)]
    passes(agent, sum((moves(message, "Bulk Mail") for message in flood), NOTHING))


def test_a_message_limit_hides_nothing_from_the_first_run(agent):
    agent.proxy.quirks.append(providers.message_limit(20))
    agent.first_run(ham=70, spam=50)
    assert len(agent.lessons()) == 120


class TestOutlook:
    @pytest.fixture
    def outlook(self, agent_for, servers):
        agent = agent_for(servers(**providers.OUTLOOK))
        agent.proxy.quirks += [providers.rebuilt_bodies, providers.inexact_sizes]
        return agent.first_run(junk="Junk Email")

    def test_a_message_is_known_again_though_its_body_was_rebuilt(self, outlook):
        user = outlook.user
        parts = "--BOUNDARY\r\n\r\ncheap pills\r\n--BOUNDARY--"
        message = user.deliver(spam(content_type="multipart/mixed; boundary=BOUNDARY", body=parts))
        passes(outlook, moves(message, "Junk Email"))
        log = outlook.lesson_log()
        for _ in user.drag_in_steps(message, "INBOX", "append-then-delete"):
            outlook.run()
        outlook.run()
        user.drag(message, "Junk Email")
        outlook.run()
        (key, first, _), (same_key, second, _) = outlook.lesson_log()[len(log) :]
        assert (key, first, second) == (same_key, "ham", "spam")

    @pytest.mark.parametrize(
        "name", ["LOGIN", "NAMESPACE", "LIST", "STATUS", "EXAMINE", "SEARCH", "FETCH", "SELECT", "MOVE"]
    )
    def test_the_suggested_back_off_is_kept_even_by_a_new_process(self, outlook, name):
        message = outlook.user.deliver(spam())
        outlook.user.delete(outlook.old_ham[0])  # which takes a SEARCH to find
        outlook.proxy.on(name, answer(providers.OUTLOOK_THROTTLE))
        for seconds in (290, 20):
            with expecting(outlook), pytest.raises(HamkeepError, match="throttled"):
                outlook.run()
            outlook.clock.advance(seconds)
        assert outlook.proxy.commands == []
        passes(outlook, moves(message, "Junk Email"))

    @pytest.mark.parametrize(
        "folders",
        [
            ("Kalender", "Kontakte", "Kalender/Geburtstage", "Sync Issues"),
            ("Calendrier", "Contacts", "Problèmes de synchronisation/Conflits", "Boîte d'envoi"),
            ("予定表", "連絡先", "タスク"),
        ],
    )
    def test_folders_that_hold_no_mail_teach_nothing_in_any_language(self, agent, user, folders):
        user.create(*folders, "Projekte")
        stubs = {key_of(user.deliver(ham(), name, flags=[SEEN], age=DAY)) for name in folders}
        filed = key_of(user.deliver(ham(), "Projekte", flags=[SEEN], age=DAY))
        assert set(agent.first_run().lessons()) & {filed, *stubs} == {filed}

    @pytest.mark.parametrize(("name", "status"), [("LOGIN", "NO"), ("NAMESPACE", "BAD"), ("EXAMINE", "BAD")])
    def test_authenticated_but_not_connected_gets_a_remedy_and_a_pause(self, outlook, name, status):
        message = outlook.user.deliver(spam())
        outlook.proxy.on(name, answer(f"{status} User is authenticated but not connected."))
        for seconds in (200, 110):
            with expecting(outlook), pytest.raises(HamkeepError, match="turn on IMAP"):
                outlook.run()
            outlook.clock.advance(seconds)
        assert outlook.proxy.commands == []
        passes(outlook, moves(message, "Junk Email"))


class TestNetEase:
    @pytest.fixture(params=["dovecot", "dovecot-no-move"])
    def netease(self, agent_for, servers, request):
        agent = agent_for(servers(request.param))
        agent.proxy.quirks.append(providers.netease)
        return agent

    def test_it_sorts_and_learns(self, netease):
        netease.user.create(*(f"Project {number}" for number in range(12)))
        sorts_and_learns(netease.first_run(), "Junk")

    def test_a_folder_whose_newest_message_leaves_is_not_read_again(self, netease):
        netease.first_run().user.delete(netease.old_ham[-1])
        netease.run()
        assert netease.proxy.sent("FETCH") == []


def test_a_server_may_refuse_the_id_that_it_offers(agent):
    agent.proxy.on("ID", answer("BAD Unknown command"))
    assert len(agent.first_run().lessons()) == 24
    assert agent.proxy.sent("ID")


def test_proton_bridge(agent_for, servers):
    agent = agent_for(servers(**providers.PROTON))
    user = agent.user
    user.create("Folders/Work", "Labels/Red")
    agent.proxy.on(
        "CREATE",
        answer("NO invalid mailbox name"),
        times=99,
        when=lambda asked: "Folders/" not in asked.arguments,
    )
    sorts_and_learns(agent.first_run(junk="Spam"), "Spam", "Folders/Unsure")
    # Labels and All Mail are views, which show a message wherever it is.
    for view in ("Labels/Red", "All Mail"):
        user.copy(agent.old_spam[0], view, source="Spam")
    user.drag(agent.old_spam[1], "Folders/Work")
    passes(agent, learns(agent.old_spam[1], "ham"))
    user.clock.advance(2 * DAY)
    passes(agent)


@pytest.mark.parametrize("flavour", ["dovecot", "cyrus-no-uidplus"])
def test_without_special_use_folders_are_known_by_name(agent_for, servers, flavour):
    folders = (("Junk Email", None), ("Papierkorb", None))
    server = servers(flavour, hidden=("SPECIAL-USE",), folders=folders)
    agent = agent_for(server).first_run(junk="Junk Email")
    sorts_and_learns(agent, "Junk Email")
    agent.user.drag(agent.old_spam[0], "Papierkorb")
    passes(agent)


@pytest.mark.parametrize("flavour", ["dovecot-no-move", "cyrus"])
def test_spam_and_unsure_are_made_and_subscribed_where_missing(agent_for, servers, flavour):
    agent = agent_for(servers(flavour, folders=(("Trash", "Trash"),)))
    agent.run()
    assert {"Spam", "Unsure"} <= set(agent.user.folders(subscribed=True))


def test_the_configuration_overrides_attributes_and_names(agent):
    agent.user.create("R&D", "Indésirables")
    agent.configure(folders={"spam": "Indésirables", "unsure": "R&D"})
    sorts_and_learns(agent.first_run(junk="Indésirables"), "Indésirables", "R&D")


def test_a_stopped_first_run_resumes_without_downloading_it_all_again(agent_for, server):
    def prepared():
        agent = agent_for(server)
        agent.user.seed()
        mail = [ham(body="rehearsal notes\r\n" * 200) for _ in range(600)]
        server.fill_inbox(agent.user.name, mail, received_at=agent.clock() - DAY)
        return agent, mail

    unbroken, _ = prepared()
    unbroken.run()
    stopped, mail = prepared()
    stops = 0
    while kill_at_commit(stopped, 8):
        stops += 1
        assert stops < 30, "it makes no progress"
    assert stops > 2
    assert len(stopped.lesson_log()) == len(unbroken.lesson_log()) == 624
    assert set(map(key_of, mail)) <= set(stopped.lessons())
    # Unbroken, it fetches each message once. Stopped, once to identify it and once more to learn it.
    assert unbroken.proxy.bytes_to_agent < 1.3 * sum(map(len, mail))
    assert stopped.proxy.bytes_to_agent < 2.6 * sum(map(len, mail))


def test_only_the_start_of_a_large_message_is_downloaded(trained, user):
    message = user.deliver(spam(body=f"{'jackpot ' * 100}\r\n" * 10_000))
    before = trained.proxy.bytes_to_agent
    trained.run()
    assert user.where(message) == ["Junk"]
    assert trained.proxy.bytes_to_agent - before < TEXT_SIZE < len(message) / 3
