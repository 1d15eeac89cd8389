"""Deleting old runs and, on request, old builds. Only what is still as tfwizard left it is deleted."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.findings import Finding
from tfwizard.results import builds, places, rescue, venvs
from tfwizard.results.record import KeptBuild
from tfwizard.runs import configure_backup, locks, store, stray_processes
from tfwizard.runs.run import Run
from tfwizard.system import folders


@dataclass
class Pruned:
    runs: list[str] = field(default_factory=list)
    run_bytes: int = 0
    #: The old results and default venvs that may go, each with its size in bytes.
    builds: dict[Path, int] = field(default_factory=dict)
    #: The old ones that stay, because they are not provably as tfwizard left them.
    changed: list[Path] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def recover(run: Run) -> tuple[int, list[Finding]]:
    """Stop the programs that a dead worker left and undo its unfinished configure. Return their count and findings."""
    source = Path(run.request.source)
    if configure_backup.is_pending(run) or run.status == "interrupted":
        with locks.trying(store.checkout_lock(source)) as is_free:
            if is_free:
                stopped = stray_processes.stop(source)
                findings = configure_backup.restore_checkout(source) or configure_backup.restore(run)
                return stopped, findings
    return 0, []


def prune(keep: int, *, with_builds: bool = False, dry_run: bool = False) -> Pruned:
    """Delete all but the newest `keep` runs and, on request, builds. A run that is still going always stays."""
    runs = store.all_runs()
    pruned = Pruned()
    known = store.all_builds()
    made_here = {*builds.registered(), *(run.id for run in runs)}
    for run in runs[keep:]:
        size = size_of(run.path)
        if not run.alive and (dry_run or _delete_run(run, pruned.findings)):
            pruned.runs.append(run.id)
            pruned.run_bytes += size
    staying = [run for run in runs if run.id not in pruned.runs]
    states = [run.state() for run in staying]
    in_use = [share.outputs.get("venv", {}) for state in states for share in state.pythons.values() or [state]]
    needed = {run.id for run in staying} | {build.run for build in known[:keep]}
    needed |= {run.id for run in store.damaged_runs()}
    needed |= {venv.get("built_by", "") for venv in in_use}
    # A folder that the user named may hold the builds of other people too.
    old = [
        build
        for build in known
        if build.run not in needed and (build.run in made_here or build.path.is_relative_to(folders().builds))
    ]
    delete = with_builds and not dry_run
    with builds.changing() if delete else contextlib.nullcontext():
        _prune_builds(old, pruned, delete=delete)
        if delete:
            builds.remove_patches([build for build in old if build.path in pruned.builds], store.all_builds())
    offered = {venv.get("path") for venv in in_use}
    old_venvs = [
        venv
        for venv in sorted(folders().venvs.glob("*"))
        if places.is_default(venv) and str(venv) not in offered and venvs.build_run(venv) not in needed - {""}
        if any(venv.glob("*"))
    ]
    _prune_venvs(old_venvs, pruned, delete=delete)
    return pruned


def _delete_run(run: Run, findings: list[Finding]) -> bool:
    findings += recover(run)[1]
    with locks.trying(run.lock_path) as is_free:
        if configure_backup.is_pending(run) or not is_free:
            return False
        for folder in store.output_folders(run):
            builds.register(run.id, folder)
        _keep_patches(run)
        # A failed run invites its owner to edit this file.
        if run.answers_path.exists() and run.answers_path.stat().st_mtime > run.request.created:
            copy = rescue.keep_copy(run.answers_path, run.id)
            message = f"The answers of the run {run.id} were edited after it began. They are kept as {copy}."
            findings.append(Code.FILE_COPY_KEPT.warning(message))
        shutil.rmtree(run.path)
    return True


def _keep_patches(run: Run) -> None:
    """Copy a run's patches out before it is deleted, because a record that 1.1 wrote points into the run."""
    if (run.path / "patches").is_dir():
        with builds.changing():
            for build in builds.in_folders(store.output_folders(run)):
                if build.run == run.id and (record := builds.with_kept_patches(build.record)) != build.record:
                    builds.write(build.record_path, record)


def _prune_builds(old: Iterable[KeptBuild], pruned: Pruned, *, delete: bool) -> None:
    for build in old:
        now = builds.read(build.record_path)
        if build.is_image or not now or (now.run, now.record.sha256) != (build.run, build.record.sha256):
            continue
        if build.condition == "changed":
            pruned.changed.append(build.path)
            continue
        pruned.builds[build.path] = size_of(build.path)
        if delete:
            builds.remove(build)


def _prune_venvs(old: Iterable[Path], pruned: Pruned, *, delete: bool) -> None:
    for venv in old:
        if not venvs.is_own(venv):
            pruned.changed.append(venv)
            continue
        pruned.builds[venv] = size_of(venv)
        if delete:
            shutil.rmtree(venv)


def size_of(path: Path) -> int:
    total = 0
    for file in [path, *(Path(folder, name) for folder, _, names in os.walk(path) for name in names)]:
        with contextlib.suppress(OSError):
            total += 0 if file.is_dir() else file.lstat().st_size
    return total
