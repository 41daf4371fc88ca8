"""Where good mail belongs."""

from collections.abc import Callable

from hamkeep.api import Document
from hamkeep.config import Account
from hamkeep.store.filings import FilingLog
from hamkeep.training.filing_model import FilingModel, Suggestion

#: From a message, and whether clues are wanted.
ChooseFolder = Callable[[Document, bool], Suggestion]


def folder_chooser(account: Account, log: FilingLog, model: FilingModel | None) -> ChooseFolder | None:
    """Return what `Filter` needs in order to file by this model, among the folders that exist."""
    if model is None or not (folders := log.folders()):
        return None
    precision = account.filing_precision
    return lambda message, explain: model.suggest(message, folders, precision, explain=explain)


def reason_for(suggestion: Suggestion) -> str:
    """Return how sure the filer is of its first choice, and why, in a few words."""
    _, probability = suggestion.likeliest[0]
    return ": ".join([f"{min(probability, 0.99):.0%} sure", *suggestion.clues[:1]])
