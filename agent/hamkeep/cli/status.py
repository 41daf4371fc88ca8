"""`status`."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from hamkeep.cli.log import entry_json, who_and_what
from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import print_json, print_table, say
from hamkeep.cli.times import ago, iso, local
from hamkeep.errors import UsageError
from hamkeep.terms import Verdict

if TYPE_CHECKING:
    from hamkeep.app.status import Status
    from hamkeep.config import Config

_MOST_LISTED = 10
_FIRST_RUN = "its first run is learning from your folders"
_RELOAD = "reload the service (`systemctl reload`, or SIGHUP)"


def status(config: ConfigOption = None, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """Show how each account is doing. Exits 1 if one is failing or overdue, or its service has died."""
    from hamkeep.app.reloads import reloads
    from hamkeep.app.status import account_status
    from hamkeep.service.presence import services

    loaded = _load(config)
    accounts, records = loaded.select(account), services(loaded.state_dir)
    brief = len(accounts) > 1 and not as_json
    statuses = {
        each.name: account_status(each, loaded.stale_after, time.time(), records, brief=brief)
        for each in accounts
    }
    reload = reloads(loaded, statuses, records)
    if as_json:
        print_json(
            {
                "running": all(found.running for found in statuses.values()),
                "config_changed": reload.needed,
                "reload_error": "; ".join(reload.errors) or None,
                "accounts": {name: _as_json(name, found) for name, found in statuses.items()},
            }
        )
    else:
        if brief:
            _print_lines(statuses)
        else:
            ((name, found),) = statuses.items()
            say(f"{name}: {found.state}")
            print_table((), _rows(found), indent="  ")
        if reload.needed:
            say(f"{loaded.path} differs from what the service runs; {_RELOAD}")
        for error in reload.errors:
            say(f"The last reload failed, and the old configuration goes on: {error}")
    raise typer.Exit(0 if all(found.healthy for found in statuses.values()) else 1)


def _load(given: Path | None) -> "Config":
    from hamkeep.app.reloads import is_in_use
    from hamkeep.config import config_path, load_config

    try:
        return load_config(given)
    except UsageError as error:
        if not is_in_use(config_path(given)):
            raise
        remedy = f"the service goes on with the old configuration; mend the file, and then {_RELOAD}"
        raise UsageError(*error.args, remedy) from None


def _print_lines(statuses: Mapping[str, "Status"]) -> None:
    ranked = sorted(statuses.items(), key=lambda each: (each[1].healthy, not each[1].error))
    print_table((), [(name, _in_a_word(found), _service(found), _remark(found)) for name, found in ranked])
    tally = Counter(found.state if found.healthy else "failing" for _, found in ranked)
    say(f"{len(ranked):,} accounts: " + ", ".join(f"{count:,} {word}" for word, count in tally.items()))


def _in_a_word(found: "Status") -> str:
    return "overdue" if found.stale and not found.error else found.state


def _service(found: "Status") -> str:
    return "running" if found.running else "not running"


def _remark(found: "Status") -> str:
    if found.error:
        return _error(found)
    if found.synced_at is None:
        return _FIRST_RUN if found.in_first_run else "no sync yet"
    lacking = f"; needs {found.needs}" if found.needs and found.healthy else ""
    return f"last sync {ago(found.synced_at)}{lacking}"


def _error(found: "Status") -> str:
    return f"{found.error} ({ago(found.error_at)})" if found.error_at else f"{found.error}"


def _as_json(name: str, found: "Status") -> dict[str, object]:
    mistakes = found.mistakes
    return {
        "state": found.state,
        "stage": found.stage,
        "learned": found.learned,
        "suspect": {label: found.suspect[label] for label in found.learned},
        "needs": found.needs,
        "running": found.running,
        "healthy": found.healthy,
        "stale": found.stale,
        "first_run": found.in_first_run,
        "last_sync": iso(found.synced_at),
        "last_error": found.error,
        "last_error_at": iso(found.error_at),
        "next_login_after": iso(found.blocked_until),
        "today": {verdict: found.today[verdict] for verdict in Verdict},
        "month": {verdict: found.month[verdict] for verdict in Verdict},
        "mistakes": asdict(mistakes)
        | {
            "ham_lost_rate": mistakes.ham_lost_rate,
            "spam_missed_rate": mistakes.spam_missed_rate,
        },
        "unsure_waiting": found.unsure_waiting,
        "held_waiting": found.held_waiting,
        "may_be_good": [entry_json(name, entry) for entry in found.may_be_good],
    }


def _rows(found: "Status") -> Iterator[tuple[str, str]]:
    if found.error:
        yield "Error", _error(found)
    if found.blocked_until and found.blocked_until > time.time():
        yield "Next try", f"{local(found.blocked_until)}, or now with `hamkeep check`"
    yield "Service", _service(found)
    if not found.readable:
        return
    if found.in_first_run:
        yield "Last sync", f"none yet; {_FIRST_RUN}" + (", and is taking too long" if found.stale else "")
    elif found.synced_at is None:
        yield "Last sync", "never" + ("" if found.error or found.running else "; start it with `hamkeep run`")
    else:
        overdue = "; too long ago" if found.stale and not found.error else ""
        yield "Last sync", f"{local(found.synced_at)} ({ago(found.synced_at)}){overdue}"
    yield "Learned", ", ".join(f"{count:,} {label}" for label, count in found.learned.items())
    if found.suspect:
        counts = ", ".join(f"{found.suspect[label]:,} {label}" for label in found.learned)
        yield "Suspect", f"{counts} look wrongly labelled and are set aside; see `hamkeep lessons --suspect`"
    if found.in_first_run:
        return  # what it needs is not known until it has read them
    if found.state == "learning":
        yield "Needs", f"{found.needs}; until then {found.meanwhile}"
    elif found.needs is None and found.outlook:
        yield "Stage", found.outlook
    if (mistakes := found.mistakes).total:
        yield "Today", _counts(found.today)
        yield "This month", _counts(found.month)
        yield "Ham lost", _corrected(mistakes.ham_lost, mistakes.ham)
        yield "Spam missed", _corrected(mistakes.spam_missed, mistakes.spam)
    if found.unsure_waiting:
        yield "In Unsure", f"{found.unsure_waiting:,} waiting for you to drag to the inbox or to spam"
    if found.held_waiting:
        yield "Held", f"{found.held_waiting:,} from new senders; drag one to the inbox to let its sender in"
    if found.may_be_good:
        yield (
            "May be good",
            f"{len(found.may_be_good):,} that your provider put in the spam folder, likeliest first",
        )
        for entry in found.may_be_good[:_MOST_LISTED]:
            yield "", "  ".join([f"entry {entry.id}", *who_and_what(entry)])


def _counts(verdicts: Mapping[Verdict, int]) -> str:
    return ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in Verdict)


def _corrected(part: int, whole: int) -> str:
    if not part:
        return "not known; you have corrected no such mistake in the last 90 days"
    return f"at least {part:,} of {whole:,} ({part / whole:.2%}), by your corrections in the last 90 days"
