"""Where a message is to go once an entry about it is undone. The next pass takes it there."""

from hamkeep.app.mark import make_request, waiting_return
from hamkeep.store.records import Entry, Message
from hamkeep.store.state import AccountState
from hamkeep.terms import Source


def send_back(state: AccountState, message: Message, latest: Entry, earlier: list[Entry]) -> None:
    """One move takes it all the way back, to the `folder` of the entry that stands for the request."""
    assert latest.id
    moves = [*earlier, latest]
    moves[:0] = _never_returned(state, moves[0])
    carrier = waiting_return(message) or latest
    made_read = any(entry.made_read for entry in (carrier, *moves))
    for entry in (carrier, latest):
        state.activity.amend(entry.id or 0, folder=moves[0].folder, made_read=made_read)
    if carrier is latest:
        make_request(state, message, latest.id)


def resume_request(state: AccountState, message: Message, answer: Entry, since: float) -> None:
    """This answer is undone without having moved anything, so what it cut short goes on."""
    if message.pending_move and message.request == answer and not answer.replaces:
        state.messages.request(message.id, None)
    request = state.activity.get(answer.replaces) if answer.replaces else None
    if not request or not request.id or waiting_return(message):
        return
    if any(not entry.undone for entry in later_entries(state, answer)):
        return
    if request.target:  # a move that is to be taken back
        state.messages.request(message.id, request.id)
    elif request.at < since:  # a mark, and not one that is being undone too
        state.activity.amend(request.id, undone=False)
        state.messages.request(message.id, request.id)


def _never_returned(state: AccountState, entry: Entry) -> list[Entry]:
    """The undone moves that took the message to where this entry found it, oldest first."""
    assert entry.key
    moves = [entry]
    for before in state.activity.about(entry.key):
        if (before.id or 0) < (entry.id or 0):
            if not before.undone or before.reason == Source.USER:  # that is a drag, which no undo reverses
                break
            if before.target == moves[0].folder:
                moves.insert(0, before)
    return moves[:-1]


def later_entries(state: AccountState, entry: Entry) -> list[Entry]:
    """What has happened to its message since."""
    entries = state.activity.about(entry.key) if entry.key else []
    return [each for each in entries if (each.id or 0) > (entry.id or 0)]
