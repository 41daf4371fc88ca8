"""Any bytes at all are read, and past a limit a message is judged on what came before it."""

import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamkeep.mail import limits
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage

HTML = b"Content-Type: text/html; charset=utf-8\n\nfirst "
PIECES = [
    *(b"\n", b"\r\n", b"\n\n", b" ", b";", b'"', b"=", b"<", b">", b"@", b"(", b"\xff", b"\0", b"word"),
    *(
        b"\nSubject: ",
        b"\nFrom: ",
        b"\nReceived: ",
        b"\nMessage-ID: ",
        b"=?utf-7?q?+2AA",
        b"=?big5?b?",
        b"?=",
    ),
    *(b"\nContent-Type: multipart/alternative; boundary=b\n\n--b", b"\n--b\n", b"\n--b--\n"),
    *(
        b"\nContent-Type: text/html",
        b"\nContent-Type: message/rfc822\n\n",
        b"; charset=utf-16",
        b"; name*0*=",
    ),
    *(
        b"\nContent-Transfer-Encoding: base64",
        b"\nContent-Transfer-Encoding: quoted-printable",
        b"utf-7''+2AA",
    ),
    *(
        b"<a href=",
        b"<p hidden>",
        b"<i style=font-size:0>",
        b"<table>",
        b"<svg>",
        b"<!--",
        b"<style>",
        b"<img ",
    ),
    *(b"&#xd800;", b"http://", "漢а\u200b𝐏".encode()),
]
messages = st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=60).map(b"".join)


