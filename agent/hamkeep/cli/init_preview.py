"""What `init` shows of a new account's recent mail."""

import sys

from hamkeep.api import Label
from hamkeep.app.preview import preview
from hamkeep.cli.output import print_table, progress, say
from hamkeep.cli.questions import paragraph, wrapped
from hamkeep.config import Account
from hamkeep.errors import HamkeepError
from hamkeep.imap.credentials import Credential
from hamkeep.printable import printable
from hamkeep.service.signals import unwinding_on_stop


def print_preview(account: Account, credential: Credential) -> None:
    try:
        with unwinding_on_stop():  # it works in a temporary folder, which holds mail text
            result = preview(account, credential, progress)
    except HamkeepError as error:
        paragraph(f"The account is saved, but the preview failed: {error}")
        return
    found = f"{result.learned[Label.HAM]} ham (good mail) and {result.learned[Label.SPAM]} spam"
    if result.lacking:
        say(f"Your folders hold {found} to learn from.")
        for line in wrapped(f"hamkeep will move nothing until it has {result.lacking}.", sys.stdout):
            say(line)
    elif not result.samples:
        say(f"Your folders hold {found}: enough to start sorting, with none to spare for a preview.")
    else:
        say(f"Having learned {found}, it judges your newest mail so:")
        say()
        rows = [
            (
                each.folder,
                each.verdict,
                f"{each.score:.3f}",
                printable(each.sender, 20),
                printable(each.subject, 32),
            )
            for each in result.samples
        ]
        print_table(("Now in", "Verdict", "Score", "From", "Subject"), rows, indent="  ")
    if result.caution:
        say()
        for line in wrapped(f"With so little spam to learn from, it starts by {result.caution}.", sys.stdout):
            say(line)
    say()
