"""What a user may expect of the built-in filer, at the default precision."""

from functools import cache
from random import Random

import pytest

from hamkeep.testing import make_document
from hamkeep.training.filing_model import INBOX, FilingModel
from hamkeep.training.registry import filer_recipe
from tests.support.filing import bulletin, choir, letter, receipt
from tests.support.filing_loop import PRECISION, live_with
from tests.support.mail import doubtful, ham, message_of
from tests.written_mail import written_mail

FORGED = "mx.example.org; dmarc=fail header.from=shop.friends.example"


class Everything:
    def __contains__(self, folder):
        return folder != INBOX


class Mailbox:
    def __init__(self):
        self.model = FilingModel(filer_recipe("ranker", {}))

    def holds(self, folder, mail, explicit=False):
        for raw in mail:
            self.model.learn(make_document(raw), folder, explicit=explicit)
        return self

    def drag(self, folder, mail):
        return self.holds(folder, mail, explicit=True)

    def suggest(self, raw):
        return self.model.suggest(make_document(raw), Everything(), PRECISION, explain=True)

    def files(self, mail):
        return [self.suggest(raw).folder for raw in mail]


def some(count, make, **headers):
    return [make(**headers) for _ in range(count)]


@cache
def written(name, *kinds):
    return [raw for kind, raw in written_mail(name) if kind in kinds]


def first_letters():
    return written("held_out", "person")


def empty():
    return Mailbox()


def tidy():
    mailbox = Mailbox()
    for _ in range(25):
        mailbox.holds("Receipts", [receipt()]).holds(INBOX, [letter()])
    return mailbox


def chaotic():
    """Senders that keep to a folder just long enough to be believed."""
    mailbox, random = Mailbox(), Random(0)
    for _ in range(40):
        mailbox.drag(
            random.choice("ABCD"),
            some(random.randint(1, 6), ham, sender=f"{random.randrange(3)}@work.example"),
        )
    return mailbox


@pytest.mark.parametrize("before", [empty, tidy, chaotic])
@pytest.mark.parametrize("older", [0, 50])
@pytest.mark.parametrize(("make", "whose"), [(bulletin, "sender"), (choir, "list")])
def test_three_drags_of_a_sender_or_a_list_file_their_next_message(before, older, make, whose):
    mailbox = before().holds(INBOX, some(older, make)).drag("New", some(3, make))
    suggestion = mailbox.suggest(make())
    assert suggestion.folder == "New"
    assert suggestion.clues[0] == f"you have been moving this {whose}'s mail there"
    assert mailbox.files([letter(), doubtful(), *first_letters()]).count("New") == 0
    for _ in range(30):  # filed, and read there
        assert mailbox.holds("New", [make()]).files([make()]) == ["New"]


def test_three_drags_are_enough_whatever_the_messages_say():
    sender = "Aunt May <may@gmail.com>"
    mailbox = tidy().drag("May", some(3, doubtful, sender=sender))
    assert mailbox.files([doubtful(sender=sender), doubtful(sender="june@gmail.com")]) == ["May", None]


def test_three_drags_take_a_sender_out_of_a_folder_that_holds_its_older_mail():
    assert tidy().drag("Shop", some(3, receipt)).files([receipt()]) == ["Shop"]


def test_lists_whose_names_differ_by_a_digit_are_told_apart():
    def post(year):
        return choir(list_id=f"<year{year}.school.example>", to=f"year{year}@school.example")

    mailbox = tidy()
    for _ in range(3):
        mailbox.drag("Ann", [post(7)]).drag("Ben", [post(9)])
    assert mailbox.files([post(7), post(9)]) == ["Ann", "Ben"]


@pytest.mark.parametrize(("older", "least"), [(0, 0.7), (15, 0.5)])
def test_ten_varied_newsletters_teach_newsletters_at_large(older, least):
    adverts, stays = written("adverts", "advert"), [*written("people", "person")]
    stays += adverts[10 : 10 + older]
    Random(0).shuffle(stays)
    mailbox = Mailbox().holds(INBOX, stays).drag("Offers", adverts[:10])
    assert mailbox.files(adverts[25:]).count("Offers") >= least * len(adverts[25:])
    assert not any(mailbox.files(first_letters()))


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize("kinds", [[receipt], [choir], [letter], [receipt, choir]])
def test_mail_unlike_anything_in_a_folder_is_not_filed_though_nothing_is_known_to_stay(kinds, explicit):
    mailbox = Mailbox()
    for _ in range(30):
        for make in kinds:
            mailbox.holds(make.__name__, [make()], explicit)
    assert mailbox.files([make() for make in kinds]) == [make.__name__ for make in kinds]
    unlike = [
        *some(5, doubtful),
        *some(5, ham),
        *some(5, bulletin),
        *(raw for _, raw in written_mail("held_out")),
    ]
    assert not any(mailbox.files(unlike))


def test_a_first_letter_is_not_filed_among_newsletters_or_receipts():
    mailbox = Mailbox()
    for advert, order in zip(written("adverts", "advert"), written("firms", "service"), strict=False):
        mailbox.holds("Newsletters", [advert]).holds("Receipts", [order])
    assert not any(mailbox.files([*first_letters(), *written("customers", "customer")]))


