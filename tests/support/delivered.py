"""What mail servers write: big providers' headers over a message from offers.example, and bounces."""

import re

_WHEN = "Mon, 5 Jan 2026 10:00:00 +0000"
_SENDER = "out.offers.example (out.offers.example [198.51.100.7])"
_RESULTS = "Authentication-Results:"


def _checks(result):
    return (
        f"dkim={result} header.d=offers.example",
        f"dmarc={result} header.from=offers.example",
        f"spf={result} smtp.mailfrom=offers.example",
    )


def _lines(*lines):
    return "".join(
        f"{line}; {_WHEN}\r\n" if line.startswith("Received:") else f"{line}\r\n" for line in lines
    ).encode()


def fastmail(result):
    host = "mx3.messagingengine.com"
    return _lines(
        "Received: from compute2.internal (compute2.internal [10.0.2.42]) by slot7 (Cyrus) with LMTPA",
        "Received: from mx3 ([10.0.2.202]) by compute2.internal (LMTPProxy)",
        f"Received: from {host} (localhost [127.0.0.1])\r\n\tby mailmx.internal (Postfix) with ESMTP id 2",
        f"Received: from {host} (localhost [127.0.0.1])\r\n\tby {host} (Authentication Milter) with ESMTP",
        *(f"{_RESULTS} {host}; {check}=none" for check in ("x-ptr", "bimi", "arc")),
        f"{_RESULTS} {host};\r\n\t{'; '.join(_checks(result))}",
        f"Received: from {_SENDER}\r\n\tby {host} (Postfix) with ESMTPS id 1",
    )


def icloud(result):
    dkim, dmarc, spf = _checks(result)
    return _lines(
        "Received: from smtpin-4 by p1-mailgateway-smtp-9 (mailgateway) with SMTP id 2",
        f"Received: from {_SENDER} by smtpin-4 (Postfix) with ESMTPS id 1",
        f"{_RESULTS} bimi.icloud.com; bimi=none",
        "X-ARC-Info: arc=none",
        f"{_RESULTS} arc.icloud.com; arc=none",
        f"{_RESULTS} dmarc.icloud.com; {dmarc}",
        "X-DMARC-Policy: v=DMARC1; p=none",
        f"{_RESULTS} dkim-verifier.icloud.com; dkim={result} header.d=relay.example",
        f"{_RESULTS} dkim-verifier.icloud.com; {dkim}",
        f"{_RESULTS} spf.icloud.com; {spf}",
    )


def microsoft(result, name=""):
    server = "with Microsoft SMTP Server id 15.20"
    return _lines(
        "Received: from B.EURPRD01.PROD.OUTLOOK.COM (::1) by A.EURPRD01.PROD.OUTLOOK.COM with HTTPS",
        f"Received: from D.eurprd01.prod.outlook.com (2001:db8::2)\r\n by C.outlook.office365.com {server}",
        f"{_RESULTS} {name}{';'.join(reversed(_checks(result)))};compauth=none reason=405",
        f"Received-SPF: {result}",
        f"Received: from out.offers.example (198.51.100.7) by\r\n E.mail.protection.outlook.com {server}",
    )


def microsoft_named(result):
    return microsoft(result, "mx.microsoft.com 1; ")


def postfix(result, order=("dmarc", "spf", "dkim"), name="mx.example.org", above=0):
    """With OpenDKIM and OpenDMARC: a field for each check, all but `above` of them below the border."""
    checks = {check.partition("=")[0]: check for check in _checks(result)}
    row = [f"{_RESULTS} {name}; {checks[method]}" for method in order]
    return _lines(
        "Received: from mx.example.org by store.example.org with LMTP id 2",
        *row[:above],
        f"Received: from {_SENDER} by mx.example.org (Postfix) with ESMTPS id 4F2A",
        *(line for field in row[above:] for line in ("DMARC-Filter: OpenDMARC Filter v1.4.2", field)),
    )


def sealed(*relays, arc="pass"):
    """Mail that a list has changed, and so fails. Each relay, first to last, is its domain and its result."""
    sets = [
        (
            f"ARC-Seal: i={number}; a=rsa-sha256; cv=pass;\r\n\td={domain}; s=arc; b=c2VhbA==",
            f"ARC-{_RESULTS} i={number}; mx.{domain}; {'; '.join(_checks(result))}",
        )
        for number, (domain, result) in enumerate(relays, 1)
    ]
    own = f"{_RESULTS} mail.example.org; arc={arc}; dmarc=fail (p=NONE arc={arc}) header.from=offers.example"
    border = "Received: from relay.example by mail.example.org with ESMTPS"
    return _lines(own, border, *(line for lines in reversed(sets) for line in lines))


#: Each with its `authserv_id`.
LAYOUTS = [
    (fastmail, ".messagingengine.com"),
    (icloud, ".icloud.com"),
    (microsoft, "mx.microsoft.com"),
    (microsoft_named, "mx.microsoft.com"),
]


def results_of(header, skipping=0):
    """Its Authentication-Results alone, as a forger would copy them."""
    return b"".join(re.findall(rb"Authentication-Results:.*\n(?:\t.*\n)*", header)[skipping:])


def bounce(original, notice="No such mailbox here.", enclosure="message/rfc822"):
    """With no `enclosure`, in the old form that pastes the message into the text."""
    header = _lines(
        "Return-Path: <>",
        f"Received: from {_SENDER} by mail.example.org with ESMTPS",
        "From: Mail system <MAILER-DAEMON@offers.example>",
        "To: me@example.org",
        "Subject: Delivery failed",
    )
    if not enclosure:
        return header + _lines("", notice, "", "--- A copy follows.", "") + original
    report = _lines(
        'Content-Type: multipart/report; report-type=delivery-status; boundary="part"',
        *("", "--part", "", notice, "--part", "Content-Type: message/delivery-status", ""),
        *("Action: failed", "Status: 5.1.1", "--part", f"Content-Type: {enclosure}", ""),
    )
    return header + report + original + _lines("--part--")
