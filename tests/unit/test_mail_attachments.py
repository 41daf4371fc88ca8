"""Text is read wherever it is: past a large picture, or in a PDF."""

import mailbox
import resource
import sys

import pytest

from hamkeep.mail import limits
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.pdf import first_page_text
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.sources import read_path
from tests.support.attachments import attached_pdf, long_messages, message, multipart, pdf, showing, text

LONG = long_messages("buy it now")


def texts(raw):
    stored = ParsedMessage(Extract.unpack(read_message(raw).pack()))
    return [reading.text for reading in (stored, *stored.other_readings)]


def with_pdf(content, body="See the file.", subtype="plain"):
    return message(multipart(text(body, subtype), attached_pdf(content)))


@pytest.mark.parametrize("name", LONG)
def test_the_text_of_a_long_file_is_read(tmp_path, name):
    raw = LONG[name].replace(b"\n", b"\r\n")
    (tmp_path / "long.eml").write_bytes(raw)
    (mail,) = read_path(tmp_path / "long.eml")
    assert "buy it now" in texts(mail.raw)[0]
    assert len(mail.raw) < limits.TEXT_SIZE
    assert identify(RawMessage(mail.raw)) == identify(RawMessage(raw[: limits.READ_LIMIT]))


def test_the_text_of_long_messages_in_an_mbox_is_read(tmp_path):
    box = mailbox.mbox(tmp_path / "box")
    for name in ("after a picture", "forwarded"):
        box.add(LONG[name])
    box.close()
    assert [texts(mail.raw)[0].endswith("buy it now") for mail in read_path(tmp_path / "box")] == [True, True]


def test_a_short_body_is_read_with_and_without_the_first_page():
    raw = with_pdf(pdf(showing("page one"), showing("page two")))
    assert texts(raw) == ["See the file.\npage one", "See the file."]


def test_a_pdf_is_left_alone_if_the_body_says_enough():
    assert texts(with_pdf(pdf(showing("page one")), "word " * 200)) == ["word " * 199 + "word"]


def test_hidden_filler_does_not_keep_a_pdf_from_being_read():
    assert (
        texts(with_pdf(pdf(showing("page one")), "Hi<p hidden>" + "word " * 200, "html"))[0] == "Hi\npage one"
    )


BAD_PDFS = {
    "not a PDF": lambda: b"MZ",
    "damaged": lambda: b"%PDF-1.4\n1 0 obj <<[[ startxref\n9\n%%EOF",
    "without pages": pdf,
    "cut off": lambda: pdf(showing("one"))[:-200],
    "too long": lambda: pdf(showing("one"), padding=limits.PDF_SIZE),
    "slow and swelling": lambda: pdf(showing("one") * 1_500_000),
}


@pytest.mark.parametrize("name", BAD_PDFS)
def test_a_bad_pdf_costs_little_and_leaves_the_rest(name):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    assert texts(with_pdf(BAD_PDFS[name]())) == ["See the file."]
    assert sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before < limits.PDF_SECONDS + 1


def test_a_message_is_read_even_if_no_process_can_be_started(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert texts(with_pdf(pdf(showing("one")))) == ["See the file."]
    assert "A PDF was not read" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to the limit")
@pytest.mark.parametrize(("megabytes", "read"), [(limits.PDF_MEMORY // 4, "read"), (limits.PDF_MEMORY, "")])
def test_the_reader_cannot_take_more_memory_than_its_limit(monkeypatch, tmp_path, megabytes, read):
    """With a stand-in for pypdf, whose own limits stop the known bombs sooner."""
    (tmp_path / "pypdf.py").write_text(
        "from types import SimpleNamespace as Thing\n"
        f"held = bytes({megabytes} << 20)\n"
        "def PdfReader(_): return Thing(pages=[Thing(extract_text=lambda: 'read')])\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert first_page_text(pdf(showing("one"))) == read
