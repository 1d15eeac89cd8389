"""Which of the files that git does not track are source.

Logs, results, venvs and caches often lie in a checkout and change while it is built. They are not source.
"""

import fnmatch
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from tfwizard.system import cache_dir, config_dir, data_dir, folders, state_dir

#: What configure, Bazel, Python and editors leave behind.
_LEFTOVERS = (
    *(".git", ".tf_configure.bazelrc", ".bazelrc.user", "xla_configure.bazelrc", "python_bin_path.sh"),
    *("MODULE.bazel.lock", "__pycache__", "*.pyc", "*.sw[a-p]", "*~", ".#*", "#*#", ".DS_Store", ".tfwizard-*"),
    *("bazel-bin", "bazel-out", "bazel-genfiles", "bazel-testlogs"),
)
_OUTPUTS = ("*.log", "*.out", "*.whl", "*.build.json", "*.orig", "*.rej")
_CREDENTIALS = (
    *(".env", ".env.*", ".envrc", ".netrc", "_netrc", ".git-credentials", ".pypirc", ".npmrc", ".pgpass"),
    *(".ssh", ".aws", ".gnupg", "id_rsa", "id_ecdsa", "id_ed25519"),
)
#: People keep notes, answer files and patches in the top folder, where no rule takes files by a wildcard but code.
_TOP_FOLDER_SOURCE = (
    *("*.c", "*.cc", "*.cpp", "*.cu", "*.h", "*.hpp", "*.inc", "*.proto", "*.py", "*.lds", "configure"),
    *("BUILD", "*.BUILD", "WORKSPACE*", "*.bazel", "*.bzl", "*.bazelrc", ".bazel*", ".gitignore", ".gitmodules"),
    *("requirements*", "LICENSE*", "README*", "AUTHORS", "ACKNOWLEDGMENTS"),
)
#: A folder that holds one of these is a venv, a conda environment, Bazel's output base or a cache.
_FOLDER_MARKS = ("pyvenv.cfg", "conda-meta", "DO_NOT_BUILD_HERE", "CACHEDIR.TAG", "content_addressable", "cas")


@functools.cache
def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


def classify(root: Path, names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split untracked files and folders into the source files and the rest, and drop the leftovers of tools."""
    own_folders = {
        os.path.realpath(path) for path in (cache_dir(), config_dir(), data_dir(), state_dir(), folders().bazel)
    }
    top = os.path.realpath(root)
    is_leftover = _any_of(*_LEFTOVERS).match
    is_never_source = _any_of(*_OUTPUTS, *_CREDENTIALS).match
    source: list[str] = []
    others: list[str] = []

    def visit(folder: str, entries: dict[str, bool]) -> None:
        """Classify a folder's entries. `entries` says of each name whether it is a folder itself."""
        for entry, is_folder in entries.items():
            name = os.path.join(folder, entry)
            path = f"{top}/{name}"
            if is_leftover(entry) or (not folder and entry.startswith("bazel-") and os.path.islink(path)):
                continue
            if is_never_source(entry) or f"{entry}.build.json" in entries or path in own_folders:
                others.append(name)
            elif not is_folder and (folder or _any_of(*_TOP_FOLDER_SOURCE).match(entry)):
                source.append(name)
            elif not is_folder or (not folder and entry.startswith(".")):
                others.append(name)
            elif (inner := _entries(path)).keys().isdisjoint(_FOLDER_MARKS):
                visit(name, inner)
            else:
                others.append(name)

    by_folder: dict[str, dict[str, bool]] = {}
    for name in names:
        folder, entry = os.path.split(name.rstrip("/"))
        by_folder.setdefault(folder, {})[entry] = name.endswith("/")
    for folder, entries in by_folder.items():
        visit(folder, entries)
    return sorted(source), sorted(others)


def in_folder(root: Path) -> tuple[list[str], list[str]]:
    """Return the source files of a folder that has no git, and its other files."""
    return classify(root, [f"{name}/" if is_folder else name for name, is_folder in _entries(str(root)).items()])


def _entries(folder: str) -> dict[str, bool]:
    """Map each name in a folder to whether it is a folder. Skip sockets, pipes and folders that cannot be read."""
    try:
        with os.scandir(folder) as entries:
            return {
                entry.name: entry.is_dir(follow_symlinks=False)
                for entry in entries
                if entry.is_symlink() or entry.is_file() or entry.is_dir()
            }
    except (PermissionError, FileNotFoundError):
        return {}
