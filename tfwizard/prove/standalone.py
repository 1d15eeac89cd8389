"""What a result needs of the system that runs it, read from each of its compiled files."""

from dataclasses import dataclass, field
from pathlib import Path

from tfwizard.prove.binaries import compiled_files, read_elf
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
