"""The replay protocol: what a user gets, when the only labels are those that their own moves give.

The first messages are the folders that the first run finds. The rest arrive day by day and are sorted, and
at each day's end a simulated user goes through them.
"""

import random
from enum import StrEnum

from hamkeep.api import Label
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.lab.account import Judged
from hamkeep.lab.mailbox import Mail, SimulatedMailbox
from hamkeep.terms import Progress, Role, no_progress

FOUND_AT_FIRST = 500
DAILY_MAIL = 50


class User(StrEnum):
    DILIGENT = "diligent"
    LAZY = "lazy"
    DELETING = "deleting"
    SKIMMING = "skimming"  # a deleting user who also deletes newsletters unread


def replay(
    mail: Mail,
    user: User,
    settings: FilterSettings,
    options: ClassifierOptions,
    progress: Progress = no_progress,
    *,
    found: int = FOUND_AT_FIRST,
    seed: int = 0,
) -> list[Judged]:
    """An outcome for each message after the first `found`, whose labels say which folder they are in."""
    mailbox = SimulatedMailbox(mail, settings, options)
    keeps_spam = user in (User.DILIGENT, User.LAZY)
    mailbox.first_run(
        (at, label) for at, (label, _) in enumerate(mail[:found]) if keeps_spam or label == Label.HAM
    )
    chance = random.Random(seed)
    outcomes: list[Judged] = []
    days = range(found, len(mail), DAILY_MAIL)
    for start in progress(days, "Replaying", len(days)):
        today = range(start, min(start + DAILY_MAIL, len(mail)))
        outcomes += map(mailbox.deliver, today)
        mailbox.now += DAY / 2
        for position in today:
            label, role = mail[position][0], mailbox.role_of(position)
            mailbox.put(position, *_handle(user, label, role, chance, mailbox.is_newsletter(position)))
        mailbox.review()
        mailbox.now += DAY / 2
    return outcomes


def _handle(
    user: User, label: Label, role: Role, chance: random.Random, newsletter: bool = False
) -> tuple[Role, bool]:
    """Where the user leaves a message that they find in `role`, and whether they read it."""
    if user == User.DILIGENT:
        return (Role.INBOX, True) if label == Label.HAM else (Role.SPAM, False)
    if role == Role.SPAM:
        return Role.SPAM, False  # the others never look there
    if user == User.SKIMMING and newsletter and chance.random() < 1 / 2:
        return Role.TRASH, False
    if label == Label.HAM:
        return Role.INBOX, True
    if user != User.LAZY:
        return Role.TRASH, chance.random() < 1 / 5
    if role == Role.INBOX and chance.random() < 1 / 5:
        return Role.INBOX, True
    return (Role.SPAM if chance.random() < 1 / 2 else Role.TRASH), False
