"""Which weak lessons are worth having. The user's own lessons are never refused."""

from hamkeep.api import Label
from hamkeep.learning.judgement import Judgement
from hamkeep.terms import Source, Verdict

_SURELY_HAM = 0.02


def accepts(source: Source, label: Label, judgement: Judgement | None) -> bool:
    """`judgement` is what the model says of the message now, or None while it is still learning."""
    if judgement is None or not source.weak:
        return True
    if source == Source.VERDICT:
        return judgement.log_odds > 0  # a verdict that later lessons have turned is not entrenched
    if label == Label.HAM:
        return judgement.verdict != Verdict.SPAM  # people read spam and leave it where it is
    return not may_be_good(judgement)


def may_be_good(judgement: Judgement | None) -> bool:
    """Whether the model is sure that a message which the provider called spam is ham."""
    return judgement is not None and judgement.verdict == Verdict.HAM and judgement.score < _SURELY_HAM
