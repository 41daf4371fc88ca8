"""A story is a generator. It acts as the user, and at each `yield` says all that the next pass does.

Whatever it does not mention must stay exactly as it was: every message's folder, bytes, flags and date,
and the lesson log.
"""

import itertools
import shutil
from collections import Counter
from contextlib import contextmanager
from typing import NamedTuple

from imapclient import SEEN

from tests.support.agent import key_of
from tests.support.proxy import WRITES

NOTHING = ()


class Move(NamedTuple):
    raw: bytes
    source: str
    target: str
    seen: bool | None = None  # True or False if it is also made read or unread


class Lesson(NamedTuple):
    key: bytes
    label: str | None
    inferred: bool
    certain: bool = True


def moves(raw, target, source="INBOX", *, seen=None):
    return (Move(raw, source, target, seen),)


def learns(raw, label, *, inferred=False):
    return (Lesson(key_of(raw), label, inferred),)


def may_learn(raw, label):
    """An inferred lesson that the learning policy is free to refuse."""
    return (Lesson(key_of(raw), label, inferred=True, certain=False),)


def retracts(raw):
    return (Lesson(key_of(raw), None, inferred=False),)


def play(story, agent):
    """Each pass does what the story says by the fewest commands, and a second one changes nothing."""
    for effects in story(agent.user, agent):
        with expecting(agent, effects):
            agent.run()
            _check_writes(agent, [effect for effect in effects if isinstance(effect, Move)])
            log = agent.lesson_log()
            agent.run()
            assert agent.proxy.writes() == []
            assert agent.lesson_log() == log


def play_cut(story, agent, cuts):
    """Cut each pass at each of its steps in turn, and resume. Returns how many cuts that made."""
    user, count = agent.user, 0
    for effects in story(user, agent):
        mail, log = user.snapshot(), agent.lesson_log()
        with saved(agent) as rewind:
            for cut in cuts:
                for step in itertools.count():
                    sent = len(agent.proxy.all_commands)
                    if was_cut := cut(agent, step):
                        agent.run()
                    wrote = any(command.name in WRITES for command in agent.proxy.all_commands[sent:])
                    note = f"{cut.__name__} {step}"
                    _check_mail(user, mail, user.snapshot() if wrote else mail, effects, note)
                    _check_lessons(agent, log, effects, note)
                    rewind(server_too=wrote)
                    if not was_cut:
                        break
                    count += 1
        agent.run()
    return count


@contextmanager
def saved(agent):
    """Yields a function that puts the state, and the server, back as they are now."""
    user, state = agent.user, agent.database_file.parent

    def rewind(*, server_too):
        shutil.rmtree(state)
        shutil.copytree(copy, state)
        if server_too:
            with user.away():
                user.server.restore()

    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    copy = shutil.copytree(state, state.with_name("saved"))
    with user.away():
        user.server.save()
    yield rewind
    shutil.rmtree(copy)


@contextmanager
def expecting(agent, effects=NOTHING, note=""):
    """Over the block, the mailbox and the lesson log change by these effects and no others."""
    mail, log = agent.user.snapshot(), agent.lesson_log()
    yield
    _check_mail(agent.user, mail, agent.user.snapshot(), effects, note)
    _check_lessons(agent, log, effects, note)


def _check_lessons(agent, log, effects, note):
    now = agent.lesson_log()
    assert now[: len(log)] == log, note
    learned = Counter(Lesson(key, label, source.inferred) for key, label, source in now[len(log) :])
    lessons = [effect for effect in effects if isinstance(effect, Lesson)]
    learned -= Counter(lesson._replace(certain=True) for lesson in lessons if not lesson.certain)
    assert learned == Counter(lesson for lesson in lessons if lesson.certain), note


def _check_mail(user, before, after, effects, note):
    moved = [effect for effect in effects if isinstance(effect, Move)]
    expected = Counter(map(_anywhere, before))
    for move in moved:
        copies = (stored for stored in before if stored.live and stored.folder == move.source)
        stored = next(stored for stored in copies if stored.original == move.raw)
        expected[_anywhere(stored)] -= 1
        flags = {None: stored.flags, True: stored.flags | {SEEN}, False: stored.flags - {SEEN}}[move.seen]
        expected[_anywhere(stored._replace(folder=move.target, flags=flags))] += 1
        if "UIDPLUS" in user.server.knobs.hidden:  # the original is left for the user's client to expunge
            expected[_anywhere(stored._replace(flags=stored.flags | {b"\\Deleted"}))] += 1
    found = Counter(map(_anywhere, after))
    assert found == expected, f"{note}\nmissing: {list(expected - found)}\nsurplus: {list(found - expected)}"
    touched = {move.raw for move in moved}
    assert {stored for stored in before if stored.original not in touched} <= set(after), note


def _anywhere(stored):
    return stored._replace(uid=0)


def _check_writes(agent, moved):
    hidden = agent.user.server.knobs.hidden
    if "MOVE" not in hidden:
        each = ["MOVE"]
    else:
        each = ["COPY", "STORE"] if "UIDPLUS" in hidden else ["COPY", "STORE", "EXPUNGE"]
    sent = Counter(command.name for command in agent.proxy.sent("MOVE", "COPY", "STORE", "EXPUNGE"))
    assert sent == Counter(each * len(moved) + ["STORE" for move in moved if move.seen is not None])
