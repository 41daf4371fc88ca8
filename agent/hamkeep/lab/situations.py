"""The ways in which a real mailbox teaches badly, each played out on a corpus and then measured.

A situation draws its mail at random. What it leaves then arrives, and teaches nothing more.
"""

import random
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from hamkeep.api import Label
from hamkeep.batching import batches
from hamkeep.config.settings import DAY, ClassifierOptions, FilterSettings
from hamkeep.errors import UsageError
from hamkeep.lab.account import Judged
from hamkeep.lab.mailbox import Mail, SimulatedMailbox
from hamkeep.terms import Role
from hamkeep.training.readiness import MINIMUM_LESSONS

_MOST_FOUND = {Label.HAM: 1000, Label.SPAM: 500}
_MOST_MEASURED = 2000  # of each class
_EACH_PASS = 5
_MINUTE = 60


class Aftermath(NamedTuple):
    outcomes: list[Judged]
    dragged_senders: list[Judged]  # their next good mail, which is not among `outcomes`


class _Play:
    def __init__(self, mailbox: SimulatedMailbox, seed: int) -> None:
        self.mailbox = mailbox
        self.dragged_senders: set[str] = set()
        positions = random.Random(seed).sample(range(len(mailbox.mail)), len(mailbox.mail))
        self.left = {label: [at for at in positions if mailbox.mail[at][0] == label] for label in Label}

    def draw(self, label: Label, count: int) -> list[int]:
        """Something must be left to measure on."""
        if len(self.left[label]) <= count:
            raise UsageError(f"the corpus has too little {label} for this replay")
        drawn, self.left[label] = self.left[label][:count], self.left[label][count:]
        return drawn

    def draw_newsletters(self, count: int) -> list[int]:
        """As far as there are any."""
        chosen = sorted(self.left[Label.HAM], key=lambda position: not self.mailbox.is_newsletter(position))[
            :count
        ]
        self.left[Label.HAM].sort(key=lambda position: position not in chosen)
        return self.draw(Label.HAM, count)

    def half_of(self, label: Label) -> int:
        return min(len(self.left[label]) // 2, _MOST_FOUND[label])

    def first_run(self, ham: int, spam: int, spam_in_inbox: int = 0) -> None:
        inbox = self.draw(Label.HAM, ham) + self.draw(Label.SPAM, spam_in_inbox)
        found = [(position, Label.HAM) for position in inbox]
        self.mailbox.first_run(found + [(position, Label.SPAM) for position in self.draw(Label.SPAM, spam)])

    def end_pass(self) -> None:
        self.mailbox.review()
        self.mailbox.now += _MINUTE


def _dragged(play: _Play) -> None:
    play.first_run(play.half_of(Label.HAM), play.half_of(Label.SPAM))
    for newsletters in batches(play.draw_newsletters(10), _EACH_PASS):
        for position in newsletters:
            play.mailbox.deliver(position)
            if play.mailbox.role_of(position) != Role.SPAM:
                play.dragged_senders.add(play.mailbox.document(position).sender)
        play.end_pass()
        for position in newsletters:
            play.mailbox.put(position, Role.SPAM, read=True)
        play.end_pass()


def _junked(play: _Play, with_spam: bool) -> None:
    play.first_run(play.half_of(Label.HAM), play.half_of(Label.SPAM))
    for newsletters in batches(play.draw_newsletters(20), _EACH_PASS):
        for position in newsletters + play.draw(Label.SPAM, len(newsletters) * with_spam):
            play.mailbox.arrive(position, Role.SPAM)
        play.end_pass()


def _spam_in_inbox(play: _Play) -> None:
    ham = play.half_of(Label.HAM) * 4 // 3
    play.first_run(ham, max(20, ham // 5), spam_in_inbox=ham // 3)


def _read_first(play: _Play) -> None:
    ham = play.half_of(Label.HAM) * 2 // 3
    play.first_run(ham, max(20, ham // 5))
    arrivals = play.draw(Label.HAM, ham) + play.draw(Label.SPAM, ham * 2 // 3)
    for day in range(15):
        for position in arrivals[day::7] if day < 7 else ():
            play.mailbox.arrive(position, Role.INBOX, read=True)
        play.mailbox.review()
        play.mailbox.now += DAY


def _no_spam(play: _Play) -> None:
    play.first_run(min(100, len(play.left[Label.HAM]) * 2 // 3), 0)


def _unread_newsletters(play: _Play) -> None:
    spam = play.draw(Label.SPAM, play.half_of(Label.SPAM))
    inbox = play.draw(Label.HAM, play.half_of(Label.HAM) * 4 // 3)
    bulk = [position for position in inbox if play.mailbox.mail[position][1].header("list-unsubscribe")]
    unread = bulk[: max(0, len(inbox) - MINIMUM_LESSONS)]
    found = [(position, Label.HAM) for position in inbox if position not in unread]
    missed = len(spam) // 5
    play.mailbox.first_run(
        found + [(position, Label.SPAM) for position in spam[missed:]], unread + spam[:missed]
    )


class Situation(NamedTuple):
    story: str
    play: Callable[[_Play], None]


SITUATIONS: Mapping[str, Situation] = {
    "dragged": Situation("the user drags ten newsletters to Spam", _dragged),
    "junked": Situation("the provider junks 20 good messages", partial(_junked, with_spam=False)),
    "junked-with-spam": Situation(
        "the provider junks 20 good messages and 20 spam", partial(_junked, with_spam=True)
    ),
    "spam-in-inbox": Situation("a quarter of the read inbox is spam at the first run", _spam_in_inbox),
    "read-first": Situation("for a week all mail is read before it is sorted, and left", _read_first),
    "unread-newsletters": Situation(
        "the inbox holds unread newsletters and unread spam", _unread_newsletters
    ),
    "no-spam": Situation("the first run finds up to 100 good messages and no spam", _no_spam),
    **{
        f"first-{each}": Situation(
            f"the first run finds {each} of each class", partial(_Play.first_run, ham=each, spam=each)
        )
        for each in (10, 20, 50, 200)
    },
}


def play_out(
    name: str, mail: Mail, settings: FilterSettings, options: ClassifierOptions, seed: int
) -> Aftermath:
    play = _Play(SimulatedMailbox(mail, settings, options), seed)
    SITUATIONS[name].play(play)
    aftermath, senders = Aftermath([], []), play.dragged_senders - {""}
    for label in Label:
        for position in play.left[label][:_MOST_MEASURED]:
            dragged = label == Label.HAM and play.mailbox.document(position).sender in senders
            (aftermath.dragged_senders if dragged else aftermath.outcomes).append(
                play.mailbox.deliver(position)
            )
    return aftermath
