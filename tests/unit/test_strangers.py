"""New customers and new scams, in a small shop's mailbox, with the real classifiers."""

import random
from collections import Counter

import pytest

from hamkeep.app.summary import summarise
from hamkeep.app.sums import sum_from_explanation
from hamkeep.filter.inference import bears_out
from hamkeep.terms import Label, Source, Verdict
from tests.support.letters import link, mail
from tests.support.teaching import Lessons, document
from tests.written_mail import written_mail

HAM, SPAM = Label
SISTER = "Marta Oyelaran <marta.oyelaran@gmail.com>"
BANK = "Larkfield Bank <service@larkfieldbank.com>"
OWNER = "robin@aldermoor.com"
PITCH = (
    "Hi, I checked your website and it is not ranking on Google. We offer guaranteed SEO services and "
    "thousands of leads at a low price. Reply for a free quote and our price list."
)
FOOTER = (
    "This message was sent from the contact form on your website. The visitor has agreed to your privacy "
    "policy. You can change these notifications in the settings of your form at any time."
)
ENQUIRIES = [
    "Do you repair dining chairs? Two of ours have loose legs.",
    "Could you make a shelf for an alcove, about 90 cm wide?",
    "I saw your stall on Saturday. Is the walnut board still there?",
    "My father's desk needs a new drawer. When could I bring it round?",
]


def raws(*names):
    return [raw for name in names for _, raw in written_mail(name)]


def shop(with_spam=True):
    """Its good mail is orders and adverts, a sister's notes and the bank's statements."""
    lessons = Lessons()
    known = [mail(SISTER, "Lunch", f"Thursday at {hour}?", To=OWNER) for hour in range(3)]
    known += [
        mail(BANK, "Your statement", f"Larkfield Bank: statement {n} is ready.", To=OWNER) for n in "12"
    ]
    lessons.give(HAM, Source.FOUND, raws("firms", "adverts") + known)
    lessons.give(SPAM, Source.FOUND, raws("spam")[::2] if with_spam else [])
    return lessons


@pytest.fixture(scope="module", params=[True, False], ids=["trained", "no spam learned"])
def model(request):
    return shop(request.param).model()


def verdicts(model, messages):
    return Counter(model.decide(document(raw)).verdict for raw in messages)


def reasons(model, raw):
    decision = model.decide(document(raw), explain=True)
    return summarise(decision.verdict, decision.reason, sum_from_explanation(decision.explanation())).reasons


def through_form(number, text, style):
    name, address = f"Visitor {'ABCDEFGH'[number % 8]}lder", f"visitor{number}@gmail.com"
    body = f"New enquiry from your website\n\nName: {name}\nEmail: {address}\n\nMessage:\n{text}\n\n{FOOTER}"
    sender = f"{name if style == 'named' else 'Aldermoor Joinery'} <noreply@aldermoor.com>"
    reply_to = "" if style == "no Reply-To" else address
    return mail(sender, "New enquiry", body, signed=False, To=OWNER, Reply_To=reply_to)


@pytest.mark.parametrize("earlier", [24, 0])
@pytest.mark.parametrize("style", ["named", "one name", "no Reply-To"])
def test_a_drag_of_one_pitch_from_a_contact_form_acts_on_that_writer_and_no_customer(style, earlier):
    lessons = shop()
    kept = lessons.give(HAM, Source.KEPT, [through_form(n, ENQUIRIES[n % 4], style) for n in range(earlier)])
    lessons.give(SPAM, Source.USER, [through_form(50, PITCH, style)])
    model = lessons.model()
    customers = [through_form(60 + n, text, style) for n, text in enumerate(ENQUIRIES)]
    assert kept.isdisjoint(model.suspects)
    assert set(verdicts(model, customers)) <= ({Verdict.HAM} if earlier else {Verdict.HAM, Verdict.UNSURE})
    assert Verdict.HAM not in verdicts(model, [through_form(50, ENQUIRIES[0], style)])
    assert Verdict.HAM not in verdicts(model, [through_form(51, PITCH, style)])


def test_a_drag_holds_for_a_newsletter_whose_reply_to_is_new_each_time():
    def issue(number):
        reply_to = f"us13-8a1b2c3d4e-{number:010}@inbound.mailhorn.com"
        return mail("Tern Books <news@ternbooks.com>", "News", ENQUIRIES[number % 4], Reply_To=reply_to)

    lessons = shop()
    lessons.give(HAM, Source.KEPT, [issue(0), issue(1)])
    assert verdicts(lessons.model(), [issue(3)]) == {Verdict.HAM: 1}
    lessons.give(SPAM, Source.USER, [issue(2)])
    assert verdicts(lessons.model(), [issue(3)]) == {Verdict.UNSURE: 1}


