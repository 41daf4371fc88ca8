"""Generated good mail of a few kinds, and a mailbox in which its owner has filed it."""

from imapclient import SEEN

from tests.support.clock import DAY, HOUR
from tests.support.mail import message_of

FOLDERS = ["Receipts", "Lists/*"]


def receipt(**headers):
    words = "order invoice total payment parcel dispatched receipt amount delivery item quantity paid"
    return message_of(words.split(), "friends.example", {"sender": "orders@shop.friends.example"} | headers)


def choir(**headers):
    words = "soprano tenor anthem rehearsal concert score alto bass conductor descant carol tempo"
    return message_of(words.split(), "friends.example", {"list_id": "<choir.friends.example>"} | headers)


def bulletin(**headers):
    words = "tide harbour regatta mooring skipper dinghy forecast buoy spinnaker jetty keel anchor"
    return message_of(words.split(), "friends.example", {"sender": "club@sail.friends.example"} | headers)


def letter(**headers):
    words = "holiday grandmother birthday weekend visit photos dinner cousin train kitchen puppy cake"
    return message_of(words.split(), "friends.example", headers)


def fill_folders(user, each=15):
    """Old read mail of three kinds, in turn: in Receipts, in Lists/Choir and in the inbox."""
    user.create("Receipts", "Lists/Choir")
    return [
        user.deliver(make(), folder, flags=[SEEN], age=29 * DAY - (3 * lap + turn) * HOUR)
        for lap in range(each)
        for turn, (make, folder) in enumerate(
            [(receipt, "Receipts"), (choir, "Lists/Choir"), (letter, "INBOX")]
        )
    ]


def with_folders(agent):
    """Return the agent after a first run with filing turned on."""
    fill_folders(agent.user)
    agent.configure(file_into=FOLDERS)
    return agent.first_run()
