"""The results of `hamkeep evaluate --filing`, put into words and tables."""

from collections.abc import Mapping

from hamkeep.lab.filing import WARM_UP, FilingEvaluation
from hamkeep.lab.findings import Results, Section, counted, percent
from hamkeep.lab.metrics import share
from hamkeep.training.filing_model import INBOX, FolderRecord


def of_filing(name: str, evaluation: FilingEvaluation) -> Results:
    total, folders = evaluation.counted, evaluation.folders
    measures = {
        "first_choice": ("First choice right", evaluation.first_choice, total),
        "first_three": ("Among the first three", evaluation.first_three, total),
        "by_sender": ("Right by the sender's last folder", evaluation.by_sender, total),
        "filed": ("Filed", evaluation.filed, total),
        "right": ("Right, of those filed", evaluation.right, evaluation.filed),
    }
    summary = Section(
        "Each message's folder is predicted, and then learned",
        rows=[(title, counted(part, whole)) for title, part, whole in measures.values()],
        remark=f"The {total:,} messages after the first {WARM_UP} are counted, and a folder that had not "
        "been seen yet counts as an error. Mail is filed as it would be with filing_precision = "
        f"{evaluation.precision:g}, going only by the mail before it.",
    )
    data = {
        "corpus": name,
        "messages": WARM_UP + total,
        "counted": total,
        "filing_precision": evaluation.precision,
        **{key: part for key, (_, part, _) in measures.items()},
        "rates": {key: share(part, whole) for key, (_, part, whole) in measures.items()},
        "folders": folder_data(folders),
    }
    title = f"{name}: {WARM_UP + total:,} messages in {len(folders):,} folder{'s' * (len(folders) != 1)}"
    return Results(title, [summary, folder_section(folders)], data)


def folder_section(records: Mapping[str, FolderRecord]) -> Section:
    """Return a row for each folder, the fullest first. `records` may be a model's own `record`."""
    rows = [
        (
            name,
            f"{lessons:,}",
            "-" if name == INBOX else f"{filed:,}",
            counted(right, filed),
            percent(None if name == INBOX else share(right, lessons)),
        )
        for name, (lessons, filed, right) in sorted(
            records.items(), key=lambda item: (-item[1].lessons, item[0])
        )
    ]
    return Section("By folder", ("Folder", "Messages", "Filed there", "Rightly", "Share of its mail"), rows)


def folder_data(records: Mapping[str, FolderRecord]) -> dict[str, dict[str, int]]:
    """Return the same for --json."""
    return {name: record._asdict() for name, record in records.items()}
