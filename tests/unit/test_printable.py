"""Which invisible characters of a stranger's text are kept."""

import pytest

from hamkeep.printable import printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("می\u200cخواهم 👩\u200d💻 അവന്\u200d", "می\u200cخواهم 👩\u200d💻 അവന്\u200d"),
        ("Ver\xadsand, Auf\u200clage, no\u2060break.", "Versand, Auflage, nobreak."),
        ("pay\u200dpal.com ä\u200d@bank", "pay pal.com ä @bank"),
        ("a\u202eb\x1bc\nd", "a b c d"),
    ],
)
def test_joiners_split_no_word_and_hide_in_no_address(text, shown):
    assert printable(text) == printable(shown) == shown
