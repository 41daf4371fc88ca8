"""Identities and addresses."""

import pytest

from hamkeep.mail.fingerprint import identifiable, identify
from hamkeep.mail.raw_message import RawMessage

RAW = (
    b"Received: from b by c; later\nReceived: from a by b; earlier\nMessage-ID: <1@a.example>\n"
    b"Date: Mon, 5 Jan 2026 10:00:00 +0000\nFrom: ann@a.example\nTo: me@c.example\nSubject: Two words\n\n"
    + b"Some lines of text.\n"
    * 300
)


@pytest.mark.parametrize(
    "copy",
    [
        RAW.replace(b"\n", b"\r\n"),
        RAW.replace(b"\n\n", b"\nX-TUID: abc\nStatus: RO\n\n"),
        RAW.replace(b"Two words", b"Two\n\twords").replace(b"Message-ID", b"Message-Id"),
        b"Subject: Two words\n" + RAW.replace(b"Subject: Two words\n", b""),
        b"From ann@a.example Mon Jan  5 10:00:00 2026\n" + RAW,
        b"\xef\xbb\xbf" + RAW,
        RAW[:4000],
    ],
    ids=range(7),
)
def test_copies_have_one_identity(copy):
    assert identify(RawMessage(copy)) == identify(RawMessage(RAW))


@pytest.mark.parametrize("word", [b"later", b"earlier", b"<1@", b"10:00", b"ann@", b"me@", b"Two"])
def test_each_identifying_field_counts(word):
    assert (
        identify(RawMessage(RAW.replace(word, word + b"x"))).header_hash
        != identify(RawMessage(RAW)).header_hash
    )


def test_a_rebuilt_body_changes_the_body_hash_alone():
    rebuilt, original = identify(RawMessage(RAW.replace(b"Some", b"Other"))), identify(RawMessage(RAW))
    assert (rebuilt.header_hash, rebuilt.has_received) == (original.header_hash, True)
    assert rebuilt.key != original.key
    assert not identify(RawMessage(b"Subject: draft\n\nReceived: in the body")).has_received


@pytest.mark.parametrize("raw", [RAW, RAW.replace(b"\n", b"\r\n")], ids=["LF", "CRLF"])
def test_a_prefix_is_identifiable_just_when_it_gives_the_whole_identity(raw):
    for length in range(0, 3500, 7):
        assert identifiable(raw[:length]) == (identify(RawMessage(raw[:length])) == identify(RawMessage(raw)))


@pytest.mark.parametrize(
    ("value", "addresses"),
    [
        ("Ann <Ann@A.example>,\n bob@b.example (Bob)", "ann@a.example bob@b.example"),
        ('"Lee, Ann" <ann@a.example>', "ann@a.example"),
        ("team: ann@a.example, bob@b.example;", "ann@a.example bob@b.example"),
        ("jörg@bücher.example", "jörg@xn--bcher-kva.example"),
        ('"friend@a.example" <evil@b.example>', "evil@b.example"),
        ('"\\" <friend@a.example>" <evil@b.example>', "evil@b.example"),
        ("friend@a.example <evil@b.example>", "evil@b.example"),
        ("(x (<friend@a.example>)) evil@b.example", "evil@b.example"),
        ("=?utf-8?q?<friend@a.example>?= <evil@b.example>", "evil@b.example"),
        ("<friend@a.example> <evil@b.example>", "friend@a.example evil@b.example"),
        ("=?utf-8?q?friend=40a.example?=", ""),
        ('"friend@a.example"', ""),
        ("a@, <>, undisclosed-recipients:;", ""),
    ],
)
def test_only_real_addresses_are_found(value, addresses):
    assert RawMessage(f"To: {value}\n\nTo: body@c.example".encode()).recipients(b"to") == addresses.split()


def test_message_ids():
    raw = b"References: <A@a.example>\n <b@b.example>\nIn-Reply-To: <>\nMessage-ID: <c@c.example>\n\n"
    assert RawMessage(raw).message_ids(b"references", b"in-reply-to") == ["A@a.example", "b@b.example"]
