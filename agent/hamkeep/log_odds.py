"""Between a score from 0 to 1 and the natural log of its odds."""

import math


def to_score(log_odds: float) -> float:
    odds = math.exp(-abs(log_odds))
    return (1 if log_odds > 0 else odds) / (1 + odds)


def to_log_odds(score: float) -> float:
    return math.log(score / (1 - score))
