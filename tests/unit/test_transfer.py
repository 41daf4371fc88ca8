"""Reading an export."""

import base64
import gzip

import pytest

from hamkeep.app.transfer import read_lessons
from hamkeep.errors import HamkeepError
from hamkeep.mail.extract import read_message


@pytest.mark.parametrize("at", ["NaN", "Infinity", "-Infinity", '"nan"', "1e300"])
def test_an_impossible_time_is_refused(tmp_path, at):
    extract = base64.b64encode(read_message(b"hello").pack()).decode()
    lesson = f'{{"key": "00", "label": "ham", "source": "user", "extract": "{extract}", "at": %s}}\n'
    heading = '{"format": "hamkeep lessons", "version": 1, "lessons": 2}\n'
    (file := tmp_path / "export").write_bytes(gzip.compress((heading + lesson % 1e9 + lesson % at).encode()))
    with pytest.raises(HamkeepError, match="lesson 2 has an impossible time"):
        list(read_lessons(file))
