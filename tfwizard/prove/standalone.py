"""What a result needs of the system that runs it, read from each of its compiled files."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from tfwizard.prove.binaries import read_elf
from tfwizard.versions import numbers

_LIBRARIES = {"GLIBC": "glibc", "GLIBCXX": "libstdcxx"}


@dataclass
class Needs:
    #: The newest symbol version that any file needs of `glibc` and of `libstdcxx`.
    versions: dict[str, str] = field(default_factory=dict)
    #: The folders in which its files look for libraries.
    search_path: set[str] = field(default_factory=set)


def needs_of(result: Path) -> Needs:
    """`result` is a wheel, a folder or a program."""
    needs = Needs()
    for stream in _compiled_files(result):
        try:
            library = read_elf(stream, result)
        except ValueError:
            continue
        needs.search_path.update(filter(None, library.search_path))
        for prefix, _, version in (name.partition("_") for name in library.versions):
            name = _LIBRARIES.get(prefix)
            if name and version[:1].isdigit() and numbers(version) > numbers(needs.versions.get(name)):
                needs.versions[name] = version
    return needs


def _compiled_files(result: Path) -> Iterator[IO[bytes]]:
    if result.suffix == ".whl" and zipfile.is_zipfile(result):
        with zipfile.ZipFile(result) as wheel:
            for name in (name for name in wheel.namelist() if ".so" in name):
                # Every step back in a compressed file would unpack it again from its start.
                with wheel.open(name) as member, tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(member, copy)
                    copy.seek(0)
                    yield copy
        return
    for file in result.rglob("*.so*") if result.is_dir() else [result]:
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                yield stream
