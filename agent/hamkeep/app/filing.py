"""The folders that a message may belong in."""

from hamkeep.app.access import reading
from hamkeep.app.explain import Recalled
from hamkeep.config import Account
from hamkeep.filter.filing import folder_chooser
from hamkeep.training.features import read_documents
from hamkeep.training.filing_learner import published_filing_model


def likeliest_folders(account: Account, recalled: Recalled) -> list[str]:
    """Return up to three that are filed into, likeliest first. It never builds a model."""
    if not account.file_into or not (key := recalled.entry.key):
        return []
    with reading(account) as state:
        suggestion = recalled.explained and recalled.explained.filing
        # Only a lesson's text is kept, so any other message has the folders that it had on arrival.
        if document := next(read_documents(state.lessons, [key])):
            choose = folder_chooser(account, state.filings, published_filing_model(account, state.filings))
            suggestion = choose(document, False) if choose else suggestion
        existing = state.filings.folders()
    likely = [name for name, _ in suggestion.likeliest if name in existing] if suggestion else []
    # The filer names no folder that it rules out or has yet to learn, and the user may know better.
    return list(dict.fromkeys([*likely, *sorted(existing)]))[:3]
