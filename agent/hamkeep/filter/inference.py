"""Which inferred lessons a decision bears out. The user's explicit lessons are never refused.

Spam is inferred only where hamkeep would itself have put the message in Spam. So good mail that a provider
junks cannot be drawn there step by step, each lesson lifting the next message over the line.
"""

from hamkeep.filter.decision import Decision, Score
from hamkeep.terms import Label, Source, Verdict

_PLAINLY_GENUINE = -2.5  # a general score: it takes several things that agree
_DEEP_IN_UNSURE = 1.5  # log-odds. Honest strangers who get to Unsure lie below it, and are deleted too


def bears_out(decision: Decision, label: Label, source: Source) -> bool:
    """Whether this inferred lesson about the message is worth having."""
    if decision.rule and decision.rule.verdict != Verdict(label):
        return False
    unread = source in (Source.UNREAD, Source.DELETED)
    if decision.score is None or decision.learning:
        return not unread
    if unread:
        return _sender_agrees(decision, decision.score, label)
    if label == Label.SPAM:
        return decision.verdict_without_rule == Verdict.SPAM
    # People read spam and leave it, the best-made scams above all.
    suspicious = decision.score.warnings or (decision.score.general_score or 0) > _DEEP_IN_UNSURE
    leans_to_ham = decision.verdict_without_rule == Verdict.HAM or decision.score.log_odds <= 0
    return leans_to_ham and not suspicious and decision.sender_label != Label.SPAM


def counts_against_its_folder(decision: Decision) -> bool:
    """Whether the message looks so much like spam that its folder may hold spam.

    To a model of personal mail alone, a folder of receipts reads as spam. So the general score must agree.
    """
    if decision.rule or (score := decision.score) is None:
        return decision.blocked
    doubted = decision.verdict != Verdict.HAM and not decision.stopped_by_hold
    spam_like = doubted and score.log_odds > _DEEP_IN_UNSURE
    return spam_like and (score.general_score is None or score.general_score > 0)


def _sender_agrees(decision: Decision, score: Score, label: Label) -> bool:
    """Nobody has looked at unread mail, so who sent it must say the same as what was done with it."""
    if score.general_score is None or decision.sender_label not in (None, label):
        return False
    if label == Label.HAM:
        return score.general_score <= _PLAINLY_GENUINE and decision.verdict_without_rule != Verdict.SPAM
    return score.general_score > 0 and score.log_odds > _DEEP_IN_UNSURE
