"""Take all of tfwizard's own changes out of a checkout."""

from dataclasses import dataclass
from pathlib import Path

from tfwizard.checkout import ledger
from tfwizard.checkout.read import read_tree
from tfwizard.decide.plan import xla
from tfwizard.system import write_atomic
from tfwizard.text import count
from tfwizard.workflow.start import claim_checkout


@dataclass(frozen=True)
class Undone:
    restored: list[Path]
    #: A sentence for each kind of change.
    summary: list[str]


def undo(source: Path) -> Undone:
    """Take tfwizard's changes out of a checkout, unless a run is using it."""
    path = read_tree(source).path
    with claim_checkout(path, "undo"):
        return take_out(path)


def take_out(path: Path) -> Undone:
    """Take tfwizard's changes out of a checkout whose lock the caller holds."""
    update = ledger.work_out(path, [])
    ledger.carry_out(path, update)
    restored = [path / name for name in update.writes]
    summary = [f"Restored {count(len(restored), 'file')} that patches had changed."] if restored else []
    file = path / xla.BUILD_FILE
    before = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
    if (after := xla.without_line(before, xla.LINE)) != before:
        write_atomic(file, after)
        restored.append(file)
        summary.append(f"Took the line out of {file}.")
    return Undone(sorted(set(restored)), summary)
