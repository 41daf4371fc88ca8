"""Which weak lessons are worth having. The user's own lessons are never refused.

A weak lesson can only confirm what the model already thinks, and so cannot lead it anywhere new.
"""

from hamkeep.api import Label
from hamkeep.learning.judgement import Judgement
from hamkeep.terms import Source, Verdict

# Good mail that a provider junks tends to look a little like spam, so a lean that way is not enough.
_CLEARLY_SPAM = 2.0  # log-odds


def accepts(source: Source, label: Label, judgement: Judgement | None) -> bool:
    """`judgement` is what the model says of the message now, or None while it is still learning."""
    if judgement is None or not source.weak:
        return True
    if judgement.sender_label not in (None, label):
        return False  # the user's word on the sender wins
    if label == Label.HAM:
        return judgement.verdict == Verdict.HAM or judgement.log_odds <= 0  # people read spam, and leave it
    if source == Source.VERDICT:
        return judgement.verdict == Verdict.SPAM  # a verdict that later lessons have shaken is not entrenched
    return judgement.verdict == Verdict.SPAM or judgement.log_odds >= _CLEARLY_SPAM
