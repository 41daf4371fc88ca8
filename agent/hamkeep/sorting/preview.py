"""What hamkeep would make of an account's recent mail, before it is trusted with any."""

from dataclasses import dataclass

from hamkeep.api import Label
from hamkeep.config import Account
from hamkeep.imap.credentials import Credential
from hamkeep.imap.mailbox import Fetched
from hamkeep.learning.needs import MINIMUM_HAM_ALONE, MINIMUM_LESSONS, lacking, outlook
from hamkeep.sorting.apply import apply_plan
from hamkeep.sorting.first_run import candidates, learn_what_is_there
from hamkeep.sorting.sorter import Sorter
from hamkeep.sorting.trust import overruling
from hamkeep.sorting.work import Work
from hamkeep.store.records import Copy
from hamkeep.terms import Progress, Role, Verdict, no_progress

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
    with Sorter(account, credential, dry_run=True) as sorter, sorter.visit(progress) as (work, mover):
        apply_plan(work, mover, sorter.rules(work), sort=False)
        spared = {key: copy for label in Label for key, copy in _sample(work, label).items()}
        learn_what_is_there(work, work.started, sparing=spared)
        learned = work.state.lessons.counts()
        if needs := lacking(learned, account.filter):
            return Preview(learned, needs, [])
        work.learner.catch_up(progress)
        samples = []
        for copy, content in work.read(spared.values()).items():
            if isinstance(content, Fetched):
                extract = work.receive(content.raw)
                judgement = work.learner.judge(extract)
                rule = overruling(account, work.state, content.raw, judgement)
                verdict = rule.verdict if rule else judgement.verdict
                samples.append(Sample(copy.folder, extract.sender, extract.subject, verdict, judgement.score))
        return Preview(learned, None, samples, outlook(learned, account.filter))


def _sample(work: Work, label: Label) -> dict[bytes, Copy]:
    role, size = _SAMPLE[label]
    teachers = dict(candidates(work, label))
    alone = label == Label.HAM and len(candidates(work, Label.SPAM)) < MINIMUM_LESSONS
    to_spare = len(teachers) - (MINIMUM_HAM_ALONE if alone else MINIMUM_LESSONS)
    messages = work.state.messages.load(work.state.messages.found([role]))
    present = [(message.key, copy) for message in messages for copy in message.copies if copy.role == role]
    sample: dict[bytes, Copy] = {}
    for key, copy in sorted(present, key=lambda pair: (-pair[1].received_at, -pair[1].uid))[:size]:
        to_spare -= key in teachers
        if key not in teachers or to_spare >= 0:
            sample[key] = copy
    return sample
