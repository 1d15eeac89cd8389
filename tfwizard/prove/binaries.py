"""What a compiled file says of itself."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

_MARK = re.compile(rb"<tfwizard (\w+)=([ -=?-~]*)>")
_FATBIN_MAGIC = struct.pack("<IH", 0xBA55ED50, 1)
_FATBIN_HEADER = struct.Struct("<6xHQ")
#: The kind of an entry, the sizes of its header and its code, and its capability.
_FATBIN_ENTRY = struct.Struct("<H2xIQ12xI")
_PTX = 1


def marks(file: Path) -> dict[str, str]:
    """The facts that a probe's source has the compiler write into it."""
    return {name.decode(): value.decode().strip() for name, value in _MARK.findall(file.read_bytes())}


def fatbin(file: Path) -> bytes:
    """The GPU code in an object file, in the form that the driver loads. Empty if there is none."""
    data = file.read_bytes()
    start = data.find(_FATBIN_MAGIC)
    return data[start : start + sum(_FATBIN_HEADER.unpack_from(data, start))] if start >= 0 else b""


def gpu_code(image: bytes) -> Iterator[str]:
    """`sm_86` for each piece of machine code in a fatbin, and `compute_86` for each piece of PTX."""
    offset = _FATBIN_HEADER.unpack_from(image)[0] if image else 0
    while offset + _FATBIN_ENTRY.size <= len(image):
        kind, header_size, code_size, capability = _FATBIN_ENTRY.unpack_from(image, offset)
        yield f"{'compute' if kind == _PTX else 'sm'}_{capability}"
        offset += max(header_size + code_size, _FATBIN_ENTRY.size)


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
    """Raises ValueError for a file that is no shared library."""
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
