"""The model follows the lesson log: order, undo, checkpoints, and several processes."""

import logging
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamkeep.api import Label
from hamkeep.config.settings import FilterSettings
from hamkeep.filter.filter import Filter
from hamkeep.lab.account import key_at
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from hamkeep.store.database import Database, open_database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson, NewLesson
from hamkeep.terms import Source, Verdict
from hamkeep.training import faults, registry
from hamkeep.training import order as order_module
from hamkeep.training.checkpoint import read_checkpoint
from hamkeep.training.checkpoint_header import FILE_NAME
from hamkeep.training.ensemble import Ensemble
from hamkeep.training.learner import Learner
from hamkeep.training.order import fitted_count, shuffled, surplus
from tests.support.mail import doubtful, ham, spam
from tests.support.scripted import Scripted

HAM, SPAM = Label.HAM, Label.SPAM
PROBES = [ParsedMessage(read_message(make())) for make in (ham, spam, doubtful)]


class CountingLog(LessonLog):
    read = 0

    def features(self, keys, version):
        keys = list(keys)
        self.read += len(keys)
        return super().features(keys, version)


class Account:
    """A lesson log with a clock, which counts the lessons that are read from it."""

    def __init__(self, database, models=None):
        self.database, self.log, self.models = database, CountingLog(database), models
        self.now = 0.0
        self.keys = []

    def learner(self, options=None, cached=True, **settings):
        learner = Learner(
            FilterSettings(**settings), options or {}, self.log, self.models if cached else None
        )
        learner.decisions = lambda: Filter(
            FilterSettings(**settings), "", self.database, learner.model, learning=not learner.model
        ).decide_all(PROBES)
        return learner

    def teach(self, label, count=1, source=Source.USER, make=None):
        make = make or (ham if label == HAM else spam)
        keys = [key_at(len(self.keys) + number) for number in range(count)]
        self.keys += keys
        self.now += 1
        return self.log.append(
            [NewLesson(key, label, source, self.now, read_message(make()).pack()) for key in keys]
        )

    def relabel(self, key, label):
        self.now += 1
        return self.log.append([NewLesson(key, label, Source.USER, self.now, b"")])

    def first_run(self, each=30):
        self.teach(HAM, each, Source.FOUND)
        self.teach(SPAM, each, Source.FOUND)
        return self

    def exact_scores(self, **arguments):
        return scores(self.learner(cached=False, **arguments))

    def lessons_read_by(self, action):
        before = self.log.read
        action()
        return self.log.read - before


def scores(learner):
    learner.catch_up()
    return [decision.score.log_odds for decision in learner.decisions()]


@pytest.fixture
def account(tmp_path):
    with open_database(tmp_path / "home") as database:
        yield Account(database, tmp_path / "home" / "models")


@pytest.fixture
def checkpoint(account):
    account.first_run().learner().catch_up()
    return account.models / FILE_NAME


def lessons(*loads):
    """Each load is a string of h and s, given at one time, or that and a source."""
    active = []
    for at, load in enumerate(loads):
        letters, source = (load, Source.USER) if isinstance(load, str) else load
        for letter in letters:
            active.append(
                Lesson(len(active), key_at(len(active)), HAM if letter == "h" else SPAM, source, at)
            )
    return active


def spelt(ordered):
    return "".join(lesson.label[0] for lesson in ordered)


