"""The targets for filing good mail into folders. It exits with 1 if one is missed.

    python -m tests.benchmarks.filing CORPORA [--only folders|loop|newsletters|scale] [--draws 40]

CORPORA is a folder that holds enron-folders, talk-ham and modern-ham.
"""

import argparse
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import mean

from hamkeep.lab.filing import WARM_UP, evaluate_filing, read_filed
from hamkeep.mail.features import pack_features, unpack_features
from hamkeep.training.checkpoint import read_checkpoint, write_checkpoint
from hamkeep.training.checkpoint_header import FILE_NAME, Header
from hamkeep.training.filing_model import INBOX, FilingModel
from hamkeep.training.registry import filer_recipe
from tests.support.filing_loop import PRECISION, live_with
from tests.tools.fit_filer.sources import FITTED_USERS, OTHER_USERS, as_letters, is_held_out, owner_of
from tests.tools.fit_knowledge.sources import CAMPAIGNS, HAM, by_label, parse
from tests.written_mail import written_mail

RECIPE = filer_recipe("ranker", {})
FOLDERS, LESSONS = 100, 20_000
WEEK = 100  # messages


def target(title, value, *, least=None, most=None, unit="%"):
    """Print the figure, and return whether it meets its bound."""
    met = value >= least if most is None else value <= most
    bound = f"at least {least}" if most is None else f"at most {most}"
    print(f"{title}: {value:.2f}{unit} ({bound}){'' if met else '  MISSED'}", flush=True)
    return met


def percent(part, whole):
    return 100 * part / max(whole, 1)


def folders(users):
    print(f"{'Percent':22} first  three  sender filed  right")
    rows = []
    for name, mail in users.items():
        result = evaluate_filing(mail, RECIPE, PRECISION)
        counts = (result.first_choice, result.first_three, result.by_sender, result.filed)
        rows.append(
            [*(percent(each, result.counted) for each in counts), percent(result.right, result.filed)]
        )
        print(
            f"{name:10} {'fitted on' if name in FITTED_USERS else 'held out':10}",
            *(f"{each:6.1f}" for each in rows[-1]),
        )
    first, _, _, filed, right = zip(*rows, strict=True)
    yield target("First choice right, mean", mean(first), least=82.5)
    yield target("Filed, mean", mean(filed), least=45)
    yield target("Right of those filed, worst user", min(right), least=93)


def loop(users):
    """With filing on from the first message, rightly filed mail is a lesson late or never."""
    for reads in (1, 0.3, 0):
        kept = []
        for name, mail in users.items():
            outcomes = list(live_with(FilingModel(RECIPE), mail, reads=reads, delay=WEEK))[WARM_UP:]
            filed = [chosen == folder for folder, chosen in outcomes if chosen]
            half = len(outcomes) // 2
            early, late = (
                mean(100 * bool(chosen) for _, chosen in part) for part in (outcomes[:half], outcomes[half:])
            )
            right = percent(sum(filed), len(filed))
            print(f"{name:10} reads {reads:4.0%}: filed {early:4.1f}%, then {late:4.1f}%; {right:.1f}% right")
            kept.append(late / max(early, 1))
        yield target("Filed in the second half against the first, mean", 100 * mean(kept), least=75)


