"""The files that tfwizard put into a supplied tool's folder, by which it tells them from the user's."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfwizard.system import read_json_table, write_atomic

CONTENTS = "contents.json"


def names_in(folder: Path) -> Iterator[str]:
    """Yield the path from the folder of each file and link, but not the bytecode that Python writes as it runs."""
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        for name in (*files, *links):
            if not (name.endswith(".pyc") and os.path.basename(parent) == "__pycache__"):
                yield os.path.relpath(os.path.join(parent, name), folder)


def record(folder: Path) -> None:
    """Note the hash of each file that is in the folder now."""
    write_atomic(folder / CONTENTS, json.dumps({name: _fingerprint(folder / name) for name in names_in(folder)}))


def recorded(folder: Path) -> dict[str, str]:
    """Return the hashes by file name. A folder that was filled without them has none."""
    return read_json_table(folder / CONTENTS)


def is_as_recorded(folder: Path, name: str, hashes: Mapping[str, str]) -> bool:
    return name in hashes and hashes[name] == _fingerprint(folder / name)


def has_lost_files(folder: Path) -> bool:
    """Tell whether a file of the tool is gone. Python's packages do not count, because pip may have replaced them."""
    names = list(recorded(folder)) or _listed_by_conda(folder)
    return not all(os.path.lexists(folder / name) for name in names if "site-packages" not in name)


def _listed_by_conda(folder: Path) -> list[str]:
    packages = map(read_json_table, folder.glob("conda-meta/*.json"))
    return [name for package in packages for name in package.get("files", ()) if not name.endswith(".pyc")]


def _fingerprint(path: Path) -> str:
    if path.is_symlink():
        return f"-> {os.readlink(path)}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
