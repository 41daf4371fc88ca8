"""What `init` says and asks about filing."""

import sys

from hamkeep.app.filed_mail import candidate_layout
from hamkeep.app.filing_outlook import filing_outlook
from hamkeep.cli.output import progress, say
from hamkeep.cli.questions import confirm, paragraph, wrapped
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.connection import Connection
from hamkeep.imap.credentials import Credential
from hamkeep.imap.mailbox import Mailbox
from hamkeep.setup.logins import Survey


def offer_filing(
    account: Account, credential: Credential, found: Survey, *, may_ask: bool
) -> list[str] | None:
    """Say how well the user's folders would be filed. Returns the value for `file_into`, if they want one."""
    layout = candidate_layout(account, found.listing, gmail=found.is_gmail)
    for fault in layout.not_filed_into if account.file_into else ():
        paragraph(f"{fault}.")
    if not layout.filed_into:
        return None
    try:
        with Connection(account, credential) as connection:
            outlook = filing_outlook(account, Mailbox(connection), progress)
    except HamkeepError as error:
        paragraph(f"Your folders could not be tried for filing: {error}")
        return None
    for line in wrapped(f"hamkeep can also file good mail for you: {outlook.in_words()}.", sys.stdout):
        say(line)
    if account.file_into or not (good := outlook.filed_well):
        return None
    if may_ask:
        return good if confirm("File new mail into those folders?") else None
    paragraph("That is off until you name the folders in `file_into`.")
    return None
