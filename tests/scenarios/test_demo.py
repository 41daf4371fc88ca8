import gc
import os
import re
import subprocess
from email import message_from_bytes

import pytest

from hamkeep.demo.generated_mail import TOPICS, MailGenerator
from hamkeep.demo.playback import start_playback
from hamkeep.demo.scripts import choose_correction, generated_script
from hamkeep.terms import no_progress
from tests.support.agent import HAMKEEP
from tests.support.in_process import hamkeep


def test_the_demo_sorts_learns_and_leaves_nothing(home, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "HAMKEEP_CONFIG": str(home / "absent.toml")}
    done = subprocess.run(
        [*HAMKEEP, "demo"], env=environment, cwd=home, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "generated" in done.stdout
    assert "and moved nothing" in done.stdout
    *sorted_, missed, similar, filed, left = re.findall(r"(?m)^ +(\w+) +[\d.]+ +(ham|spam) ", done.stdout)
    assert "and 0 spam" in done.stdout
    assert sorted_[::2] == [("INBOX", "ham")] * 3
    assert sorted_[1::2] == [("Junk", "spam")] * 3
    assert "made up" in done.stdout
    assert (missed, similar) == (("Unsure", "spam"), ("Junk", "spam"))
    assert "learns it as spam" in done.stdout
    assert (filed, left) == (("Receipts", "ham"), ("INBOX", "ham"))
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert [*home.iterdir(), *tmp_path.iterdir()] == []


def test_without_the_drag_the_similar_message_goes_wrong_too():
    script = generated_script()
    with start_playback(no_progress) as playback:
        playback.first_run(script.old)
        gc.collect()  # which must not end a session
        _, similar = choose_correction(playback.deliver(script.new), script.later)
        assert not playback.deliver([similar])[0].is_home


def write_corpus(folder, each):
    """All the ham first, as files cut from an mbox, and with an escape in each subject."""
    mail = MailGenerator()
    labels = ["ham"] * each + ["spam"] * each
    for number, label in enumerate(labels):
        raw = getattr(mail, label)().replace(b"Subject: ", b"Subject: \x1b[2J").replace(b"\r\n", b"\n")
        (folder / str(number)).write_bytes(b"From sam Thu Jan  1 00:00:00 2026\n" + raw)
    (folder / "index").write_text("".join(f"{label} {number}\n" for number, label in enumerate(labels)))


def test_a_corpus(tmp_path):
    write_corpus(tmp_path, 36)
    output = hamkeep("demo", "--corpus", tmp_path).stdout
    assert "learned 12 ham (good mail) and 12 spam" in output
    totals = re.findall(r"(?m)^ +(?:ham|spam) +(\d+) +(\d+) +(\d+)$", output)
    assert [sum(map(int, row)) for row in totals] == [12, 12]
    assert "generated" not in output
    assert "\x1b" not in output


def test_a_corpus_that_is_too_small(tmp_path):
    write_corpus(tmp_path, 5)
    assert "needs 30 different messages" in hamkeep("demo", "--corpus", tmp_path, expect=2).stderr


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("hamkeep.demo.server.find_spec", lambda name: None)
    assert 'pip install ".[demo]"' in hamkeep("demo", expect=1).stderr


@pytest.mark.parametrize("topic", TOPICS)
def test_generated_mail_is_distinct_and_names_only_reserved_domains(topic):
    mail = MailGenerator()
    raws = [mail.message(topic) for _ in range(30)]
    for header in ("Message-ID", "Received"):
        assert len({message_from_bytes(raw)[header] for raw in raws}) == len(raws)
    text = b"".join(raws).decode()
    assert not set("{|}") & set(text)
    for domain in re.findall(r"(?:@|//|from )([\w-]+\.[\w.-]+)", text):
        assert re.search(r"(^|\.)example(\.(com|net|org))?$", domain)
