"""What compiled files say of themselves, and what they need of the system that runs them."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from tfwizard.versions import numbers

_MARK = re.compile(rb"<tfwizard (\w+)=([ -=?-~]*)>")


def marks(file: Path) -> dict[str, str]:
    """Read the facts that a probe's source has the compiler write into it."""
    return {name.decode(): value.decode().strip() for name, value in _MARK.findall(file.read_bytes())}


def compiled_files(result: Path) -> Iterator[IO[bytes]]:
    """Open each shared library in a wheel or a folder in turn, or else the one file that is named."""
    if result.suffix == ".whl" and zipfile.is_zipfile(result):
        with zipfile.ZipFile(result) as wheel:
            for name in (name for name in wheel.namelist() if ".so" in name):
                # Every step back in a compressed file would unpack it again from its start.
                with wheel.open(name) as member, tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(member, copy)
                    copy.seek(0)
                    yield copy
        return
    files = result.rglob("*.so*") if result.is_dir() else [result]
    for file in files:
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                yield stream


def sections(stream: IO[bytes]) -> dict[str, tuple[int, int]]:
    """Find where each section begins and ends. A file that is not ELF has none."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf: Any = ELFFile(stream)
        return {part.name: (part["sh_offset"], part["sh_offset"] + part["sh_size"]) for part in elf.iter_sections()}
    except ELFError:
        return {}


@dataclass(frozen=True)
class SharedLibrary:
    soname: str
    needed: tuple[str, ...]
    #: The folders in which it looks for those, with $ORIGIN as it is written.
    search_path: tuple[str, ...]
    #: Such as `gcc 11.3.0`. Empty where the library was stripped of that note.
    compiler: str
    #: The symbol versions that it needs, such as GLIBC_2.17.
    versions: tuple[str, ...]


def shared_library(file: Path) -> SharedLibrary:
    """Describe a shared library. Raise ValueError for a file that is not one."""
    with file.open("rb") as stream:
        return read_elf(stream, file)


def read_elf(stream: IO[bytes], file: Path) -> SharedLibrary:
    # Imported here, because only a run that delivers something needs it.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf: Any = ELFFile(stream)
        tags = [tag for section in elf.iter_sections("SHT_DYNAMIC") for tag in section.iter_tags()]
        needs = [entries for section in elf.iter_sections("SHT_GNU_verneed") for _, entries in section.iter_versions()]
        versions = tuple(entry.name for entries in needs for entry in entries)
        comment = elf.get_section_by_name(".comment")
        notes = comment.data().decode(errors="replace") if comment else ""
    except ELFError as error:
        raise ValueError(f"{file} is not a shared library: {error}") from None

    def values(name: str) -> list[str]:
        return [getattr(tag, name) for tag in tags if hasattr(tag, name)]

    return SharedLibrary(
        soname=next(iter(values("soname")), file.name),
        needed=tuple(values("needed")),
        search_path=tuple(folder for path in values("runpath") or values("rpath") for folder in path.split(":")),
        compiler=_compiler(notes),
        versions=versions,
    )


def _compiler(notes: str) -> str:
    # The C library's start-up files add the note of the gcc that built them, so two of gcc's say nothing.
    if clang := re.search(r"clang version (\d[\d.]*)", notes):
        return f"clang {clang[1]}"
    versions = set(re.findall(r"GCC: \([^\0]*\) (\d[\d.]*)", notes))
    return f"gcc {versions.pop()}" if len(versions) == 1 else ""


_LIBRARIES = {"GLIBC": "glibc", "GLIBCXX": "libstdcxx"}


@dataclass
class Needs:
    #: The newest symbol version that any file needs of `glibc` and of `libstdcxx`.
    versions: dict[str, str] = field(default_factory=dict)
    #: The folders in which its files look for libraries.
    search_path: set[str] = field(default_factory=set)


def needs_of(result: Path) -> Needs:
    """Work out what a wheel, a folder or a program needs of the system that runs it."""
    needs = Needs()
    for stream in compiled_files(result):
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
