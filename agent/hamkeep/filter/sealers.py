"""The mailing lists and forwarders whose ARC seals (RFC 8617) are believed."""

from collections import Counter
from collections.abc import Container, Iterator

from hamkeep.api import Authentication, Label
from hamkeep.store.lessons import LessonLog
from hamkeep.training.features import Case, read_cases

# Anyone can seal a forgery, and can have one harmless message read beforehand.
_FEWEST_INFERRED = 3
_MOST_READ = 3000  # of the latest good lessons, since mail waits meanwhile


class KnownSealers:
    """Those that the user's good mail comes through. The lessons are read only as far as a question needs."""

    def __init__(self, log: LessonLog, set_aside: Container[int]) -> None:
        self._unread = _good_mail(log, set_aside)
        self._weights: Counter[str] = Counter()

    def vouch(self, authentication: Authentication) -> bool:
        """Whether a known relay found the sender genuine, and only known ones have had the message since."""
        return authentication.sealer_vouches and all(map(self._is_known, authentication.sealers))

    def _is_known(self, sealer: str) -> bool:
        while self._weights[sealer] < _FEWEST_INFERRED:
            if (case := next(self._unread, None)) is None:
                return False
            for each in case.document.origin.authentication.sealers:
                self._weights[each] += 1 if case.lesson.source.inferred else _FEWEST_INFERRED
        return True


def _good_mail(log: LessonLog, set_aside: Container[int]) -> Iterator[Case]:
    good = [each for each in log.active() if each.label == Label.HAM and each.number not in set_aside]
    yield from read_cases(log, good[::-1][:_MOST_READ])
