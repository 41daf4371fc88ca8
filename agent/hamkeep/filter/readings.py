"""Judging a message with and without what may be hidden, so that a wrong guess does not help spam."""

from collections.abc import Callable, Sequence
from itertools import islice

from hamkeep.filter.decision import Score
from hamkeep.mail.document import ParsedMessage


def most_spam_like(
    score_all: Callable[[Sequence[ParsedMessage]], Sequence[Score]], messages: Sequence[ParsedMessage]
) -> list[Score]:
    """Return for each message the highest score of its readings, with that reading's clues."""
    readings = [[message, *message.other_readings] for message in messages]
    scores = iter(score_all([reading for each in readings for reading in each]))
    return [max(islice(scores, len(each)), key=lambda score: score.log_odds) for each in readings]
