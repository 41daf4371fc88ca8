"""`evaluate` and `tune`, as a user runs them."""

import json
import random
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as reference
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from hamkeep.api import Label
from hamkeep.config import FilterSettings, load_config
from hamkeep.lab.account import SimulatedAccount, key_at
from hamkeep.lab.corpus import from_index, from_paths
from hamkeep.lab.holdout import Deck
from hamkeep.mail.document import ParsedMessage
from hamkeep.store.records import NewLesson
from hamkeep.terms import Source
from hamkeep.training.building import current_build
from hamkeep.training.registry import check_classifiers, recipes
from tests.support.in_process import hamkeep

ACCOUNT = 'state_dir = "state"\n[accounts."my.home"]\nhost = "imap.example.org"\nusername = "me"\n'
FISHER = ("--classifier", "fisher")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_json(*arguments):
    return json.loads(hamkeep(*arguments, "--json").stdout)


def write_corpus(count, subject="note"):
    """Two ham to each spam, in words that overlap enough for some mistakes. Returns which are spam."""
    chance, lines = random.Random(count), []
    for folder in ("ham", "spam"):
        Path("corpus", folder).mkdir(parents=True)
    for number in range(count):
        label = "spam" if number % 3 == 1 else "ham"
        words = " ".join(f"word{chance.randrange(30) + 8 * (label == 'spam')}" for _ in range(8))
        Path("corpus", label, f"{number:04}").write_text(f"From: {subject}\nSubject: {subject}\n\n{words}\n")
        lines.append(f"{label} {label}/{number:04}\n")
    Path("corpus/index").write_text("".join(lines))
    return np.arange(count) % 3 == 1


def write_spambase(rows=300):
    chance = np.random.default_rng(0)
    is_spam = chance.random(rows) < 0.4
    features = chance.exponential(1 + 0.3 * is_spam[:, None], (rows, 57)).round(2)
    features[is_spam, 26] = 0  # as with "george": no variance in one class
    features[:, 26] *= chance.random(rows) < 0.1
    np.savetxt("spambase.data", np.column_stack([features, is_spam]), "%g", ",")
    return features, is_spam


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_online_scores_are_the_models_own_before_it_learns():
    is_spam = write_corpus(40)
    found = as_json("evaluate", "corpus", "--scores", "scores")
    settings = FilterSettings()
    account, expected = SimulatedAccount(settings), []
    for at, (_, label, extract) in enumerate(from_index(Path("corpus")).examples):
        # The agent's own, from nothing each time.
        model = current_build(account.log, recipes(settings.classifiers, {}), lambda: None).model
        expected.append(account.filter(model).decide(ParsedMessage(extract)).score.log_odds)
        account.log.append([NewLesson(key_at(at), label, Source.USER, at, extract.pack())])

    assert np.loadtxt("scores").tolist() == expected
    assert list(found["classifiers"]) == [*settings.classifiers, "fusion"]
    fusion = found["classifiers"]["fusion"]
    assert fusion["roc_error_percent"]["value"] == pytest.approx(
        100 - 100 * reference.roc_auc_score(is_spam, expected)
    )
    assert fusion["ham"] + fusion["spam"] == 40 - 29  # the tenth spam is the 29th message
    assert as_json("evaluate", "corpus/index", *FISHER)["classifiers"] == {
        "fisher": found["classifiers"]["fisher"]
    }


def test_the_configuration_applies_and_no_state_appears():
    write_corpus(90)
    Path("config.toml").write_text(
        f'{ACCOUNT}[filter]\nclassifiers = "fisher"\n[classifiers.fisher]\nstrength = 1e6'
    )
    found = as_json("evaluate", "corpus", "--config", "config.toml")["classifiers"]
    assert list(found) == ["fisher"]
    assert found["fisher"]["roc_error_percent"]["value"] == 50
    assert not Path("state").exists()


