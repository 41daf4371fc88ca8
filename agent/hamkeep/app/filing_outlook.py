"""Which of an account's folders hamkeep would file well, and how much of their mail."""

from collections.abc import Mapping
from dataclasses import dataclass

from hamkeep.app.access import reading
from hamkeep.app.filed_mail import candidate_layout, filed_mail
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.mailbox import Mailbox
from hamkeep.store.database import has_database
from hamkeep.terms import Progress
from hamkeep.training import registry
from hamkeep.training.filing_learner import exact_filing_model
from hamkeep.training.filing_model import FilingModel, FolderRecord

_SAMPLE = 1500  # messages, which take a few seconds
# A folder is filed well if at least so many of its messages would have been, and such a share of them, with
# at most twice the errors that the precision allows.
_FEWEST_FILED, _LEAST_SHARE = 5, 0.2
_MOST_NAMED = 8


@dataclass(frozen=True)
class FilingOutlook:
    records: Mapping[str, FolderRecord]  # of each folder that holds mail, the fullest first
    precision: float

    @property
    def filed_well(self) -> list[str]:
        return [
            name
            for name, (lessons, filed, right) in self.records.items()
            if right >= max(_FEWEST_FILED, _LEAST_SHARE * lessons)
            and filed - right <= max(1, 2 * (1 - self.precision) * filed)
        ]

    def in_words(self) -> str:
        """Return a sentence without its capital and its full stop."""
        if not (good := self.filed_well):
            return "none of your folders holds enough mail of one kind to be filed well yet"
        shares = [f"{self.records[name].right / self.records[name].lessons:.0%} of {name}" for name in good]
        if len(shares) > _MOST_NAMED:
            shares[_MOST_NAMED - 1 :] = [f"much of {len(shares) - _MOST_NAMED + 1} more folders"]
        filed, right = (sum(self.records[name][field] for name in good) for field in (1, 2))
        others = len(self.records) - len(good)
        return (
            f"going by your past mail, it would file {', '.join(shares)}; {right} of those {filed} messages "
            "would have gone to the right folder"
            + (f". It would file little or nothing into the other {others}" if others else "")
        )


def filing_outlook(account: Account, mailbox: Mailbox, progress: Progress) -> FilingOutlook:
    """Go by the account's filing lessons if it has any, and otherwise by a sample of its folders."""
    layout = candidate_layout(account, mailbox.survey()[0], gmail=mailbox.connection.is_gmail)
    records = _learned_records(account, progress)
    if not records.keys() & layout.filed_into:
        if not (recipe := registry.filer_recipe(account.filer, account.filers, account.config_file)):
            raise HamkeepError(f"the filer {account.filer} does not load; reinstall its plugin")
        model = FilingModel(recipe)
        for document, folder in filed_mail(account, mailbox, layout, _SAMPLE, progress):
            model.learn(document, folder, explicit=False)
        records = model.record(account.filing_precision)
    fullest_first = sorted(
        records.keys() & layout.filed_into, key=lambda name: (-records[name].lessons, name)
    )
    return FilingOutlook({name: records[name] for name in fullest_first}, account.filing_precision)


def _learned_records(account: Account, progress: Progress) -> dict[str, FolderRecord]:
    if not (account.file_into and has_database(account.directory)):
        return {}
    with reading(account) as state:
        model = exact_filing_model(account, state.filings, progress)
    return model.record(account.filing_precision) if model else {}
