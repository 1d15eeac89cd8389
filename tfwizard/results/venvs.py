"""Which build a venv holds, and whether a default venv is still as tfwizard left it."""

import base64
import csv
import json
import re
import zipfile
from pathlib import Path

from tfwizard.results import builds, hashes, places
from tfwizard.results.record import KeptBuild
from tfwizard.system import data_dir, read_json_table, read_optional, state_of, write_atomic

_SITE_FOLDERS = "lib*/python*/site-packages"


def _installed_record(venv: Path, wheel: Path) -> Path | None:
    """Find pip's list of the files that it installed under this wheel's name and version."""
    wanted = "-".join(wheel.name.split("-")[:2]).lower() + ".dist-info"
    records = venv.glob(f"{_SITE_FOLDERS}/*.dist-info/RECORD")
    return next((record for record in records if record.parent.name.lower() == wanted), None)


def _file_hashes(record: str) -> set[str]:
    # pip rewrites the first line of a script.
    return set(re.findall(r"^(?!.*\.data/scripts/).*,(sha\d+=[\w-]+)", record, re.MULTILINE))


def _wheel_record(wheel: Path) -> str:
    """Return the wheel's own list of its files, or an empty string if it cannot be read."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(r"[^/]*\.dist-info/RECORD", name)]
            return archive.read(names[0]).decode()
    except (OSError, ValueError, IndexError, zipfile.BadZipFile):
        return ""


def holds(venv: Path, wheel: Path) -> bool:
    """Say whether this very wheel is installed, by the hashes in pip's list, since two builds may share a version."""
    record = _installed_record(venv, wheel)
    if not record:
        return False
    wanted = _file_hashes(_wheel_record(wheel))
    return bool(wanted) and wanted <= _file_hashes(read_optional(record))


def difference(venv: Path, wheel: Path) -> str:
    """Say how the installed files differ from the wheel's, or return an empty string if they do not.

    If the wheel is not at hand, they are compared with pip's list alone.
    """
    record = _installed_record(venv, wheel)
    if not record:
        return "it is not installed there"
    if wheel.exists() and not holds(venv, wheel):
        return "another build is installed there"
    for row in csv.reader(read_optional(record).splitlines()):
        # Another package may own a script of the same name, as tensorboard does.
        if len(row) == 3 and row[1].startswith("sha256=") and not row[0].startswith("../"):
            recorded = base64.urlsafe_b64decode(row[1].removeprefix("sha256=") + "==").hex()
            if (state := hashes.condition(record.parents[1] / row[0], recorded)) != "kept":
                return f"{row[0]} is {state}"
    return ""


def installed_from(venv: Path, wheel: Path) -> str:
    """Return the SHA-256 of the wheel that pip installed under this one's name, if pip noted it."""
    record = _installed_record(venv, wheel)
    origin = read_optional(record.with_name("direct_url.json")) if record else ""
    return found[1] if (found := re.search(r'sha256(?:=|": ?")([0-9a-f]{64})', origin)) else ""


def is_taken_over(venv: Path, wheel: Path, installed: float) -> bool:
    """Say whether something else has replaced a wheel that was installed at the given time."""
    record = _installed_record(venv, wheel)
    if not record:
        return any(venv.glob(_SITE_FOLDERS))
    # Events are timed to the millisecond.
    return record.stat().st_mtime > installed + 0.001 and not holds(venv, wheel)


def _note(venv: Path) -> Path:
    return data_dir() / "kept/venvs" / venv.name


def mark_own(venv: Path, build_run: str) -> None:
    """Note that everything in this default venv is tfwizard's, and which run built its wheel."""
    write_atomic(_note(venv), json.dumps({"run": build_run, "sha256": hashes.sha256(venv)}))


def is_own(venv: Path) -> bool:
    if not places.is_default(venv) or venv.is_symlink():
        return False
    recorded = read_json_table(_note(venv)).get("sha256")
    return not any(venv.glob("*")) or bool(recorded and hashes.condition(venv, recorded) == "kept")


def build_run(venv: Path) -> str:
    return str(read_json_table(_note(venv)).get("run", ""))


def note_proven(venv: Path, build: KeptBuild) -> None:
    """Remember the proven build that an install is about to replace."""
    note = {"record": str(build.record_path), "run": build.run}
    write_atomic(state_of("venvs", venv), json.dumps(note), 0o600)


def last_proven(venv: Path) -> KeptBuild | None:
    note = read_json_table(state_of("venvs", venv))
    build = builds.locate(Path(note["record"]), note["run"]) if {"record", "run"} <= note.keys() else None
    return build if build and build.is_proven else None
