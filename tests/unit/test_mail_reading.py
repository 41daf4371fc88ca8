"""From bytes to text: MIME, charsets, encoded headers, HTML, and the stored extract."""

import base64
import zlib
from email.message import EmailMessage
from encodings.aliases import aliases

import pytest

from hamkeep.api import Attachment
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Extract, read_message

SCRIPTS = [
    ("iso-8859-1", "Grüße aus Köln"),
    ("iso-8859-2", "Zażółć gęślą"),
    ("koi8-r", "Добрый день"),
    ("koi8-u", "Її ґанок"),
    ("windows-1251", "Добрый день"),
    ("iso-8859-7", "Καλημέρα σας"),
    ("windows-1255", "שלום רב"),
    ("windows-1256", "صباح الخير"),
    ("tis-620", "สวัสดี"),
    ("gb2312", "会议记录"),
    ("big5", "會議記錄"),
    ("shift_jis", "こんにちは"),
    ("iso-2022-jp", "こんにちは"),
    ("euc-kr", "안녕하세요"),
    ("UTF-8", "नमस्ते दुनिया"),
]


def document(raw):
    return ParsedMessage(read_message(raw))


def page(html):
    return document(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())


def multipart(subtype, *parts):
    head = b'Content-Type: multipart/%s;\n boundary="b"\n\npreamble' % subtype
    return head + b"".join(b"\n--b\n" + part for part in parts) + b"\n--b--\nepilogue"


@pytest.mark.parametrize(("charset", "text"), SCRIPTS)
def test_bodies_and_headers_decode_in_every_script(charset, text):
    data, name = text.encode(charset), charset.encode()
    head = b"Content-Type: text/plain; charset=%s\n" % name
    raw = document(head + b"Subject: %s\n\n%s" % (data, data))
    packed = base64.b64encode(data)
    encoded = document(
        head + b"Subject: =?%s?B?%s?=\nContent-Transfer-Encoding: BASE64\n\n%s" % (name, packed, packed)
    )
    assert (raw.subject, raw.text, encoded.subject, encoded.text) == (text,) * 4


@pytest.mark.parametrize("charset", ["", "us-ascii", "DEFAULT_CHARSET", "punycode", "zlib", "unicode_escape"])
@pytest.mark.parametrize("actual", ["utf-8", "cp1252"])
def test_text_without_a_usable_charset_is_read_all_the_same(charset, actual):
    text = "Le café coûte 5 € à la gare"
    assert document(f'Content-Type: text/plain; charset="{charset}"\n\n{text}'.encode(actual)).text == text


@pytest.mark.parametrize("label", ["", "us-ascii"])
@pytest.mark.parametrize("actual", ["iso-2022-jp", "shift_jis", "euc-jp", "utf-8"])
def test_japanese_is_read_without_a_label(label, actual):
    text = "いつもお世話になっております。来週の会議の資料をお送りしますので、ご確認ください。"
    assert document(f"Content-Type: text/plain; charset={label}\n\n{text}".encode(actual)).text == text


@pytest.mark.parametrize(
    ("label", "actual", "text"),
    [
        ("windows-949", "cp949", "똠방"),
        ("gb_2312-80", "gb18030", "会议𠀀"),
        ("x-cp1251", "cp1251", "да"),
        ("cp850", "cp850", "Köln"),
        ("utf-7", "utf-7", "Köln"),
        ("gb2312", "gbk", "回复"),
        ("", "cp1252", "You could win £500 in our draw if you reply by Friday"),
        ("", "cp1252", "It’s “free” – today"),
        ("", "cp874", "สวัสดีครับ ยินดีต้อนรับ"),
        ("", "cp1251", "Добрый день, ваш заказ готов"),
    ],
)
def test_rare_labels_are_known_and_missing_ones_detected(label, actual, text):
    assert (
        read_message(f"Content-Type: text/plain; charset={label}\n\n{text}".encode(actual)).parts[0].text
        == text
    )


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [(b"utf-8", b"K\xc3\xb6ln \xe9x", "Köln \ufffdx"), (b"iso-8859-1", b"caf\xc3\xa9 \x80", "cafÃ© €")],
)
def test_a_label_is_obeyed_as_a_client_obeys_it(label, data, text):
    assert read_message(b"Content-Type: text/plain; charset=%s\n\n%s" % (label, data)).parts[0].text == text


def test_no_charset_fails_on_bad_bytes():
    body = b"\x1b.J\x1bNx +2AA- \x1b$(\x0e~{" + bytes(range(256))
    for charset in aliases:
        extract = read_message(b"Content-Type: text/plain; charset=%s\n\n%s" % (charset.encode(), body))
        assert Extract.unpack(extract.pack()).parts[0].text


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        (b"=?utf-8?q?two_words?=\n =?UTF-8?Q?_joined?= apart", "two words joined apart"),
        (b"=?utf-8?b?ww==?= =?utf-8?b?qQ==?=", "é"),
        (b"=?utf-8?b?w6k?=", "é"),
        (b"=?latin1?q?=E9?==?koi8-r?q?=C4?=", "éд"),
        (b"=?utf-8*en?q?hello?=", "hello"),
        (b"=?broken", "=?broken"),
        (b"folded\n\tover lines", "folded over lines"),
    ],
)
def test_encoded_words(value, subject):
    assert read_message(b"Subject: " + value + b"\n\n").subject == subject


