"""The results of `hamkeep evaluate`, put into words and tables."""

from dataclasses import asdict

from hamkeep.lab.compare import GREY_AREA, HIGHEST_CUTOFF, Comparison
from hamkeep.lab.corpus import Corpus
from hamkeep.lab.evaluation import ONLINE, Evaluation
from hamkeep.lab.findings import Findings, Section, counted, percent, with_limits
from hamkeep.lab.replay import DAILY_MAIL, FOUND_AT_FIRST
from hamkeep.lab.situations import SITUATIONS
from hamkeep.lab.spambase import Holdout
from hamkeep.training.readiness import MINIMUM_LESSONS

_VERDICT_HEADINGS = ("Ham lost", "Spam missed", "Ham unsure", "Spam unsure")


def corpus_title(corpus: Corpus) -> str:
    ham, spam = corpus.counts.values()
    return f"{corpus.name}: {ham:,} ham and {spam:,} spam"


def of_evaluation(corpus: Corpus, evaluation: Evaluation) -> Findings:
    scored, allowed = evaluation.scored, evaluation.equal_false_positives
    spam_scored = int(scored.tested(scored.main)[0].sum())
    rows = [
        (
            name,
            with_limits(result.roc_error),
            counted(result.tally.ham_lost, result.tally.ham),
            counted(result.tally.spam_missed, result.tally.spam),
            counted(result.tally.ham_unsure, result.tally.ham),
            counted(result.tally.spam_unsure, result.tally.spam),
            counted(result.missed_at_equal_false_positives, spam_scored),
        )
        for name, result in evaluation.results.items()
    ]
    tally = evaluation.results[scored.main].tally
    if evaluation.protocol == ONLINE:
        title = "Online: each message is scored, and then its label is learned"
        counting = f"that came after {MINIMUM_LESSONS} of each class had been learned"
    elif situation := SITUATIONS.get(evaluation.protocol):
        title, counting = f"Replay: {situation.story}", "that came afterwards"
    else:
        title = f"Replay: a {evaluation.protocol} user's moves are the only labels"
        counting = f"that came after the first {FOUND_AT_FIRST}, {DAILY_MAIL} a day"
    section = Section(
        title,
        ("Classifier", "1-ROCA% (95% limits)", *_VERDICT_HEADINGS, f"Missed at {allowed} lost"),
        rows,
        f"Lower is better throughout. Verdicts are counted for the {tally.ham + tally.spam:,} messages "
        f"{counting}; {scored.main} put {percent(tally.rates['unsure'])} of them in Unsure. "
        "A classifier's row is what you would get with no other enabled. The last column is the spam "
        f"missed when each cutoff is set, in hindsight, to lose at most {allowed} ham.",
    )
    classifiers = {
        name: {
            "roc_error_percent": asdict(result.roc_error),
            **asdict(result.tally),
            "rates": result.tally.rates,
            "spam_missed_at_equal_false_positives": result.missed_at_equal_false_positives,
        }
        for name, result in evaluation.results.items()
    }
    data = {"protocol": evaluation.protocol, "corpus": corpus.name, **_counts(corpus)}
    data |= {"equal_false_positives": allowed, "classifiers": classifiers}
    sections = [section]
    if (dragged := evaluation.dragged_senders) and dragged.ham:
        moved = dragged.ham_lost + dragged.ham_unsure
        remark = f"Of their {dragged.ham:,} later messages, not counted above, {moved:,} left the inbox."
        sections.append(Section("The senders that were dragged", remark=remark))
        data["dragged_senders"] = {"messages": dragged.ham, "left_the_inbox": moved}
    return Findings(corpus_title(corpus), sections, data, scored)


def of_comparison(corpus: Corpus, comparison: Comparison) -> Findings:
    louis, budget, scored = comparison.louis, comparison.budget, comparison.scored
    is_spam, _ = scored.tested(scored.main)
    matches = [louis] if louis.false_positives == budget.false_positives else [louis, budget]
    rows = [
        (
            name,
            f"{contestant.fewest_false_positives:,}",
            *(with_limits(match.false_negatives_percent[name], 2) for match in matches),
            percent(contestant.grey_share),
        )
        for name, contestant in comparison.contestants.items()
    ]
    missed = (f"% missed at {match.false_positives:,} lost" for match in matches)
    section = Section(
        "Louis's comparison: a third of the mail to train on, and three runs",
        ("Classifier", "Fewest ham lost", *missed, "Grey area"),
        rows,
        f"The runs hold {(~is_spam).sum():,} ham and {is_spam.sum():,} spam. Fewest ham lost is what still "
        f"scores above {HIGHEST_CUTOFF}. False positives are matched first at the largest of those, as Louis "
        "did, and then at your budget, which cutoffs on the log-odds can reach. The 95% limits have the run "
        f"effect removed. The grey area is the mail that scores between {GREY_AREA[0]} and {GREY_AREA[1]}.",
    )
    classifiers = {
        name: asdict(contestant)
        | {
            "false_negatives_percent": asdict(louis.false_negatives_percent[name]),
            "false_negatives_percent_at_budget": asdict(budget.false_negatives_percent[name]),
        }
        for name, contestant in comparison.contestants.items()
    }
    data = {"protocol": "compare", "corpus": corpus.name, **_counts(corpus)}
    data |= {"equal_false_positives": louis.false_positives, "budget_false_positives": budget.false_positives}
    return Findings(corpus_title(corpus), [section], data | {"classifiers": classifiers}, scored)


def of_holdout(file: str, holdout: Holdout) -> Findings:
    scored, confusion = holdout.scored, holdout.confusion
    rates = {key: confusion.rates[key] for key in ("accuracy", "error_rate", "precision", "recall")}
    ham, spam = int((~scored.is_spam).sum()), int(scored.is_spam.sum())
    tested = len(scored.tested(scored.main)[0])
    section = Section(
        f"Spambase holdout: {ham + spam - tested:,} rows learned and {tested:,} tested, seed {holdout.seed}",
        ("Classifier", "Accuracy", "Error rate", "Precision", "Recall"),
        [(scored.main, *map(percent, rates.values()))],
        f"It called {confusion.false_positives:,} ham spam, and missed {confusion.false_negatives:,} spam.",
    )
    data = {"protocol": "spambase", "corpus": file, "ham": ham, "spam": spam, "classifier": scored.main}
    data |= {"seed": holdout.seed, "tested": tested, **rates, **asdict(confusion)}
    return Findings(f"{file}: {ham:,} ham and {spam:,} spam", [section], data, scored)


def _counts(corpus: Corpus) -> dict[str, object]:
    return {label.value: count for label, count in corpus.counts.items()}
