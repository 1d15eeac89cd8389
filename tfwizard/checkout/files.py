"""Files as values, so that a change can be worked out in full before any of it is written."""

import contextlib
import os
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tfwizard.checkout import git
from tfwizard.system import write_atomic


@dataclass(frozen=True)
class File:
    #: For a symbolic link, its target.
    content: bytes
    #: As in `st_mode`.
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def git_mode(self) -> str:
        if self.is_link:
            return "120000"
        return "100755" if self.mode & stat.S_IXUSR else "100644"


#: By path within the checkout. None is a file that does not exist.
FilesByName = dict[str, File | None]


class ConflictError(Exception):
    """Two changes to a file conflict."""


def read(path: str | Path) -> File | None:
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return File(os.readlink(os.fsencode(path)), mode)
    if not stat.S_ISREG(mode):
        return None
    with open(path, "rb", buffering=0) as file:
        return File(file.read(), mode)


def write(root: Path, name: str, file: File | None) -> None:
    path = root / name
    existed = path.is_file()
    if file is None or file.is_link or path.is_symlink():
        path.unlink(missing_ok=True)
    if file is None:
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (root / folder).rmdir()
    elif file.is_link:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(file.content))
    else:
        write_atomic(path, file.content, stat.S_IMODE(file.mode))
        if existed:
            # The umask is for new files.
            path.chmod(stat.S_IMODE(file.mode))


def merge(current: File | None, old: File | None, new: File | None) -> File | None:
    """Apply the change from `old` to `new` to the current file, keeping its other changes, or raise ConflictError."""
    if current in (old, new):
        return new
    if old == new:
        return current
    if current and old and current.content == old.content and not new:
        return None
    if current and new and current.content == new.content and not old:
        return current
    if not (current and old and new) or any(file.is_link for file in (current, old, new)):
        raise ConflictError
    mode = new.mode if current.mode == old.mode else current.mode
    if current.content in (old.content, new.content):
        return File(new.content, mode)
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as scratch:
        for name, file in {"current": current, "old": old, "new": new}.items():
            Path(scratch, name).write_bytes(file.content)
        if not git.git(Path(scratch), "merge-file", "current", "old", "new").ok:
            raise ConflictError
        return File(Path(scratch, "current").read_bytes(), mode)
