"""What strangers write stays inert text in both parts of a digest."""

import re
from email import message_from_bytes, policy

import pytest
from selectolax.lexbor import LexborHTMLParser

from hamkeep.api import Label
from hamkeep.app.digest.letter import compose
from hamkeep.app.digest.news import Kind, News, Row, Section
from hamkeep.app.digest.unlinking import unlinked
from hamkeep.app.summary import Reason, Summary
from hamkeep.store.records import Entry, Event

# Looser than any client's: a dot between word characters, an at sign, a scheme, or a Windows share.
LINKABLE = re.compile(r"\w[.。．｡]\w|[@＠]|[a-z]:\S|\\\\", re.IGNORECASE)
HOSTILE = [
    "Pay at https://evil.example/a?b=c or www.evil.example",
    '"support@bank.example" <x@evil.example>',
    "evil。example evil．example 192.0.2.1 tel:+15550100 \\\\evil\\share http://[::1]/",
    '<img src="//evil.example/t.gif"><a href="//evil.example">x</a><script>alert(1)</script></td>',
    "{{ 7 * 7 }} &lt; \r\nBcc: x@evil.example\r\n\r\n--boundary\x00\u202e",
    "Ж" * 200,
]


def letter(text, link=None, recipient="me@example.org"):
    entry = Entry(0, Event.SORTED, "INBOX", sender=text, subject=text, id=7)
    rows = [Row(entry, Summary(text)), Row(entry, Summary("", (Reason(Label.SPAM, text),) * 2))]
    news = News([Section(kind, text, 3, rows) for kind in Kind], 1, text)
    return compose(news, recipient, "id@hamkeep.invalid", 1e9, link)


def parts(raw):
    text, html = (part.get_content() for part in message_from_bytes(raw, policy=policy.default).iter_parts())
    return text, LexborHTMLParser(html)


def elements(page):
    return {(node.tag, name) for node in page.css("*") for name in ("", *node.attributes)}


@pytest.mark.parametrize("hostile", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_makes_no_link_and_no_markup(hostile):
    raw = letter(hostile)
    text, page = parts(raw)
    for shown in (text, page.body.text(separator=" ")):
        assert unlinked(hostile, 120) in shown
        assert not LINKABLE.search(shown)
    assert elements(page) == elements(parts(letter("harmless"))[1])
    assert not {name for _, name in elements(page)} & {"href", "src", "background"}
    assert re.fullmatch(rb"([ -~]{0,998}\r\n)*", raw)


def test_ordinary_text_stays_as_it_is():
    text = 'Re: Lunch @ 12:30. Say "yes." 明天见。谢谢'
    assert unlinked(text) == text


def test_its_only_links_lead_to_the_page():
    text, page = parts(letter(HOSTILE[0], lambda entry: f"https://mail.example.org/?a&entry={entry}"))
    expected = [f"https://mail.example.org/?a&entry={entry}" for entry in [None] + [7] * 2 * len(Kind)]
    assert (
        [node.attributes["href"] for node in page.css("[href]")] == re.findall(r"https:\S+", text) == expected
    )


@pytest.mark.parametrize("username", ["me", "jörg@example.org", "corp\\me", "a b@example.org"])
def test_a_username_that_is_no_plain_address_is_left_out(username):
    assert b"\r\nTo: undisclosed-recipients:;\r\n" in letter("x", recipient=username)
