"""Which inferred lessons are worth having. The user's own lessons are never refused.

Inferred spam is taken only where hamkeep would itself have put the message in Spam. So good mail that a
provider junks cannot be drawn there step by step, each lesson lifting the next message over the line.
"""

from hamkeep.api import Label
from hamkeep.terms import Source, Verdict
from hamkeep.training.judgement import Judgement

_PLAINLY_GENUINE = -2.5  # log-odds of a sender: it takes several things that agree
_DEEP_IN_UNSURE = 1.5  # log-odds. Honest strangers who get to Unsure lie below it, and are deleted too


def accepts(source: Source, label: Label, judgement: Judgement | None) -> bool:
    """`judgement` is what the model says of the message now, or None while it is still learning."""
    if source in (Source.UNREAD, Source.DELETED):
        return judgement is not None and _bears_out(judgement, label)
    if judgement is None or not source.inferred:
        return True
    if label == Label.SPAM:
        return judgement.verdict == Verdict.SPAM
    # People read spam and leave it. But good mail that is only just Unsure has most to teach.
    leans_to_ham = judgement.verdict == Verdict.HAM or judgement.log_odds <= 0
    return leans_to_ham and judgement.sender_label != Label.SPAM


def looks_like_spam(judgement: Judgement) -> bool:
    """Enough to count against the folder that holds it.

    To a model of personal mail alone, a folder of receipts reads as spam. So the sender must agree.
    """
    by_all = judgement.verdict != Verdict.HAM and judgement.log_odds > _DEEP_IN_UNSURE
    return by_all and (judgement.unaided is None or judgement.unaided > 0)


def _bears_out(judgement: Judgement, label: Label) -> bool:
    """Nobody has looked at unread mail, so who sent it must say the same as what was done with it."""
    if judgement.unaided is None or judgement.sender_label not in (None, label):
        return False
    if label == Label.HAM:
        return judgement.unaided <= _PLAINLY_GENUINE and judgement.verdict != Verdict.SPAM
    return judgement.unaided > 0 and judgement.log_odds > _DEEP_IN_UNSURE
