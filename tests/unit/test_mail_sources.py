"""Reading messages from files, folders, mbox, Maildir and indexes."""

import mailbox
import tracemalloc
from pathlib import Path

import pytest

from hamkeep.api import Label
from hamkeep.errors import UsageError
from hamkeep.mail.extract import READ_LIMIT, read_message
from hamkeep.mail.fingerprint import identify
from hamkeep.mail.raw_message import RawMessage
from hamkeep.mail.sources import read_index, read_path

SEPARATOR = b"From ann@a.example Mon Jan  5 10:00:00 2026\n"


def message(subject, body=b"text\n"):
    return b"Subject: %s\n\n%s" % (subject.encode(), body)


def subjects(path):
    return [read_message(mail.raw).subject for mail in read_path(path)]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"\n\n",
        b"\0\xff" * 10,
        b"From ",
        SEPARATOR,
        SEPARATOR
        + message("one", b"\nFrom here on\nNote: prose\n\nFrom Monday at 10:30 we are shut\nsorry\n"),
    ],
)
def test_any_single_message_is_one_mail(tmp_path, raw):
    path = write(tmp_path / "odd", raw)
    (mail,) = read_path(path)
    assert (mail.source, mail.raw.strip()) == (str(path), raw.strip())


@pytest.mark.parametrize("saved", [bytes, lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n")])
def test_an_mbox_gives_its_messages_as_they_were(tmp_path, saved):
    path = tmp_path / "box"
    originals = [message("a", b"From here\n"), message("b", b"x" * 70 * 5000 + b"\n"), message("c")]
    box = mailbox.mbox(path)
    for raw in originals:
        box.add(raw)
    box.close()
    found = list(read_path(write(path, saved(path.read_bytes()))))
    assert [mail.source for mail in found] == [f"{path}:{number}" for number in (1, 2, 3)]
    assert [identify(RawMessage(mail.raw)) for mail in found] == [
        identify(RawMessage(raw)) for raw in originals
    ]
    assert READ_LIMIT < len(found[1].raw) < len(originals[1])


@pytest.mark.parametrize(
    "separator",
    [b"From - Mon Jan 05 10:00:00 2026\n", b"From 17@xxx Mon Jan 05 10:00:00 +0000 2026\n", b"From \n"],
)
def test_the_separators_that_mail_programs_write(tmp_path, separator):
    assert subjects(write(tmp_path / "box", separator + message("a") + separator + message("b"))) == [
        "a",
        "b",
    ]


def test_an_endless_line_in_an_mbox_is_never_held_whole(tmp_path):
    separator = b"From a@b.example Mon Jan  5 10:00:00 2026\n"
    line = b"x" * (80 * READ_LIMIT) + separator + b"Subject: not a message\n"
    write(tmp_path / "mbox", separator + b"Subject: one\n\n" + line + separator + b"Subject: two\n\n")
    tracemalloc.start()
    try:
        assert subjects(tmp_path / "mbox") == ["one", "two"]
        assert tracemalloc.get_traced_memory()[1] < 20 * READ_LIMIT
    finally:
        tracemalloc.stop()


def test_a_folder_is_read_in_order_and_in_depth(tmp_path):
    for name in ("b.eml", "a/z.eml", "c/d/e", ".DS_Store", ".git/config", "Inbox.msf"):
        write(tmp_path / name, message(name))
    (tmp_path / "c/loop").symlink_to(tmp_path)
    assert subjects(tmp_path) == ["a/z.eml", "b.eml", "c/d/e"]


def test_a_maildir_gives_neither_its_bookkeeping_nor_its_subfolders(tmp_path):
    for name in (
        "cur/1:2,S",
        "new/2",
        "tmp/3",
        "dovecot.index",
        ".uidvalidity",
        ".Junk/cur/4",
        ".Junk/new/5",
    ):
        write(tmp_path / name, message(name))
    assert subjects(tmp_path) == ["cur/1:2,S", "new/2"]
    assert subjects(tmp_path / ".Junk") == [".Junk/cur/4", ".Junk/new/5"]


def test_an_index_may_be_saved_by_any_editor(tmp_path):
    write(tmp_path / "data/a b", SEPARATOR + message("a") + SEPARATOR + message("still a"))
    write(tmp_path / "data/c", message("c"))
    index = write(tmp_path / "full/index", b"\xef\xbb\xbfham ../data/a b\r\n\r\nSPAM\t../data/c \r\n")
    for path in (tmp_path, index):
        found = [(label, read_message(mail.raw).subject) for label, mail in read_index(path)]
        assert found == [(Label.HAM, "a"), (Label.SPAM, "c")]


@pytest.mark.parametrize(
    ("line", "cause"), [("eggs a", "expected"), ("ham", "expected"), ("ham b", "no such")]
)
def test_a_bad_index_line_is_named_before_any_mail_is_read(tmp_path, line, cause):
    write(tmp_path / "a", message("a"))
    with pytest.raises(UsageError, match=f"line 2: {cause}"):
        next(read_index(write(tmp_path / "index", f"ham a\n{line}\n".encode())))


def test_a_missing_path_is_named():
    with pytest.raises(UsageError, match="nowhere: no such file or folder"):
        next(read_path(Path("nowhere")))
