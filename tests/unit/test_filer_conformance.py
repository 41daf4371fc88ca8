import random
import re
from pathlib import Path

import numpy as np
import pytest

from hamkeep.api import Filer
from hamkeep.testing import Nonconforming, check_filer
from hamkeep.training.registry import installed_filers


@pytest.mark.parametrize("name", installed_filers())
def test_the_built_in_filers_conform(name):
    check_filer(installed_filers()[name])


def test_the_example_in_the_docs_conforms():
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    example = {}
    exec(re.search(r"## Filers.*?```python\n(.*?)```", page, re.DOTALL)[1], example)
    check_filer(example["hamkeep_filers"]()["sender"])


class Sound(Filer):
    def __init__(self, options):
        self.votes = np.zeros((1, 1024))

    def slots(self, document):
        return document.words.distinct % 1024

    def predict(self, document):
        seen = self.votes[:, self.slots(document)]
        shares = (seen / (seen.sum(axis=0) + 1)).sum(axis=1)
        return shares / (shares.sum() + 1)

    def learn(self, document, folder, *, explicit):
        self.votes = np.pad(self.votes, [(0, max(folder + 1 - len(self.votes), 0)), (0, 0)])
        self.votes[folder, self.slots(document)] += 1

    def export_state(self):
        return {"votes": self.votes}

    def load_state(self, state):
        self.votes = state["votes"]


def test_a_sound_filer_passes():
    check_filer(Sound)


def fading(self, document, folder):
    self.votes *= 0.99
    return []


def few_folders(self, document, folder, *, explicit):
    Sound.learn(self, document, [*range(256)][folder], explicit=explicit)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"predict": lambda self, mail: [0.7] * len(self.votes)}, "add up to 1 at most"),
        ({"predict": lambda self, mail: [np.nan]}, "add up to 1 at most"),
        (
            {"predict": lambda self, mail: [0.0] * 5},
            "works_from_its_first_lesson: .* one number for each folder",
        ),
        ({"predict": lambda self, mail: []}, "learns_what_it_is_taught"),
        ({"predict": lambda self, mail: Sound.predict(self, mail) * random.random()}, "repeats_itself"),
        ({"slots": lambda self, mail: Sound.slots(self, mail)[[0, -1]]}, "takes_odd_mail.*IndexError"),
        ({"name_folder": lambda self, folder, name: name.encode("ascii")}, "odd_names.*UnicodeEncodeError"),
        ({"learn": few_folders}, "takes_many_folders"),
        ({"clues": lambda *_: "one phrase"}, "a sequence of phrases"),
        ({"clues": fading}, "predicts_without_changing"),
        ({"load_state": lambda *_: None}, "changed in export and load"),
        ({"export_state": lambda self: {"votes": self.votes.tolist()}}, "not a NumPy array"),
    ],
)
def test_each_broken_promise_is_named(fault, said):
    with pytest.raises(Nonconforming, match=said):
        check_filer(type("Faulty", (Sound,), fault))
