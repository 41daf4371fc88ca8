"""The model follows the lesson log: order, undo, checkpoints, and several processes."""

import logging
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamkeep.api import Label
from hamkeep.config.settings import DAY, FilterSettings
from hamkeep.lab.replay_log import MemoryLog
from hamkeep.learning import learner as learner_module
from hamkeep.learning import order as order_module
from hamkeep.learning.checkpoint import FILE_NAME
from hamkeep.learning.learner import MOST_UNSAVED, Learner
from hamkeep.learning.order import order, surplus
from hamkeep.learning.reading import decode_extracts
from hamkeep.mail.extract import read_message
from hamkeep.store.database import open_database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import Lesson, NewLesson
from hamkeep.terms import Source, Verdict
from tests.support.mail import doubtful, ham, spam

HAM, SPAM = Label.HAM, Label.SPAM
PROBES = [read_message(make()) for make in (ham, spam, doubtful)]


class Account:
    """A lesson log with a clock, and learners on it that count the lessons that they read."""

    def __init__(self, log, models=None):
        self.log, self.models = log, models
        self.now = 0.0
        self.read = 0
        self.keys = []

    def learner(self, options=None, cached=True, **settings):
        models = self.models if cached else None
        return Learner(
            FilterSettings(**settings), options or {}, self.log, models, lambda: self.now, self._decode
        )

    def teach(self, label, count=1, source=Source.USER):
        make = ham if label == HAM else spam
        keys = [b"%d" % (len(self.keys) + number) for number in range(count)]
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
        before = self.read
        action()
        return self.read - before

    def _decode(self, packed):
        self.read += len(packed)
        return decode_extracts(packed)


def scores(learner):
    learner.catch_up()
    return [learner.judge(probe).log_odds for probe in PROBES]


@pytest.fixture
def account(tmp_path):
    with open_database(tmp_path / "home") as database:
        yield Account(LessonLog(database), tmp_path / "home" / "models")


@pytest.fixture
def checkpoint(account):
    account.first_run().learner().maintain(eager=True)
    return account.models / FILE_NAME


@pytest.fixture
def slow_rebuilds(monkeypatch):
    monkeypatch.setattr(learner_module, "QUICK_REBUILD", 0)


def lessons(*loads):
    """Each load is a string of h and s, given at one time, or that and a source."""
    standing = []
    for at, load in enumerate(loads):
        letters, source = (load, Source.USER) if isinstance(load, str) else load
        for letter in letters:
            standing.append(Lesson(len(standing), b"", HAM if letter == "h" else SPAM, source, at))
    return standing


def spelt(ordered):
    return "".join(lesson.label[0] for lesson in ordered)


@pytest.mark.parametrize(("hams", "spams"), [(3, 3), (40, 12), (2000, 20), (500, 500)])
def test_classes_in_separate_commands_are_ordered_as_if_given_together(hams, spams):
    together = order(lessons("h" * hams + "s" * spams))
    assert order(lessons("h" * hams, "s" * spams)) == [one._replace(at=one.label == SPAM) for one in together]
    assert "h" * (hams // spams + 2) not in spelt(together)
    for label in Label:
        numbers = [lesson.number for lesson in together if lesson.label == label]
        assert numbers == sorted(numbers)


def test_the_first_spam_is_spread_although_it_comes_one_by_one():
    assert "ss" not in spelt(order(lessons(("h" * 300, Source.FOUND), *"s" * 10)))


def test_a_long_run_of_single_drags_counts_as_a_bulk_load():
    assert "sss" not in spelt(order(lessons(("hs" * 2000, Source.FOUND), *"s" * 100)))


def test_everyday_lessons_only_extend_the_order():
    first_run = ("h" * 300 + "s" * 200, Source.FOUND)
    later = order(lessons(first_run, "s", "ssh", ("h" * 20, Source.KEPT), "s"))
    assert later[:500] == order(lessons(first_run))
    assert [lesson.number for lesson in later[500:]] == list(range(500, 525))


def test_trimming_takes_the_oldest_and_spares_corrections_and_the_rarer_class():
    standing = lessons(("s" * 50, Source.FOUND), "h" * 5, ("h" * 22_000, Source.KEPT))
    assert surplus(standing) == standing[55 : 55 + 2055]
    assert surplus(standing[:20_500]) == []


def test_a_trimmed_log_and_its_model_change_together(account, monkeypatch):
    learner = account.first_run().learner()
    learner.maintain(eager=True)
    monkeypatch.setattr(order_module, "LOG_LIMIT", 40)
    monkeypatch.setattr(order_module, "LOG_SLACK", 5)
    account.teach(HAM)
    learner.maintain(eager=False)
    assert account.log.counts() == {HAM: 20, SPAM: 20}
    assert scores(learner) == account.exact_scores()


def test_it_is_unsure_of_all_until_it_has_ten_of_each(account):
    account.teach(HAM, 40)
    account.teach(SPAM, 9)
    learner = account.learner()
    assert not learner.ready
    assert {learner.judge(probe).verdict for probe in PROBES} == {Verdict.UNSURE}
    account.teach(SPAM)
    learner.catch_up()
    assert learner.ready
    assert [learner.judge(probe).verdict for probe in PROBES[:2]] == [Verdict.HAM, Verdict.SPAM]


@pytest.mark.parametrize("options", [{}, {"fisher": {"training": "exhaustion"}}])
@pytest.mark.usefixtures("slow_rebuilds")
def test_undo_gives_exactly_the_earlier_scores(account, options):
    account.first_run().learner(options).maintain(eager=True)
    account.teach(HAM)
    learner = account.learner(options)
    learner.maintain(eager=True)
    before = scores(learner)
    numbers = account.teach(SPAM) + account.relabel(account.keys[0], SPAM)
    assert scores(learner) != before
    learner.maintain(eager=True)
    account.log.undo(numbers)
    learner.maintain(eager=True)
    assert scores(learner) == before == scores(account.learner(options))


@pytest.mark.usefixtures("slow_rebuilds")
def test_moved_ten_times_is_learned_once(account):
    account.first_run().teach(SPAM)
    learner = account.learner()
    once = scores(learner)
    for label in (HAM, SPAM) * 5:
        account.relabel(account.keys[-1], label)
        learner.catch_up()
    assert scores(learner) != once
    learner.maintain(eager=True)
    assert scores(learner) == once


@pytest.mark.usefixtures("slow_rebuilds")
def test_a_correction_acts_at_once_and_the_rebuild_waits_its_turn(account):
    learner = account.first_run().learner()
    before = scores(learner)
    account.relabel(account.keys[-1], HAM)
    assert account.lessons_read_by(learner.catch_up) == 2
    assert scores(learner)[1] < before[1]
    exact = account.learner(cached=False).explain(PROBES[1]).opinions
    assert learner.explain(PROBES[1]).opinions[0].log_odds == exact[0].log_odds  # fisher has subtracted

    assert account.lessons_read_by(lambda: learner.maintain(eager=False)) == 0
    learner.release()
    account.now += DAY
    learner.maintain(eager=False)
    assert scores(learner) == account.exact_scores()


@pytest.mark.usefixtures("slow_rebuilds")
def test_a_bulk_load_is_spread_before_the_next_verdict(account):
    learner = account.first_run().learner()
    learner.catch_up()
    account.teach(SPAM, 20)
    assert scores(learner) == account.exact_scores()


STEPS = st.lists(
    st.sampled_from(["ham", "spam", "load", "relabel", "judge", "maintain", "release", "restart"])
)


@settings(max_examples=8)
@given(steps=STEPS.map(lambda steps: steps[:10]))
def test_after_maintenance_the_model_depends_on_the_standing_lessons_alone(tmp_path_factory, steps):
    account = Account(MemoryLog(), tmp_path_factory.mktemp("models")).first_run(15)
    learner = account.learner()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner_module, "QUICK_REBUILD", 0)
        for number, step in enumerate(["judge", *steps]):
            match step:
                case "ham" | "spam":
                    account.teach(Label(step))
                case "load":
                    account.teach(HAM, 6)
                case "relabel":
                    account.relabel(account.keys[number % 3], (HAM, SPAM)[number % 2])
                case "judge":
                    scores(learner)
                case "maintain":
                    learner.maintain(eager=False)
                case "release":
                    learner.release()
                case "restart":
                    learner = account.learner()
        learner.maintain(eager=True)
    assert scores(learner) == account.exact_scores()


