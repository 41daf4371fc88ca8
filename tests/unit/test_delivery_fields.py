"""The fields that are added at delivery, and the message as the mail server shows it."""

import re
from email import message_from_bytes, policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.envelope import as_delivered
from hamkeep.mail.extract import Arrival, read_message
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.verdict_fields import OWN_FIELD, STATUS_FIELD, own_value, sign, signed_verdict
from hamkeep.spamd.rewriting import with_fields
from hamkeep.terms import Verdict
from tests.support.mail import ham, spam

KEY = bytes(32)
FIELDS = {"X-Hamkeep": "ours", "X-Spam-Flag": "ours", "X-Spam-Status": "ours"}
LINES = [
    *(b"X-Hamkeep: theirs", b"x-spam-flag\t: theirs", b"X-Spam-Status:", b"X-Spam-Flagged: a", b"X-Hamkeep"),
    *(b" theirs", b"\ttheirs", b"", b"Return-Path: <>", b"From a", b"From: a", b"\xef\xbb\xbfTo: b", b"\r"),
]
WHEN = b"; Mon, 5 Jan 2026 10:00:00 +0000\n"
OUR_HOP = b"Received: from out.offers.example by mail.example.org with ESMTP id 1" + WHEN
RESULTS = b"Authentication-Results: mail.example.org; dmarc=pass header.from=offers.example\n"


def signed(raw, verdict, folder=None):
    signature = sign(verdict, folder, RawMessage(raw), KEY)
    return with_fields(raw, {OWN_FIELD: own_value(verdict, folder, signature)})


@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([b"\n", b"\r\n"])), max_size=8))
def test_whatever_the_header_only_our_fields_bear_our_names_and_the_body_stays(lines):
    raw = b"".join(line + ending for line, ending in lines)
    rewritten = with_fields(raw, FIELDS)
    ours = [pair for pair in RawMessage(rewritten).fields if pair[0].decode().title() in FIELDS]
    assert ours == [(name.lower().encode(), b" ours") for name in FIELDS]
    assert re.sub(rb"X-[\w-]+: ours\r?\n", b"", rewritten) == with_fields(raw, {})
    if blank := re.search(rb"(?m)^\r?\n", raw):
        assert rewritten.endswith(raw[blank.start() :])


@given(st.text(st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp"]), min_size=1, max_size=150))
def test_any_folder_name_comes_back_as_it_was(folder):
    raw = signed(ham(), Verdict.HAM, folder)
    assert signed_verdict(RawMessage(raw), KEY) == (Verdict.HAM, folder)
    assert raw.isascii()
    assert message_from_bytes(raw, policy=policy.default)[OWN_FIELD].endswith(f'; folder="{folder}"')


@pytest.mark.parametrize("folder", ["a\r\nBcc: b", "a\n\nb", "a\u2028b", "a\x0bb"])
def test_no_folder_name_can_add_a_field(folder):
    raw = ham()
    names = [name for name, _ in RawMessage(signed(raw, Verdict.HAM, folder)).fields]
    assert names == [b"x-hamkeep", *(name for name, _ in RawMessage(raw).fields)]


def test_the_signature_survives_delivery_and_nothing_else():
    raw = signed(spam(body="a long line\0"), Verdict.SPAM, "Junk")
    delivered = OUR_HOP + raw.replace(b"\r\n", b"\n").replace(b"long ", b"long\n ").replace(b"\0", b"\x80")
    assert signed_verdict(RawMessage(delivered), KEY) == (Verdict.SPAM, None)
    as_status = raw.replace(OWN_FIELD.encode(), STATUS_FIELD.encode())
    assert signed_verdict(RawMessage(as_status), KEY) == (Verdict.SPAM, None)

    assert signed_verdict(RawMessage(raw), b"another key") is None
    for old, new in ((b"long", b"short"), (b"From: ", b"From: x"), (b"Message-ID: <", b"Message-ID: <x")):
        assert signed_verdict(RawMessage(raw.replace(old, new)), KEY) is None
    refiled = signed(ham(), Verdict.HAM, "Receipts").replace(b"Receipts", b"Bank")
    assert signed_verdict(RawMessage(refiled), KEY) is None


def test_a_byte_order_mark_hides_no_field():
    raw = ham()
    assert with_fields(b"\xef\xbb\xbfX-Spam-Flag: NO\r\n" + raw, {}) == raw


def test_no_classifier_sees_our_fields():
    raw = spam()
    plain, marked = (ParsedMessage(read_message(each)) for each in (raw, with_fields(raw, FIELDS)))
    assert (marked.headers, marked.tokens.spellings) == (plain.headers, plain.tokens.spellings)


@pytest.mark.parametrize(
    ("envelope", "path"),
    [
        (b"", b""),
        (b"Return-Path: <a@b.example>\n", b"<a@b.example>"),
        (b"From a@b.example  Mon Jan  5 10:00:00 2026\n", b"<a@b.example>"),
        (b"From x Mon Jan  5 10:00:00 2026\nReturn-Path: <a@b.example>\n", b"<a@b.example>"),
        (b"From MAILER-DAEMON Mon Jan 05 10:00:00 2026\nX-Envelope-To: c@example.org\n", b"<>"),
        (
            b"From x Mon\nX-Envelope-From: <a@b.example>\nX-Envelope-To: c@example.org,\n d\n",
            b"<a@b.example>",
        ),
        (b"X-Envelope-From: <>\r\nX-Envelope-To: <c@example.org>\r\n", b"<>"),
    ],
)
def test_the_envelopes_sender_becomes_the_return_path(envelope, path):
    rest = OUR_HOP + spam()
    expected = (b"Return-Path: %s\n" % path if path else b"") + rest
    assert RawMessage(as_delivered(envelope + rest)).fields == RawMessage(expected).fields


@pytest.mark.parametrize(("route", "vouches"), [(RESULTS + OUR_HOP, True), (OUR_HOP + RESULTS, False)])
def test_the_same_results_are_trusted_before_and_after_delivery(route, vouches):
    raw = route + spam()
    asked = as_delivered(b"From a@offers.example Mon Jan  5 10:00:00 2026\n" + raw)
    last_hop = b"Return-Path: <a@offers.example>\nReceived: from mail.example.org by mail with LMTP" + WHEN
    before, after = (read_message(each, Arrival()) for each in (asked, last_hop + with_fields(raw, FIELDS)))
    assert before.provenance == after.provenance
    assert before.provenance.authentication.vouches == vouches
