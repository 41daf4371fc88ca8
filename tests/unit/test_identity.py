"""Whether a sender is who they claim to be, and sorting by that alone."""

import random
import re
import time

import pytest

from hamkeep.api import History, Label, Options
from hamkeep.config.settings import FilterSettings
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Arrival, Extract, read_message
from hamkeep.terms import Source, Verdict
from hamkeep.training.readiness import Stage, lacking, readiness
from hamkeep_plugins.identity import IdentityClassifier, knowledge
from hamkeep_plugins.identity.traits import TRAITS
from tests.support.letters import link, mail
from tests.support.teaching import Lessons, document

HAM, SPAM = Label.HAM, Label.SPAM
WORDS = re.findall(
    r"\w+", "garden parcel lantern harbour meadow copper violin timber saddle orchard ribbon pebble"
)


BANK = "Larkfield Bank <service@larkfieldbank.example>"
FRIEND = "Marta Oyelaran <marta.oyelaran@gmail.com>"


def from_the_bank(number=0, **headers):
    text = f"Larkfield Bank: your statement {number} is ready. {link('larkfieldbank.example')}"
    return mail(BANK, "Your statement", text, **headers)


def shops(count=60):
    chance = random.Random(0)
    for number in range(count):
        name = f"{WORDS[number % 12]}works"
        text = f"{name} {' '.join(chance.choices(WORDS, k=40))} {link(f'{name}.example')}"
        yield mail(f"{name.title()} <news@mail.{name}.example>", f"News {number}", text)


GOOD = [*shops(), *map(from_the_bank, range(5)), mail(FRIEND, "Lunch", "Thursday?")]
BORROWED = mail(
    "Harbour Savings <alerts@velvetdock.top>",
    "Your account is locked",
    f"We have locked your Harbour Savings account after unusual activity. Confirm your card and PIN "
    f"within one day, or it will be closed for good. {link('login-desk.web.app')}",
)


@pytest.fixture(scope="module")
def identity():
    classifier = IdentityClassifier(Options())
    for raw in GOOD:
        classifier.learn(document(raw), HAM)
    return classifier


def without_spam():
    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, GOOD)
    return lessons


def with_spam():
    """Phishing that speaks of codes and passwords, which no good mail here has."""
    lessons = without_spam()
    pitches = [
        ("Your verification code", "Your verification code is 551902. It expires in ten minutes."),
        ("Reset your password", "We received a request to reset your password. Click the link."),
    ]
    spam = [
        mail(f"Security Desk <no-reply@desk{number}.top>", subject, f"{text} {link(f'x{number}.web.app')}")
        for number in range(20)
        for subject, text in pitches
    ]
    lessons.give(SPAM, Source.FOUND, spam)
    return lessons


@pytest.mark.parametrize(
    ("raw", "sentence"),
    [
        (
            mail("Example Bank <a@velvetdock.example>"),
            "The name Example Bank seems unrelated to its address, at velvetdock.example.",
        ),
        (mail("Parcel Support Team <pst@gmail.com>"), "but uses the free address pst@gmail.com"),
        (mail("Larkfield Bank <a@other.example>"), "You know Larkfield Bank from larkfieldbank.example"),
        (
            mail("Oyelaran, Marta <m.o.77@outlook.com>"),
            "from marta.oyelaran@gmail.com, but this comes from m.o.77",
        ),
        (
            mail("Alerts <a@1arkfield-bank.example>"),
            "1arkfield-bank.example, which is not the larkfieldbank.example that you know",
        ),
        (
            mail("Tom <tom@plain.example>", text=link("larkfieidbank.example")),
            "links to larkfieidbank.example, which is not the larkfieldbank.example",
        ),
        (mail("PayPaI <a@velvetdock.example>"), "look-alike letters"),
        (mail("P\u0430rcelforth <a@velvetdock.example>"), "look-alike letters"),
        (mail('"help@bigfirm.com" <a@velvetdock.example>'), "seems unrelated to its address"),
        (
            mail("Ann <ann@plain.example>", Reply_To="claims@gmail.com"),
            "would go to another address, claims@gmail.com",
        ),
        (mail("Ann <ann@xqzvkwj.example>"), "looks made up"),
        (
            mail("Ann <ann@plain.example>", text=link("a.web.app")),
            "a page that anyone can set up, at a.web.app",
        ),
        (
            mail("Ann <ann@plain.example>", Return_Path="<>\nAuthentication-Results: mx; dmarc=fail"),
            "Your provider's check",
        ),
    ],
)
def test_what_speaks_against_a_sender_is_said_in_a_sentence(identity, raw, sentence):
    assert any(sentence in clue.text and clue.log_odds > 0 for clue in identity.clues(document(raw), 20))


@pytest.mark.parametrize(
    "sender",
    [
        "Tern Books <a@ternbooks.example>",
        "Royal Tern Society <a@rts.example>",
        "Bücherstube Möwe <a@bucherstube.example>",
        "Библиотека Чайка <a@biblioteka.example>",
        "図書館 <a@toshokan-net.example>",
        "Bäckerei Müller <a@xn--bckerei-mller-bfb28a.example>",
        "Ann Lee via Paperpost <a@paperpost.example>",
    ],
)
def test_a_name_that_agrees_or_cannot_be_compared_is_not_held_against_it(identity, sender):
    assert not any("seems unrelated" in clue.text for clue in identity.clues(document(mail(sender)), 20))


