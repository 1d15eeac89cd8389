"""This module tells by its SHA-256 whether a file or a folder is still as tfwizard left it."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Literal

from tfwizard.system import cache_dir, read_optional, write_atomic

#: Below this, to read a file is as quick as to look its hash up.
_CACHED_FROM_BYTES = 8 << 20

FileCondition = Literal["kept", "changed", "missing"]


def condition(path: Path, recorded: str, delivered_as: str = "") -> FileCondition:
    try:
        return "kept" if sha256(path, delivered_as) == recorded else "changed"
    except OSError:
        # What cannot be read is not provably as it was left.
        return "changed" if os.path.lexists(path) else "missing"


def sha256(path: Path, delivered_as: str = "") -> str:
    """For a folder, this hashes a line `HASH  NAME` for each file, sorted by name. A link counts as `-> TARGET`."""
    if not path.is_dir():
        return _of_file(path)
    # A folder that was renamed since still holds its record under the old name.
    own_record = path / f"{delivered_as or path.name}.build.json"
    entries = {os.fsencode(entry.relative_to(path)): entry for entry in path.rglob("*") if entry != own_record}
    digest = hashlib.sha256()
    for name, entry in sorted(entries.items()):
        # Python writes its bytecode whenever it runs.
        if entry.parent.name == "__pycache__" and entry.suffix == ".pyc":
            continue
        if entry.is_symlink():
            digest.update(b"-> %s  %s\n" % (os.fsencode(os.readlink(entry)), name))
        elif entry.is_file():
            digest.update(b"%s  %s\n" % (_of_file(entry).encode(), name))
    return digest.hexdigest()


def _of_file(path: Path) -> str:
    status = path.stat()
    # Any write moves the change time, and no program can set it back.
    cached = cache_dir() / "hashes" / f"{status.st_dev}-{status.st_ino}-{status.st_size}-{status.st_ctime_ns}"
    is_large = status.st_size >= _CACHED_FROM_BYTES
    if is_large and (known := read_optional(cached)):
        return known
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if is_large:
        with contextlib.suppress(OSError):
            write_atomic(cached, digest)
    return digest
