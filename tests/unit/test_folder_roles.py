"""Finding each folder's role without being told."""

import pytest

from hamkeep.config import FolderSettings
from hamkeep.errors import UsageError
from hamkeep.imap.listing import ListedFolder, Listing
from hamkeep.imap.roles import find_roles


def layout(*entries, separator="/", prefix="", foreign=(), gmail=False, **settings):
    """An entry is a name, with any attribute after a backslash."""
    folders = [
        ListedFolder(name, frozenset({f"\\{attribute}"} if attribute else ()), separator)
        for name, _, attribute in (entry.partition(" \\") for entry in ("INBOX", *entries))
    ]
    return find_roles(Listing(tuple(folders), prefix, foreign), FolderSettings(**settings), gmail=gmail)


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("JUNK EMAIL", "spam"),
        ("Inde\u0301sirables", "spam"),
        ("Спам", "spam"),
        ("Bulk Mail/old", "spam"),
        ("INBOX/Spam", "spam"),
        ("Deleted Items", "trash"),
        ("Trash/Project", "trash"),
        ("Gesendete Elemente", "sent"),
        ("INBOX/Receipts", "kept"),
        ("R&D", "kept"),
        ("Projects/Notes", "kept"),
        ("2019/Junk", "unclear"),
        ("Outbox", "ignored"),
        ("Important", "kept"),
        ("Tasks", "kept"),
        ("Bulk", "spam"),
    ],
)
def test_names(name, role):
    assert layout(name).roles[name] == role


def test_an_attribute_beats_a_name_and_other_junk_folders_teach_no_ham():
    found = layout("Junk", "Odd \\junk", "Odd/sub")
    assert found.spam == "Odd"
    assert found.roles["Junk"] == found.roles["Odd/sub"] == "spam"


def test_the_configuration_beats_both_and_may_be_typed_loosely():
    found = layout(
        "INBOX.Junk \\junk",
        "INBOX.Mine.Bad",
        "INBOX.Lists",
        separator=".",
        prefix="INBOX.",
        spam="mine/bad",
        unsure="Maybe",
        inbox=["inbox", "lists"],
    )
    assert (found.spam, found.unsure, found.missing) == ("INBOX.Mine.Bad", "INBOX.Maybe", ["INBOX.Maybe"])
    assert found.roles["INBOX"] == found.roles["INBOX.Lists"] == "inbox"


def test_missing_folders_are_placed_where_the_server_allows():
    assert layout().missing == ["Spam", "Unsure"]
    assert layout(separator=".", prefix="INBOX.").missing == ["INBOX.Spam", "INBOX.Unsure"]
    proton = layout("Folders \\noselect", "Labels \\noselect", "Labels/Work", "Spam \\junk")
    assert (proton.missing, proton.roles["Labels/Work"]) == (["Folders/Unsure"], "view")


def test_some_names_depend_on_their_neighbours():
    assert layout("Calendar", "Contacts", "Tasks").roles["Tasks"] == "ignored"
    assert layout("日历", "联系人", "工作").roles["工作"] == "kept"  # Tasks in Taiwan, but here it is Work
    assert layout("Agenda", "Contacts", "Notes").roles["Notes"] == "kept"
    assert layout("Bulk", "Junk").roles["Bulk"] == layout("Bulk", "Odd \\junk").roles["Bulk"] == "ignored"


def test_all_mail_is_a_place_only_on_gmail():
    assert layout("Alle \\all", gmail=True).roles["Alle"] == "all_mail"
    assert layout("Alle \\all").roles["Alle"] == "view"


def test_other_peoples_folders_are_ignored():
    found = layout("Shared/ann/Junk \\junk", "Shared things", foreign=("Shared/",))
    assert (found.roles["Shared/ann/Junk"], found.roles["Shared things"]) == ("ignored", "kept")
    assert found.spam == "Spam"


def test_a_misspelt_inbox_is_an_error():
    with pytest.raises(UsageError, match="did you mean Lists"):
        layout("Lists", inbox="Listz")


def names(text):
    return [name.strip() for name in text.split(",")]


@pytest.mark.parametrize(
    "name",
    names("""
        LearnSpam, learn_spam, Confirmed Spam, Spambox, Junk Emails, Phishing, sa-learn/spam, Missed spam,
        Spam 2024, INBOX/Train-Junk, Archive/2020/Reported phishing, Spamordner, Spam confirmé, Старый спам,
        Correo no deseado 2023, 迷惑メール2024, LearnSpam/done
    """),
)
def test_other_folders_of_spam_teach_spam_and_get_none(name):
    found = layout(name, "INBOX/Junk")
    assert (found.roles[name], found.spam, found.unclear) == ("spam", "INBOX/Junk", [])


@pytest.mark.parametrize(
    "name",
    names("""
        Not spam, NotSpam, non-spam, Ham, LearnHam, No junk, False positives, sa-learn/ham, Junk/Not spam,
        Junk/Ham, Spam training data/ham, Kein Spam, Не спам, 非垃圾邮件, Spam değil, Hamburg, Birmingham,
        Vespa manuals, Bulk orders, Training, No
    """),
)
def test_good_mail_and_ordinary_words_are_kept(name):
    found = layout(name)
    assert (found.roles[name], found.unclear) == ("kept", [])


@pytest.mark.parametrize(
    "name",
    names("""
        Spamalot, Junkers, Maybe spam, Spam or not, Not caught spam, Spam no 2, Old junk, 2019/Junk, Scams,
        Lists/spamassassin-users, False negatives, Ham and spam, Junk shop/Orders, 迷惑メール対策
    """),
)
def test_an_unclear_name_teaches_nothing_until_the_user_says(name):
    found = layout(name)
    assert (found.roles[name], found.unclear) == ("unclear", [name])
    for key, role in {"also_spam": "spam", "kept": "kept", "ignored": "ignored"}.items():
        found = layout(name, **{key: name})
        assert (found.roles[name], found.unclear, found.spam) == (role, [], "Spam")


def test_without_a_junk_folder_only_another_spelling_of_one_gets_spam():
    assert layout("LearnSpam", "Phishing", "Spam 2024", "sa-learn/spam").spam == "Spam"
    assert layout("LearnSpam", "Spambox").spam == "Spambox"


@pytest.mark.parametrize(("prefix", "separator"), [("", "/"), ("INBOX.", "."), ("", "\\")])
@pytest.mark.parametrize(
    ("file_into", "expected"),
    [
        (["lists/*"], {"Lists/Choir", "Lists/Old/[dev]"}),
        (["Lists", "BÜCHER"], {"Lists", "Bücher"}),
        (["Lists/Old/[dev]", "Lists/?hoir"], {"Lists/Old/[dev]"}),
        (["*"], {"Bücher", "Lists", "Lists/Choir", "Lists/Old/[dev]"}),
        (["Archive/*", "Junk", "Sent", "INBOX"], {"Archive/2025"}),
    ],
)
def test_file_into_names_only_the_users_own_folders(prefix, separator, file_into, expected):
    def spelt(names):
        return {prefix + name.replace("/", separator) for name in names}

    names = ["Junk", "Sent", "Archive", "Archive/2025", "Bücher", "Lists", "Lists/Choir", "Lists/Old/[dev]"]
    folders = tuple(ListedFolder(name, separator=separator) for name in ("INBOX", *sorted(spelt(names))))
    layout = find_roles(Listing(folders, prefix), FolderSettings(), file_into=tuple(file_into))
    assert layout.filed_into == spelt(expected)
