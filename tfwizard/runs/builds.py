"""Kept builds. The record beside each result is the truth about it, so a build outlives its run."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfwizard.runs import locks, places
from tfwizard.runs.hashes import sha256
from tfwizard.system import data_dir, folders, read_optional, state_dir, write_atomic
from tfwizard.versions import series

SUFFIX = ".build.json"
#: Where in a folder that the user named a result goes when a later one takes its name.
EARLIER = "earlier"


@dataclass(frozen=True)
class KeptBuild:
    record_path: Path
    record: dict[str, Any]

    @property
    def run(self) -> str:
        return str(self.record["run"])

    @property
    def answers(self) -> dict[str, Any]:
        return dict(self.record["answers"])

    @property
    def is_image(self) -> bool:
        """An image is in the container engine's store, and has only its record here."""
        return self.record["sha256"] is None

    @property
    def path(self) -> Path:
        return self.record_path.with_name(self.record_path.name.removesuffix(SUFFIX))

    @property
    def result(self) -> str | None:
        """Its path, or the image's name if its record has one."""
        return self.record.get("result") if self.is_image else str(self.path)

    @property
    def condition(self) -> str:
        """kept, changed or missing."""
        if self.is_image:
            return "missing" if self.record_path.parent.parent.name == EARLIER else "kept"
        try:
            return "kept" if sha256(self.path) == self.record["sha256"] else "changed"
        except OSError:
            # What cannot be read is not provably as it was left.
            return "changed" if os.path.lexists(self.path) else "missing"

    @property
    def product(self) -> str:
        if self.is_image:
            return "image"
        if self.path.suffix == ".whl":
            return "wheel"
        return str(self.answers.get("package.product") or "server")

    def to_json(self) -> dict[str, Any]:
        condition, proof = self.condition, self.record.get("verify") or {}
        return {
            "path": self.result,
            "sha256": self.record["sha256"],
            "run": self.run,
            "release": release_of(str(self.record.get("project", ""))),
            "product": self.product,
            "python": series((self.record.get("tools") or {}).get("python")) or None,
            "platform": self.answers.get("gpu.platform"),
            "capabilities": self.answers.get("gpu.capabilities", []),
            "outcome": proof.get("outcome") if condition == "kept" else condition,
            "made": self.record.get("made"),
            "record": str(self.record_path),
        }


def release_of(title: str) -> str:
    """The version in a tree's name, or the name where it has none."""
    return found[0] if (found := re.search(r"(?<= )\d+\.\d\S*", title)) else title


def record_path(result: Path) -> Path:
    return result.with_name(result.name + SUFFIX)


def read(path: Path) -> KeptBuild | None:
    return parse(path, read_optional(path))


def parse(path: Path, text: str) -> KeptBuild | None:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        return None
    shape = {"run": str, "answers": dict, "sha256": str | None, "verify": dict | None, "tools": dict}
    if isinstance(record, dict) and all(key in record and isinstance(record[key], kind) for key, kind in shape.items()):
        return KeptBuild(path, record)
    return None


def write(path: Path, record: dict[str, Any]) -> None:
    write_atomic(path, json.dumps(record, indent=2) + "\n")
    copy_record_into(path.with_name(path.name.removesuffix(SUFFIX)))


def copy_record_into(result: Path) -> None:
    """A folder is handed on whole, so it carries its record. Only the record that describes it goes there."""
    build = read(record_path(result))
    if result.is_dir() and build and build.condition == "kept":
        write_atomic(result / record_path(result).name, record_path(result).read_bytes())


def in_folders(folders: Iterable[Path]) -> list[KeptBuild]:
    """Newest first."""
    patterns = (f"*{SUFFIX}", f"{EARLIER}/*/*{SUFFIX}")
    paths = {path.resolve(): path for folder in folders for pattern in patterns for path in folder.glob(pattern)}
    found = [build for path in paths.values() if (build := read(path))]
    # A record's time is in whole seconds.
    return sorted(found, key=lambda build: (str(build.record.get("made")), _made_at(build)), reverse=True)


def _made_at(build: KeptBuild) -> float:
    return build.path.stat().st_mtime if build.path.exists() else 0


def locate(first_record: Path, run: str) -> KeptBuild | None:
    """A run's build, where it was put or where it has moved since."""
    moved = first_record.parent.glob(f"{EARLIER}/*/*{SUFFIX}")
    paths = [first_record, *(path for path in moved if path.name == first_record.name)]
    found = [build for build in map(read, paths) if build and build.run == run]
    # A move that was cut off leaves a record in both places.
    return min(found, key=lambda build: not os.path.lexists(build.path), default=None)


def _index() -> Path:
    return data_dir() / "kept/folders"


def register(run: str, folder: Path) -> None:
    """Remember where a run put its result, for when the run is gone."""
    if folder.parent != folders().builds:
        write_atomic(_index() / run, os.fsencode(folder))


def registered() -> dict[str, Path]:
    return {note.name: Path(os.fsdecode(note.read_bytes())) for note in _index().glob("[!.]*")}


def changing() -> contextlib.AbstractContextManager[int]:
    """One change to kept builds at a time: runs in different checkouts may name the same folder."""
    return locks.waiting(state_dir() / "locks/builds")


def make_room(result: Path, run: str, digest: str | None) -> Path | None:
    """Move what has a new result's name to `earlier/RUN/`, with its record, and return its new path."""
    record, old = record_path(result), read(record_path(result))
    if not (os.path.lexists(result) or os.path.lexists(record)):
        return None
    if old and old.run == run and (not os.path.lexists(result) or sha256(result) == digest):
        # An earlier attempt of the same run got this far.
        return None
    name = re.sub(r"[^\w-]", "_", old.run) if old else f"before-{run}"
    moved, number = result.parent / EARLIER / name / result.name, 1
    if old and (twin := read(record_path(moved))) and twin.run == old.run and not os.path.lexists(result):
        record.unlink()
        return moved
    while os.path.lexists(moved) or (not old and os.path.lexists(record_path(moved))):
        number += 1
        moved = result.parent / EARLIER / f"{name}-{number}" / result.name
    moved.parent.mkdir(parents=True, exist_ok=True)
    # In this order, a file is never beside another's record and never without its own.
    if old:
        write(record_path(moved), old.record | ({} if old.is_image else {"result": str(moved)}))
    elif os.path.lexists(record):
        record.rename(record_path(moved))
    if os.path.lexists(result):
        result.rename(moved)
        copy_record_into(moved)
    record.unlink(missing_ok=True)
    return moved


def remove(build: KeptBuild) -> None:
    """Delete a result and its record, and the folders of tfwizard's that this leaves empty."""
    if build.path.is_dir() and not build.path.is_symlink():
        shutil.rmtree(build.path)
    build.path.unlink(missing_ok=True)
    build.record_path.unlink(missing_ok=True)
    folder = build.path.parent
    with contextlib.suppress(OSError):
        while EARLIER in (folder.name, folder.parent.name) or places.is_default(folder):
            folder.rmdir()
            folder = folder.parent
