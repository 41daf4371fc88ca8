"""Filing good mail. Each story begins with `with_folders`."""

from imapclient import SEEN

from hamkeep.app import mark
from tests.scenarios.stories.requests import entry_for, undoes
from tests.support.agent import key_of
from tests.support.clock import DAY
from tests.support.filing import choir, letter, receipt
from tests.support.story import NOTHING, learns, may_learn, moves


def belongs(user, raw, folder, *, inferred=False):
    return learns(raw, user.on_server(folder), inferred=inferred)


def new_mail_is_filed_and_stays_unread(user, agent):
    bill, notice, read = user.deliver(receipt()), user.deliver(choir()), user.deliver(receipt(), flags=[SEEN])
    user.deliver(letter())
    yield moves(bill, "Receipts") + moves(notice, "Lists/Choir")
    assert user.where(read) == ["INBOX"]


def a_drag_teaches_and_is_final(user, agent):
    back, across, unfiled = user.deliver(receipt()), user.deliver(choir()), user.deliver(letter())
    yield moves(back, "Receipts") + moves(across, "Lists/Choir")
    user.drag(back, "INBOX")
    user.drag(across, "Receipts")
    user.drag(unfiled, "Lists/Choir")
    yield (
        belongs(user, back, "INBOX")
        + belongs(user, across, "Receipts")
        + belongs(user, unfiled, "Lists/Choir")
    )


def archiving_and_deleting_teach_nothing(user, agent):
    archived, binned, stayed = user.deliver(receipt()), user.deliver(receipt()), user.deliver(letter())
    yield moves(archived, "Receipts") + moves(binned, "Receipts")
    user.drag(archived, "Archive")
    user.drag(binned, "Trash")
    user.drag(stayed, "Archive")
    yield NOTHING


def only_what_is_read_and_left_teaches(user, agent):
    read, unread, rested = user.deliver(receipt()), user.deliver(receipt()), user.deliver(letter())
    yield moves(read, "Receipts") + moves(unread, "Receipts")
    user.read(read)
    agent.clock.advance(2 * DAY)
    yield NOTHING
    agent.clock.advance(6 * DAY)
    filing = belongs(user, read, "Receipts", inferred=True) + belongs(user, rested, "INBOX", inferred=True)
    yield filing + may_learn(read, "ham")
    agent.clock.advance(40 * DAY)
    yield may_learn(unread, "ham") + may_learn(rested, "ham")


def a_filing_is_undone(user, agent):
    bill = user.deliver(receipt())
    yield moves(bill, "Receipts")
    undoes(agent, entry_for(agent, bill))
    yield moves(bill, "INBOX", "Receipts")


def a_tap_files_it_and_is_undone(user, agent):
    bill = user.deliver(receipt())
    yield moves(bill, "Receipts")
    tap = mark.file_in(agent.account, entry_for(agent, bill), user.on_server("Lists/Choir"))
    yield moves(bill, "Lists/Choir", "Receipts") + belongs(user, bill, "Lists/Choir")
    undoes(agent, tap.id)
    assert key_of(bill) not in agent.filing_lessons()
    yield moves(bill, "Receipts", "Lists/Choir")


def a_drag_overtakes_a_tap(user, agent):
    bill = user.deliver(receipt())
    yield moves(bill, "Receipts")
    mark.file_in(agent.account, entry_for(agent, bill), "INBOX")
    user.drag(bill, "Lists/Choir")
    yield belongs(user, bill, "Lists/Choir")
