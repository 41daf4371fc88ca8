"""Small generated messages whose verdict is never in doubt. Each is from a new sender."""

import itertools
import random
import string
import zlib

_HAM_WORDS = "agenda minutes garden rehearsal draft chapter lunch thursday review notes choir allotment"
_SPAM_WORDS = "winner jackpot casino pills bonus lottery unclaimed bitcoin prize viagra cheap rolex"
_numbers = itertools.count(1)


def seed(name):
    """Make the next messages depend on this name alone, and not on how many other tests have had."""
    global _numbers
    _numbers = itertools.count(1000 * (100 + zlib.crc32(name.encode()) % 9000))


def ham(**headers):
    return message_of(_HAM_WORDS.split(), "friends.example", headers)


def spam(**headers):
    return message_of(_SPAM_WORDS.split(), "offers.example", headers)


def doubtful(**headers):
    """In words that nothing has taught."""
    chance = random.Random(next(_numbers))
    words = ["".join(chance.choices(string.ascii_lowercase, k=8)) for _ in range(12)]
    return message_of(words, f"{words[0]}.example", headers)


def message_of(words, domain, given):
    """In `given`, message_id stands for Message-ID, `sender` for From, and None leaves a header out."""
    number = next(_numbers)
    chance = random.Random(number)
    headers = {
        "received": f"from mx.{domain} by mail.example.org id {number}; Mon, 5 Jan 2026 10:00:00 +0000",
        "message_id": f"<{number}@{domain}>",
        "date": "Mon, 5 Jan 2026 10:00:00 +0000",
        "sender": f"{chance.choice(words)}+{number:07}@{domain}",
        "to": "me@example.org",
        "subject": " ".join(chance.sample(words, 3)),
    } | given
    body = headers.pop("body", None) or "\r\n".join(" ".join(chance.sample(words, 8)) for _ in range(3))
    spellings = {"sender": "From", "message_id": "Message-ID"}
    lines = [
        f"{spellings.get(name, name.replace('_', '-').title())}: {value}"
        for name, value in headers.items()
        if value is not None
    ]
    return "\r\n".join([*lines, "", body, ""]).encode()