@pytest.mark.parametrize("folder", [INBOX, "Lists/Choir", "New"])
def test_one_drag_of_a_wrongly_filed_message_stops_the_next(folder):
    mailbox = tidy().holds("Lists/Choir", some(5, choir)).holds("Receipts", some(5, bulletin))
    assert mailbox.files([receipt()]) == ["Receipts"]
    mailbox.drag(folder, [receipt()])
    mailbox.holds("Receipts", some(3, receipt))  # filed before the drag, and read since
    assert mailbox.files([receipt()]) != ["Receipts"]
    assert mailbox.files([bulletin()]) == ["Receipts"]
    assert mailbox.drag("Receipts", some(2, receipt)).files([receipt()]) == ["Receipts"]


def test_a_list_is_filed_again_without_the_author_whose_post_was_dragged_back():
    friend = "friend@friends.example"
    mailbox = tidy().holds("Choir", some(30, choir)).drag(INBOX, [choir(sender=friend)])
    mailbox.drag("Choir", some(2, choir))
    assert mailbox.files([choir(sender=friend), choir()]) == [None, "Choir"]


def test_a_bulk_drag_does_not_pull_unrelated_mail():
    mailbox = tidy().drag("Old", some(500, ham))
    unrelated = [
        *some(5, doubtful),
        *some(5, letter),
        bulletin(),
        choir(),
        *(raw for _, raw in written_mail("held_out")),
    ]
    assert "Old" not in mailbox.files(unrelated)
    assert mailbox.files([receipt(), ham()]) == ["Receipts", "Old"]


def test_mail_that_may_be_forged_gains_nothing_from_the_senders_history():
    mailbox = tidy().drag("Receipts", some(3, receipt))
    same = {"subject": "Your account", "body": "Please sign in today.", "message_id": None, "received": None}
    assert mailbox.suggest(ham(sender="orders@shop.friends.example", **same)).folder == "Receipts"
    forged, stranger = (
        mailbox.suggest(ham(sender=sender, authentication_results=FORGED, **same))
        for sender in ("orders@shop.friends.example", "someone@else.example")
    )
    assert forged.folder is None
    assert dict(forged.likeliest) == pytest.approx(dict(stranger.likeliest), abs=0.01)
    assert not any("sender" in clue for clue in forged.clues)


def test_a_forged_copy_is_not_filed_but_a_post_whose_signature_a_list_broke_is():
    own = {"list_id": "<orders.shop.friends.example>"}
    mailbox = tidy().drag("Receipts", some(3, receipt, **own)).drag("Choir", some(3, choir))
    forged = receipt(authentication_results=FORGED, **own)
    post = choir(sender="alto@strict.example", authentication_results=FORGED)
    assert mailbox.files([receipt(**own), forged, post]) == ["Receipts", None, "Choir"]


def test_dragging_a_forgery_back_does_not_stop_the_real_senders_mail():
    assert tidy().drag(INBOX, [receipt(authentication_results=FORGED)]).files([receipt()]) == ["Receipts"]


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("explicit", [False, True])
def test_a_folder_of_random_mail_gets_nothing(share, explicit):
    mailbox, random = Mailbox(), Random(1)
    for _ in range(200):
        raw = random.choice([letter, bulletin, choir])()
        mailbox.holds("To do", [raw], explicit) if random.random() < share else mailbox.holds(INBOX, [raw])
        mailbox.holds("Receipts", [receipt()])
    record = mailbox.model.record(PRECISION)
    assert record["To do"].filed <= 1  # three drags in a row may come by chance, before it has a record
    assert record["Receipts"].filed == record["Receipts"].right > 180


@pytest.mark.parametrize("reads", [0, 0.2])
def test_filing_goes_on_though_errors_are_nearly_all_that_comes_back(reads):
    """One message in thirty belongs elsewhere, and nothing in it shows that."""
    random, mail = Random(2), []
    for _ in range(1500):
        topic = random.randrange(5)
        words = [f"word{topic}x{number}" for number in range(30)]
        raw = message_of(
            words, f"firm{topic}.example", {"sender": f"{random.randrange(4)}@firm{topic}.example"}
        )
        mail.append(
            (make_document(raw), f"Folder {topic if random.random() > 1 / 30 else random.randrange(5)}")
        )
    outcomes = list(live_with(Mailbox().model, mail, reads=reads, delay=100))[-500:]
    filed = [chosen == folder for folder, chosen in outcomes if chosen]
    assert len(filed) > 300
    assert sum(filed) > 0.95 * len(filed)


def test_a_folders_name_makes_it_likely():
    mailbox = Mailbox()
    for name in ("Japan", "Norway", "Peru") * 2:
        mailbox.holds(f"Travel/{name}", [doubtful(sender="agent@travel.example")])
    suggestion = mailbox.suggest(doubtful(sender="agent@travel.example", subject="Flights to Norway"))
    assert suggestion.likeliest[0][0] == "Travel/Norway"
    assert "its subject has the folder's name in it" in suggestion.clues