def newsletters(corpora, draws):
    """The campaigns that are dragged and tried, and the people who are tried, were not fitted on."""
    talk, modern = (by_label(corpora / name)[HAM] for name in ("talk-ham", "modern-ham"))
    kinds, raws = zip(*written_mail("held_out"), strict=True)
    written = list(zip(kinds, parse(raws), strict=True))
    others = {
        "people, as direct letters": [*filter(is_held_out, as_letters(corpora / "talk-ham"))],
        "model-written letters": [document for kind, document in written if kind == "person"],
        "model-written notices": [
            document for kind, document in written if kind in ("code", "notice", "service")
        ],
    }
    for setting in ("talk-ham stays", "older campaigns stay too", "notices stay too", "no other lesson"):
        shares = defaultdict(list)
        for draw in range(draws if setting == "talk-ham stays" else draws // 4):
            model, tried = after_ten_drags(
                talk, modern[:CAMPAIGNS], modern[CAMPAIGNS:], setting, Random(draw)
            )
            for name, mail in (tried | others).items():
                shares[name].append(
                    mean(100 * bool(model.suggest(each, {"News"}, PRECISION).folder) for each in mail)
                )
        print(f"Filed after ten drags, {setting}:")
        for name, each in shares.items():
            print(f"  {name:26} {mean(each):5.1f}% (draws from {min(each):.1f} to {max(each):.1f})")
        if setting == "talk-ham stays":
            yield target("Other campaigns' mail filed", mean(shares["campaigns"]), least=80)
            yield target("People's mail filed", mean(shares["people"]), most=1)


def after_ten_drags(talk, campaigns, notices, setting, random):
    """Return the model, and mail from senders that it has not seen."""
    by_owner = defaultdict(list)
    for document in filter(is_held_out, campaigns):
        by_owner[owner_of(document)].append(document)
    dragged = [random.choice(by_owner.pop(owner)) for owner in random.sample(sorted(by_owner), 10)]
    people = sorted({document.sender for document in talk if is_held_out(document)})
    strangers = set(random.sample(people, len(people) // 2))
    stays = [] if setting == "no other lesson" else [each for each in talk if each.sender not in strangers]
    older = {
        "older campaigns stay too": random.sample([each for each in campaigns if not is_held_out(each)], 80),
        "notices stay too": notices[::2],
    }
    for document in older.get(setting, ()):
        stays.insert(random.randrange(len(stays)), document)
    model = FilingModel(RECIPE)
    for document in stays:
        model.learn(document, INBOX, explicit=False)
    for document in dragged:
        model.learn(document, "News", explicit=True)
    return model, {
        "campaigns": [document for mail in by_owner.values() for document in mail],
        "people": [document for document in talk if document.sender in strangers],
        "notices": notices[1::2],
    }


def scale(users):
    """Times are of the processor. As in a pass, the model is mapped anew for each message."""
    mail = [(pack_features(document, {}), folder) for user in users.values() for document, folder in user]
    numbers = {folder: number for number, folder in enumerate(dict.fromkeys(folder for _, folder in mail))}
    names = {f"Folder {number}" for number in range(FOLDERS)}
    model, start = FilingModel(RECIPE), time.process_time()
    for lesson in range(LESSONS):
        packed, folder = mail[lesson % len(mail)]
        model.learn(unpack_features(packed), f"Folder {numbers[folder] % FOLDERS}", explicit=False)
    print(f"A full fit of {LESSONS:,} lessons in {FOLDERS} folders: {time.process_time() - start:.1f} s")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_checkpoint(directory, Header("", {}, [], LESSONS, "", {}), model.export_state())
        documents = [unpack_features(packed) for packed, _ in mail[::20]]
        start = time.process_time()
        for document in documents:
            loaded = FilingModel.from_state(RECIPE, read_checkpoint(directory, verify=False)[1])
            loaded.suggest(document, names, PRECISION, explain=True)
        each = 1000 * (time.process_time() - start) / len(documents)
        yield target("Loading the model and judging a message", each, most=2, unit=" ms")
        yield target("The whole model", (directory / FILE_NAME).stat().st_size / 1e6, most=50, unit=" MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("--only", choices=["folders", "loop", "newsletters", "scale"])
    parser.add_argument("--draws", type=int, default=40)
    arguments = parser.parse_args()
    names = () if arguments.only == "newsletters" else (*FITTED_USERS, *OTHER_USERS)
    users = {name: list(read_filed(arguments.corpora / "enron-folders" / name)) for name in names}
    parts = [folders(users), loop(users), newsletters(arguments.corpora, arguments.draws), scale(users)]
    met = [each for part in parts if arguments.only in (None, part.__name__) for each in part]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