@pytest.mark.parametrize(
    "filler", ["a" * 199 + "1", "a." * 2000, "{0}" * 50, "a_" * 2000, "é" * 2000, "1 " * 2000], ids=len
)
def test_odd_fields_are_judged_at_once(identity, filler):
    began = time.process_time()
    odd = document(mail(f"{filler} <a@velvetdock.example>", filler, filler))
    assert identity.score(odd) is not None
    identity.clues(odd, 5)
    assert time.process_time() - began < 1


def test_it_abstains_on_bare_text(identity):
    assert identity.score(document(b"Subject: a meeting\n\nAt noon.")) is None
    lessons = Lessons()
    lessons.give(HAM, Source.FOUND, [b"Subject: a meeting\n\nAt %d." % hour for hour in range(60)])
    lessons.give(SPAM, Source.FOUND, [b"Subject: pills\n\nOnly %d." % price for price in range(5)])
    assert lessons.model().decide(document(b"Subject: pills\n\nOnly 9.")).verdict == Verdict.HAM


def test_good_mail_excuses_a_trait_but_never_turns_it_around():
    taught, probe = IdentityClassifier(Options()), document(mail("Ann <ann@another.shop>"))
    before = taught.score(probe)
    assert any("ends in .shop" in clue.text for clue in taught.clues(probe, 99))
    for number in range(300):
        taught.learn(document(mail(f"Ann <ann@firm{number}.shop>")), HAM)
    assert taught.score(probe) < before - 1
    assert not any("ends in .shop" in clue.text for clue in taught.clues(probe, 99))


def test_what_ships_is_small_and_keeps_each_trait_on_its_side():
    weights = knowledge.shipped().weights
    assert all(weight * trait.side >= 0 for name, trait in TRAITS.items() for weight in weights[name])
    assert knowledge.WORDS_FILE.stat().st_size + knowledge.WEIGHTS_FILE.stat().st_size < 5_000_000
    assert knowledge.shipped() is knowledge.shipped()


def test_an_unknown_word_says_nothing():
    vocabulary = knowledge.shipped().vocabulary
    assert vocabulary.read(document(mail(FRIEND, "Zzyqa", "Qwzrt plomfk xxyzzq"))).spam == 0
    assert vocabulary.read(document(mail(FRIEND, "Winner", "Claim your prize of a million dollars"))).spam > 2


@pytest.mark.parametrize(("signed", "earns"), [(True, True), (False, False)])
def test_a_name_that_matches_its_domain_earns_nothing_without_a_signature(identity, signed, earns):
    clues = identity.clues(document(mail("Tern Books <a@ternbooks.example>", signed=signed)), 20)
    assert any("fits its address" in clue.text for clue in clues) == earns


def test_without_any_spam_a_borrowed_name_goes_to_spam_and_good_mail_stays():
    model = without_spam().model()
    assert model.decide(document(BORROWED)).verdict == Verdict.SPAM
    assert {model.decide(document(raw)).verdict for raw in shops(80)} == {Verdict.HAM}


def test_an_advert_from_a_throwaway_leaves_the_inbox_unless_it_is_under_that_domains_name():
    model = without_spam().model()
    text = f"One odd trick. {link('quietknee.shop', 'Unsubscribe')}"
    assert model.decide(document(mail("Joint Relief <a@quietknee.shop>", text=text))).verdict != Verdict.HAM
    text = f"New at Quiet Knee. {link('quietknee.shop', 'Unsubscribe')}"
    assert model.decide(document(mail("Quiet Knee <a@quietknee.shop>", text=text))).verdict == Verdict.HAM


@pytest.mark.parametrize(
    "raw",
    [
        mail("AUNT BEA <bb19440@aol.com>", "RE: LOOK AT THIS!!", "http://192.0.2.1/a", signed=False, To=""),
        mail(
            "Dr. Anna Keller <praxis@zahn-mitte.online>",
            "Termin",
            "https://zahn-mitte.online/termin",
            signed=False,
        ),
        mail("Swim Team <swim2019@gmail.com>", "PRACTICE CANCELLED", "https://forms.gle/Ab3dEf", To=""),
        mail("Nils Hart <nils@kraft.xyz>", "Draft", "See https://draft.vercel.app/"),
        mail(
            "Fern & Clay <hello@fernandclay.shop>", "Order", link("fc.myshopify.com"), Reply_To="fc@gmail.com"
        ),
        mail("Marta Oyelaran <info@partypost.example>", "You are invited!!", link("clicks.example")),
        mail("noreply@app-4f2a1.firebaseapp.com", "Reset your password", link("app-4f2a1.firebaseapp.com")),
    ],
)
@pytest.mark.parametrize("spam", [0, 9])
def test_without_a_sign_of_deceit_nothing_reaches_spam(raw, spam):
    lessons = without_spam()
    lessons.give(SPAM, Source.FOUND, [mail(f"Offer Hub <a@offerhub{n}.example>") for n in range(spam)])
    assert lessons.model().decide(document(raw)).verdict != Verdict.SPAM