def through_service(name, reply_to, subject, text):
    return mail(f"{name} via Inkbridge <sign@inkbridge.com>", subject, text, Reply_To=reply_to)


def test_neither_trust_nor_blame_passes_between_the_users_of_one_address():
    good = [
        through_service(
            name, f"{name.lower()}@{name.lower()}.com", "Please sign", "Here is the hall agreement."
        )
        for name in ("Nora", "Ewan", "Ida", "Tom")
    ]
    scam = through_service(
        "Billing Department",
        "refund.desk@gmail.com",
        "Payment confirmed",
        "We charged $689.00 for Bitcoin. If you did not authorize this, call +1 555 0142 for a refund.",
    )
    lessons = shop()
    lessons.give(HAM, Source.KEPT, good[:3])
    assert Verdict.HAM not in verdicts(lessons.model(), [scam])
    lessons.give(SPAM, Source.USER, [scam])
    assert verdicts(lessons.model(), good[3:]) == {Verdict.HAM: 1}


@pytest.mark.parametrize("domain", ["tuta.com", "mailbox.org", "hey.com", "gmx.fr", "somesmallisp.net"])
def test_a_friend_at_a_domain_of_many_people_vouches_for_no_other(domain):
    lessons = shop(with_spam=False)
    stranger = document(mail(f"Kit Vale <kit@{domain}>"))
    before = lessons.model().decide(stranger).score.general_score
    lessons.give(HAM, Source.USER, [mail(f"Ida Brandt <ida@{domain}>")])
    assert lessons.model().decide(stranger).score.general_score == pytest.approx(before, abs=0.1)


FORWARDED = {"Return_Path": "<SRS0=k3=6W=larchmill.com=orders@oakford.edu>", "To": "robin@alumni.oakford.edu"}
ORDER = f"Thank you for shopping with Larchmill. Order 48213 has left us. {link('larchmill.com', 'Track it')}"
GOOD = {
    "a note": mail("Ida Brandt <ida@brandt.org>", "Your ladder", "I still have it. Shall I drop it round?"),
    "Czech": mail("Jan Novák <jan.novak@seznam.cz>", "Sobota", "Ahoj, přijedeme v sobotu kolem desáté."),
    "German": mail("Ute Kern <ute.kern@web.de>", "Samstag", "Hallo Robin, wir kommen am Samstag gegen zehn."),
    "Russian": mail("Ольга <olga.s@mail.ru>", "Суббота", "Привет! Мы приедем в субботу около десяти."),
    "a form": through_form(1, ENQUIRIES[0], "named"),
    "a list": mail(
        "Ida Brandt via Choir <choir@lists.riverside.org>",
        "[Choir] Thursday",
        "We start at seven this week. Bring the green folder.",
        To="choir@lists.riverside.org",
        List_Id="<choir.lists.riverside.org>",
        Reply_To="ida.brandt@gmail.com",
    ),
    "forwarded": mail("Larchmill <orders@larchmill.com>", "Your order has shipped", ORDER, **FORWARDED),
    "an alias": mail('"Larchmill - orders at larchmill.com" <larchmill_qzk@veilpost.com>', "Shipped", ORDER),
    "cron": mail(
        "Cron Daemon <root@attic.example.net>",
        "Cron <root@attic> /usr/local/bin/backup.sh",
        "Starting nightly backup of /srv/data\nsent 48,211,904 bytes  received 1,204 bytes",
        signed=False,
        To="root@attic.example.net",
    ),
    "an automatic answer": mail(
        "Fernbank Support <no-reply@fernbank.com>",
        "Re: Boiler service [#20418]",
        "Thank you for writing to Fernbank. We will answer within two working days.",
        In_Reply_To="<asked@example.net>",
    ),
}


@pytest.mark.parametrize("raw", GOOD.values(), ids=GOOD)
def test_good_mail_of_a_kind_that_the_mailbox_has_never_seen_stays_in_the_inbox(model, raw):
    assert model.decide(document(raw)).verdict == Verdict.HAM
    assert {reason.towards for reason in reasons(model, raw)} <= {HAM}


def test_on_mail_that_nothing_was_fitted_on_no_good_mail_is_lost_and_most_spam_leaves(model):
    good, bad = verdicts(model, raws("held_out")), verdicts(model, raws("held_out_spam"))
    assert good[Verdict.SPAM] == 0
    assert good[Verdict.HAM] >= 0.7 * good.total()
    assert bad[Verdict.HAM] <= 0.2 * bad.total()