def test_a_sender_cannot_write_authentication_results_in_encoded_words():
    value = "mx.example.org; spf=fail smtp.mailfrom==?utf-8?q?=3B_dmarc=3Dpass?="
    assert read_message(f"Authentication-Results: {value}\n\n".encode()).headers[0][1] == value


@pytest.mark.parametrize(
    "line",
    [
        "Message-ID: <>",
        "Message-ID: <[a@b.example]>",
        "From: a@",
        'To: "',
        "From: =?utf-8?q?a=0Ab?= <a@b.example>",
        "Subject: =?iso-2022-jp?B?GyRC//8=?=",
        "Subject: =?utf-7?q?+2AA-?=",
        "Date: Mon, 32 Jan 0102 25:00:00 +9999",
        "Content-Type: text/plain; name*",
        'Content-Type: text/plain; charset="DEFAULT_CHARSET"',
        "Content-Type: multipart/mixed",
        "Content-Type: multipart/mixed; boundary=never",
        "not a field",
    ],
)
def test_a_bad_header_line_costs_nothing_else(line):
    extract = read_message(f"X-First: 1\n{line}\nX-Last: 2\n\nhello there".encode())
    found = ParsedMessage(Extract.unpack(extract.pack()))
    assert (extract.header("x-last"), found.text) == ("2", "hello there")
    assert len(found.tokens.hashes) > 2


@pytest.mark.parametrize(
    "saved",
    [
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: b"\n\n" + raw + b"\n\n",
        lambda raw: b"From a@b.example Mon Jan  5 10:00:00 2026\n" + raw,
    ],
)
def test_however_a_message_was_saved_it_reads_the_same(saved):
    raw = b"Subject: hi\n" + multipart(
        b"mixed", b"Content-Transfer-Encoding: quoted-printable\n\nso=\nft\nbreak"
    )
    assert read_message(saved(raw)) == read_message(raw)
    assert document(raw).text == "soft\nbreak"


@pytest.mark.parametrize(
    "raw", [b"just some words", b"\njust some words", b"To: a@b.example\njust some words"]
)
def test_text_with_no_blank_line_before_it_is_the_body(raw):
    assert document(raw).text == "just some words"


def test_attachments_give_their_names_and_types_and_never_their_content():
    message = EmailMessage()
    message.set_content("see attached")
    name = "Überweisung " * 12 + ".pdf"  # long enough to be split by RFC 2231
    message.add_attachment(b"secret", maintype="application", subtype="pdf", filename=name)
    message.add_attachment("secret", filename="notes.txt")
    extract = read_message(message.as_bytes())
    found = ParsedMessage(extract)
    assert found.attachments == [Attachment(name, "application/pdf"), Attachment("notes.txt", "text/plain")]
    assert found.text == "see attached"
    assert "secret" not in repr(extract)


INVITATION = rb"""BEGIN:VCALENDAR
BEGIN:VEVENT
UID:unread
SUMMARY;LANGUAGE=en:Lunch\, at last
DESCRIPTION:Bring a\nfo
 rk. <a href="https://menu.example/a">Menu</a>
BEGIN:VALARM
DESCRIPTION:unread
END:VALARM
LOCATION;;broken
LOCATION:The park
ATTACH;ENCODING=BASE64;VALUE=BINARY:dW5yZWFk
URL:https://map.example/b"""


@pytest.mark.parametrize(
    ("subtype", "fields"),
    [
        (b"alternative", b"text/calendar; method=REQUEST"),
        (b"mixed", b"application/ics\nContent-Disposition: attachment"),
        (b"mixed", b"application/octet-stream; name=invite.ICS"),
    ],
)
def test_an_invitation_is_read_beside_the_body_even_if_cut_off(subtype, fields):
    found = document(multipart(subtype, b"\nHello", b"Content-Type: %s\n\n%s" % (fields, INVITATION)))
    assert found.text == "Hello\nLunch, at last\nThe park\nmap.example\nBring a fork. Menu\nmenu.example"
    assert found.links == ["https://map.example/b", "https://menu.example/a"]


def test_a_forwarded_message_is_read():
    inner = b"From: a@b.example\nSubject: =?utf-8?q?inner?=\nContent-Type: text/html\n\n<p>quoted"
    raw = multipart(b"mixed", b"\nlook", b"Content-Type: message/rfc822\n\n" + inner)
    assert document(raw).text.split() == ["look", "a@b.example", "inner", "quoted"]


