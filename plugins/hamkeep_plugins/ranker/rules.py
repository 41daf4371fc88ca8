"""What holds whatever the network says: the user's drags are heeded, and odd mail is left alone."""

import math

import numpy as np

from hamkeep.api import STAYS
from hamkeep_plugins.ranker.features import LIST, SENDER, Floats
from hamkeep_plugins.ranker.history import DEPTH, NO_FOLDER, is_stranger_to
from hamkeep_plugins.ranker.memory import EVIDENCE, Memory, Recollection

_DRAGS = 3  # that make a habit
_HABIT = 0.99  # the probability of a habit that has never been broken
_DOUBTFUL = 0.5  # still worth offering, and never enough to file
_LEAST_LIKENESS = math.log(0.5)  # of a stranger's text to a folder, against that of its earlier strangers
_MOST_BULK_GAP = 0.5
_LEAST_FOR_STRANGERS = 6  # lessons in a folder
_LIKENESS, _FOLDER_BULK, _BULK = map(EVIDENCE.index, ("like_strangers_text", "folder_bulk", "message_bulk"))


def apply_rules(probabilities: Floats, recalled: Recollection, memory: Memory) -> None:
    """Raise the probability of a habit, and lower that of a folder which is refused or does not fit."""
    if (best := int(probabilities.argmax())) != STAYS and _is_out_of_place(best, recalled, memory):
        probabilities[best] = min(probabilities[best], _DOUBTFUL)
    for key in (SENDER, LIST):
        if (folder := _habit(key, recalled, memory)) != NO_FOLDER:
            # A folder of random mail has such runs too, but they have not held.
            followed, strayed = memory.folders.followed[key, folder], memory.folders.strayed[key, folder]
            least = _HABIT * followed / (followed + strayed)
            if least > probabilities[folder]:
                probabilities *= (1 - least) / (1 - probabilities[folder])
                probabilities[folder] = least
    for folder in _refused(recalled, memory):
        probabilities[folder] = min(probabilities[folder], _DOUBTFUL)


def _habit(key: int, recalled: Recollection, memory: Memory) -> int:
    """Return the folder of this key's latest run of lessons, if that is long or has three drags in it."""
    lessons, folders = recalled.pasts[key]
    latest = folders.tolist()
    run = lessons[: next((at for at, folder in enumerate(latest) if folder != latest[0]), len(latest))]
    if len(run) < DEPTH and np.count_nonzero(memory.history.explicit.take(run)) < _DRAGS:
        return NO_FOLDER
    # Someone's posts to a list say little about their own letters.
    if not recalled.features.keys[LIST] and memory.history.keys[LIST, run].all():
        return NO_FOLDER
    return int(latest[0])


def refusal(probabilities: Floats, folder: int) -> int:
    """Return the folder where a message that was dragged to `folder` might have been filed, or NO_FOLDER."""
    likely = np.flatnonzero(probabilities > 0.5).tolist()
    return next((each for each in likely if each not in (folder, STAYS)), NO_FOLDER)


def _is_out_of_place(folder: int, recalled: Recollection, memory: Memory) -> bool:
    """Whether it is a stranger there, for whom the folder's mail cannot vouch."""
    evidence = recalled.evidence[:, folder]
    return is_stranger_to(folder, recalled.pasts) and bool(
        memory.history.knows(recalled.features.claims)  # a forgery could copy their wording
        or memory.folders.sizes[folder] < _LEAST_FOR_STRANGERS
        or evidence[_LIKENESS] < _LEAST_LIKENESS
        or evidence[_FOLDER_BULK] - evidence[_BULK] > _MOST_BULK_GAP  # a letter among newsletters
    )


def _refused(recalled: Recollection, memory: Memory) -> set[int]:
    """Return the folders that this sender's mail was dragged out of, and has not been dragged to since.

    A drag back to the inbox refuses them all.
    """
    history, lessons = memory.history, recalled.pasts[SENDER].lessons
    refused: set[int] = set()
    chosen = {STAYS, NO_FOLDER}
    for drag in lessons.compress(history.explicit.take(lessons)).tolist():  # newest first
        if (folder := history.folders.item(drag)) == STAYS:
            return refused | set(range(memory.folder_count)) - chosen
        refused |= {history.refused.item(drag)} - chosen
        chosen.add(folder)
    return refused
