"""Which weak lessons are worth having. The user's own lessons are never refused.

Weak spam is taken only where hamkeep would itself have put the message in Spam. So good mail that a provider
junks cannot be drawn there step by step, each lesson lifting the next message over the line.
"""

from hamkeep.api import Label
from hamkeep.learning.judgement import Judgement
from hamkeep.terms import Source, Verdict


def accepts(source: Source, label: Label, judgement: Judgement | None) -> bool:
    """`judgement` is what the model says of the message now, or None while it is still learning."""
    if judgement is None or not source.weak:
        return True
    if label == Label.SPAM:
        return judgement.verdict == Verdict.SPAM
    # People read spam and leave it. But good mail that is only just Unsure has most to teach.
    leans_to_ham = judgement.verdict == Verdict.HAM or judgement.log_odds <= 0
    return leans_to_ham and judgement.sender_label != Label.SPAM
