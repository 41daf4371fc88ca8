"""What hamkeep would make of an account's recent mail, before it is trusted with any."""

from dataclasses import dataclass

from hamkeep.api import Label
from hamkeep.config import Account
from hamkeep.filter.arrival import receive_all
from hamkeep.filter.decision import Decision
from hamkeep.imap.credentials import Credential
from hamkeep.mail.document import ParsedMessage
from hamkeep.sorting.first_run import FirstRun, teachers
from hamkeep.sorting.reading import read
from hamkeep.sorting.snapshot import Download
from hamkeep.sorting.sorter import Sorter
from hamkeep.store.records import Copy
from hamkeep.store.state import AccountState
from hamkeep.terms import Progress, Role, Verdict, no_progress
from hamkeep.training.readiness import MINIMUM_HAM_ALONE, MINIMUM_LESSONS, readiness

_SAMPLE = {Label.HAM: (Role.INBOX, 12), Label.SPAM: (Role.SPAM, 4)}


@dataclass(frozen=True)
class Sample:
    folder: str
    sender: str
    subject: str
    verdict: Verdict
    score: float


@dataclass(frozen=True)
class Preview:
    learned: dict[Label, int]
    lacking: str | None  # if set, there was too little to learn from, and there are no samples
    samples: list[Sample]
    caution: str | None = None  # if it will sort by good mail alone


def preview(
    account: Account, credential: Credential | None = None, progress: Progress = no_progress
) -> Preview:
    """The newest mail is kept out of the lessons, so it scores as it would have on arrival."""
    with Sorter(account, credential, dry_run=True) as sorter, sorter.visit() as health:
        state, snapshot = sorter.state, sorter.run_round(health, progress, judging=False)
        spared = {key: copy for label in Label for key, copy in _sample(state, label).items()}
        FirstRun(sorter.tools, snapshot, progress, sparing=spared).learn(snapshot.facts.now)
        learned = state.lessons.counts()
        _, needs, outlook = readiness(learned, account.filter)
        if needs:
            return Preview(learned, needs, [])
        sorter.learner.wait_for_model(progress)
        contents = read(sorter.tools, snapshot, spared.values())
        fetched = {
            copy: one.message for copy in spared.values() if isinstance(one := contents.get(copy), Download)
        }
        messages = receive_all(account, state.contacts, list(fetched.values()))
        samples = list(map(_as_sample, fetched, messages, sorter.tools.filter().decide_all(messages)))
        return Preview(learned, None, samples, outlook)


def _as_sample(copy: Copy, message: ParsedMessage, decision: Decision) -> Sample:
    assert decision.score
    extract = message.extract
    return Sample(copy.folder, extract.sender, extract.subject, decision.verdict, decision.score.probability)


def _sample(state: AccountState, label: Label) -> dict[bytes, Copy]:
    role, size = _SAMPLE[label]
    teaching = dict(teachers(state, label))
    alone = label == Label.HAM and len(teachers(state, Label.SPAM)) < MINIMUM_LESSONS
    to_spare = len(teaching) - (MINIMUM_HAM_ALONE if alone else MINIMUM_LESSONS)
    messages = state.messages.load(state.messages.found([role]))
    present = [(message.key, copy) for message in messages for copy in message.copies if copy.role == role]
    sample: dict[bytes, Copy] = {}
    for key, copy in sorted(present, key=lambda pair: (-pair[1].received_at, -pair[1].uid))[:size]:
        to_spare -= key in teaching
        if key not in teaching or to_spare >= 0:
            sample[key] = copy
    return sample
