"""The page's forms without JavaScript, and what becomes of the mail. Each pass is made by the test."""

import pytest

from hamkeep.api import Label
from hamkeep.imap.errors import Refused
from hamkeep.store.database import Database
from hamkeep.terms import Source
from hamkeep.training.checkpoint import read_checkpoint, write_checkpoint
from hamkeep.training.checkpoint_header import Contradiction
from tests.support import mail
from tests.support.agent import key_of, write_config
from tests.support.page import SCREENS, Visitor, attributes, idle_service, texts
from tests.support.proxy import answer, drop

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.fixture
def visitor(trained):
    write_config(trained.config_file, {"home": trained.settings}, web={})
    return Visitor(idle_service(trained.config_file)).sign_in()


@pytest.fixture
def invoice(trained, user):
    raw = user.deliver(mail.doubtful(subject="Invoice", sender="Pat <pat@shop.example>", body="Please pay."))
    trained.run()
    return raw


def result(response):
    return " ".join(texts(response, "#result p"))


def again(visitor, response):
    return visitor.get(response.request.full_path)


def waiting(visitor):
    return texts(visitor.get("/"), "article h2")


def test_review_shows_what_waits_with_its_reason_and_text(visitor, trained, user, invoice):
    markup = "<p>Lunch <img src='https://tracker.example/a'><b>today</b> &lt;script&gt;</p>"
    user.deliver(mail.ham(subject="Junked", content_type="text/html", body=markup), "Junk")
    moved = user.deliver(mail.ham(subject="Second thoughts"))
    user.deliver(mail.spam())
    user.deliver(mail.doubtful(), "Unsure")
    trained.run()
    user.drag(moved, "Unsure")
    trained.run()
    response = visitor.get("/")
    assert texts(response, "article h2") == ["Junked", "Second thoughts", "Invoice"]
    assert texts(response, ".preview") == ["Lunch today <script>", "Please pay."]
    reasons = ("Your provider put it in Junk", "You moved it to Unsure", "Moved to Unsure because")
    assert all(map(str.__contains__, texts(response, ".why"), reasons))
    assert "Unsure also holds 1 message" in response.text
    assert "tracker.example/a" not in response.text


def test_an_answer_is_saved_then_carried_out_and_can_be_undone(visitor, trained, user, invoice):
    response = visitor.press("Good", "Invoice")
    assert "saved, and waits for the mail server. No running service has this account" in result(response)
    assert waiting(visitor) == []
    trained.run()
    assert result(again(visitor, response)) == "Marked “Invoice” as good. Now in INBOX."
    assert user.where(invoice) == ["INBOX"]
    assert trained.lessons()[key_of(invoice)].label == Label.HAM

    undone = visitor.undo(response)
    assert "waits for the mail server" in result(undone)
    trained.run()
    assert result(again(visitor, undone)) == "Undone for “Invoice”. Now in Unsure."
    assert (user.where(invoice), waiting(visitor)) == (["Unsure"], ["Invoice"])
    assert key_of(invoice) not in trained.lessons()
    assert "nothing to undo" in result(visitor.undo(response))


def test_an_answer_that_is_undone_before_any_pass_is_back_at_once(visitor, trained, user, invoice):
    assert result(visitor.undo(visitor.press("Spam", "Invoice"))) == "Undone for “Invoice”. Now in Unsure."
    assert waiting(visitor) == ["Invoice"]
    trained.run()
    assert user.where(invoice) == ["Unsure"]


@pytest.mark.parametrize("button", ["Good", "Spam"])
def test_mail_that_may_be_good_is_back_in_review_after_an_undo(visitor, trained, user, button):
    junked = user.deliver(mail.ham(subject="Junked"), "Junk")
    trained.run()
    response = visitor.press(button, "Junked")
    trained.run()
    assert (user.where(junked), waiting(visitor)) == (["INBOX" if button == "Good" else "Junk"], [])
    visitor.undo(response)
    trained.run()
    assert (user.where(junked), waiting(visitor)) == (["Junk"], ["Junked"])
    assert "Junked" in trained.cli("status", expect=None).stdout