def test_a_borrowed_name_gains_nothing_by_reading_a_little_like_the_shops_adverts():
    model = shop().model()
    scores = [model.decide(document(raw)).score for raw in raws("held_out_spam")]
    leaning = [each for each in scores if -4 < each.by_classifier["logistic"] < 0]
    assert leaning
    assert all(each.log_odds > each.general_score - 0.6 for each in leaning)


def test_unusual_good_mail_from_genuine_senders_is_hardly_ever_set_aside():
    assert len(shop().model().suspects) <= 1


def test_an_invented_thread_earns_nothing(model):
    sender, text = "Paul Denning <paul@denningpartners.com>", "As agreed, please wire the payment today."
    thread = {"In_Reply_To": "<never.sent@example.net>", "References": "<never.sent@example.net>"}
    plain, threaded = (
        model.log_odds(document(mail(sender, "Invoice", text, **more))) for more in ({}, thread)
    )
    assert threaded == pytest.approx(plain)


MONEY = "I have a new phone and cannot reach my bank. Could you pay a bill for me today?"
SCAMS = {
    "You know Marta Oyelaran from": mail("Marta Oyelaran <marta.oy@outlook.com>", "Favour", MONEY, To=OWNER),
    "only looks like your own aldermoor.com": mail("Sam <sam@aldermoor.co>", "Favour", MONEY, To=OWNER),
    "not the larkfieldbank.com that you know": mail(
        "Larkfield Secure <service@larkfieldbank-secure.com>", "Your statement", "A statement is ready."
    ),
    "a check on its way shows otherwise": mail(
        BANK,
        "Your statement",
        "It is ready.",
        signed=False,
        Return_Path="<>\nAuthentication-Results: mx; dmarc=fail",
    ),
    "downloads a program: invoice.exe": mail(
        "Kit Vale <kit@kitvale.com>", "Invoice", "It is at https://files.kitvale.com/invoice.exe for you."
    ),
    "asks you to call +1 555 0100": mail(
        "Wallet <service@wallet.com>",
        "You have a money request",
        "Crypto Store asks for $899.99. Did not make this purchase? Call us at +1 555 0100 to cancel.",
        **FORWARDED,
    ),
}


@pytest.mark.parametrize(("warning", "raw"), SCAMS.items(), ids=SCAMS)
def test_a_scam_leaves_the_inbox_with_a_warning_first_and_reading_it_teaches_nothing(model, warning, raw):
    decision, (first, *_) = model.decide(document(raw)), reasons(model, raw)
    assert decision.verdict != Verdict.HAM
    assert first.warning
    assert warning in first.text
    assert not bears_out(decision, HAM, Source.KEPT)


def test_a_banks_own_fraud_alert_draws_no_warning(model):
    text = "Larkfield Bank: $412.00 was paid. If you did not make this payment, call +1 555 0100."
    assert not model.decide(document(mail(BANK, "A payment", text, To=OWNER))).score.warnings


def confirmation(chance):
    site = "".join(chance.choices(["bel", "mor", "tan", "ver", "lin", "dor", "sal", "pen"], k=4))
    text = chance.choice([
        "Thanks for signing up to {0}. Please confirm your email address to finish creating your account. "
        "If you did not ask for this, you can safely ignore this message.",
        "You are one step away from the {0} newsletter. Click the button below to confirm your subscription. "
        "You will not be subscribed unless you do.",
        "Welcome to {0}! To activate your account, follow the link below within the next two days. "
        "We are glad to have you with us.",
    ]).format(site.title())  # fmt: skip
    return mail(f"{site.title()} <hello@{site}.com>", "Please confirm", f"{text} {link(f'{site}.com')}")


def test_a_flood_of_near_copies_counts_as_a_few():
    chance, lessons = random.Random(0), shop()
    others = raws("held_out"), raws("held_out_spam")
    before = [verdicts(lessons.model(), each) for each in others]
    lessons.give(SPAM, Source.USER, [confirmation(chance) for _ in range(1000)])
    model = lessons.model()
    for earlier, each in zip(before, others, strict=True):
        assert verdicts(model, each)[Verdict.HAM] == pytest.approx(earlier[Verdict.HAM], abs=3)
    known = {lesson.document.sender for lesson in lessons.given}
    wanted = [raw for raw in (confirmation(chance) for _ in range(20)) if document(raw).sender not in known]
    assert verdicts(model, wanted).keys() <= {Verdict.HAM, Verdict.UNSURE}
    assert len(wanted) > 10
