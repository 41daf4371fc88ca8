"""How names and domains are spelt: whether two agree, look alike, or were made by a machine."""

import re
import unicodedata
from functools import lru_cache

from anyascii import anyascii

_WORD = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Za-z][a-z]*+|\d+")
# Words that any sender may put in a name, and that so tie it to no domain.
_COMMON = frozenset({
    "the", "and", "for", "from", "via", "you", "your", "our", "new", "news", "newsletter", "mail", "email",
    "team", "info", "support", "service", "services", "customer", "account", "accounts", "online",
    "official", "shop", "store", "com", "net", "org", "www", "inc", "ltd", "llc", "gmbh", "not", "reply",
    "noreply", "notification", "notifications", "alert", "alerts", "admin", "billing", "security", "care",
    "sales", "orders", "system", "mailer", "daemon", "postmaster", "contact",
})  # fmt: skip
_LOOK_ALIKES = str.maketrans("01i5", "olls", "-")
_REPEATED = re.compile(r"(.)(?=\1)")
_CONSONANTS = re.compile(r"[bcdfghjklmnpqrstvwxz]{5}")
# Pairs of letters that words in the Latin alphabet hardly ever hold, and that chance gives every few letters.
_RARE_PAIR = re.compile(
    r"(?=q[^uai]|[bcdfghjkmpqvwz][qx]|x[bdfghjkmnqrvwz]|[fgvw][jz]|v[bfghkmpw]|[bcfgkpw]v|j[bcfgpvwz])"
)
_MARKS = re.compile(r"#\w*[a-z]\w*[A-Z]|[*~`^]|_(?![a-z\d])")
# A capital I in place of l, or a digit in place of a letter, inside a word.
_SWAPPED_LETTER = re.compile(r"[a-z]I(?![a-z]{2})|\b[A-Z]I[a-z]{2}|[A-Za-z][01][a-z]{2}")


@lru_cache(maxsize=1024)
def words_of(name: str) -> tuple[str, ...]:
    """In lower-case ASCII, whatever the script."""
    return tuple([word.lower() for word in _WORD.findall(anyascii(name))])


def telling_words(name: str) -> list[str]:
    return [word for word in words_of(name) if len(word) >= 3 and word not in _COMMON]


def label_of(domain: str) -> str:
    """What its owner chose: `examplebank` of example-bank.co.uk."""
    return domain.partition(".")[0].replace("-", "")


@lru_cache(maxsize=1024)
def agrees(name: str, host: str) -> bool:
    """Whether a word of the name, or its initials, is in the host's name, or the other way round."""
    words, labels = words_of(name), re.split("[.-]", anyascii(host).lower())[:-1]
    whole, initials = "".join(words), "".join([word[0] for word in words])
    return any(word in "".join(labels) for word in telling_words(name)) or any(
        label in words or (len(label) >= 3 and (label in whole or label in initials))
        for label in labels
        if len(label) >= 2 and label not in _COMMON
    )


def is_named_in(name: str, local_part: str) -> bool:
    """Whether the part of an address before the @ is made from this name, as `jwhitl` is from Jo Whitlock."""
    return agrees(name, f"{local_part}.") or any(word[:4] in local_part for word in telling_words(name))


def spells(name: str, domain: str) -> bool:
    """Whether the name holds all of the domain's label, or is all within it."""
    whole, label = "".join(words_of(name)), anyascii(label_of(domain)).lower()
    return min(len(whole), len(label)) >= 3 and (label in whole or whole in label)


@lru_cache(maxsize=1024)
def skeleton(text: str) -> str:
    """The same for spellings that a hurried reader takes for each other."""
    plain = anyascii(text).lower().replace("rn", "m").replace("vv", "w").translate(_LOOK_ALIKES)
    return _REPEATED.sub("", plain)


def has_swapped_letters(name: str) -> bool:
    return bool(_SWAPPED_LETTER.search(name))


def is_gibberish(word: str) -> bool:
    """Short ones are taken for abbreviations."""
    if len(word) < 6 or not word.isascii() or word.startswith("xn--"):
        return False
    return len(_RARE_PAIR.findall(word)) + len(_CONSONANTS.findall(word)) >= 1 + (len(word) > 9)


def is_decorated(name: str) -> bool:
    """Led by a symbol, or with a code or with marks in place of spaces. People put an emoji after theirs."""
    return unicodedata.category(name[0]) in ("Sm", "So") or bool(_MARKS.search(name))


def is_latin(text: str) -> bool:
    """Letters in a fancy style count, or they would spare a name the comparison with its domain."""
    plain = unicodedata.normalize("NFKC", text)
    return plain.isascii() or all(each < "\u0250" or not each.isalpha() for each in plain)
