"""The evidence for a folder, in plain words."""

from hamkeep_plugins.ranker.features import Floats
from hamkeep_plugins.ranker.memory import EVIDENCE

# Of each group, the first that holds is given: a piece of evidence, the least that counts, and its phrase.
_PHRASES = (
    (
        ("list_dragged", 0.8, "you have been moving this list's mail there"),
        ("list_share", 0.5, "mail from this list has gone there"),
    ),
    (
        ("sender_dragged", 0.8, "you have been moving this sender's mail there"),
        ("sender_share", 0.5, "mail from this sender has gone there"),
        ("sender_last", 0.25, "some recent mail from this sender has gone there"),
        ("domain_share", 0.6, "mail from this sender's organisation has gone there"),
    ),
    (("thread_last", 0.5, "the last message with this subject went there"),),
    (
        ("named_in_subject", 0.7, "its subject has the folder's name in it"),
        ("named_in_sender", 0.7, "the folder is named after its sender"),
    ),
    (
        ("votes_broad", 0.5, "it is most like the mail there"),
        ("nearest_relative", 1.0, "the message most like it went there"),
        ("regression_share", 0.3, "it has something in common with the mail there"),
    ),
)


def clues_in(evidence: Floats) -> list[str]:
    """Return the phrases for one folder's evidence."""
    values = dict(zip(EVIDENCE, evidence.tolist(), strict=True))
    held = ([phrase for name, least, phrase in group if values[name] >= least] for group in _PHRASES)
    return [phrases[0] for phrases in held if phrases]
