"""Made-up mailboxes, each a list of events. Together they say what the filer should expect of a user."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hamkeep.training.filing_model import INBOX
from hamkeep_plugins.ranker.features import SENDER, Features

NAMES = {"newsletters": "Newsletters", "receipts": "Orders", "maintenance": "Maintenance", "alerts": "Alerts"}


class Event(NamedTuple):
    features: Features
    folder: str
    chance: float = 1.0  # that it is fitted on; 0 for a lesson that the user chose, which is no fair sample
    learned: bool = True
    explicit: bool = False


def as_filed(user, explicit):
    return [Event(features, folder, explicit=explicit) for features, folder in user]


def refiled(user, random):
    """A stretch of a real user's mail, had they kept fewer folders."""
    names = sorted({folder for _, folder in user})
    kept = random.sample(names, random.choice([3, 6, 12, 20]))
    style = random.choice(["inbox", "inbox", "merged", "merged", "fewer"])
    others = {"inbox": [INBOX], "merged": kept, "fewer": [None]}[style]
    homes = {name: name if name in kept else random.choice(others) for name in names}
    if random.random() < 0.4:  # names that say nothing
        homes = {name: f"f{kept.index(home)}" if home in kept else home for name, home in homes.items()}
    mail = [(features, homes[folder]) for features, folder in user if homes[folder]]
    start, first_drag = random.randrange(max(len(mail) - 800, 1)), random.choice([0, 200, 800])
    return [
        Event(features, folder, explicit=number >= first_drag and folder != INBOX and random.random() < 0.7)
        for number, (features, folder) in enumerate(mail[start : start + 800])
    ]


def begun(user, random):
    """A real user who has filed only one or two senders or folders. Later mail is judged, and not learned."""
    start = random.randrange(len(user) - 700)
    mail = user[start : start + 700]
    stays = [Event(features, INBOX, 0) for features, _ in mail[: random.choice([0, 0, 30, 100])]]
    samples = random.sample(mail[100:400], random.choice([1, 2]))
    if random.random() < 0.5:
        homes = {sender_of(features): f"f{number}" for number, (features, _) in enumerate(samples)}
        mail = [(features, homes.get(sender_of(features), INBOX)) for features, _ in mail]
    else:
        homes = {folder for _, folder in samples}
        mail = [(features, folder if folder in homes else INBOX) for features, folder in mail]
    explicit = bool(stays) or random.random() < 0.5
    filed = [
        Event(features, folder, 0, explicit=explicit) for features, folder in mail[100:500] if folder != INBOX
    ]
    later = [Event(features, folder, learned=False) for features, folder in random.sample(mail[500:], 50)]
    return stays + filed[-random.choice([3, 3, 10, 30, 400]) :] + later


