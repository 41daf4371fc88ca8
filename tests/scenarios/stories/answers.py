"""The user answers mail that is in Unsure. Each story begins after a first run."""

import itertools

from imapclient import ANSWERED, SEEN

from tests.support.mail import doubtful, ham, spam
from tests.support.story import NOTHING, learns, moves

_numbers = itertools.count()


def enquiry(make=doubtful, **headers):
    """Returns a stranger's message, and a function that makes replies to it."""
    number = next(_numbers)
    sender = f"pat@{'offers' if make is spam else f'firm{number}'}.example"
    usual = {"sender": "me@example.org", "to": sender, "in_reply_to": f"<q{number}@x>", "received": None}
    return make(sender=sender, message_id=f"<q{number}@x>", **headers), lambda **more: ham(**usual | more)


def in_unsure(*messages):
    return sum((moves(message, "Unsure") for message in messages), NOTHING)


def rescued(*messages):
    return sum((moves(one, "INBOX", "Unsure") + learns(one, "ham") for one in messages), NOTHING)


def an_answer_is_a_rescue(user, agent):
    (both, reply_to_both), (sent_only, reply), (flag_only, _) = enquiry(), enquiry(), enquiry(subject="Hello")
    yield in_unsure(*map(user.deliver, (both, sent_only, flag_only)))
    for message in (both, flag_only):
        user.flag(message, SEEN, ANSWERED)
    user.deliver(reply_to_both(), "Sent", flags=[SEEN])
    user.deliver(reply(), "Sent", flags=[SEEN])
    yield rescued(both, sent_only, flag_only)


def an_answer_may_go_to_reply_to_or_to_the_list(user, agent):
    form, to_visitor = enquiry(reply_to="visitor@post.example")
    post, to_list = enquiry(to="choir@lists.example", list_id="<choir.lists.example>")
    yield in_unsure(user.deliver(form), user.deliver(post))
    user.deliver(to_visitor(to="Visitor <Visitor@post.example>"), "Sent", flags=[SEEN])
    user.deliver(to_list(to="choir@lists.example"), "Sent", flags=[SEEN])
    yield rescued(form, post)


def an_automatic_reply_a_forward_or_a_request_to_stop_is_no_answer(user, agent):
    ways = [
        {"auto_submitted": "auto-replied"},
        {"subject": "Automatic reply: your offer"},
        {"to": "it@example.org", "subject": "Fwd: is this real?"},
        {"body": "Please remove me from your list."},
    ]
    enquiries, (unread, _), (drafted, draft) = [enquiry() for _ in ways], enquiry(), enquiry()
    yield in_unsure(*map(user.deliver, (unread, drafted, *(message for message, _ in enquiries))))
    for (message, reply), headers in zip(enquiries, ways, strict=True):
        user.flag(message, SEEN, ANSWERED)
        user.deliver(reply(**headers), "Sent", flags=[SEEN])
    user.flag(unread, ANSWERED)  # by a client's rule, which saves no copy
    user.deliver(draft(), "Drafts", flags=[SEEN])
    yield NOTHING
    message, reply = enquiries[0]
    user.deliver(reply(), "Sent", flags=[SEEN])
    yield rescued(message)


def an_answer_overrules_no_drag_and_rescues_nothing_from_spam(user, agent):
    (junked, reply_to_junked), (parked, reply_to_parked), (junk, reply) = enquiry(), enquiry(), enquiry(spam)
    user.deliver(parked, flags=[SEEN, ANSWERED])
    yield in_unsure(user.deliver(junked)) + moves(user.deliver(junk), "Junk")
    for make in (reply_to_junked, reply_to_parked, reply):
        user.deliver(make(), "Sent", flags=[SEEN])
    user.drag(junked, "Junk")
    user.drag(parked, "Unsure")
    yield learns(junked, "spam")
