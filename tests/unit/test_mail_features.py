"""What classifiers get: words, header words and traits."""

import pickle

import pytest

from hamkeep.mail.document import ParsedMessage, parse_all
from hamkeep.mail.extract import read_message
from hamkeep.mail.tokens import whole_tokens


def document(body="hello", **headers):
    lines = [f"{name.strip('_').replace('_', '-')}: {value}\n" for name, value in headers.items()]
    return ParsedMessage(read_message(f"{''.join(lines)}\n{body}".encode()))


def spelt(tokens):
    return [tokens.spell(position) for position in range(len(tokens.hashes))]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("FREE Offer!!! Really? Yes.", "FREE Offer! Really? Yes"),
        ("don’t e-mail (example.org), -- $9.99 or 50%", "don't e-mail example.org $9.99 or 50%"),
        ("«Привет», мир…", "Привет мир"),
        ("会议记录。OK", "会议 议记 记录 OK"),
        ("win🎉now", "win 🎉 now"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_words(text, words):
    assert spelt(document(text).words) == words.split()


def test_the_subject_comes_first_and_header_words_carry_their_field():
    found = document("body", Subject="Big news", From="Ann <ann@Example.org>")
    assert spelt(found.words) == ["Big", "news", "body"]
    assert (
        " ".join(spelt(found.header_words)) == "subject:Big subject:news from:ann from:ann from:example.org"
    )
    assert spelt(found.tokens) == spelt(found.header_words) + spelt(found.words) + spelt(found.traits)


def test_a_hash_is_the_documented_polynomial_mixed():
    value = sum(byte * 0x9E3779B97F4A7C15**power for power, byte in enumerate("né!".encode())) % 2**64
    for _ in range(2):
        value = (value ^ value >> 32) * 0xD6E8FEB86659FD93 % 2**64
    assert document("né!").words.hashes.tolist() == [value ^ value >> 32]


@pytest.mark.parametrize("shift", [0, 22, 44])
def test_any_range_of_bits_spreads_similar_tokens(shift):
    hashes = whole_tokens([[f"word{number}" for number in range(20_000)]])[0].hashes.tolist()
    assert len(set(hashes)) == 20_000
    assert (
        len({value >> shift & 0xFFFFF for value in hashes}) > 19_740
    )  # chance gives 19,810, give or take 14


@pytest.mark.parametrize(
    ("disguised", "plain", "trait"),
    [
        ("P\u0430yP\u0430l", "PayPal", "look-alike"),
        ("Micr\u03bfsoft", "Microsoft", "look-alike"),
        ("скидкa", "скидк\u0430", "look-alike"),
        ("Pay\u200bPal", "PayPal", "split-word"),
        ("𝐏𝐚𝐲𝐏𝐚𝐥", "PayPal", "styled-letters"),
        ("sale \u034f\u200c \u034f\u200c", "sale", "invisible"),
    ],
)
def test_disguised_words_match_the_plain_ones_and_are_flagged(disguised, plain, trait):
    found = document(disguised, Subject=disguised)
    assert spelt(found.words) == [plain, plain]
    assert {f"text:{trait}", f"subject:({trait})"} <= set(spelt(found.traits))


@pytest.mark.parametrize("padding", ["\n", " \u200c\xa0"])
def test_padding_is_closed_up_and_flagged(padding):
    found = document(f"Hello{padding * 3000}buy now")
    assert found.text == "Hello buy now"
    assert "text:padding" in spelt(found.traits)


@pytest.mark.parametrize("text", ["сор и роса", "και το PDF", "Zürich"])
def test_honest_text_in_other_alphabets_is_left_alone(text):
    found = document(text)
    assert found.text == text
    assert "text:look-alike" not in spelt(found.traits)


@pytest.mark.parametrize(
    "name",
    [
        "X-Spam-Status",
        "X-Spamd-Result",
        "X-Bogosity",
        "X-Rspamd-Queue-Id",
        "X-Forefront-Antispam-Report",
        "X-MS-Exchange-Organization-SCL",
        "X-Gmail-Labels",
        "X-Proofpoint-Virus-Version",
        "X-Mozilla-Status",
        "X-Keywords",
        "X-TUID",
        "Status",
        "ARC-Seal",
    ],
)
def test_what_filters_and_mailboxes_add_is_left_out(name):
    marked, plain = document(Subject="hi", **{name: "Yes"}), document(Subject="hi")
    assert marked.headers == plain.headers
    assert spelt(marked.tokens) == spelt(plain.tokens)


@pytest.mark.parametrize("mark", ["[SPAM] ", "*****SPAM***** ", "{Spam?}", "*** JUNK *** "])
def test_another_filters_mark_on_the_subject_is_left_out(mark):
    assert spelt(document(Subject=f"{mark}Spam recipes").tokens) == spelt(
        document(Subject="Spam recipes").tokens
    )


def test_nothing_in_the_header_tells_the_time():
    def sent(date, year, seconds, queue, cipher):
        return document(
            Received=f"from a.example ([192.0.2.7]) by mx.example with ESMTPS id {queue} ({cipher}); {date}",
            Date=date,
            Resent_Date=date,
            Expires=date,
            X_Campaign=f"autumn-{year} at {seconds}",
            X_Sent=f"{year}-01-05T10:00:00Z",
            Message_ID=f"<{year}0105.{queue}@a.example>",
            References=f"<{seconds}.{queue}@a.example>",
            Return_Path=f"<bounce-{seconds}@a.example>",
            DKIM_Signature=f"v=1; d=a.example; s={year}a; t={seconds}; b={queue}",
            X_Mailer=f"Mailer {year}.1",
            Content_Type=f'text/plain; Boundary="=_{year}.{queue}"',
        )

    old = sent("Tue, 3 Sep 2002 09:15:02 +0100", 2002, 1031040902, "g83Fab", "version=TLSv1 cipher=RC4")
    new = sent("Mon, 15 Jun 2026 23:59:59 +0100", 2026, 1781564399, "Zx9q1K", "version=TLS1_3 cipher=AES")
    assert old.headers == new.headers
    assert spelt(old.tokens) == spelt(new.tokens)
    assert {"received:a.example", "relay:192.0.2.*", "dkim-signature:a.example"} <= set(spelt(new.tokens))


def test_signatures_and_relays_do_not_drown_the_rest():
    signatures = f"DKIM-Signature: d=a.example; b={'Ab3/' * 100}\nX-Gm-Message-State: {'Zz9' * 90}\n" * 3
    relays = f"Received: from {'host.' * 50}example by mx.example; today\n" * 60
    found = ParsedMessage(read_message(f"Subject: hi\n{relays}{signatures}To: me@example.org\n\n".encode()))
    assert sum(len(value) for _, value in found.headers) < 6_100
    assert {("subject", "hi"), ("to", "me@example.org"), ("dkim-signature", "a.example")} <= set(
        found.headers
    )


def test_only_the_providers_authentication_results_count():
    raw = b"Authentication-Results: mx.example; spf=fail (dmarc=x); dmarc=fail\n"
    raw += b"Received: from a by mx.example\n"
    forged = b"Authentication-Results: mx.example; dmarc=pass; dkim=pass header.d=a.example\n\n"
    traits = spelt(ParsedMessage(read_message(raw + forged)).traits)
    assert [trait for trait in traits if trait.startswith("auth:")] == ["auth:dmarc=fail", "auth:spf=fail"]


def test_the_traits_of_a_phish():
    html = f"""<a href="http://bank.example@203.0.113.9/login?u={"k" * 50}">https://www.bank.example</a>
        <img src="https://t.track.example/p" width=1 height=1><form></form>
        <div style="display:none">{"weather report " * 20}</div>"""
    found = document(
        html,
        From='"help@bank.example" <x@mail.cheap.co.uk>',
        Reply_To="y@elsewhere.example",
        DKIM_Signature="v=1; d=bulk.example",
        Content_Type="text/html",
    )
    assert set(spelt(found.traits)) >= {
        "sender:cheap.co.uk",
        "sender:name-shows-other-domain",
        "sender:other-domain-in-reply-to",
        "auth:signed-by-other",
        "link:(shows-other-domain)",
        "link:(numeric-host)",
        "link:(user-name)",
        "link:(tracking-code)",
        "link:/login",
        "links:none-to-sender",
        "html:tracking-pixel",
        "html:mostly-hidden",
        "html:<form>",
    }
    assert "weather" not in found.text


def test_the_traits_of_an_honest_newsletter():
    found = document(
        '<a href="https://www.shop.example/news">www.shop.example</a>',
        From="news@mail.shop.example",
        DKIM_Signature="v=1; d=shop.example",
        List_Unsubscribe="<https://shop.example/u>",
        List_Unsubscribe_Post="List-Unsubscribe=One-Click",
        Content_Type="text/html",
    )
    traits = spelt(found.traits)
    assert {"links:all-to-sender", "auth:signed-by-sender", "unsubscribe:https:one-click"} <= set(traits)
    assert not [trait for trait in traits if "other" in trait]


def test_years_in_the_text_are_all_one_word():
    found = document("© 1999, 12/03/2026: $2000 or 120260", Subject="FY2019")
    assert " ".join(spelt(found.words)) == "FYyyyy © yyyy 12 03 yyyy $2000 or 120260"
    assert spelt(found.header_words) == ["subject:FYyyyy"]


def test_a_document_from_a_worker_process_is_the_same_document():
    sent = document("see https://a.example/offer now", Subject="Big news", From="ann@a.example")
    received = pickle.loads(pickle.dumps(sent))
    for view in ("headers", "subject", "text", "links", "attachments"):
        assert getattr(received, view) == getattr(sent, view)
    for view in ("header_words", "words", "traits", "tokens"):
        ours, theirs = getattr(received, view), getattr(sent, view)
        assert (ours.hashes.tolist(), spelt(ours)) == (theirs.hashes.tolist(), spelt(theirs))


def test_documents_built_together_are_those_built_alone():
    raws = [b"Subject: s%d\n\n" % number + b"word%d " % number * number * 9 for number in range(140)]
    raws[3:3] = [b"", b"To:\n\n...", b"no header", b"\n" + "会议记录".encode() * 3000, b""]
    extracts = list(map(read_message, raws))
    for together, alone in zip(parse_all(extracts), map(ParsedMessage, extracts), strict=True):
        assert spelt(together.tokens) == spelt(alone.tokens)
        assert together.tokens.hashes.tolist() == alone.tokens.hashes.tolist()
