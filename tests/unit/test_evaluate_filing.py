"""`evaluate --filing` on a corpus, as a user runs it."""

import json
import re
from pathlib import Path

import pytest

from tests.support.filing import choir, letter, receipt
from tests.support.in_process import hamkeep

KINDS = [("Orders and bills", receipt), ("Lists/Choir", choir), ("inbox", letter)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_corpus(count, last=""):
    Path("corpus/old mail").mkdir(parents=True)
    lines = []
    for number in range(count):
        folder, make = KINDS[number % 3]
        Path(f"corpus/old mail/{number}.eml").write_bytes(make())
        lines.append(f"{folder} old mail/{number}.eml")
    Path("corpus/index").write_text("\r\n".join([*lines, "", last]))


def test_it_counts_from_the_101st_message_and_a_new_folder_is_an_error():
    write_corpus(130, last="New\told mail/0.eml")
    found = json.loads(hamkeep("evaluate", "corpus", "--filing", "--json").stdout)
    counts = {name: found[name] for name in ("counted", "first_choice", "by_sender", "filed", "right")}
    assert counts == {"counted": 31, "first_choice": 30, "by_sender": 10, "filed": 21, "right": 20}
    assert found["rates"]["right"] == 20 / 21
    assert found["folders"] == {
        "Orders and bills": {"lessons": 10, "filed": 11, "right": 10},
        "Lists/Choir": {"lessons": 10, "filed": 10, "right": 10},
        "INBOX": {"lessons": 10, "filed": 0, "right": 0},
        "New": {"lessons": 1, "filed": 0, "right": 0},
    }


def test_it_prints_a_row_for_each_folder_at_the_accounts_precision():
    write_corpus(130)
    Path("config.toml").write_text(
        '[accounts.home]\nhost = "imap.example.org"\nusername = "me"\nfiling_precision = 0.9'
    )
    shown = hamkeep("-c", "config.toml", "evaluate", "corpus/index", "--filing").stdout
    assert re.search(r"First choice right +30 \(100.00%\)", shown)
    assert re.search(r"Lists/Choir +10 +10 +10 \(100.00%\) +100.00%", shown)
    assert re.search(r"INBOX +10 +- +- +-", shown)
    assert "filing_precision = 0.9," in " ".join(shown.split())


@pytest.mark.parametrize(
    ("last", "options", "said"),
    [
        ("", [], "needs more than 100 messages"),
        ("Receipts", [], "line 5: expected `FOLDER PATH`"),
        ("Receipts gone.eml", [], "line 5: no such file: corpus/gone.eml"),
        ("Receipts " + "x" * 5000, [], "line 5: no such file"),
        ("", ["--compare"], "different measurements"),
        ("", ["--scores", "out"], "leave out"),
    ],
    ids=range(6),
)
def test_bad_input_is_named(last, options, said):
    write_corpus(3, last)
    assert said in hamkeep("evaluate", "corpus", "--filing", *options, expect=2).stderr
