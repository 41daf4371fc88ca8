"""Which Authentication-Results count, and what they must say."""

from itertools import permutations

import pytest

from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import Arrival, read_message
from tests.support import delivered

BORDER = "Received: from mail.bank.example by mx.example.org with ESMTPS; Mon, 5 Jan 2026 10:00:00 +0000"
LOCAL = "Received: from mx.example.org by store.example.org with LMTP id 1; Mon, 5 Jan 2026 10:00:00 +0000"
PASS = "Authentication-Results: mx.example.org; dmarc=pass header.from=bank.example"


def says(*headers, ids=()):
    raw = "\r\n".join([*headers, "From: ann@bank.example", "", "body"]).encode()
    found = ParsedMessage(read_message(raw, Arrival(tuple(ids)))).origin.authentication
    return "genuine" if found.vouches else "forged" if found.dmarc == "fail" else "silent"


@pytest.mark.parametrize(
    "results",
    [
        "dmarc=pass (p=REJECT) header.from=bank.example",
        "spf=none;\r\n\tDKIM = Pass header.i=@bank.example header.s=a",
        "spf=pass (sender is 192.0.2.1; fine) smtp.mailfrom=bounce@bank.example",
    ],
)
def test_an_aligned_pass_vouches(results):
    assert says(LOCAL, f"Authentication-Results: mx.example.org; {results}", BORDER) == "genuine"


@pytest.mark.parametrize(
    "results",
    [
        "dkim=pass header.d=evil.example",
        "dkim=pass header.d=ank.example",
        "dkim=pass header.d=example",
        "dkim=fail header.d=bank.example; spf=pass smtp.mailfrom=a@evil.example",
        "dkim=pass header.d=evil.example header.i=@bank.example",
        "spf=none (; dmarc=pass header.from=bank.example) smtp.mailfrom=evil.example",
        'spf=none smtp.mailfrom="; dmarc=pass header.from=bank.example "@evil.example',
        "spf=none smtp.mailfrom==?utf-8?q?=3B_dmarc=3Dpass_header.from=3Dbank.example_?=@evil.example",
    ],
)
def test_nothing_else_does(results):
    assert says(f"Authentication-Results: mx.example.org; {results}", BORDER) == "silent"


def test_a_dmarc_failure_marks_a_forgery():
    assert says(PASS.replace("pass", "fail"), BORDER, PASS) == "forged"


@pytest.mark.parametrize(
    "headers",
    [
        (BORDER, PASS),
        (LOCAL, BORDER, PASS, BORDER),
        (PASS,),
        (BORDER.replace("mail.bank.example", "x by y with LMTP"), PASS, BORDER),
        (BORDER.replace("mail.bank.example", "x by y with LMTP;"), PASS, BORDER),
        (BORDER.replace("mail.bank.example", "x by y with LMTP ("), PASS, BORDER),
    ],
)
def test_a_header_that_the_sender_could_have_written_does_not_count(headers):
    assert says(*headers) == "silent"


def test_below_the_border_only_the_first_counts_and_only_by_the_providers_name():
    assert says(BORDER, PASS, ids=["mx.example.org"]) == "genuine"
    assert says(BORDER, PASS, ids=[".example.org"]) == "genuine"
    assert says(BORDER, PASS, ids=["example.org"]) == "silent"
    own = "Authentication-Results: mx.example.org; none"
    assert says(BORDER, own, PASS, ids=["mx.example.org"]) == "silent"
    assert says(own, BORDER, PASS, ids=["mx.example.org"]) == "silent"


def test_a_provider_with_a_name_for_each_check_may_write_several_in_a_row():
    first = "Authentication-Results: arc.example.org; arc=none"
    second = PASS.replace("mx.", "dmarc.")
    assert says(BORDER, first, second, ids=[".example.org"]) == "genuine"
    assert says(BORDER, first, BORDER, second, ids=[".example.org"]) == "silent"