def test_a_refused_move_is_not_shown_as_done(visitor, trained, user, invoice):
    trained.proxy.on("MOVE", answer("NO [OVERQUOTA] The mailbox is full"))
    response = visitor.press("Good", "Invoice")
    with pytest.raises(Refused, match="mailbox is full"):
        trained.run()
    assert "waits for the mail server" in result(again(visitor, response))
    assert "mailbox is full" in result(again(visitor, response))
    assert "Your answers on 1 message are saved" in texts(visitor.get("/"), ".warning")[0]
    trained.run()
    assert result(again(visitor, response)).endswith("Now in INBOX.")


def test_the_page_and_the_command_agree_that_an_undo_waits(visitor, trained, user):
    raw = user.deliver(mail.spam(subject="Prize"))
    trained.run()
    mark = trained.json("mark", trained.history()[-1]["id"], "spam")["entry"]["id"]
    outage = trained.proxy.on("LIST", drop, times=100)
    assert "done at the next pass" in trained.cli("undo", "--since", "1h", "--yes", expect=1).stderr
    assert "waits for the mail server" in result(visitor.get(f"/?undid=home:{mark}"))
    trained.proxy.quirks.remove(outage)
    trained.run()
    assert result(visitor.get(f"/?undid=home:{mark}")) == "Undone for “Prize”. Now in INBOX."
    assert user.where(raw) == ["INBOX"]


def test_an_answer_on_a_message_that_was_deleted_meanwhile_says_so(visitor, trained, user, invoice):
    user.delete(invoice)
    response = visitor.press("Good", "Invoice")
    trained.run()
    assert "did not hold" in result(again(visitor, response))


def test_a_pass_that_commits_while_the_result_is_read_is_no_failure(visitor, trained, invoice, monkeypatch):
    response, rows = visitor.press("Good", "Invoice"), Database.rows

    def overtaken(database, statement, parameters=None):
        found = rows(database, statement, parameters)
        if "FROM copies JOIN" in str(statement):
            monkeypatch.setattr(Database, "rows", rows)
            trained.run()
        return found

    monkeypatch.setattr(Database, "rows", overtaken)
    assert result(again(visitor, response)) == "Marked “Invoice” as good. Now in INBOX."


def test_many_are_answered_at_once_and_review_has_pages(visitor, trained, user):
    for _ in range(32):
        user.deliver(mail.doubtful())
    trained.run()
    first = visitor.get("/")
    (path,) = attributes(first, "[rel=next]", "href")
    items = [attributes(each, "article [name=item]", "value") for each in (first, visitor.get(path))]
    assert (len(items[0]), len({*items[0], *items[1]})) == (30, 32)
    response = visitor.post("mark-spam", path, item=items[1])
    assert len(texts(response, "article")) == 30
    trained.run()
    assert result(again(visitor, response)) == "Marked 2 messages as spam. Now in Junk."
    assert len(user.listing("Unsure")) == 30


def test_always_blocking_moves_this_one_and_the_next(visitor, trained, user, invoice):
    response = visitor.press("Always block pat@shop.example", "Invoice")
    assert "pat@shop.example: always blocked" in result(response)
    following = user.deliver(mail.doubtful(sender="pat@shop.example"))
    trained.run()
    assert user.where(invoice) == user.where(following) == ["Junk"]
    visitor.undo(response)
    trained.run()
    assert (user.where(invoice), texts(visitor.get("/lists"), ".senders bdi")) == (["Unsure"], [])


