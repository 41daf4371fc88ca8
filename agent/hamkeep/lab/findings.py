"""What a measurement found, in the form that the terminal, JSON and the report all show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hamkeep.lab.corpus import Scored
from hamkeep.lab.metrics import Estimate, share


@dataclass(frozen=True)
class Section:
    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    remark: str = ""  # a paragraph under the table
    code: Sequence[str] = ()  # lines to paste


@dataclass(frozen=True)
class Results:
    title: str
    sections: Sequence[Section]
    data: Mapping[str, object]  # for --json


@dataclass(frozen=True)
class Findings(Results):
    """Those of a spam filter, with the score of each message."""

    scored: Scored


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.2f}%"


def counted(part: int, whole: int) -> str:
    return f"{part:,} ({percent(share(part, whole))})" if whole else "-"


def with_limits(estimate: Estimate, digits: int = 3) -> str:
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f} to {estimate.high:.{digits}f})"
