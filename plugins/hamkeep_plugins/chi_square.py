"""The tails of the chi-square distribution, in logarithms."""

import math


def log_tails(statistic: float, freedom: int) -> tuple[float, float]:
    """The logs of the upper and the lower tail, for a positive statistic and even degrees of freedom.

    The upper tail is the chance that a Poisson count with mean `statistic / 2` stays below `freedom / 2`.
    The textbook sums it from exp(-mean), which is 0.0 for any long message. Here the smaller tail is summed
    outwards from its largest term, as multiples of that term, and the other tail is what is left.
    """
    mean, border = statistic / 2, freedom // 2
    total = term = 1.0
    if mean >= border:
        count = first = border - 1
        while term > 1e-16:
            term *= count / mean
            total += term
            count -= 1
    else:
        count = first = border
        while term > 1e-16:
            count += 1
            term *= mean / count
            total += term
    smaller = first * math.log(mean) - mean - math.lgamma(first + 1) + math.log(total)
    larger = math.log1p(-math.exp(smaller))
    return (smaller, larger) if mean >= border else (larger, smaller)