def test_the_lists_are_edited(visitor, trained, user):
    visitor.post("list-ham:home", "/lists", sender=" @Offers.example ")
    assert "so already" in result(visitor.post("list-ham:home", "/lists", sender="offers.example"))
    assert "would match nobody" in result(visitor.post("list-spam:home", "/lists", sender="pat"))
    wrong = visitor.post("list-spam:home", "/lists", sender="two words")
    assert "neither an address" in result(wrong)
    assert attributes(wrong, "#new-spam", "value") == ["two words"]
    allowed = user.deliver(mail.spam())
    trained.run()
    assert "no longer allowed" in result(visitor.press("Remove", "offers.example", "/lists"))
    later = user.deliver(mail.spam())
    trained.run()
    assert (user.where(allowed), user.where(later)) == (["INBOX"], ["Junk"])


def test_suspect_lessons_are_relabelled_confirmed_or_dropped(visitor, trained, user, monkeypatch):
    doubted = trained.old_ham[:3]
    keys, lessons = list(map(key_of, doubted)), trained.lessons()
    summary, arrays = read_checkpoint(trained.account.models)
    suspects = {lessons[key].number: Contradiction.LESSONS for key in keys}
    write_checkpoint(trained.account.models, summary._replace(suspects=suspects), arrays)
    with monkeypatch.context() as patched:
        patched.setattr("hamkeep.app.lessons.account_build", None)  # a page must never load a model
        assert visitor.get("/lists").text.count("set aside, as") == 3
        for key, verb in zip(keys, ("relabel-spam", "relabel-ham", "drop"), strict=True):
            assert f"{verb}:home:{key.hex()}" in attributes(visitor.get("/lists"), "button[name=do]", "value")
            response = visitor.post(f"{verb}:home:{key.hex()}", "/lists")
    trained.run()
    now = trained.lessons()
    assert [now[key][2:4] for key in keys[:2]] == [(Label.SPAM, Source.USER), (Label.HAM, Source.USER)]
    assert keys[2] not in now
    assert list(map(user.where, doubted)) == [["Junk"], ["INBOX"], ["INBOX"]]
    assert "set aside, as" not in visitor.get("/lists").text
    assert "you dropped the lesson" in trained.cli("log").stdout
    visitor.undo(response)
    assert trained.lessons()[keys[2]] == lessons[keys[2]]


def test_a_message_that_was_only_learned_is_shown_without_a_model(visitor, trained, user, monkeypatch):
    user.drag(trained.old_ham[0], "Junk")
    trained.run()
    monkeypatch.setattr("hamkeep.app.explain.account_build", None)
    (link,) = attributes(visitor.get("/activity"), ".log a", "href")
    assert "Learned as spam: you moved it to Junk" in visitor.get(link).text
    assert [visitor.get(path).status_code for path in SCREENS] == [200] * 4


@pytest.mark.parametrize("server", ["dovecot", "dovecot-no-move"], indirect=True)
def test_a_block_offers_to_move_the_senders_unread_mail(visitor, trained, user):
    def block_and_accept(name):
        blocked = visitor.post("list-spam:home", "/lists", sender=f"{name}@friends.example")
        (offer,) = attributes(blocked, "#result [value^=move-unread]", "value")
        trained.run()
        assert user.where(sent[name]) == ["INBOX"]
        assert "will move from the inbox to spam" in result(visitor.post(offer, "/lists"))
        return blocked

    sent = {name: user.deliver(mail.ham(sender=f"{name}@friends.example")) for name in ("ann", "bob", "cy")}
    read = user.deliver(mail.ham(sender="bob@friends.example"))
    trained.run()
    user.read(read)
    visitor.undo(block_and_accept("ann"))
    block_and_accept("bob")
    trained.run()
    assert [user.where(raw) for raw in (*sent.values(), read)] == [["INBOX"], ["Junk"], ["INBOX"], ["INBOX"]]

    trained.proxy.commands.clear()
    trained.run()
    assert not any("FROM" in command.arguments for command in trained.proxy.sent("SEARCH"))
    assert "move-unread" not in visitor.post("list-ham:home", "/lists", sender="cy@friends.example").text
