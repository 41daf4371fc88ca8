"""Stories that begin with a mailbox that the agent has never seen."""

from imapclient import FLAGGED, SEEN

from tests.support.clock import DAY
from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, moves


def found(good, junk):
    lessons = [learns(raw, "ham", inferred=True) for raw in good] + [
        learns(raw, "spam", inferred=True) for raw in junk
    ]
    return sum(lessons, NOTHING)


def the_first_run_learns_what_is_there_and_moves_none_of_it(user, agent):
    good, junk = user.seed()
    good.append(user.deliver(ham(), "Archive", flags=[SEEN, FLAGGED, "$Label1"], age=DAY))
    user.deliver(spam(), age=60)
    user.deliver(doubtful(), age=60)
    for folder in ("Trash", "Sent", "Drafts"):
        user.deliver(spam(), folder, flags=[SEEN], age=DAY)
    yield found(good, junk)
    assert "Unsure" in user.folders(subscribed=True)
    assert "Spam" not in user.folders()
    new = user.deliver(spam())
    yield moves(new, "Junk")


def nothing_is_moved_until_there_are_ten_of_each(user, agent):
    yield found(*user.seed(spam=9))
    tenth = user.deliver(spam())
    user.deliver(doubtful())
    yield NOTHING
    user.drag(tenth, "Junk")
    yield learns(tenth, "spam")
    new = user.deliver(spam())
    yield moves(new, "Junk")