@pytest.mark.parametrize(
    "sender",
    [
        "Larkfield Bank Security <a@larkfieldbank.velvetdock.example>",
        "Larkfield Help <a@larkfieldbank-help.example>",
        "Larkfield Bank <a@larkfieldbank.top>",
        "Larkfield Bank <a@larkfield-bank.example>",
        "Marta Oyelaran <marta.o77@gmail.com>",
    ],
)
def test_a_stranger_earns_nothing_by_agreeing_with_a_name_that_the_mailbox_knows(sender):
    raw = mail(sender, "Password expires today", link(sender.partition("@")[2].strip(">")))
    assert without_spam().model().decide(document(raw)).verdict != Verdict.HAM


def test_one_spam_through_a_service_does_not_speak_against_its_other_clients(identity):
    taught = IdentityClassifier(Options())
    taught.learn_correction(document(mail("Coin Desk <invoices@paperpost.example>")), SPAM)
    for name, condemned in (("Coin Desk", True), ("Corner Yoga", False)):
        clues = taught.clues(document(mail(f"{name} <invoices@paperpost.example>")), 20)
        assert any("was spam" in clue.text for clue in clues) == condemned


def test_the_first_drag_acts_on_mail_like_it_from_anyone_and_not_on_the_rest():
    pitch = "I am circling back about your outbound pipeline. Could we meet for a call this week, %s?"
    first, second = (
        mail(f"{name} Vale <{name}@{name}leads.example>", "A call", pitch % name) for name in ("Dana", "Kit")
    )
    lessons = without_spam()
    assert lessons.model().decide(document(second)).verdict == Verdict.HAM
    lessons.give(SPAM, Source.USER, [first])
    model = lessons.model()
    assert model.decide(document(second)).verdict == Verdict.UNSURE
    assert model.decide(document(mail("Kit Vale <kit@kitleads.example>"))).verdict == Verdict.HAM


@pytest.mark.parametrize("lessons", [without_spam, with_spam])
def test_a_known_firms_mail_earns_no_trust_if_a_stranger_sent_it_on(lessons):
    model = lessons().model()
    passed_on = from_the_bank(Return_Path="<bounces+SRS=a@tenant.example>", To="billing7@tenant.example")
    assert model.log_odds(document(passed_on)) > model.log_odds(document(from_the_bank())) + 3
    for innocent in (
        from_the_bank(Return_Path="<a@newrelay.example>"),
        from_the_bank(To="robin@old.example"),
    ):
        assert model.decide(document(innocent)).verdict == Verdict.HAM


SITE = "Quillnote <no-reply@quillnote.example>"
CODE = "Your verification code is 551902. It expires in ten minutes."


@pytest.mark.parametrize(
    "raw",
    [
        mail(SITE, "Your verification code", CODE),
        mail(SITE, "Ihr Bestätigungscode", "Ihr Code lautet 551 902."),
        mail(
            SITE,
            "Reset your password",
            f"We received a request to reset your password. {link('quillnote.example')}",
        ),
    ],
)
def test_a_first_code_or_reset_from_a_site_that_agrees_with_itself_stays_in_the_inbox(raw):
    assert with_spam().model().decide(document(raw)).verdict == Verdict.HAM


def test_a_lesson_keeps_what_was_known_when_it_arrived():
    arrival = Arrival(("mx.example.net",), History(written_to=True))
    raw = mail(
        "Ann <ann@plain.example>", Authentication_Results="mx.example.net; dkim=pass header.d=plain.example"
    )
    again = ParsedMessage(Extract.unpack(read_message(raw, arrival).pack()))
    assert (again.history.written_to, again.origin.authentication.signers) == (True, ("plain.example",))
    assert not document(raw).origin.authentication.vouches


@pytest.mark.parametrize(
    ("ham", "spam", "classifiers", "stage"),
    [
        (49, 9, None, Stage.LEARNING),
        (9, 300, None, Stage.LEARNING),
        (50, 0, None, Stage.CAUTIOUS),
        (300, 9, ["logistic"], Stage.LEARNING),
        (10, 10, None, Stage.TRAINED),
    ],
)
def test_the_stages(ham, spam, classifiers, stage):
    settings = FilterSettings(classifiers=classifiers) if classifiers else FilterSettings()
    assert readiness({HAM: ham, SPAM: spam}, settings).stage == stage
    assert bool(lacking({HAM: ham, SPAM: spam}, settings)) == (stage == Stage.LEARNING)


def test_a_clue_is_a_whole_sentence_though_from_has_no_address():
    raw = mail(FRIEND, From="Marta", Return_Path="<>\nAuthentication-Results: mx; dmarc=fail")
    clues = IdentityClassifier(Options()).clues(document(raw), 20)
    assert "Your provider's check that it really comes from an unknown address failed." in dict(clues)
