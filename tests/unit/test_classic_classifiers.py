"""The classic formulas, against published check values and independent, plain computations."""

import hashlib
import math
import random
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal, localcontext
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import chi2

from hamkeep.api import Label
from hamkeep.config import FilterSettings
from hamkeep.errors import UsageError
from hamkeep.filter.filter import Filter
from hamkeep.log_odds import to_log_odds, to_score
from hamkeep.mail.document import ParsedMessage
from hamkeep.mail.extract import read_message
from hamkeep.store.database import open_database
from hamkeep.store.lessons import LessonLog
from hamkeep.store.records import NewLesson
from hamkeep.terms import Source
from hamkeep.testing import make_document
from hamkeep.training.learner import Learner
from hamkeep.training.registry import create_classifiers
from hamkeep_plugins.chi_square import log_tails
from hamkeep_plugins.gaussian import WORDS, measure

HAM, SPAM = Label.HAM, Label.SPAM
COUNTING = ("fisher", "chain", "geometric", "markov")
EVERY_TOKEN = {"min_dev": 0, "most_tokens": 0}


def hashes_of(words):
    return np.array([int.from_bytes(hashlib.sha256(word.encode()).digest()[:8]) for word in words], np.uint64)


@dataclass(eq=False)
class OnlyTokens:
    tokens: SimpleNamespace


def document(text):
    """Exactly these tokens, whatever the tokeniser would add."""
    words = text.split()
    hashes = hashes_of(words)
    tokens = SimpleNamespace(
        hashes=hashes, distinct=np.unique(hashes), spell=words.__getitem__, hash_spellings=hashes_of
    )
    return OnlyTokens(tokens)


def taught(name, lessons, **options):
    classifier = create_classifiers([name], {name: options})[name]
    for text, label in lessons:
        classifier.learn(document(text), label)
    return classifier


def rating_of(word, lessons, **options):
    (clue,) = taught("fisher", lessons, **EVERY_TOKEN | options).clues(document(word), 5)
    assert clue.text == word
    return to_score(clue.log_odds)


def random_lessons(count, seed, length=8):
    """Two ham to each spam, from vocabularies that overlap."""
    chance = random.Random(seed)
    labels = [SPAM if number % 3 == 1 else HAM for number in range(count)]
    return [
        (" ".join(f"w{chance.randrange(8) + 4 * (label == SPAM)}" for _ in range(length)), label)
        for label in labels
    ]


def plain_ratings(text, lessons, strength, unknown, min_dev):
    messages = Counter(label for _, label in lessons)
    ratings = []
    for word in set(text.split()):
        seen = Counter(label for lesson, label in lessons if word in lesson.split())
        n, bad, good = seen.total(), seen[SPAM] / messages[SPAM], seen[HAM] / messages[HAM]
        ratings.append((strength * unknown + (n * bad / (bad + good) if n else 0)) / (strength + n))
    return [rating for rating in ratings if abs(rating - 0.5) >= min_dev]


def plain_fisher(ratings, _prior):
    p = chi2.sf(-2 * sum(math.log(1 - f) for f in ratings), 2 * len(ratings))
    q = chi2.sf(-2 * sum(math.log(f) for f in ratings), 2 * len(ratings))
    return (1 + q - p) / 2


def plain_geometric(ratings, _prior):
    p = 1 - math.prod(1 - f for f in ratings) ** (1 / len(ratings))
    q = 1 - math.prod(ratings) ** (1 / len(ratings))
    return (1 + (p - q) / (p + q)) / 2


def plain_chain(ratings, posterior):
    for f in ratings:
        posterior = f * posterior / (f * posterior + (1 - f) * (1 - posterior))
    return posterior


def plain_phrases(text, features):
    words, weights = text.split(), {}
    for end, word in enumerate(words):
        for size in [1] if features == "osb" else range(5):
            for distances in combinations(range(1, min(end, 4) + 1), size):
                phrase = (word, *((distance, words[end - distance]) for distance in distances))
                weights[phrase] = (24, 14, 7, 4)[distances[0] - 1] if features == "osb" else 4**size
    return weights


def test_bogofilters_check_value():
    lessons = [("offer", SPAM), ("minutes", HAM)]
    assert rating_of("offer", lessons, strength=0.0178, unknown=0.52) == pytest.approx(0.991605, abs=1e-6)


def test_the_chain_rules_check_value():
    lessons = [("phrase", SPAM)] * 63 + [("", SPAM)] * 27 + [("phrase", HAM), ("", HAM)] * 5
    chain = taught("chain", lessons, rating="graham", **EVERY_TOKEN)
    assert to_score(chain.score(document("phrase"))) == pytest.approx(0.92647, abs=1e-5)