def test_a_checkpoint_is_private_and_spares_the_rebuild(account, checkpoint):
    assert stat.S_IMODE(checkpoint.stat().st_mode) == 0o600
    assert stat.S_IMODE(account.models.stat().st_mode) == 0o700
    assert account.lessons_read_by(lambda: scores(account.learner())) == 0
    assert scores(account.learner()) == account.exact_scores()


def test_a_few_lessons_are_learned_again_rather_than_saved(account):
    learner = account.first_run(200).learner()
    learner.maintain(eager=True)
    written = (account.models / FILE_NAME).stat().st_ino
    for count in range(1, MOST_UNSAVED + 1):
        assert (account.models / FILE_NAME).stat().st_ino == written
        account.teach(SPAM if count % 2 else HAM)
        learner.maintain(eager=False)
        learner.release()
    assert (account.models / FILE_NAME).stat().st_ino != written
    account.teach(HAM)
    assert account.lessons_read_by(lambda: learner.maintain(eager=False)) == 0
    account.log.standing = None  # the first verdict after a release must not wait for the whole log
    assert account.lessons_read_by(lambda: scores(learner)) == 1


def test_a_learner_takes_over_what_another_process_has_built(account, checkpoint):
    service = account.learner()
    scores(service)
    account.teach(SPAM, 20, Source.TRAINED)
    account.learner().maintain(eager=True)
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
        lambda data: data[:9_000_000] + b"\x7f" + data[9_000_001:],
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
    other = Account(MemoryLog(), account.models)
    other.keys = [b""] * 1000
    other.first_run()
    assert scores(other.learner()) == other.exact_scores()


def test_a_folder_that_cannot_be_written_costs_only_the_cache(account, caplog):
    account.models.write_text("in the way")
    learner = account.first_run().learner()
    learner.maintain(eager=True)
    learner.release()
    assert scores(learner) == account.exact_scores()
    assert "cannot be saved" in caplog.text


def test_a_damaged_lesson_is_left_out(account, caplog):
    account.first_run()
    before = account.exact_scores()
    account.log.append([NewLesson(b"bad", SPAM, Source.USER, 99.0, b"not an extract")])
    assert account.exact_scores() == before
    assert "damaged" in caplog.text


def test_an_interrupted_catch_up_leaves_nothing_half_learned(account):
    def interrupted(items, description, total=None):
        yield next(iter(items))
        raise KeyboardInterrupt

    learner = account.first_run().learner()
    learner.catch_up()
    account.teach(HAM, 2)
    with pytest.raises(KeyboardInterrupt):
        learner.catch_up(interrupted)
    assert scores(learner) == account.exact_scores()


def test_exhaustion_says_when_labels_contradict(account, caplog):
    twin = read_message(doubtful()).pack()
    account.first_run(10).log.append(
        [NewLesson(label.encode(), label, Source.USER, 9.0, twin) for label in Label]
    )
    with caplog.at_level(logging.WARNING):
        account.learner({"fisher": {"training": "exhaustion"}}).maintain(eager=True)
    assert "contradict" in caplog.text
