"""`hamkeep check`."""

import sys

import typer

from hamkeep.cli.options import AccountOption, ConfigOption, JsonOption
from hamkeep.cli.output import print_json, print_table, say
from hamkeep.cli.questions import wrapped

_FEW = 5  # accounts. Trying to file one's mail takes some seconds


def check(config: ConfigOption = None, account: AccountOption = None, as_json: JsonOption = False) -> None:
    """Test the configuration, the login, the folders and what is stored.

    Each failure comes with its remedy. Nothing is moved or created.
    """
    from hamkeep.config import load_config
    from hamkeep.setup.diagnosis import Diagnosis, Result
    from hamkeep.setup.logins import describe_roles

    settings = load_config(config)
    chosen = settings.select(account)
    diagnoses = {each.name: Diagnosis(each, settings, try_filing=len(chosen) <= _FEW) for each in chosen}
    if as_json:
        reports = {}
        for name, diagnosis in diagnoses.items():
            checks = [finding._asdict() for finding in diagnosis.findings()]
            roles = diagnosis.layout.roles if diagnosis.layout else {}
            reports[name] = {"ok": not diagnosis.exit_code, "checks": checks, "folders": roles}
        print_json({"config": str(settings.path), "accounts": reports})
    else:
        say(f"Checking {settings.path}")
        for name, diagnosis in diagnoses.items():
            say()
            say(name)
            for finding in diagnosis.findings():
                result = finding.result.upper() if finding.result == Result.FAILED else finding.result
                for line in wrapped(finding.detail, sys.stdout, f"  {result:<7}  {finding.check:<13}  "):
                    say(line)
            if diagnosis.layout:
                say()
                rows = describe_roles(diagnosis.layout, every_folder=True)
                print_table(("Role", "Meaning", "Folders"), rows, indent="  ")
        failing = [name for name, diagnosis in diagnoses.items() if diagnosis.exit_code]
        say()
        say(f"Failing: {', '.join(failing)}." if failing else "Ready to run.")
    raise typer.Exit(max(diagnosis.exit_code for diagnosis in diagnoses.values()))
