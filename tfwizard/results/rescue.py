"""Copies of what tfwizard had to displace and cannot prove its own. Nothing ever deletes them."""

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.findings import Finding
from tfwizard.results import hashes
from tfwizard.system import data_dir, write_atomic, writing_to


def rescued_dir() -> Path:
    return data_dir() / "rescued"


@contextlib.contextmanager
def _new_place(name: str, label: str) -> Iterator[Path]:
    rescued_dir().mkdir(parents=True, exist_ok=True)
    reason = re.sub(r"[^A-Za-z0-9._-]+", "-", label)[:80]
    folder = Path(tempfile.mkdtemp(dir=rescued_dir(), prefix=f"{time.strftime('%Y%m%d-%H%M%S')}-{reason}-"))
    try:
        with writing_to(folder):
            yield folder / name
    except OSError:
        # A part of a file must not pass for the file.
        shutil.rmtree(folder, ignore_errors=True)
        raise


def keep_copy(path: Path, label: str) -> Path:
    """Copy a file or a folder to a new private place, and return the copy. The label says why, in that place's name."""
    with _new_place(path.name, label) as copy:
        if path.is_dir():
            shutil.copytree(path, copy, symlinks=True)
        else:
            shutil.copy2(path, copy)
    return copy


def keep_bytes(path: Path, content: bytes, label: str) -> Path:
    """Save what a file used to hold in a new private place, as `keep_copy` does, and return the copy."""
    with _new_place(path.name, label) as copy:
        write_atomic(copy, content)
    return copy


def mark_own(path: Path) -> None:
    """Note that this file's content is tfwizard's, so that it needs no copy when it is replaced."""
    hashes.note_own_content(path)


def keep_unless_own(path: Path, content: bytes, label: str) -> list[Finding]:
    """Keep a copy of content that is being replaced, unless tfwizard wrote it, and report where it is."""
    if not content or hashes.is_own_content(path, content):
        return []
    copy = keep_bytes(path, content, label)
    message = f"{path} was replaced, and tfwizard had not written what it held. That is kept as {copy}."
    return [Code.FILE_COPY_KEPT.warning(message, "Delete the copy if you do not need it.")]


def replace(path: Path, content: bytes, label: str, mode: int | None = None) -> list[Finding]:
    """Write one of tfwizard's own files, and keep a copy of the old one if someone has edited it."""
    before = path.read_bytes() if os.path.isfile(path) else None
    if before == content and (mode is None or path.stat().st_mode & 0o700 == mode & 0o700):
        return []
    findings = []
    if before and before != content:
        findings = keep_unless_own(path, before, label)
    write_atomic(path, content, mode)
    mark_own(path)
    return findings
