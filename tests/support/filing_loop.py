"""A user with filing turned on, who sees to it that every message ends up where it belongs."""

from collections import defaultdict
from random import Random

from hamkeep.training.filing_model import INBOX

PRECISION = 0.95


def live_with(model, mail, *, reads, delay):
    """Yield the folder of each message, and where it was filed or None.

    Errors and mail that was not filed are dragged at once. What is already in its place becomes a lesson
    `delay` messages later, and if it was filed, only in the share of cases in which the user `reads` it.
    """
    folders, due, random = {folder for _, folder in mail}, defaultdict(list), Random(0)
    for now, (document, folder) in enumerate(mail):
        for lesson in due.pop(now, ()):
            model.learn(*lesson, explicit=False)
        filed = model.suggest(document, folders, PRECISION).folder
        yield folder, filed
        if (filed or INBOX) != folder:
            model.learn(document, folder, explicit=True)
        elif not filed or random.random() < reads:
            due[now + delay].append((document, folder))
