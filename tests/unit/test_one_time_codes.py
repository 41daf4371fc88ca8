"""A one-time code passes the hold, and a scam that is dressed as one does not."""

import pytest

from hamkeep.filter.one_time_codes import is_one_time_code
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Arrival, read_message
from tests.support.letters import link, mail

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
    "Cancel it at https://larkspur.com/cancel?id=7",
    link("elsewhere.com", "Help").replace("/open", "/help"),
    link("larkspur.com", "Secure your account"),
    '<a href="tel:+18885550142">Call us</a>',
    '<a href="mailto:desk@refunds.com">Write to us</a>',
    "I am a widow, and have a proposal for you. " * 40,
]


def passes(subject, text, sender=SERVICE, names=(), **headers):
    return is_one_time_code(
        ParsedMessage(read_message(mail(sender, subject, text, **headers), Arrival(names)))
    )


@pytest.mark.parametrize(("subject", "text"), GENUINE, ids=range(len(GENUINE)))
def test_a_code_with_nothing_else_to_act_on(subject, text):
    assert passes(subject, text)


@pytest.mark.parametrize("lure", LURES, ids=range(len(LURES)))
def test_a_code_with_a_lure(lure):
    assert not passes("Your code", f"{CODE}\n{lure}")


@pytest.mark.parametrize(
    "text", ["Use the code 482913 for a tenth off.", "Please verify your order 482913.", "Verification code"]
)
def test_other_numbers_and_other_codes(text):
    assert not passes("Hello", text)


def test_it_must_come_from_a_service_which_takes_its_own_replies():
    assert not passes("Your code", CODE, "Larkspur <larkspur.desk@gmail.com>")
    assert not passes("Your code", CODE, Reply_To="desk@refunds.com")
    assert not passes("Your code", CODE, "Call 888 555 0142 <no-reply@larkspur.com>")
    assert not passes("Your code", CODE, names=("mx.example.net",))
