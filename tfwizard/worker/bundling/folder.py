"""The folder that a bundle is gathered in. A file appears there whole or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from tfwizard.errors import BlockedError, UsageError
from tfwizard.facts.bundle import ANSWERS, MANIFEST, SOURCE, Entry, Manifest, read_bundle
from tfwizard.results.hashes import sha256
from tfwizard.runs import rescue
from tfwizard.system import write_atomic, writing_to
from tfwizard.workflow.bundles import fault_of

_UNFINISHED = ".tfwizard-unfinished"


class BundleFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        #: The manifest of an earlier run, and those of its files that are still whole.
        self.earlier: Manifest | None = None
        self.whole: dict[str, Entry] = {}

    def begin(self) -> list[str]:
        """Returns what is to be said of the files that were damaged."""
        with contextlib.suppress(BlockedError):
            self.earlier = read_bundle(self.path).manifest
        is_taken = self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir()))
        was_bundle = self.earlier or (self.path / _UNFINISHED).exists() or (self.path / SOURCE).exists()
        if is_taken and not was_bundle:
            raise UsageError(f"{self.path} is neither empty nor a bundle.", "Name a new folder after -o.")
        (self.path / _UNFINISHED).mkdir(parents=True, exist_ok=True)
        notes = []
        for entry in self.earlier.files if self.earlier else ():
            file = self.path / entry.path
            if not (fault := fault_of(self.path, entry)):
                self.whole[entry.path] = entry
            elif file.exists() and (entry.path == ANSWERS or entry.path.startswith("patches/")):
                notes.append(f"{entry.path} was edited. A copy is kept as {rescue.keep_copy(file, 'bundle')}.")
            else:
                notes.append(f"{entry.path} {fault}, and is gathered again.")
                file.unlink(missing_ok=True)
        return notes

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        target, unfinished = self.path / name, self.path / _UNFINISHED / "file"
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
        self.entries[name] = Entry(
            path=name, origin=origin, sha256=sha256(file), size=file.stat().st_size, urls=list(urls)
        )

    def save(self, manifest: Manifest) -> None:
        """The files that an earlier run gathered for other answers go, so that the proof cannot lean on them."""
        write_atomic(self.path / MANIFEST, manifest.model_dump_json(indent=1) + "\n")
        for name in self.whole.keys() - self.entries.keys():
            (self.path / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                os.rmdir((self.path / name).parent)

    def finish(self) -> None:
        shutil.rmtree(self.path / _UNFINISHED)
