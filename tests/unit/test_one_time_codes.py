"""A one-time code passes the hold, and a scam that is dressed as one does not."""

from email.message import EmailMessage
from mimetypes import guess_type

import pytest

from hamkeep.filter.one_time_codes import code_in, is_genuine_code
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Arrival, read_message
from hamkeep.terms import Label, Source, Verdict
from tests.support.letters import link, mail
from tests.support.teaching import Lessons
from tests.written_mail import written_mail

SERVICE = "Larkspur <no-reply@accounts.larkspur.com>"
CODE = "Your verification code is 482913. It expires in 10 minutes."
GENUINE = [
    ("Your Larkspur code", CODE),
    ("482913 is your sign-in code", "Enter it to finish signing in to larkspur.com as robin@example.net."),
    ("Confirm your email", "Your confirmation code is below.\n\nK7F-29Q\n\nIf it was not you, ignore this."),
    ("Security code", "Code: 482 913\nAsked for on 2026-01-05 14:32 from 198.51.100.7.\n© 2026 Larkspur"),
    ("One-time password", "Use OTP 4829 by 5 Jan 2026 10:15.\nLarkspur, 1600 Elm Way, Dale, CA 94043-1351"),
    ("Your code", f"<p>{CODE}</p>" + link("larkspur.com", "Privacy").replace("/open", "/en/privacy")),
    ("Your code", f"{CODE}\nQuestions? Write to help@larkspur.com, or see https://larkspur.com/help"),
    ("Your code", f"{CODE}\nNot you? " + link("id.larkspur.com", "Secure your account")),
    ("Your sign-in code", "Enter this code to sign in\n\n4 8 2 9"),
    ("Ihr Bestätigungscode", "Ihr Code lautet 48291377. Er ist 10 Minuten gültig."),
    ("Votre code de vérification", "Voici votre code : 482913"),
    ("Tu código", "Tu código de verificación es 482913."),
    ("Codice di accesso", "Il tuo codice è 482913."),
    ("Je inlogcode", "Je code is 482913."),
    ("Kod weryfikacyjny", "Twój kod: 482913"),
    ("Код подтверждения", "Ваш код: 482913. Никому его не сообщайте."),
    ("認証コードのお知らせ", "認証コードは482913です。"),
    ("验证码", "您的验证码是482913，5分钟内有效。"),
    ("인증번호 안내", "인증번호는 482913입니다."),
    ("رمز التحقق", "رمز التحقق الخاص بك هو 482913"),
]
LURES = [
    "If this was not you, call +1 (888) 555-0142 at once.",
    "Not you? Ring 1-8OO-555-O142.",
    "Helpline: 8 8 8 . 5 5 5 . 0 1 4 2",
    "Helpline: 888 · 555 · 0142",
    "Helpline: ８８８５５５０１４２",
    "Helpline: 1-800-REFUNDS",
    "Rufen Sie 030 2026 1234 an.",
    "Ring 70 20 26 11",
    "Helpline: 18.88.55.50",
    "It confirms your payment of $499.",
    "Write to desk@refunds.com to cancel.",
    "Cancel it at larkspur-refunds.com",
    link("elsewhere.com", "Help").replace("/open", "/help"),
    '<a href="tel:+18885550142">Call us</a>',
    '<a href="mailto:desk@refunds.com">Write to us</a>',
]


WRITTEN = written_mail("codes")


def parsed(raw):
    return ParsedMessage(read_message(raw, Arrival(("mx.example.net",))))


def passes(subject, text, sender=SERVICE, **headers):
    """In an account that has no model yet."""
    return is_genuine_code(parsed(mail(sender, subject, text, **headers)), None)


@pytest.fixture(scope="module", params=[True, False], ids=["trained", "no spam learned"])
def reaches_inbox(request):
    """By the real classifiers, in a mailbox that has had no code before."""
    lessons = Lessons()
    good = [raw for name in ("people", "firms") for kind, raw in written_mail(name) if kind != "code"]
    lessons.give(Label.HAM, Source.FOUND, good)
    lessons.give(Label.SPAM, Source.FOUND, [raw for _, raw in written_mail("spam")[::3] if request.param])
    model = lessons.model()

    def reaches(message):
        decision = model.decide(message)
        return decision.verdict == Verdict.HAM and is_genuine_code(message, decision.score)

    return reaches


def test_codes_as_services_send_them_pass_and_scams_dressed_as_codes_do_not(reaches_inbox):
    messages = [(kind, parsed(raw)) for kind, raw in WRITTEN]
    assert all(code_in(message) for _, message in messages)
    assert [one.sender for kind, one in messages if reaches_inbox(one) != (kind == "code")] == []


def test_a_helpline_or_an_outside_link_needs_a_proven_sender(reaches_inbox):
    def unproven(sender):
        return parsed(next(raw for _, raw in WRITTEN if sender in raw).replace(b"=pass", b"=none"))

    assert reaches_inbox(unproven(b"id.quince.com"))  # which links only to its own site
    assert not reaches_inbox(unproven(b"pinemontcu.org"))
    assert not reaches_inbox(unproven(b"thistleandtwine.com"))


def test_a_file_never_passes_though_a_logo_does(reaches_inbox):
    def with_file(name):
        message = EmailMessage()
        message.set_content(f"{CODE}\nThe Larkspur team")
        message.add_attachment(b"fictional", *guess_type(name)[0].split("/"), filename=name)
        body = message.as_string().partition("\n\n")[2]
        checks = "mx.example.net; dmarc=pass header.from=accounts.larkspur.com"
        fields = {"Authentication_Results": checks, "Content_Type": message["Content-Type"]}
        return parsed(mail(SERVICE, "Your Larkspur code", body, **fields))

    assert reaches_inbox(with_file("logo.png"))
    assert not reaches_inbox(with_file("code.zip"))


@pytest.mark.parametrize(("subject", "text"), GENUINE, ids=range(len(GENUINE)))
def test_without_a_model_a_code_passes_if_it_stays_with_its_sender(subject, text):
    assert passes(subject, text)


@pytest.mark.parametrize("lure", LURES, ids=range(len(LURES)))
def test_without_a_model_a_code_is_held_if_it_leads_away(lure):
    assert not passes("Your code", f"{CODE}\n{lure}")


@pytest.mark.parametrize(
    "text",
    [
        "Use the code 482913 for a tenth off.",
        "Early access: use code SAVE20 in the next 30 minutes.",
        "Please confirm your address. Zip code: 33601",
        "Please verify your order 482913.",
        "Verification code",
        f"{'I am a widow, and have a proposal for you. ' * 40}{CODE}",
    ],
    ids=range(6),
)
def test_other_numbers_and_other_codes(text):
    assert not passes("Hello", text)


def test_a_mail_providers_own_code_passes_if_it_is_proven():
    checks = {"Authentication_Results": "mx.example.net; dmarc=pass header.from=sky.com"}
    assert passes("Your code", CODE, "Sky <no-reply@sky.com>", **checks)
    assert not passes("Your code", CODE, "Sky <no-reply@sky.com>")
    assert not passes("Your code", CODE, "Sky <no-reply.desk@sky.com>", **checks)


def test_it_must_come_from_a_service_which_takes_its_own_replies():
    assert not passes("Your code", CODE, "Larkspur <larkspur.desk@gmail.com>")
    assert not passes("Your code", CODE, Reply_To="desk@refunds.com")
    assert not passes("Your code", CODE, "Call 888 555 0142 <no-reply@larkspur.com>")
