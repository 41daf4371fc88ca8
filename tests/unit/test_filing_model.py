"""What any filer gets from hamkeep: a cutoff, a record, saved state and a guard."""

import subprocess
import sys
from importlib.metadata import EntryPoint
from random import Random

import numpy as np
import pytest

from hamkeep.api import Filer, Options
from hamkeep.config import load_config
from hamkeep.errors import UsageError
from hamkeep.testing import make_document
from hamkeep.testing.samples import generated_filing_lessons
from hamkeep.training import faults, registry
from hamkeep.training.checkpoint import read_checkpoint, write_checkpoint
from hamkeep.training.checkpoint_header import Header
from hamkeep.training.filing_model import INBOX, FilingModel, FolderRecord, Suggestion
from hamkeep.training.fingerprint import filer_fingerprint
from hamkeep.training.registry import FilerRecipe, filer_recipe
from tests.support.filing_loop import live_with

FOLDERS = ["A", "B", "C"]
ACCOUNT = '[accounts.home]\nhost = "imap.example.org"\nusername = "me"\n'


class Told(Filer):
    """It predicts what a message's subject says: `B 0.9`. The next folder gets the rest."""

    def __init__(self, options):
        self.known = 1

    def predict(self, document):
        name, probability = document.subject.split()
        number, probabilities = [INBOX, *FOLDERS].index(name), np.zeros(5)
        probabilities[number : number + 2] = float(probability), 1 - float(probability)
        return probabilities[: self.known]

    def learn(self, document, folder, *, explicit):
        self.known = max(self.known, folder + 1)

    def export_state(self):
        return {"known": np.array([self.known])}

    def load_state(self, state):
        self.known = state["known"].item()


def says(folder, probability):
    return make_document(f"Subject: {folder} {probability}\n\nsecret words")


def recipe_of(kind):
    return FilerRecipe(kind, Options(), "told")


def begun(kind=Told, each=3):
    model = FilingModel(recipe_of(kind))
    for folder in FOLDERS * each:
        model.learn(says(INBOX, 1), folder, explicit=True)
    return model


def fare(model, folder, probability, right, count=300):
    random, document = Random(0), says(folder, probability)
    for _ in range(count):
        model.learn(document, folder if random.random() < right else INBOX, explicit=False)
    return model


def files(model, folder, probability, precision=0.95):
    return model.suggest(says(folder, probability), FOLDERS, precision).folder == folder


@pytest.fixture(autouse=True)
def _nothing_reported_yet(monkeypatch):
    monkeypatch.setattr(faults, "_reported", set())


def test_without_a_record_the_cutoff_follows_the_precision():
    assert [files(begun(), "A", 0.93, precision) for precision in (0.5, 0.95, 0.99)] == [True, True, False]
    assert not files(begun(), "A", 0.85)
    assert not files(begun(), "A", 0.5, precision=0.5)


def test_a_folder_needs_three_lessons():
    assert not files(begun(each=2), "A", 1)


def test_a_good_record_lowers_the_cutoff_but_doubtful_mail_still_stays():
    model = fare(begun(), "A", 0.85, right=0.99)
    assert files(model, "A", 0.85)
    assert not files(model, "A", 0.65)


@pytest.mark.parametrize("right", [0, 0.5, 0.8])
def test_a_filer_that_is_sure_and_wrong_loses_that_folder_alone(right):
    model = fare(fare(begun(), "B", 0.99, right=1, count=1000), "A", 1, right)
    assert [files(model, "A", 1), files(model, "B", 0.99), files(model, "C", 0.99)] == [False, True, True]
    record = model.record(0.95)["A"]
    assert record.filed - record.right < 20


def test_a_folder_gets_mail_again_once_its_predictions_are_right():
    assert files(fare(fare(begun(), "A", 0.99, right=0.3), "A", 0.99, right=1), "A", 0.99)


def test_the_cutoff_does_not_ratchet_up_when_only_errors_come_back():
    random, mail = Random(0), []
    documents = {chance: says("A", chance) for chance in (0.6, 0.8, 0.9, 0.97, 0.99, 0.995)}
    for chance in random.choices(list(documents), k=6000):
        mail.append((documents[chance], "A" if random.random() < chance else INBOX))
    outcomes = list(live_with(begun(), mail, reads=0, delay=100))
    for part in (outcomes[:2000], outcomes[-2000:]):
        filed = [chosen == folder for folder, chosen in part if chosen]
        assert len(filed) > 0.4 * len(part)
        assert sum(filed) > 0.95 * len(filed)


def test_mail_of_a_folder_that_is_gone_does_not_go_to_the_second_best():
    assert begun().suggest(says("A", 0.6), ["B"], 0.5) == Suggestion(None, (("B", pytest.approx(0.4)),))


def test_the_inbox_can_be_likeliest_and_is_never_filed_into():
    assert begun().suggest(says(INBOX, 1), [INBOX, "A"], 0.5) == Suggestion(None, ((INBOX, 1),))