@pytest.mark.parametrize(
    ("html", "text"), [(b"<p>shown", "shown"), (b"<img src=a>", "plain"), (b"", "plain")]
)
def test_of_alternatives_the_one_that_a_client_shows_is_read(html, text):
    assert document(multipart(b"alternative", b"\nplain", b"Content-Type: text/html\n\n" + html)).text == text


@pytest.mark.parametrize("last", [b"text/calendar", b"text/x-unknown", b"text/plain"])
def test_no_later_alternative_displaces_html(last):
    raw = multipart(b"alternative", b"Content-Type: text/html\n\n<p>shown", b"Content-Type: %s\n\nno" % last)
    assert document(raw).text == "shown"


def test_a_boundary_that_begins_another_is_not_taken_for_it():
    inner = b"Content-Type: multipart/mixed; boundary=b2\n\n--b2\n\none\n--b2\n\ntwo\n--b2--"
    assert document(multipart(b"mixed", inner, b"\nthree")).text == "one\ntwo\nthree"


@pytest.mark.parametrize("lost", range(20, 25))
def test_cut_off_base64_keeps_its_beginning(lost):
    raw = multipart(b"mixed", b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(b"word " * 100))
    assert document(raw[:-lost]).text.startswith("word " * 95)


@pytest.mark.parametrize("body", [b"b25lIHR3bw==\n\n-- \nlist footer", b"b25lIA==\ndHdv", b"b25l*IHR3 bw"])
def test_damaged_base64_is_read_as_clients_read_it(body):
    assert document(b"Content-Transfer-Encoding: base64\n\n" + body).text == "one two"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<title>t</title><style>p{}</style><script>x()</script><p>one<p>two<br>three", "one two three"),
        ("V<b>ia</b><!-- noise -->g<FONT size=3>ra", "Viagra"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a b"),
        ("caf&eacute;&nbsp;&#x41;&amp;", "café A&"),
        ('<div style="DISPLAY: none">pad<b>ding</b></div>seen', "seen"),
        ('se<span style="font-size:0px">x</span>en<p hidden style="opacity:0">no</p>', "seen"),
        ('<td style="font-size:0"><div style="font-size:14px">seen</div></td>', "seen"),
        ('<p style="opacity:0.9;font-size:0.9em;background-color:transparent">seen', "seen"),
        ("<!--[if mso]>outlook<![endif]--><!--[if !mso]><!-->others<!--<![endif]-->", "others"),
        ("<!--never closed>seen", "seen"),
        ("<frameset><noframes>seen</noframes></frameset>", "seen"),
    ],
)
def test_html_gives_what_a_reader_sees(html, text):
    assert page(html).text == text


def test_links_come_from_html_and_from_text():
    found = page('<A HREF=" https://a.example/?x=1&amp;y=2 ">go</a> or http://b.example/long/path.')
    assert found.links == ["https://a.example/?x=1&y=2", "http://b.example/long/path"]
    assert found.text == "go or b.example"


def test_html_may_declare_its_charset_itself():
    html = '<meta charset="koi8-r"><p>привет'.encode("koi8-r")
    assert document(b"Content-Type: text/html\n\n" + html).text == "привет"


def test_a_newsletter_yields_its_last_words_after_much_styling():
    style = "font-family:Helvetica,Arial,sans-serif;padding:0;" * 5
    rows = "".join(f'<tr><td style="{style}">item{number}</td></tr>' for number in range(500))
    image = f'<img src="data:image/png;base64,{"A" * 40_000}">'
    html = f"<style>{'p{margin:0}' * 3000}</style>{image}<table>{rows}</table>"
    assert page(html).text.split() == [f"item{number}" for number in range(500)]


def test_the_stored_format_stays_readable():
    stored = b'[[["subject","h\xc3\xa9"]],[["text/plain","utf-8","8bit","","body",false,false]]]'
    found = ParsedMessage(Extract.unpack(b"\x01" + zlib.compress(stored)))
    assert (found.subject, found.text) == ("hé", "body")


@pytest.mark.parametrize(
    "packed",
    [
        b"",
        b"\x02" + zlib.compress(b"[[],[]]"),
        b"\x01not zlib",
        read_message(b"Subject: hi\n\nbody").pack()[:-9],
        *(
            b"\x01" + zlib.compress(text)
            for text in (
                b"7",
                b"[[[1,2]],[]]",
                b'[[["a"]],[]]',
                b'[[["a","\\ud800"]],[]]',
                b"[[],[[null]]]",
                b"[[],[[]]]",
                b"[" * 100_000,
                b'[[["a","' + b"x" * 5_000_000 + b'"]],[]]',
            )
        ),
    ],
    ids=lambda packed: packed[:12].hex(),
)
def test_a_damaged_extract_is_refused(packed):
    with pytest.raises(ValueError, match="damaged"):
        Extract.unpack(packed)