@pytest.mark.parametrize(("hams", "spams"), [(3, 3), (40, 12), (2000, 20), (500, 500)])
def test_shuffling_spreads_the_classes_and_owes_nothing_to_the_order_given(hams, spams):
    active = lessons("h" * hams, "s" * spams)
    assert shuffled(active) == shuffled(active[::-1])
    assert "h" * (hams // spams + 2) not in spelt(shuffled(active))


@pytest.mark.parametrize(
    ("later", "fitted"),
    [
        (["s", "ssh", "h" * 20, "s"], 500),
        (["s"] * 30, 500),
        (["s"] * 32, 531),  # a class has grown by more than 15%
        (["h", "s" * 90, "s"], 591),  # one command is never split
    ],
)
def test_lessons_are_appended_until_a_class_has_grown(later, fitted):
    assert fitted_count(lessons("h" * 300 + "s" * 200, *later)) == fitted


def test_trimming_takes_the_oldest_and_spares_corrections_and_the_rarer_class():
    active = lessons(("s" * 50, Source.FOUND), "h" * 5, ("h" * 22_000, Source.KEPT))
    assert surplus(active) == active[55 : 55 + 2055]
    assert surplus(active[:20_500]) == []


def test_a_trimmed_log_and_its_model_change_together(account, monkeypatch):
    learner = account.first_run().learner()
    learner.catch_up()
    monkeypatch.setattr(order_module, "LOG_LIMIT", 40)
    monkeypatch.setattr(order_module, "LOG_SLACK", 5)
    account.teach(HAM)
    learner.catch_up()
    assert account.log.counts() == {HAM: 20, SPAM: 20}
    assert scores(learner) == account.exact_scores()


def test_it_is_unsure_of_all_until_it_has_ten_of_each(account):
    account.teach(HAM, 40)
    account.teach(SPAM, 9)
    learner = account.learner()
    learner.catch_up()
    assert not learner.readiness.can_sort
    assert {decision.verdict for decision in learner.decisions()} == {Verdict.UNSURE}
    account.teach(SPAM)
    learner.catch_up()
    assert learner.readiness.can_sort
    assert [decision.verdict for decision in learner.decisions()[:2]] == [Verdict.HAM, Verdict.SPAM]


@pytest.mark.parametrize("options", [{}, {"fisher": {"training": "exhaustion"}}])
def test_undo_gives_exactly_the_earlier_scores(account, options):
    account.first_run().learner(options).catch_up()
    account.teach(HAM)
    learner = account.learner(options)
    learner.catch_up()
    before = scores(learner)
    numbers = account.teach(SPAM) + account.relabel(account.keys[0], SPAM)
    assert scores(learner) != before
    learner.catch_up()
    account.log.undo(numbers)
    learner.catch_up()
    assert scores(learner) == before == scores(account.learner(options))


def test_moved_ten_times_is_learned_once(account):
    account.first_run().teach(SPAM)
    learner = account.learner()
    once = scores(learner)
    for label in (HAM, SPAM) * 5:
        account.relabel(account.keys[-1], label)
        assert (scores(learner) == once) == (label == SPAM)


def test_a_new_lesson_is_appended_and_a_relabel_rebuilds(account):
    learner = account.first_run().learner()
    before = scores(learner)
    account.teach(SPAM, make=doubtful)
    assert account.lessons_read_by(learner.catch_up) == 1
    account.relabel(account.keys[40], HAM)
    assert account.lessons_read_by(learner.catch_up) > 60
    assert before != scores(learner) == account.exact_scores()


STEPS = ["ham", "spam", "kept", "drag", "rescue", "load", "relabel", "undo", "release", "restart"]


@settings(max_examples=6)
@given(steps=st.lists(st.sampled_from(STEPS), min_size=5, max_size=10))
def test_the_model_depends_on_the_standing_lessons_alone(tmp_path_factory, steps):
    directory = tmp_path_factory.mktemp("account")
    with open_database(directory) as database:
        account = Account(database, directory / "models").first_run()
        learner = account.learner()
        for number, step in enumerate(steps):
            match step:
                case "ham" | "spam":
                    account.teach(Label(step))
                case "kept":
                    account.teach(HAM, source=Source.KEPT, make=(regular, spam)[number % 2])
                case "drag" | "rescue":
                    account.teach(SPAM if step == "drag" else HAM, make=regular)
                case "load":
                    account.teach(HAM, 6)
                case "relabel":
                    account.relabel(account.keys[number % 3], (HAM, SPAM)[number % 2])
                case "undo":
                    account.log.undo([account.log.active()[-1].number])
                case "release":
                    learner.release()
                case "restart":
                    learner = account.learner()
            fresh = account.learner(cached=False)
            assert scores(learner) == scores(fresh)
            assert learner.model.suspects == fresh.model.suspects


def regular():
    return ham(sender="garden@friends.example")


def test_a_small_account_has_a_small_checkpoint_with_one_table_of_token_counts(checkpoint):
    assert checkpoint.stat().st_size < 1_000_000
    assert {name.partition("/")[0] for name in read_checkpoint(checkpoint.parent)[1] if "/" in name} == {
        "identity",
        "fisher",
        "markov",
        "logistic",
    }


def test_a_checkpoint_is_private_and_spares_the_rebuild(account, checkpoint):
    assert stat.S_IMODE(checkpoint.stat().st_mode) == 0o600
    assert stat.S_IMODE(account.models.stat().st_mode) == 0o700
    assert account.lessons_read_by(lambda: scores(account.learner())) == 0
    assert scores(account.learner()) == account.exact_scores()


def test_a_learner_takes_over_what_another_process_has_built(account, checkpoint):
    service = account.learner()
    scores(service)
    account.teach(SPAM, 20, Source.TRAINED)
    account.learner().catch_up()
    assert account.lessons_read_by(service.catch_up) == 0
    assert scores(service) == account.exact_scores()


def test_a_released_learner_survives_the_loss_of_its_checkpoint(account, checkpoint):
    learner = account.learner()
    before = scores(learner)
    learner.release()
    checkpoint.unlink()
    assert scores(learner) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"\xff" * 100,
        lambda data: bytes(len(data)),
        lambda data: data[:-1],
        lambda data: data[:30] + b"?" + data[31:],
        lambda data: data[:300_000] + b"\x7f" + data[300_001:],
    ],
    ids=["empty", "junk", "zeroed", "cut off", "header", "one byte of a table"],
)
def test_a_damaged_checkpoint_is_rebuilt(account, checkpoint, damage):
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    learner = account.learner()
    assert account.lessons_read_by(learner.catch_up) == 60
    assert scores(learner) == account.exact_scores()
    learner.release()
    assert account.lessons_read_by(account.learner().catch_up) == 0