class Household:
    """Someone who gets some families of mail, and has folders for some of those or of their senders."""

    def __init__(self, families, random):
        self.random = random
        lists = [name for name in families if name.startswith("list")]
        others = [name for name in families if name not in lists]
        usual = {"letters": 1, "newsletters": 0.9, "receipts": 0.9, "notices": 0.7}
        names = [name for name in others if random.random() < usual.get(name, 0.45)]
        self.blur = random.choice([0, 0, 1, 1, 2, None])
        self.mail = {
            name: self._sample(families[name]) for name in names + random.sample(lists, random.randint(1, 3))
        }
        self.rates = {name: random.lognormvariate(0, 0.8) * (2 if name in usual else 1) for name in self.mail}
        tidiness = random.choice([0, 0.3, 0.6, 0.9])
        self.homes, self.senders = {}, {}
        for name in self.mail:
            self.homes[name] = INBOX
            if random.random() < tidiness * (0.3 if name == "letters" else 1):
                self.homes[name] = (
                    random.choice([*self.homes.values()]) if random.random() < 0.15 else self._named(name)
                )
            if name in others and random.random() < tidiness * 0.4:
                self.senders |= dict.fromkeys(
                    self._regulars(name, random.randint(1, 3)), f"some {len(self.homes)}"
                )
        self.scatter = random.choice([0] * 9 + [0.1, 0.3])  # the share that goes to a folder with no pattern
        self.whims = random.choice([0, 0.02])  # the share of filed mail that is dragged back for no reason
        # Until mail has rested in the inbox, nothing says what stays there.
        self.learns_stays = random.random() < 0.7

    def settled(self):
        explicit = self.random.random() < 0.4
        return self._arrivals(self.random.choice([100, 300]), chance=0.5, explicit=explicit)

    def with_new_folder(self, found):
        """So much mail is found, a few or many messages are dragged to a new folder, and more arrive."""
        random = self.random
        family = random.choice([*self.mail, *(["newsletters"] * 8 if "newsletters" in self.mail else [])])
        senders = (
            [] if family.startswith("list") else self._regulars(family, random.choice([0, 0, 0, 1, 1, 2]))
        )
        # What was found may hold such mail, from before there was a folder for it, or lack whole families.
        absent = {name for name in self.mail if random.random() < 0.4}
        absent = absent | {family} if random.random() < 0.6 else absent - {family}
        if not senders:
            self.homes[family] = INBOX
            self.senders = {
                key: home
                for key, home in self.senders.items()
                if key not in map(sender_of, self.mail[family])
            }
        chosen = [each for each in self.mail[family] if not senders or sender_of(each) in senders]
        count = min(random.choice([2, 3, 3, 5, 8, 10, 10, 10, 15, 100]), len(chosen) * 2 // 3)
        random.shuffle(chosen)
        later = chosen[: count + 36]
        taken = set(map(id, later))
        self.mail[family] = [each for each in self.mail[family] if id(each) not in taken]
        events = self._arrivals(found, chance=0.05, absent=absent)

        folder = self._named(family) + " new"
        self.senders |= dict.fromkeys(senders, folder)
        if not senders:
            self.homes[family] = folder
        events += [Event(each, folder, 0, explicit=True) for each in later[:count]]
        events += [Event(each, folder, learned=False) for each in later[count:]]
        events += [event._replace(learned=False) for event in self._arrivals(75, chance=1)]
        return events + self._arrivals(40, chance=0.5, explicit=True)

    def _arrivals(self, count, chance, explicit=False, absent=()):
        events = []
        while len(events) < count and (
            names := [n for n, mail in self.mail.items() if mail and n not in absent]
        ):
            (name,) = self.random.choices(names, [self.rates[name] for name in names])
            features = self.mail[name].pop(0)
            folder = self.senders.get(sender_of(features), self.homes[name])
            if self.random.random() < self.scatter:
                folder = "To do"
            filed = folder != INBOX
            if filed and self.random.random() < self.whims:
                events.append(Event(features, INBOX, chance, explicit=True))
            else:
                events.append(Event(features, folder, chance, filed or self.learns_stays, explicit and filed))
        return events

    def _sample(self, runs):
        """Return stretches of some of a family's runs, mixed, each in its own order."""
        placed = []
        for run in [
            run for number, run in enumerate(runs) if self.random.random() < (0.5 if number else 0.8)
        ] or runs:
            start = self.random.randrange(max(len(run) - 250, 1))
            stretch = [each for each in run[start : start + 250] if self.random.random() < 0.85]
            placed += zip(sorted(self.random.random() for _ in stretch), stretch, strict=True)
        return [self._blurred(features) for _, features in sorted(placed, key=lambda pair: pair[0])]

    def _blurred(self, features):
        """The words that tell bulk mail were fitted on this very mail. On other mail they do less well."""
        bulk = np.clip(features.kind[0], 1e-3, 1 - 1e-3)
        signal, noise = (0.15, 0.7) if self.blur is None else (1 - 0.2 * self.blur, 0.6 * self.blur)
        kind = features.kind.copy()
        kind[0] = 1 / (1 + np.exp(self.random.gauss(-signal * np.log(bulk / (1 - bulk)), noise)))
        return features._replace(kind=kind)

    def _regulars(self, family, count):
        regulars = [key for key, times in Counter(map(sender_of, self.mail[family])).items() if times >= 4]
        return self.random.sample(regulars, min(count, len(regulars)))

    def _named(self, family):
        return (
            NAMES[family]
            if family in NAMES and self.random.random() < 0.5
            else f"f{list(self.mail).index(family)}"
        )


def sender_of(features):
    return features.keys.item(SENDER)
