"""Free the supplied tools and the downloads that nothing needs any more."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from tfwizard.decide.actions import Plan
from tfwizard.decide.compat.tool_packages import READY
from tfwizard.results import hashes
from tfwizard.runs import locks
from tfwizard.runs.pruning import size_of
from tfwizard.runs.run import Run
from tfwizard.system import cache_dir, data_dir, read_optional
from tfwizard.tools import conda, contents, downloads, install

_USERS = "used-by"


def note_user(folder: Path, venv: str) -> None:
    """Keep a tool for as long as this venv exists."""
    if venv not in read_optional(folder / _USERS).splitlines():
        with (folder / _USERS).open("a") as file:
            file.write(f"{venv}\n")


def needed_by(runs: Iterable[Run]) -> set[str]:
    folders: set[str] = set()
    for run in runs:
        with contextlib.suppress(FileNotFoundError, ValueError):
            folders.update(supply.folder for supply in Plan.model_validate_json(run.plan_path.read_bytes()).supplies)
    return folders


def free(needed: Collection[str], *, delete: bool = True) -> dict[Path, int]:
    """Delete the tools that no run and no venv needs, with their downloads, and return the bytes of each folder."""
    freed = {}
    kept_hashes = set()
    busy = False
    for lock in [*cache_dir().glob("tools/*.lock"), *data_dir().glob("tools/*.lock")]:
        folder = lock.with_suffix("")
        with locks.trying(lock) as is_free:
            if not is_free:
                busy = True
            elif str(folder) in needed or _may_have_user(folder) or _may_hold_users_files(folder):
                kept_hashes.update(read_optional(folder / READY).split())
            elif folder.is_dir():
                freed[folder] = size_of(folder)
                if delete:
                    (folder / READY).unlink(missing_ok=True)
                    (folder / contents.CONTENTS).unlink(missing_ok=True)
                    shutil.rmtree(folder)
    if not busy and not any(map(locks.is_held, cache_dir().glob("bazel/*.lock"))):
        freed |= _free_downloads(kept_hashes, delete=delete)
    return freed


def _free_downloads(kept_hashes: set[str], *, delete: bool) -> dict[Path, int]:
    folder = downloads.default_folder()
    unused = [path for path in folder.glob("files/*") if path.name not in kept_hashes]
    size = sum(map(size_of, [*unused, conda.index_folder()]))
    if delete:
        for path in (*unused, conda.index_folder()):
            shutil.rmtree(path, ignore_errors=True)
        for lock in folder.glob("locks/*"):
            if not kept_hashes.issuperset(read_optional(lock).split()):
                lock.unlink()
    return {folder: size} if size else {}


def _may_have_user(folder: Path) -> bool:
    # Anybody can make a venv of a Python, anywhere, and that leaves no trace in its folder.
    is_python = folder.name.startswith("python-") and (folder / READY).exists()
    return is_python or any(map(os.path.exists, read_optional(folder / _USERS).splitlines()))


def _may_hold_users_files(folder: Path) -> bool:
    """Tell whether a finished folder has any file that no hash shows to be as tfwizard left it."""
    if install.earlier_copy(folder).exists():
        return True
    recorded = contents.recorded(folder)
    if not recorded:
        return (folder / READY).exists()
    names = set(hashes.names_in(folder)) - {READY, contents.CONTENTS, _USERS}
    return not all(hashes.is_as_recorded(folder, name, recorded) for name in names)