def flood(piece):
    return piece.encode() * (limits.READ_LIMIT // len(piece))


def document(raw):
    return ParsedMessage(read_message(raw))


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=%d.\n\n--%d.\n\nlevel%d\n--%d.\n"
    return b"".join(level % ((number,) * 4) for number in range(depth))


@given(st.sampled_from([b"", HTML]), messages)
def test_any_bytes_give_a_document_that_survives_storage(start, rest):
    raw = start + rest
    extract = read_message(raw)
    assert Extract.unpack(extract.pack()) == extract
    tokens = ParsedMessage(extract).tokens
    spellings = [tokens.spell(position) for position in range(len(tokens.hashes))]
    assert tokens.hash_spellings(spellings).tolist() == tokens.hashes.tolist()
    assert tokens.distinct.tolist() == sorted(set(tokens.hashes.tolist()))
    assert all("@" in address for address in RawMessage(raw).authors.addresses)
    assert all(RawMessage(raw).message_ids(b"message-id"))


@given(messages)
def test_line_ends_change_neither_extract_nor_identity(raw):
    unix = raw.replace(b"\r", b"")
    windows = unix.replace(b"\n", b"\r\n")
    assert (read_message(unix), identify(RawMessage(unix))) == (
        read_message(windows),
        identify(RawMessage(windows)),
    )


@given(st.text(st.characters(codec="utf-8")), st.text(st.characters(codec="utf-8")))
def test_a_word_hashes_the_same_wherever_it_stands(before, after):
    (wanted,) = document(b"\nmarker").words.hashes
    assert wanted in document(f"Subject: x\n\n{before} marker {after}".encode()).words.hashes


def test_text_is_read_up_to_its_limit():
    raw = b"Subject: big\n\n" + flood("word ") * 10
    assert len(document(raw).text) == limits.TEXT_LENGTH


@pytest.mark.parametrize("field", [b"Comments: x\n", b"Comments: " + b"x" * 5000 + b"\n"], ids=len)
def test_a_flood_of_fields_hides_neither_sender_nor_body(field):
    extract = read_message(field * (200_000 // len(field)) + b"From: a@b.example\nSubject: hi\n\nbody")
    assert (extract.sender, extract.subject, ParsedMessage(extract).text) == ("a@b.example", "hi", "body")
    assert len(extract.headers) <= limits.FIELD_COUNT + 2
    assert len(repr(extract.headers)) < limits.HEADER_LENGTH + 2 * limits.FIELD_LENGTH


def test_parts_are_read_down_to_the_depth_limit():
    parts = read_message(nested(2000)).parts
    assert [part.text for part in parts[:-1]] == [f"level{number}" for number in range(limits.MIME_DEPTH)]


def test_parts_are_read_up_to_their_limit():
    raw = b"Content-Type: multipart/mixed; boundary=b\n\n" + flood("--b\n\nx\n")
    assert len(read_message(raw).parts) == limits.MIME_PARTS


def test_html_past_its_limit_of_tags_is_read_as_text():
    assert document(HTML + b"<i></i>" * (limits.HTML_TAGS // 2) + b"last <p>more").text == "first last more"


def test_html_past_its_limit_of_nesting_is_read_as_text():
    assert document(HTML + b"<div>x</div>" * 10_000).text.split().count("x") == 10_000
    assert document(HTML + b"<div>x" * 10_000 + b"<p>last").text.endswith("x x last")


def test_long_text_between_tags_is_not_taken_for_a_long_tag():
    assert document(HTML + b"<p>" + b"word " * 5000).text.split() == ["first", *["word"] * 5000]


def attributes(count):
    return " ".join(chr(0x4E00 + number) + '=">"' * (number % 50 == 0) for number in range(count)).encode()


def numbered(piece, length=limits.READ_LIMIT):
    return "".join(piece.replace("N", str(n)) for n in range(length // len(piece))).encode()[:length]


def styled(sheet, body):
    return HTML + b"<style>" + sheet + b"</style>" + body


def in_parts(part, kind=b"mixed"):
    start = b"Subject: first\nContent-Type: multipart/%s; boundary=b\n\n" % kind
    return start + b"".join(b"\n--b\n" + part.replace(b"N", b"%d" % n) for n in range(limits.MIME_PARTS))


CALENDAR = b"Subject: first\nContent-Type: text/calendar\n\n"
COSTLY = {
    "many rules for many classes": styled(
        b"".join(numbered(f".aN .c{n}{{color:#N}}", 300) for n in range(100)),
        b"".join(b"<p class='a%d " % n + numbered("cN ", 300) + b"'>x" for n in range(500)),
    ),
    "nested rules": styled(b"p," * 40_000 + b"p{" + flood("top:9in;@a{top:9in}"), b"<p>x"),
    "megabytes of sheets": styled(numbered("p[aN]{top:N}\n", limits.TEXT_SIZE), b"<p>x"),
    "megabytes of tags": HTML + numbered("<p style=margin:N>x&lt;\n", limits.TEXT_SIZE),
    "megabytes of fields": in_parts(b"a:\n" * 3400),
    "descendants": styled(b"i div div div div div{color:red}" * 400, flood("<div>x")),
    "siblings": styled(numbered("p:nth-last-child(N) ~ p{color:red}", 15_000), flood("<p>x")),
    "inner selectors": styled(b":is(i div div div), :nth-child(1 of i div div){top:0}", flood("<div>")),
    "rules for all": styled(numbered("*{margin:Npx}", 15_000), flood("<p>x")),
    "rules for none": styled(numbered("[aN]{top:0}", 15_000), flood("<br>")),
    "two screens": styled(b"@media (max-width:500px){p{top:0}}p{color:#fff}", flood("<p>x")),
    "distinct styles": HTML + numbered("<p style=margin:N>x"),
    "distinct colours": HTML + numbered("<p style=color:hsl(N,1%,1%)>x"),
    "brackets": styled(b"p{color:" + b"(" * 15_000, b"<p style='top:" + b"calc(" * 1500 + b"'>x"),
    "long selector": styled(b"p" + b":not(a" * 2500 + b"{top:0}", b"<p>x"),
    "names": styled(b"p{top:0}", flood("id=")),
    "nested conditions": styled(b"@media all{" * 1400 + b"p{top:0}", b""),
    **{
        f"sheet of {piece}": styled(flood(piece), b"")
        for piece in ("{a:(", ";a", "@a", "url(", "/*", "'", "a ", "a,", "{", "/*/'\"")
    },
    "end tags in quotes": HTML + flood('<div a="></div>">'),
    "deep parts": in_parts(HTML + b"<div>" * 10_000),
    "styled parts": in_parts(
        styled(numbered("p[aN]{top:N}", 1500) + b"i{top:N}", b"<p>x" * 200), b"alternative"
    ),
    "calendar lines": CALENDAR + numbered("URL;A=N:</b>\n"),
    "calendar parameters": CALENDAR + b"SUMMARY" + flood(";a=b"),
    "calendar blanks": CALENDAR + b"a" + flood("\n") + b"b",
    "calendars": in_parts(CALENDAR + numbered("URL:N</b>\n", 2000)),
    "unlabelled text": b"To: \xe9\xfc\n" * 490 + in_parts(b"Content-Type: text/plain; name=\xe9\n\n\xe9 N"),
    "charsets": b"Subject: first\n" + (b"To: " + b"=?a?q?\xe9?==?b?q?\xe9?=" * 200 + b"\n") * 60,
    **{
        piece: HTML + flood(piece)
        for piece in ("<div>", "<b>x<p>", "<a href=x><table><td>y", "<!--", "<style")
    },
    **{
        piece: HTML + flood(piece)
        for piece in ("<i hidden>text", 'style="', "http://", "\u0301\u0316", "\ufdfa")
    },
    "look-alikes": HTML + flood("a\u0430 "),
    "attributes": HTML + b"<p " + attributes(35_000),
    "reopened link": HTML + b"<p><a href=x " + attributes(1500) + b">" + flood("<p>x"),
    "merged bodies": HTML + b"".join(b"<body a%d b%d c%d d%d>" % ((n,) * 4) for n in range(6000)),
    "selected options": HTML + b"<select><button><selectedcontent></button>" + flood("<option selected>x"),
    "stray end tags": HTML + b"<span>" * 3000 + flood("</x>"),
    "stray bytes": b"\nfirst " + b"\xff" * limits.READ_LIMIT,
    "enclosures": b"Subject: first\n" + flood("Content-Type: message/rfc822\n\n"),
    "encoded words": b"Subject: first\nTo: " + flood("=?a?b?"),
    "comments": b"Subject: first\nTo: " + flood("("),
    "fields": b"Subject: first\n" + flood("a:\n"),
}


@pytest.mark.parametrize("name", COSTLY, ids=ascii)
def test_no_message_takes_a_second_of_processor_time(name):
    start = time.process_time()
    found = document(COSTLY[name])
    assert found.words.spell(0) == "first"
    assert all(len(reading.tokens.distinct) for reading in (found, *found.other_readings))
    identify(RawMessage(COSTLY[name]))
    RawMessage(COSTLY[name]).recipients(b"to")
    assert time.process_time() - start < 1


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs/reading-mail.md").read_text()
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f"| {value:,} " not in manual] == []
