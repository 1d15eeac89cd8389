"""The store of kept builds, which finds, places, moves and deletes each of them with its record."""

import contextlib
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfwizard.results import hashes, places
from tfwizard.results.record import EARLIER, SUFFIX, BuildRecord, KeptBuild, parse, record_path
from tfwizard.system import data_dir, folders, read_optional, state_dir, write_atomic


def read(path: Path) -> KeptBuild | None:
    return parse(path, read_optional(path))


def write(path: Path, record: BuildRecord) -> None:
    write_atomic(path, json.dumps(record.to_json(), indent=2) + "\n")
    copy_record_into(path.with_name(path.name.removesuffix(SUFFIX)))


def copy_record_into(result: Path) -> None:
    """Put a copy of its record into a result that is a folder, if the record still describes it."""
    build = read(record_path(result))
    if result.is_dir() and build and build.condition == "kept":
        write_atomic(result / record_path(result).name, record_path(result).read_bytes())


def records_in(folders: Iterable[Path]) -> list[Path]:
    patterns = (f"*{SUFFIX}", f"{EARLIER}/*/*{SUFFIX}")
    paths = {path.resolve(): path for folder in folders for pattern in patterns for path in folder.glob(pattern)}
    return list(paths.values())


def in_folders(folders: Iterable[Path]) -> list[KeptBuild]:
    """Return the builds that have a record in these folders, newest first."""
    return sorted(filter(None, map(read, records_in(folders))), key=age_order, reverse=True)


def age_order(build: KeptBuild) -> tuple[str, float]:
    # A record's time is in whole seconds.
    return build.record.made, build.path.stat().st_mtime if build.path.exists() else 0


def locate(first_record: Path, run: str) -> KeptBuild | None:
    """Find a run's build, where it was put or where it has moved since."""
    if first_record.parent.parent.name == EARLIER:
        first_record = first_record.parents[2] / first_record.name
    moved = first_record.parent.glob(f"{EARLIER}/*/*{SUFFIX}")
    paths = [first_record, *(path for path in moved if path.name == first_record.name)]
    found = [build for build in map(read, paths) if build and build.run == run]
    # A move that was cut off leaves a record in both places, and a run that built again has two results.
    return max(found, key=lambda build: (os.path.lexists(build.path), age_order(build)), default=None)


def _index() -> Path:
    return data_dir() / "kept/folders"


def register(run: str, folder: Path) -> None:
    """Remember where a run put its result, so that it can be found after the run is deleted."""
    if folder.parent != folders().builds:
        write_atomic(_index() / run, os.fsencode(folder))


def registered() -> dict[str, Path]:
    return {note.name: Path(os.fsdecode(note.read_bytes())) for note in _index().glob("[!.]*")}


@contextlib.contextmanager
def changing() -> Iterator[None]:
    """Hold the lock for changing kept builds, since runs in different checkouts may name the same folder."""
    lock = state_dir() / "locks/builds"
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _patch_folder(sha256: str) -> Path:
    return data_dir() / "kept/patches" / re.sub(r"\W", "_", sha256)


def with_kept_patches(record: BuildRecord) -> BuildRecord:
    """Copy a build's patches to where they outlast its run, and return the record with their new paths."""
    paths = []
    for name in record.answers.get("source.patches", ()):
        original = Path(name)
        if not original.is_file():
            paths.append(str(original))
            continue
        digest = hashes.sha256(original)
        copy = _patch_folder(digest) / original.name
        if hashes.condition(copy, digest) != "kept":
            write_atomic(copy, original.read_bytes(), 0o600)
        paths.append(str(copy))
    return record.model_copy(update={"answers": record.answers | {"source.patches": paths}}) if paths else record


def remove_patches(removed: Iterable[KeptBuild], staying: Iterable[KeptBuild]) -> None:
    """Delete the copies of the patches that only the removed builds used."""
    needed = {patch.sha256 for build in staying for patch in build.record.patches}
    for patch in (patch for build in removed for patch in build.record.patches if patch.sha256 not in needed):
        folder = _patch_folder(patch.sha256)
        for copy in folder.glob("*"):
            if hashes.condition(copy, patch.sha256) == "kept":
                copy.unlink()
        with contextlib.suppress(OSError):
            folder.rmdir()


def make_room(result: Path, run: str, digest: str | None) -> Path | None:
    """Move whatever has a new result's name to `earlier/RUN/`, with its record, and return its new path."""
    record = record_path(result)
    old = read(record)
    if not (os.path.lexists(result) or os.path.lexists(record)):
        return None
    if old and old.run == run and (not os.path.lexists(result) or hashes.sha256(result) == digest):
        # An earlier attempt of the same run got this far.
        return None
    name = re.sub(r"[^\w-]", "_", old.run) if old else f"before-{run}"
    moved = result.parent / EARLIER / name / result.name
    number = 1
    if old and (twin := read(record_path(moved))) and twin.run == old.run and not os.path.lexists(result):
        record.unlink()
        return moved
    while os.path.lexists(moved) or (not old and os.path.lexists(record_path(moved))):
        number += 1
        moved = result.parent / EARLIER / f"{name}-{number}" / result.name
    moved.parent.mkdir(parents=True, exist_ok=True)
    # In this order, a file is never beside another's record and never without its own.
    if old:
        write(record_path(moved), old.record if old.is_image else old.record.model_copy(update={"result": str(moved)}))
    elif os.path.lexists(record):
        record.rename(record_path(moved))
    if os.path.lexists(result):
        result.rename(moved)
        copy_record_into(moved)
    record.unlink(missing_ok=True)
    return moved


def bring_back(build: KeptBuild) -> Path | None:
    """Put a displaced build in its usual place again, and return the new path of the one that was there."""
    place = build.usual_path
    moved = make_room(place, f"not-{build.run}", None)
    write(record_path(place), build.record.model_copy(update={"result": str(place)}))
    build.path.rename(place)
    copy_record_into(place)
    build.record_path.unlink()
    with contextlib.suppress(OSError):
        build.path.parent.rmdir()
    return moved


def remove(build: KeptBuild) -> None:
    """Delete a result and its record, and any of tfwizard's folders that this leaves empty."""
    if build.path.is_dir() and not build.path.is_symlink():
        shutil.rmtree(build.path)
    build.path.unlink(missing_ok=True)
    build.record_path.unlink(missing_ok=True)
    folder = build.path.parent
    with contextlib.suppress(OSError):
        while EARLIER in (folder.name, folder.parent.name) or places.is_default(folder):
            folder.rmdir()
            folder = folder.parent
