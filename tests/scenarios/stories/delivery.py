"""Mail that the server has filed by a verdict given at delivery. `deliver` plays the server's part."""

from imapclient import SEEN

from hamkeep.app.undo import propose_entry, undo
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.verdict_fields import OWN_FIELD, own_value, sign
from hamkeep.spamd.rewriting import with_fields
from hamkeep.store.signing_key import signing_key
from hamkeep.terms import Verdict
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.filing import receipt
from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, moves

from .filing import belongs

_VERDICTS = {"Junk": Verdict.SPAM, "Unsure": Verdict.UNSURE}


def signed(agent, raw, folder, *, key=None):
    verdict, named = _VERDICTS.get(folder, Verdict.HAM), agent.user.on_server(folder)
    signature = sign(verdict, named, RawMessage(raw), key or signing_key(agent.account_folder))
    return with_fields(raw, {OWN_FIELD: own_value(verdict, named, signature)})


def deliver(agent, raw, folder):
    return agent.user.deliver(signed(agent, raw, folder), folder)


def sortings(agent, raw):
    return [row for row in agent.history() if row["key"] == key_of(raw) and row["event"] == "sorted"]


def is_logged_as_moved(agent, raw, folder):
    (entry,) = sortings(agent, raw)
    expected = ("INBOX", agent.user.on_server(folder), _VERDICTS.get(folder, Verdict.HAM))
    return (entry["folder"], entry["target"], entry["verdict"]) == expected


def it_is_hamkeeps_own_move_and_teaches_only_once_it_has_settled(user, agent):
    junked, doubted = deliver(agent, spam(), "Junk"), deliver(agent, doubtful(), "Unsure")
    filed = deliver(agent, receipt(), "Receipts")
    yield NOTHING
    for raw, folder in ((junked, "Junk"), (doubted, "Unsure"), (filed, "Receipts")):
        assert is_logged_as_moved(agent, raw, folder)
        assert sortings(agent, raw)[0]["explanation"]
    assert "scripted" in sortings(agent, filed)[0]["filing_reason"]
    agent.clock.advance(8 * DAY)
    yield learns(junked, "spam", inferred=True)
    assert agent.lessons()[key_of(junked)].source == "verdict"


def a_drag_corrects_it(user, agent):
    junked, doubted = deliver(agent, spam(), "Junk"), deliver(agent, doubtful(), "Unsure")
    filed = deliver(agent, receipt(), "Receipts")
    yield NOTHING
    agent.clock.advance(5)
    user.drag(junked, "INBOX")
    user.drag(doubted, "Junk")
    user.drag(filed, "Lists/Choir")
    yield learns(junked, "ham") + learns(doubted, "spam") + belongs(user, filed, "Lists/Choir")


def a_drag_before_any_pass_has_seen_it_corrects_it_too(user, agent):
    junked, doubted = deliver(agent, spam(), "Junk"), deliver(agent, doubtful(), "Unsure")
    filed = deliver(agent, receipt(), "Receipts")
    user.drag(junked, "INBOX")
    user.drag(doubted, "Junk")
    user.drag(filed, "INBOX")
    unfiled = user.deliver(spam())
    corrections = learns(junked, "ham") + learns(doubted, "spam") + belongs(user, filed, "INBOX")
    yield corrections + moves(unfiled, "Junk")
    for raw, folder in ((junked, "Junk"), (doubted, "Unsure"), (filed, "Receipts")):
        assert is_logged_as_moved(agent, raw, folder)


def a_rescue_by_copy_counts_once_the_original_has_gone(user, agent):
    junked = deliver(agent, spam(), "Junk")
    user.copy(junked, "INBOX")
    yield NOTHING
    user.delete(junked, "Junk")
    yield learns(junked, "ham")


def a_copy_that_the_users_own_rule_has_kept_is_no_rescue(user, agent):
    junked = deliver(agent, spam(), "Junk")
    user.deliver(junked, "Archive")
    yield NOTHING
    user.delete(junked, "Junk")
    yield NOTHING


def undo_brings_it_to_the_inbox_for_good(user, agent):
    delivered = {"Junk": spam(), "Unsure": doubtful(), "Receipts": receipt()}
    delivered = {folder: deliver(agent, raw, folder) for folder, raw in delivered.items()}
    yield NOTHING
    for raw in delivered.values():
        undo(agent.account, propose_entry(agent.account, sortings(agent, raw)[0]["id"]))
    yield sum((moves(raw, "INBOX", folder) for folder, raw in delivered.items()), ())


def mail_that_no_script_has_filed_is_sorted_over_imap(user, agent):
    unfiled = [user.deliver(signed(agent, *each)) for each in ((spam(), "Junk"), (receipt(), "Receipts"))]
    good = user.deliver(signed(agent, ham(), "Junk"))  # the pass goes by its own verdict
    yield moves(unfiled[0], "Junk") + moves(unfiled[1], "Receipts")
    assert is_logged_as_moved(agent, unfiled[0], "Junk")
    assert sortings(agent, good)[0]["verdict"] == "ham"


def junk_that_was_deleted_unseen_does_not_make_a_rescue_of_unfiled_spam(user, agent):
    user.drag(user.deliver(spam(), "Junk"), "Trash")
    unfiled = user.deliver(signed(agent, spam(), "Junk"))
    yield moves(unfiled, "Junk")


def a_forged_or_borrowed_verdict_is_not_hamkeeps(user, agent):
    forged = user.deliver(signed(agent, spam(), "Junk", key=b"another account's"), "Junk")
    borrowed = user.deliver(signed(agent, spam(), "Junk").partition(b"\r\n")[0] + b"\r\n" + spam(), "Junk")
    elsewhere = user.deliver(signed(agent, spam(), "Unsure"), "Junk")
    strangers = (forged, borrowed, elsewhere)
    yield sum((learns(raw, "spam", inferred=True) for raw in strangers), ())
    assert {agent.lessons()[key_of(raw)].source for raw in strangers} == {"provider"}
    assert not any(sortings(agent, raw) for raw in strangers)


def a_verdict_that_would_not_be_given_again_is_logged_as_it_was(user, agent):
    regretted = deliver(agent, ham(), "Junk")
    yield NOTHING
    assert is_logged_as_moved(agent, regretted, "Junk")
    (entry,) = sortings(agent, regretted)
    assert (entry["reason"], entry["explanation"]) == ("judged so at delivery", None)
    assert "judged so at delivery" in agent.cli("explain", entry["id"]).stdout


def a_reply_that_outran_the_pass_on_the_sent_folder_is_brought_to_the_inbox(user, agent):
    user.deliver(ham(sender=user.name, to="shop@offers.example", message_id="<ask@example.org>"), "Sent")
    reply = deliver(agent, spam(sender="shop@offers.example", in_reply_to="<ask@example.org>"), "Junk")
    yield moves(reply, "INBOX", "Junk")
    assert sortings(agent, reply)[0]["reason"] == "reply to a message that you sent"


def old_mail_that_comes_into_view_is_no_news(user, agent):
    old = user.deliver(signed(agent, doubtful(), "Unsure"), "Unsure", flags=[SEEN], age=100 * DAY)
    yield NOTHING
    assert not sortings(agent, old)
