"""The versions of the C and C++ libraries. A program that was linked against newer ones does not start."""

import os
import re
from functools import cache
from pathlib import Path

from tfwizard.machine.cuda import loader_dirs
from tfwizard.machine.search import ask, inside
from tfwizard.versions import numbers, series


def glibc() -> str:
    """Return the system's glibc version, or an empty string if it has another C library."""
    try:
        return series(os.confstr("CS_GNU_LIBC_VERSION"))
    except (OSError, ValueError):
        return ""


def libstdcxx() -> str:
    """Return the GLIBCXX version of the system's libstdc++, such as 3.4.30, or an empty string if there is none."""
    files = (file for folder in loader_dirs() for file in inside(folder, "libstdc++.so.6"))
    return next(filter(None, (_newest_version(file, "GLIBCXX") for file in files)), "")


def linked_by(compiler: str, library: str, prefix: str) -> str:
    """Return the newest symbol version in the copy of a library that this compiler links against, if it is known."""
    file = ask(compiler, f"-print-file-name={library}").stdout.strip()
    return _newest_version(os.path.realpath(file), prefix) if os.path.isabs(file) else ""


@cache
def _newest_version(library: str, prefix: str) -> str:
    try:
        versions = re.findall(rb"%s_(\d[.\d]*)\0" % prefix.encode(), Path(library).read_bytes())
    except (OSError, ValueError):
        return ""
    return max((version.decode() for version in versions), key=numbers, default="")
