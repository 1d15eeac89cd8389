"""The folder that a bundle is gathered in. An earlier bundle stays as it is until the new one is proven."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from tfwizard.bundle.checks import fault_of
from tfwizard.bundle.manifest import ANSWERS, MANIFEST, SOURCE, BundleFile, Manifest, read_bundle
from tfwizard.errors import BlockedError, UsageError
from tfwizard.results import rescue
from tfwizard.results.hashes import sha256
from tfwizard.system import link_or_copy, write_atomic, writing_to

_UNFINISHED = ".tfwizard-unfinished"


class BundleFolder:
    def __init__(self, destination: Path) -> None:
        self.destination = destination
        #: Where the bundle is gathered and proven. It is on the destination's disk, so no file is copied twice.
        self.path = destination / _UNFINISHED / "bundle"
        self.entries: dict[str, BundleFile] = {}
        #: The manifest of an earlier run, and those of its files that are still intact.
        self.earlier: Manifest | None = None
        self.intact: dict[str, BundleFile] = {}

    @property
    def _earlier_files(self) -> list[BundleFile]:
        return self.earlier.files if self.earlier else []

    def begin(self) -> list[str]:
        """Reuse the intact files of an earlier bundle, and return a message for each of its other files."""
        destination = self.destination
        with contextlib.suppress(BlockedError):
            self.earlier = read_bundle(destination).manifest
        is_taken = destination.exists() and (not destination.is_dir() or any(destination.iterdir()))
        was_bundle = self.earlier or (destination / _UNFINISHED).exists() or (destination / SOURCE).exists()
        if is_taken and not was_bundle:
            raise UsageError(f"{destination} is neither empty nor a bundle.", "Name a new folder after -o.")
        self.path.mkdir(parents=True, exist_ok=True)
        notes = []
        for entry in self._earlier_files:
            file = destination / entry.path
            if not (fault := fault_of(destination, entry)):
                self.intact[entry.path] = entry
                self._take_over(entry.path)
            elif file.exists() and (entry.path == ANSWERS or entry.path.startswith("patches/")):
                notes.append(f"{entry.path} was edited. A copy is kept as {rescue.keep_copy(file, 'bundle')}.")
            else:
                notes.append(f"{entry.path} {fault}, and is gathered again.")
        return notes

    def _take_over(self, name: str) -> None:
        """Link to the earlier bundle's file. That is safe because a file here is only ever replaced, never edited."""
        link = self.path / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link_or_copy(self.destination / name, link)

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        target = self.path / name
        unfinished = self.destination / _UNFINISHED / "file"
        target.parent.mkdir(parents=True, exist_ok=True)
        with writing_to(target), unfinished.open("wb") as file:
            yield file
        unfinished.replace(target)

    def copy(self, file: Path, name: str) -> None:
        with self.writing(name) as target, file.open("rb") as content:
            shutil.copyfileobj(content, target)

    def write(self, name: str, content: bytes, origin: str) -> None:
        with self.writing(name) as file:
            file.write(content)
        self.add(name, origin)

    def add(self, name: str, origin: str, urls: Sequence[str] = ()) -> None:
        """List a file in the manifest."""
        file = self.path / name
        self.entries[name] = BundleFile(
            path=name, origin=origin, sha256=sha256(file), size=file.stat().st_size, urls=list(urls)
        )

    def save(self, manifest: Manifest) -> None:
        """Write the manifest, and delete every file that it does not list, so that the proof cannot depend on one."""
        self.entries = {entry.path: entry for entry in manifest.files}
        for file in list(self.path.rglob("*")):
            if file.is_file() and str(file.relative_to(self.path)) not in self.entries:
                file.unlink()
        write_atomic(self.path / MANIFEST, manifest.model_dump_json(indent=1) + "\n")

    def finish(self) -> None:
        """Put the proven bundle in place of the earlier one."""
        for name in (*self.entries, MANIFEST):
            (self.destination / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).replace(self.destination / name)
        for entry in self._earlier_files:
            if entry.path not in self.entries:
                (self.destination / entry.path).unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    os.rmdir((self.destination / entry.path).parent)
        shutil.rmtree(self.destination / _UNFINISHED)