@pytest.mark.parametrize(
    ("rating", "word", "expected"),
    [
        ("sharp", "often", 0.9999),
        ("sharp", "rare", 0.9998),
        ("sharp", "kind", 0.0001),
        ("sharp", "once", 0.0002),
        ("sharp", "both", (0.5 + 12 * 11 / 12) / 13),
        ("graham", "rare", 0.99),
        ("graham", "once", 0.01),
        ("graham", "both", 11 / 12),
    ],
)
def test_sharp_and_grahams_ratings(rating, word, expected):
    spam = [("often rare both", SPAM)] * 10 + [("often both", SPAM)]
    ham = [("kind", HAM)] * 10 + [("kind once both", HAM)]
    assert rating_of(word, spam + ham, rating=rating) == pytest.approx(expected)


@pytest.mark.parametrize("min_dev", [0, 0.11])
@pytest.mark.parametrize(
    ("name", "combine"), [("fisher", plain_fisher), ("geometric", plain_geometric), ("chain", plain_chain)]
)
def test_scores_match_a_plain_computation(name, combine, min_dev):
    lessons = random_lessons(30, seed=1)
    classifier = taught(name, lessons, strength=0.45, unknown=0.55, min_dev=min_dev, most_tokens=0)
    for text, _ in random_lessons(20, seed=2):
        expected = combine(plain_ratings(f"{text} new", lessons, 0.45, 0.55, min_dev), 1 / 3)
        assert classifier.score(document(f"{text} new")) == pytest.approx(to_log_odds(expected), abs=1e-6)


@pytest.mark.parametrize("features", ["osb", "sbph"])
def test_markov_matches_a_plain_computation(features):
    lessons = random_lessons(4, seed=6, length=6)  # few, so that no two phrases share a slot
    markov = taught("markov", lessons, features=features, training="everything")
    for text in [lessons[0][0], f"{lessons[1][0]} w5", f"{lessons[2][0]} {lessons[2][0]}", "w5 w4", "w5", ""]:
        local = []
        for phrase, weight in plain_phrases(text, features).items():
            seen = Counter(label for lesson, label in lessons if phrase in plain_phrases(lesson, features))
            h, total = weight * seen[SPAM], weight * seen.total()
            local.append(0.5 + (h - (total - h)) / (16 * (total + 1)))
        assert markov.score(document(text)) == pytest.approx(to_log_odds(plain_chain(local, 0.5)), abs=1e-6)