@pytest.mark.parametrize(
    ("change", "lessons_read"),
    [
        ({"options": {"logistic": {"rate": 0.1}}}, 60),
        ({"classifiers": ("logistic",)}, 60),
        ({"false_positive_budget": 0.01}, 0),
    ],
)
def test_changed_settings_rebuild_where_they_must(account, checkpoint, change, lessons_read):
    assert account.lessons_read_by(account.learner(**change).catch_up) == lessons_read


def test_a_checkpoint_of_another_log_is_not_taken_for_this_one(account, checkpoint):
    other = Account(Database.in_memory(), account.models)
    other.keys = [b""] * 1000
    other.first_run()
    assert scores(other.learner()) == other.exact_scores()


def test_a_folder_that_cannot_be_written_costs_only_the_cache(account, caplog):
    account.models.write_text("in the way")
    learner = account.first_run().learner()
    learner.catch_up()
    learner.release()
    assert scores(learner) == account.exact_scores()
    assert "cannot be saved" in caplog.text


def test_a_damaged_lesson_is_left_out(account, caplog):
    account.first_run()
    before = account.exact_scores()
    account.log.append([NewLesson(b"bad", SPAM, Source.USER, 99.0, b"not an extract")])
    assert account.exact_scores() == before
    assert "damaged" in caplog.text


def test_an_interrupted_catch_up_leaves_nothing_half_learned(account, monkeypatch):
    def once(ensemble, *lesson):
        monkeypatch.undo()
        ensemble.learn_correction(*lesson)
        raise KeyboardInterrupt

    learner = account.first_run().learner()
    learner.catch_up()
    account.teach(HAM, 2)
    monkeypatch.setattr(Ensemble, "learn_correction", once)
    with pytest.raises(KeyboardInterrupt):
        learner.catch_up()
    assert scores(learner) == account.exact_scores()


def failing(*_):
    raise RuntimeError


@pytest.mark.parametrize("method", ["__init__", "share_tables", "export_state", "load_state"])
def test_a_plugin_that_fails_stops_nothing_and_is_taught_once_it_works(account, monkeypatch, caplog, method):
    flaky = type("Flaky", (Scripted,), {method: failing})
    kinds = {**registry.installed(), "flaky": flaky}
    monkeypatch.setattr(registry, "installed", lambda: kinds)
    monkeypatch.setattr(faults, "_reported", set())
    line_up = {"classifiers": ("logistic", "flaky")}
    account.first_run()
    for _restart in range(2):
        learner = account.learner(**line_up)
        for _pass in range(2):
            account.teach(HAM)
            learner.catch_up()
            learner.release()
            assert [decision.verdict for decision in learner.decisions()[:2]] == [Verdict.HAM, Verdict.SPAM]
    assert [record.args[0] for record in caplog.records] == ["flaky"]

    delattr(flaky, method)
    assert scores(account.learner(**line_up)) == account.exact_scores(**line_up)


def test_exhaustion_says_when_labels_contradict(account, caplog):
    twin = read_message(doubtful()).pack()
    account.first_run(10).log.append(
        [NewLesson(b"%d" % n, (HAM, SPAM)[n % 2], Source.USER, 9.0, twin) for n in range(8)]
    )
    with caplog.at_level(logging.WARNING):
        account.learner({"fisher": {"training": "exhaustion"}}).catch_up()
    assert "contradict" in caplog.text
