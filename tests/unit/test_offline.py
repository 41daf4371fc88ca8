"""`train`, `classify` and `plugins`."""

import gzip
import json
import os
import pty
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest

from hamkeep.errors import HamkeepError
from hamkeep.parallel import BATCH, OWN_BATCHES, map_batches
from tests.support.in_process import hamkeep
from tests.support.mail import ham, spam

ACCOUNT = '[accounts.home]\nhost = "localhost"\nusername = "me"\n'


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HAMKEEP_CONFIG", "config.toml")
    Path("config.toml").write_text(f'state_dir = "state"\n{ACCOUNT}')
    for make in (ham, spam):
        fill(make.__name__, [make() for _ in range(15)])


def fill(folder, messages):
    Path(folder).mkdir()
    for number, raw in enumerate(messages):
        Path(folder, f"{number:03}.eml").write_bytes(raw)


def train(*arguments):
    return json.loads(hamkeep("train", "--json", *arguments).stdout)


def classify(*paths, stdin=None):
    return list(map(json.loads, hamkeep("classify", "--json", *paths, stdin=stdin).stdout.splitlines()))


def test_what_is_trained_is_classified():
    assert hamkeep("train", "--ham", "ham", "--spam", "spam").stdout.startswith("Learned 15 ham and 15 spam.")
    Path("new.eml").write_bytes(spam())
    bad, good = classify("./new.eml", "-", stdin=ham())
    assert (bad["source"], bad["verdict"], good["source"], good["verdict"]) == (
        "./new.eml",
        "spam",
        "-",
        "ham",
    )
    assert good["log_odds"] < 0 < bad["log_odds"]
    assert good["score"] < 0.5 < bad["score"]
    assert hamkeep("classify", "new.eml").stdout.split()[::2] == ["spam", "new.eml"]


def test_a_message_is_learned_once_and_a_new_label_replaces_the_old():
    train("--ham", "ham", "--ham", "ham/000.eml")
    assert train("--ham", "ham")["added"] == {"ham": 0, "spam": 0}
    assert train("--spam", "ham/000.eml")["learned"] == {"ham": 14, "spam": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"%PDF-1.7\nSubject: a\nTo: b\n", "it is a PDF"),
        (b"PK\x03\x04\0\0a.eml\n" + spam(), "unpack it first"),
        (gzip.compress(spam()), "unpack it first"),
        (b"\x89PNG\r\n\x1a\n", "an image"),
        (bytes(range(256)) + b"\nTo: a\nFrom: b\n", "a binary file"),
        (spam().decode().encode("utf-16"), "save it as UTF-8"),
        (b"Dear diary,\nNote: it rained.\n\nFrom: me\n", "no mail header"),
        (b"From the desk of Ann\n\nIt rained.\n", "no mail header"),
        (b"title: Rain\ndate: 2026-01-05\n", "no mail header"),
    ],
    ids=range(10),
)
def test_a_file_that_is_not_mail_is_refused_and_nothing_is_learned(content, cause):
    fill("strays", [content])
    for path in ("strays/000.eml", "strays"):
        refusal = hamkeep("train", "--ham", "ham", "--spam", path, expect=2).stderr
        assert "000.eml is not mail" in refusal
        assert cause in refusal
    assert not Path("state").exists()


def test_odd_mail_is_learned_and_strays_beside_it_are_named():
    odd = [b"Subject: only", b"1234\n" + spam(), b"\xef\xbb\xbf\n" + spam(), spam(body="\0\0"), b"To : a\rx"]
    fill("mixed", [*odd, *[b"%PDF-"] * 7])
    result = hamkeep("train", "--spam", "mixed")
    assert result.stdout.startswith("Learned 0 ham and 5 spam.")
    assert "005.eml is not mail: it is a PDF" in result.stderr
    assert "left out 2 more" in result.stderr