def test_paths_and_an_accounts_lessons_are_spread_alike_and_the_account_is_untouched():
    write_corpus(45)
    Path("config.toml").write_text(ACCOUNT)
    paths = ("--ham", "corpus/ham", "--spam", "corpus/spam")
    hamkeep("train", *paths, "--config", "config.toml")
    before = {path: path.read_bytes() for path in Path("state").rglob("*") if path.is_file()}

    hamkeep("evaluate", *paths, *FISHER, "--scores", "from-paths")
    hamkeep("evaluate", "--config", "config.toml", *FISHER, "--scores", "from-lessons")

    assert (
        from_paths([Path("corpus/ham")], [Path("corpus/spam")]).is_spam.tolist() == [False, True, False] * 15
    )
    assert Path("from-paths").read_text() == Path("from-lessons").read_text()
    assert {path: path.read_bytes() for path in Path("state").rglob("*") if path.is_file()} == before


def test_a_replay_scores_what_comes_after_the_first_run():
    write_corpus(560)
    fisher = as_json("evaluate", "corpus", "--replay", "lazy", *FISHER, "--scores", "scores")["classifiers"][
        "fisher"
    ]
    assert (fisher["ham"], fisher["spam"]) == (40, 20)
    assert np.isnan(np.loadtxt("scores")).tolist() == [True] * 500 + [False] * 60


def test_exhaustion_says_when_labels_contradict():
    write_corpus(45)
    Path("corpus/spam/0001").write_bytes(Path("corpus/ham/0000").read_bytes())
    Path("config.toml").write_text('[classifiers.fisher]\ntraining = "exhaustion"')
    result = hamkeep("evaluate", "corpus", *FISHER, "--config", "config.toml")
    assert result.stderr.count("contradict") == 1


def test_each_class_is_dealt_like_cards():
    is_spam = write_corpus(36)
    hands = Deck(from_index(Path("corpus"))).deal((0, 1, 0, 2))
    assert sorted(np.concatenate(hands)) == list(range(36))
    assert [(len(hand), is_spam[hand].sum()) for hand in hands] == [(18, 6), (9, 3), (9, 3)]


def test_a_comparison_matches_false_positives():
    is_spam = write_corpus(270)
    found = as_json(
        "evaluate",
        "corpus",
        "--compare",
        "--classifier",
        "markov",
        "--classifier",
        "chain",
        "--scores",
        "scores",
    )
    scores = np.loadtxt("scores")
    ham, spam = (np.sort(scores[members & ~np.isnan(scores)]) for members in (~is_spam, is_spam))
    assert (len(ham), len(spam)) == (120, 60)
    assert list(found["classifiers"]) == ["markov", "chain on p(w)", "chain", "fusion"]
    missed = found["classifiers"]["fusion"]["false_negatives_percent"]
    assert missed["value"] == pytest.approx(100 * (spam <= ham[-1 - found["equal_false_positives"]]).mean())
    assert missed["low"] < missed["value"] < missed["high"]


def test_spambase_matches_scikit_learn_on_the_same_split():
    features, is_spam = write_spambase()
    found = as_json("evaluate", "--spambase", "spambase.data", "--seed", "7", "--scores", "scores")
    training, tested = train_test_split(np.arange(300), test_size=1 / 3, random_state=7)
    peer = GaussianNB().fit(features[training], is_spam[training])
    called = peer.predict(features[tested])
    assert np.loadtxt("scores")[tested] == pytest.approx(
        peer.predict_joint_log_proba(features[tested]) @ [-1, 1]
    )
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(is_spam[tested], called))
    assert found["error_rate"] == pytest.approx(1 - found["accuracy"])
    assert found["precision"] == pytest.approx(reference.precision_score(is_spam[tested], called))
    assert found["recall"] == pytest.approx(reference.recall_score(is_spam[tested], called))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "Spambase, 1999\n" + ",".join(f"f{n}" for n in range(58)) + "\n" + text,
        lambda text: text.replace(",", ";").replace("\n", ";\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", ").replace(" 1\n", ' "spam"\n'),
    ],
)
def test_spambase_may_be_saved_as_people_save_tables(save):
    write_spambase(60)
    expected = as_json("evaluate", "--spambase", "spambase.data")
    Path("spambase.data").write_bytes(save(Path("spambase.data").read_text()).encode())
    assert as_json("evaluate", "--spambase", "spambase.data") == expected


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("1,2", "2 values"),
        ("nan," * 57 + "1", "'nan' is not a number"),
        ("0," * 57 + "2", "the label is '2'"),
    ],
)
def test_a_bad_spambase_row_is_named(row, fault):
    write_spambase(60)
    Path("spambase.data").write_text(Path("spambase.data").read_text() + row)
    assert f"line 61: {fault}" in hamkeep("evaluate", "--spambase", "spambase.data", expect=2).stderr


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("evaluate", "name a corpus"),
        ("evaluate empty", "0 ham and 0 spam"),
        ("evaluate --ham corpus/ham", "20 ham and 0 spam"),
        ("evaluate corpus --spam corpus/spam", "not both"),
        ("evaluate corpus --replay lazy", "learns from the first 500"),
        ("evaluate corpus --replay lazy --compare", "choose one"),
        ("evaluate corpus --classifier fischer", "did you mean fisher"),
        ("evaluate corpus --scores corpus/index", "already uses that file"),
        ("evaluate corpus --scores out --report out", "already uses that file"),
        ("evaluate corpus --scores nowhere/scores", "there is no folder"),
        ("evaluate corpus --config missing.toml", "no such file"),
        ("evaluate --spambase empty", "no rows of 57 numbers"),
        ("evaluate --spambase empty --classifier fisher", "such as gaussian"),
        ("tune corpus", "needs at least 20 of each"),
        ("tune corpus --classifier gaussian", "tune one of: chain, fisher, geometric, markov"),
        ("tune corpus --classifier markov --grid b8", "tune one of: chain, fisher, geometric$"),
    ],
)
def test_what_cannot_be_measured_is_refused(command, fault):
    write_corpus(30)
    Path("empty").touch()
    assert re.search(fault, hamkeep(*command.split(), expect=2).stderr)