@pytest.mark.parametrize("precision", [0.8, 0.95])
def test_the_record_is_what_would_have_been_suggested_at_the_time(precision):
    model, random, seen = FilingModel(recipe_of(Told)), Random(0), []
    for number in range(600):
        choice, chance = FOLDERS[number % 3], round(random.uniform(0.7, 1), 3)
        folder = choice if number < 3 or random.random() < chance else INBOX
        seen.append((folder, model.suggest(says(choice, chance), FOLDERS, precision).folder))
        model.learn(says(choice, chance), folder, explicit=False)
    folders, filed = zip(*seen, strict=True)
    assert model.record(precision) == {
        name: FolderRecord(folders.count(name), filed.count(name), seen.count((name, name)))
        for name in (INBOX, *FOLDERS)
    }
    assert 100 < filed.count(None) < 500 or precision < 0.9


@pytest.mark.parametrize("cut", [0, 1, 50])
def test_appending_to_a_saved_model_gives_the_model_of_a_full_fit(tmp_path, cut):
    recipe, lessons = filer_recipe("ranker", {}), list(enumerate(generated_filing_lessons(90, seed=2)))

    def taught(model, lessons):
        for number, (document, folder) in lessons:
            model.learn(document, f"{folder} é{number // 40}", explicit=number % 3 == 0)
        return model.export_state()

    write_checkpoint(tmp_path, Header("", {}, [], cut, "", {}), taught(FilingModel(recipe), lessons[:cut]))
    appended = taught(FilingModel.from_state(recipe, read_checkpoint(tmp_path)[1]), lessons[cut:])
    np.testing.assert_equal(appended, taught(FilingModel(recipe), lessons))


def quoting(self, *arguments, **_):
    raise ValueError("secret words")


@pytest.mark.parametrize(
    "fault",
    [
        *({method: quoting} for method in ("__init__", "predict", "learn", "export_state", "load_state")),
        *(
            {"predict": lambda *_, given=given: given}
            for given in ([np.nan], [0, 2], [-1], "A", None, [0] * 9)
        ),
        {"export_state": lambda _: {"known": [object()]}},
    ],
)
def test_a_faulty_filer_is_reported_once_without_mail_text_and_abstains(fault, caplog):
    kind = type("Faulty", (Told,), fault)
    model = FilingModel.from_state(recipe_of(kind), begun(kind).export_state())
    assert model.suggest(says("A", 1), FOLDERS, 0.95, explain=True) == Suggestion(None)
    assert model.absent == fault.keys().isdisjoint({"predict", "learn"})
    assert len(caplog.records) == 1
    assert caplog.messages[0].startswith("The filer told failed")
    assert "secret" not in caplog.text


def test_a_filer_that_cannot_give_clues_still_files():
    model = begun(type("Faulty", (Told,), {"clues": quoting}))
    assert model.suggest(says("A", 1), FOLDERS, 0.95, explain=True) == Suggestion("A", (("A", 1),))


def test_a_filer_that_cannot_be_imported_gives_no_recipe(monkeypatch):
    points = [*registry.entry_points(group="hamkeep"), EntryPoint("gone", "no_such_module", "hamkeep")]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    monkeypatch.setattr(registry, "_discover_filers", registry._discover_filers.__wrapped__)
    assert filer_recipe("gone", {}) is None
    assert filer_recipe("ranker", {})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ('filer = "rankr"', "filer: no filer is named rankr; did you mean ranker"),
        ("[filers.other]", "filers.other: no filer is named other; install its plugin or use one of: ranker"),
        ("[filers.ranker]\ndepth = 3", "filers.ranker.depth"),
    ],
)
def test_the_filer_is_checked_only_for_an_account_that_files(tmp_path, settings, said):
    def check(line):
        (tmp_path / "config.toml").write_text(f"{ACCOUNT}{line}\n{settings}\n")
        registry.check_classifiers(load_config(tmp_path / "config.toml").select_one(None))

    check("")
    with pytest.raises(UsageError, match=said):
        check('file_into = ["Receipts"]')


def test_the_fingerprint_follows_the_filers_version():
    kinds = [type("Told", (Told,), {"version": version}) for version in (1, 1, 2)]
    first, same, other = (filer_fingerprint(recipe_of(kind)) for kind in kinds)
    assert first == same != other


def test_finding_the_classifiers_does_not_import_the_filer():
    script = "import sys; from hamkeep.training import registry; registry.installed(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "hamkeep_plugins.ranker" in loaded
    assert "hamkeep_plugins.ranker." not in loaded


def test_a_run_of_errors_at_one_sitting_counts_in_full():
    class Convertible(Told):
        """After one correction it would have got all the rest right."""

        corrected = False

        def predict(self, document):
            return super().predict(says("B", 0.99) if self.corrected else document)

        def learn(self, document, folder, *, explicit):
            self.corrected = document.subject.startswith("A")
            super().learn(document, folder, explicit=explicit)

    apart, together = begun(Convertible), begun(Convertible)
    drags = [(says("A", 0.99), "B")] * 3
    for document, folder in drags:
        apart.learn(document, folder, explicit=True)
    together.learn_together(drags, explicit=True)
    assert (apart.record(0.8)["A"].filed, together.record(0.8)["A"].filed) == (1, 3)