def test_a_message_given_as_both_is_ham():
    result = train("--spam", "ham/000.eml", "--ham", "ham")
    assert (result["learned"], result["given_as_both"]) == ({"ham": 15, "spam": 0}, ["ham/000.eml"])


def test_the_classes_may_come_in_separate_commands():
    train("--ham", "ham", "--spam", "spam")
    together = classify("ham", "spam")
    Path("config.toml").write_text(f'state_dir = "other"\n{ACCOUNT}')
    train("--ham", "ham")
    train("--spam", "spam")
    assert classify("ham", "spam") == together


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --ham ham --spam nowhere", "nowhere: no such file"),
        ("train --ham ham --spam ./ham", "both --ham and --spam"),
        ("train", "name the mail"),
        ("train --ham ham --account work", "no account is named work"),
        ("classify ham nowhere", "nowhere: no such file"),
        ("classify - -", "only once"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_done(arguments, cause):
    output = hamkeep(*arguments.split(), expect=2)
    assert cause in output.stderr
    assert not output.stdout
    assert not Path("state").exists()


def test_an_account_that_is_learning_is_unsure_of_everything():
    fill("odd", [b"", b"\xff\0", b"From "])
    assert "10 more spam" in hamkeep("classify", "odd").stderr
    assert [line["verdict"] for line in classify("odd")] == ["unsure"] * 3
    assert not Path("state").exists()
    train("--ham", "ham", "--spam", "spam/000.eml")
    assert {line["verdict"] for line in classify("ham", "spam", "odd")} == {"unsure"}


def test_many_messages_are_judged_as_few_are_and_a_bar_takes_none_of_the_output():
    train("--ham", "ham", "--spam", "spam")
    few = classify("ham", "spam")
    screen, terminal = pty.openpty()
    done = subprocess.run(
        [sys.executable, "-m", "hamkeep", "classify", "--json", *["ham", "spam"] * 20],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        timeout=60,
        check=True,
    )
    assert b"Classifying" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert list(map(json.loads, done.stdout.splitlines())) == few * 20


def test_workers_build_the_same_model_as_one_process(monkeypatch):
    fill("more", [ham() for _ in range(6 * BATCH)])
    results = []
    for workers in (1, 2):
        monkeypatch.setattr("hamkeep.app.offline.processors", lambda workers=workers: workers)
        Path("config.toml").write_text(f'state_dir = "state{workers}"\n{ACCOUNT}')
        train("--ham", "more", "--spam", "spam")
        results.append(classify("ham", "spam"))
    assert results[0] == results[1]


def test_workers_keep_the_order_and_read_only_a_little_ahead():
    numbers = count()
    results = map_batches(lambda batch: [(number, os.getpid()) for number in batch], numbers, workers=2)
    done, processes = zip(*islice(results, 1000), strict=True)
    assert done == tuple(range(1000))
    assert os.getpid() not in processes[OWN_BATCHES * BATCH :]
    assert next(numbers) < 1000 + 7 * BATCH


def test_a_worker_that_dies_is_an_error_and_not_a_hang():
    parent = os.getpid()
    with pytest.raises(HamkeepError, match="worker"):
        list(
            map_batches(lambda batch: batch if os.getpid() == parent else os._exit(1), range(1000), workers=2)
        )


def test_plugins_lists_what_is_installed_and_enabled():
    Path("config.toml").write_text(f'[filter]\nclassifiers = ["fisher"]\n{ACCOUNT}')
    listing = {entry["name"]: entry for entry in json.loads(hamkeep("plugins", "--json").stdout)["plugins"]}
    assert {"fisher", "chain", "markov", "logistic"} <= set(listing)
    assert [name for name, entry in listing.items() if entry["enabled"]] == ["fisher"]
    assert listing["fisher"]["options"]["rating"] == "robinson"


def test_plugins_needs_no_configuration():
    Path("config.toml").unlink()
    assert ["logistic", "yes"] in [line.split()[:2] for line in hamkeep("plugins").stdout.splitlines()]
