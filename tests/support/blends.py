"""Generated mail that is part good mail and part spam, for tests of what happens in between."""

from hamkeep.demo.generated_mail import MailGenerator
from hamkeep.terms import Label
from hamkeep.testing import make_document

_WORDS = 40


def blend(mail, spam_share, *, header):
    """This share of its words is from spam, and its header is from mail with the label `header`."""
    good, bad = (make_document(raw).text.split() for raw in (mail.ham(), mail.spam()))
    lines = (mail.spam() if header == Label.SPAM else mail.ham()).partition(b"\r\n\r\n")[0].split(b"\r\n")
    kept = [line for line in lines if not line.startswith((b"Content-", b"Subject", b"MIME"))]
    words = good[: int(_WORDS * (1 - spam_share))] + bad[: int(_WORDS * spam_share)]
    return b"\r\n".join([*kept, b"", " ".join(words).encode()])


def ladder():
    """From plainly good to plainly spam, in small steps."""
    mail = MailGenerator(7)
    return [
        make_document(blend(mail, step / 20, header=label))
        for step in range(21)
        for label in Label
        for _ in range(3)
    ]


def adverts():
    """The words of spam, from a firm whose name, address and signature agree."""
    mail = MailGenerator(7)
    firm = {
        "From": "Harbour Chemist <news@mail.harbourchemist.example>",
        "DKIM-Signature": "d=harbourchemist.example",
    }
    topics = ("pharmacy", "lottery", "crypto") * 10
    return [make_document(mail.message(topic, headers=firm) + b"Harbour Chemist\r\n") for topic in topics]
