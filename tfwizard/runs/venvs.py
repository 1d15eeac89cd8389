"""Which build a venv holds, and whether a default one is still as tfwizard left it."""

import hashlib
import json
import re
import zipfile
from pathlib import Path

from tfwizard.runs import places
from tfwizard.system import data_dir, read_json_table, read_optional, write_atomic

_SITE_FOLDERS = "lib*/python*/site-packages"


def _installed_record(venv: Path, wheel: Path) -> Path | None:
    """pip's list of the files that it installed under this wheel's name and version."""
    wanted = "-".join(wheel.name.split("-")[:2]).lower() + ".dist-info"
    records = venv.glob(f"{_SITE_FOLDERS}/*.dist-info/RECORD")
    return next((record for record in records if record.parent.name.lower() == wanted), None)


def _file_hashes(record: str) -> set[str]:
    # pip rewrites the first line of a script.
    return set(re.findall(r"^(?!.*\.data/scripts/).*,(sha\d+=[\w-]+)", record, re.MULTILINE))


def holds(venv: Path, wheel: Path) -> bool:
    """Two builds have the same name and version, so only the hashes of their files tell them apart."""
    record = _installed_record(venv, wheel)
    if not record:
        return False
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(r"[^/]*\.dist-info/RECORD", name)]
            hashes = _file_hashes(archive.read(names[0]).decode())
    except (OSError, ValueError, IndexError, zipfile.BadZipFile):
        return False
    return bool(hashes) and hashes <= _file_hashes(read_optional(record))


def is_taken_over(venv: Path, wheel: Path, installed: float) -> bool:
    """Whether something else has taken the place of a wheel that was installed at that time."""
    record = _installed_record(venv, wheel)
    if not record:
        return any(venv.glob(_SITE_FOLDERS))
    # Events are timed to the millisecond.
    return record.stat().st_mtime > installed + 0.001 and not holds(venv, wheel)


def _listing(venv: Path) -> str:
    """A hash of each file's name, size and change time. Python writes its bytecode whenever it runs."""
    entries = []
    for path in venv.rglob("*"):
        is_bytecode = path.parent.name == "__pycache__" and path.suffix == ".pyc"
        if not is_bytecode and (path.is_symlink() or not path.is_dir()):
            status = path.lstat()
            entries.append((str(path), status.st_size, status.st_ctime_ns))
    return hashlib.sha256(repr(sorted(entries)).encode()).hexdigest()


def _note(venv: Path) -> Path:
    return data_dir() / "kept/venvs" / venv.name


def mark_own(venv: Path, build_run: str) -> None:
    """Note that all in this default venv is tfwizard's, and which run built its wheel."""
    write_atomic(_note(venv), json.dumps({"run": build_run, "listing": _listing(venv)}))


def is_own(venv: Path) -> bool:
    if not places.is_default(venv) or venv.is_symlink():
        return False
    return not any(venv.glob("*")) or read_json_table(_note(venv)).get("listing") == _listing(venv)


def build_run(venv: Path) -> str:
    return str(read_json_table(_note(venv)).get("run", ""))