@pytest.mark.parametrize(
    ("statistic", "freedom"), [(0.01, 2), (30, 2), (40, 40), (38, 40), (9000, 1000), (50, 2000), (4100, 4000)]
)
def test_chi_square_tails_match_long_arithmetic(statistic, freedom):
    with localcontext(prec=1300):
        mean = Decimal(statistic) / 2
        upper = term = (-mean).exp()
        for count in range(1, freedom // 2):
            term *= mean / count
            upper += term
        lower = 1 - upper
    assert log_tails(statistic, freedom) == pytest.approx((float(upper.ln()), float(lower.ln())), rel=1e-9)


@pytest.mark.parametrize("name", ["fisher", "chain"])
def test_long_mail_neither_saturates_nor_underflows(name):
    words = [f"w{number}" for number in range(4000)]
    classifier = taught(name, [(" ".join(words), SPAM), ("hello", HAM)], **EVERY_TOKEN)
    scores = [classifier.score(document(" ".join(words[:length]))) for length in (10, 500, 3999, 4000)]
    assert scores == sorted(set(scores))
    assert 1000 < scores[-1] < math.inf


def test_only_the_most_extreme_tokens_count():
    lessons = [("a b c", SPAM), ("a b", SPAM), ("a", SPAM), ("z", HAM)]
    limited, unlimited = taught("chain", lessons, most_tokens=2), taught("chain", lessons, most_tokens=0)
    assert limited.score(document("c b a")) == pytest.approx(unlimited.score(document("a b")))
    assert [clue.text for clue in limited.clues(document("c b a"), 10)] == ["a", "b"]


def test_a_rating_on_the_limit_counts_for_either_class():
    fisher = taught("fisher", [("a", SPAM), ("z", HAM)], strength=1.5, min_dev=0.2)  # 0.7 and 0.3
    assert {clue.text for clue in fisher.clues(document("a z"), 10)} == {"a", "z"}


def test_degeneration_takes_the_most_extreme_known_variant():
    lessons = [("Free free! from:Prize", SPAM), ("Free", SPAM), ("free", HAM), ("x", HAM)]
    for unknown, known in [("FREE!!", "Free"), ("from:PRIZE?", "from:Prize"), ("free", "free")]:
        assert rating_of(unknown, lessons, degeneration=True) == pytest.approx(rating_of(known, lessons))
    assert taught("fisher", lessons).score(document("FREE!!")) == 0
    assert taught("fisher", lessons, degeneration=True).score(document("unheard !")) == 0


@pytest.mark.parametrize("name", ["chain", "markov"])
def test_the_clues_add_up_to_the_score(name):
    classifier = taught(name, [("buy cheap pills now", SPAM), ("see you now then", HAM)])
    message = document("buy cheap things now then")
    clues = classifier.clues(message, 100)
    assert sum(clue.log_odds for clue in clues) == pytest.approx(classifier.score(message))
    expected = (
        {"buy cheap", "cheap _ now", "buy _ _ now", "now then"}
        if name == "markov"
        else {"buy", "cheap", "then"}
    )
    assert {clue.text for clue in clues} == expected


def test_classifiers_share_counts_only_where_they_would_be_the_same():
    lessons = random_lessons(12, seed=4)
    fisher, chain, message = taught("fisher", []), taught("chain", []), document(lessons[4][0])
    assert chain.share_tables(fisher)
    for text, label in lessons:
        chain.score(message)
        fisher.learn(document(text), label)
    assert chain.score(message) == taught("chain", lessons).score(message)
    assert not taught("chain", [], training="error").share_tables(fisher)
    assert not chain.share_tables(taught("fisher", [], training="error"))
    assert not chain.share_tables(taught("markov", [], training="everything"))


@pytest.mark.parametrize(
    ("margins", "used"), [({}, 2), ({"ham_margin": 50}, 5), ({"spam_margin": 50}, 4), ({"spam_margin": 1}, 2)]
)
def test_training_on_error_keeps_the_two_margins_apart(margins, used):
    lessons = [("a b", SPAM), ("y z", HAM)] * 3 + [("y z", HAM)]
    assert taught("fisher", lessons, training="error", **margins).size() == (used, 4)


@pytest.mark.parametrize("name", COUNTING)
def test_exhaustion_leaves_no_error_and_depends_on_the_lessons_alone(name):
    texts = [(f"{text} id{number}", label) for number, (text, label) in enumerate(random_lessons(40, 5, 3))]
    lessons = [(document(text), label) for text, label in texts]
    direct, stepwise = (taught(name, texts, training="exhaustion") for _ in range(2))
    stepwise.revise(lessons[:20])
    revision = direct.revise(lessons)
    assert stepwise.revise(lessons) == revision
    assert revision.passes > 1
    assert revision.unresolved == 0
    assert direct.size().messages <= len(lessons)
    for message, label in lessons:
        assert (direct.score(message) > 0) == (label == SPAM)
        assert direct.score(message) == stepwise.score(message)


@pytest.mark.parametrize("name", COUNTING)
def test_exhaustion_stops_at_a_contradiction(name):
    texts = [("a b c", SPAM), ("x y z", HAM), ("the same words", HAM), ("the same words", SPAM)]
    classifier = taught(name, texts, training="exhaustion")
    assert classifier.revise([(document(text), label) for text, label in texts]).unresolved in (1, 2)
    assert classifier.score(document("a b c")) > 0 > classifier.score(document("x y z"))


@pytest.mark.parametrize("regime", ["everything", "error", "exhaustion"])
def test_the_agent_takes_a_lesson_back_exactly_under_each_regime(regime, tmp_path):
    lessons = [
        NewLesson(b"%d" % number, label, Source.TRAINED, 0, read_message(f"\n{text}".encode()).pack())
        for number, (text, label) in enumerate(random_lessons(36, seed=7))
    ]
    probe = read_message(b"\nw1 w5 w6 w9")
    options = {name: {"training": regime} for name in COUNTING}
    with open_database(tmp_path) as database:
        log = LessonLog(database)
        settings = FilterSettings(classifiers=COUNTING)
        learner = Learner(settings, options, log, tmp_path / "models")

        def judged():
            learner.catch_up()
            return Filter(settings, "", database, learner.model, learning=False).decide(
                ParsedMessage(probe), explain=True
            )

        log.append(lessons)
        before = judged()
        relabel = log.append([lessons[0]._replace(label=SPAM, source=Source.USER, at=60)])
        assert judged() != before
        log.undo(relabel)
        assert judged() == before


def test_counts_outgrow_sixteen_bits():
    fisher, message = taught("fisher", [("z", HAM)], strength=1), document("a")
    for _ in range(0x10000):
        fisher.learn(message, SPAM)
    assert fisher.clues(message, 1)[0].log_odds == pytest.approx(math.log(2 * 0x10000 + 1))


@pytest.mark.parametrize(
    "options", [{"strength": 0}, {"unknown": 1}, {"min_dev": 0.5}, {"ham_margin": -1}, {"training": "often"}]
)
def test_options_that_would_break_a_formula_are_refused(options):
    with pytest.raises(UsageError, match=f"classifiers.fisher.{next(iter(options))}"):
        taught("fisher", [], **options)


def test_spambases_features_are_computed_from_mail():
    row = measure(make_document("Subject: FREE money!\r\n\r\nYour free (CD) for $10,000"))
    text = "FREE money!\nYour free (CD) for $10,000"
    words = {word: share for word, share in zip(WORDS, row, strict=False) if share}
    assert words == {"free": 25, "money": 12.5, "your": 12.5, "000": 12.5}
    assert row[48:] == pytest.approx([*(100 * n / len(text) for n in (0, 1, 0, 1, 1, 0)), 7 / 3, 4, 7])