def test_a_check_that_is_reported_again_ends_the_row():
    none, forged = PASS.replace("pass", "none"), PASS.replace("mx.", "dmarc.")
    assert says(BORDER, none, forged, ids=[".example.org"]) == "silent"
    whole = "Authentication-Results: mx.example.org; dkim=none; spf=none"
    assert says(BORDER, whole, forged, ids=[".example.org"]) == "silent"


@pytest.mark.parametrize("order", list(permutations(("dkim", "dmarc", "spf"))), ids="-".join)
@pytest.mark.parametrize("name", ["mx.example.org", "mx.example.org/4F2A", '"mx.example.org/4F2A"'])
@pytest.mark.parametrize("above", [0, 1])
def test_a_row_under_one_name_is_read_whole(order, name, above):
    header = delivered.postfix("pass", order, name, above)
    found = found_in(header + delivered.results_of(delivered.postfix("none")), "mx.example.org")
    assert (found.dmarc, found.dkim, found.spf, found.vouches) == ("pass", "pass", "pass", True)
    forged = delivered.postfix("none", order, name, above) + delivered.results_of(header)
    assert not found_in(forged, "mx.example.org").vouches


def test_gmail_writes_one_field_so_a_second_is_the_senders():
    own = "Authentication-Results: mx.google.com; spf=pass smtp.mailfrom=evil.example"
    assert says(BORDER, own, PASS.replace("example.org", "google.com"), ids=["mx.google.com"]) == "silent"


def test_stalwarts_failure_is_a_failure():
    results = "Authentication-Results: mx.example.org; dmarc=none header.from=bank.example policy.dmarc="
    assert [says(results + policy, BORDER) for policy in ("reject", "quarantine", "none")] == [
        "forged",
        "forged",
        "silent",
    ]


def found_in(header, *ids):
    raw = header + b"From: pat@offers.example\r\n\r\nbody"
    return ParsedMessage(read_message(raw, Arrival(ids))).origin.authentication


@pytest.mark.parametrize(("layout", "name"), delivered.LAYOUTS)
@pytest.mark.parametrize("result", ["pass", "fail", "none"])
def test_a_big_providers_results_count_and_a_copy_below_them_does_not(layout, name, result):
    found = found_in(layout(result), name)
    assert (found.dmarc, found.dkim, found.spf, found.vouches) == (result, result, result, result == "pass")
    for claim in (layout("pass"), layout("fail")):
        for forged in (claim, *(delivered.results_of(claim, skipping) for skipping in range(5))):
            again = found_in(layout(result) + forged, name)
            assert again == found._replace(failure_claimed=b"dmarc=fail" in layout(result) + forged)


@pytest.mark.parametrize(
    ("layout", "name"),
    [(delivered.fastmail, "mx3.messagingengine.com"), (delivered.icloud, "bimi.icloud.com")],
)
def test_any_one_of_a_providers_names_will_do(layout, name):
    assert found_in(layout("pass"), name).vouches
    assert not found_in(layout("pass")).vouches


@pytest.mark.parametrize(
    ("layout", "name"), [pair for pair in delivered.LAYOUTS if pair[0] != delivered.icloud]
)
def test_where_a_provider_writes_above_its_border_its_silence_is_no_opening(layout, name):
    silent = layout("none").replace(b"Authentication-Results", b"X-Note")
    assert not found_in(silent + layout("pass"), name).vouches


def test_a_sender_cannot_greet_as_one_of_fastmails_own_servers():
    silent = delivered.fastmail("none").replace(b"Authentication-Results", b"X-Note")
    for greeting in (b"[127.0.0.1]", b"mx3.messagingengine.com"):
        posing = silent.replace(b"from out.offers.example", b"from " + greeting)
        assert not found_in(posing + delivered.fastmail("pass"), ".messagingengine.com").vouches


def test_microsoft_needs_no_setting_but_cannot_be_imitated_elsewhere():
    assert found_in(delivered.microsoft("pass")).vouches
    for border in (BORDER, BORDER.replace("mail.bank.example", "x by a.prod.outlook.com")):
        for layout, _ in delivered.LAYOUTS:
            assert not found_in(f"{border}\r\n".encode() + layout("pass")).vouches