def test_without_the_lab_extra_only_what_needs_it_stops_and_at_once(monkeypatch):
    write_corpus(30)
    for module in [name for name in sys.modules if name.startswith(("scipy.", "matplotlib."))]:
        monkeypatch.setitem(sys.modules, module, None)
    for module in ("scipy", "matplotlib"):
        monkeypatch.setitem(sys.modules, module, None)
    assert "fisher" in hamkeep("evaluate", "corpus", "--compare", *FISHER).stdout
    for command in ("tune missing", "evaluate missing --report page.html"):
        assert 'pip install ".[lab]"' in hamkeep(*command.split(), expect=1).stderr


def test_tune_prints_toml_that_loads_and_mends_a_bad_setting():
    write_corpus(240)
    own_table = '[accounts."my.home".classifiers.fisher]\nstrength = 1000\nmost_tokens = 99\n'
    Path("config.toml").write_text(ACCOUNT + own_table)
    printed = hamkeep("tune", "corpus", "--grid", "b8", "--config", "config.toml").stdout
    Path("config.toml").write_text(ACCOUNT + printed[printed.index("\n[") :])
    account = load_config(Path("config.toml")).select_one(None)
    check_classifiers(account)
    assert account.classifiers["fisher"]["most_tokens"] == 99
    found = as_json("evaluate", "corpus", *FISHER, "--config", "config.toml")
    assert found["classifiers"]["fisher"]["roc_error_percent"]["value"] < 10
    again = hamkeep("tune", "corpus", "--grid", "b8", "--config", "config.toml").stdout
    assert "Your current settings are as good" in again


def test_tune_runs_both_grids_and_its_report_keeps_mail_as_text():
    hostile = '<script src="//example.org/x"></script><img src=//example.org/y>'
    write_corpus(60, subject=hostile)
    found = as_json("tune", "corpus", "--report", "page.html")
    assert found["parts"] == {"training": 30, "choosing": 15, "confirming": 15}
    assert {name: len(grid["cells"]) for name, grid in found["grids"].items()} == {"b8": 21, "piwinger": 51}
    assert all(0 <= found["grids"]["b8"]["wilcoxon"][label]["p_value"] <= 1 for label in Label)
    assert found["toml"] is None

    page = Page("page.html")
    assert "The defaults are as good" in page.text
    assert hostile in page.text
    assert not page.tags & {"script", "link", "a", "iframe"}
    assert len(page.addresses) == 6
    assert all(address.startswith("data:image/svg+xml") for address in page.addresses)
    assert Path("page.html").stat().st_mode & 0o077 == 0


def test_the_smallest_corpus_has_a_report():
    write_corpus(2)
    hamkeep("evaluate", "corpus", *FISHER, "--report", "page.html")
    page = Page("page.html")
    assert all(
        title in page.text for title in ("ROC curves", "Learning curve", "Worst mistakes", "spam/0001")
    )
