"""The folder of `downloads.cache`, in which checkouts and users share downloads."""

import contextlib
from pathlib import Path

_BY_HASH = "content_addressable/sha256"
#: The folders to which every user adds.
_COMMON = ("files", "locks", "pip", "bazel", "bazel/content_addressable", f"bazel/{_BY_HASH}")


def for_bazel(cache: Path) -> Path:
    return cache / "bazel"


def cached_file(repository_cache: Path, sha256: str) -> Path:
    """Return where a repository cache of Bazel's keeps the download with this hash."""
    return repository_cache / _BY_HASH / sha256 / "file"


def bazel_files(cache: Path) -> list[tuple[str, Path]]:
    """Return the SHA-256 and the path of each of Bazel's downloads in the cache."""
    return [(file.parent.name, file) for file in for_bazel(cache).glob(f"{_BY_HASH}/*/file")]


def prepare(cache: Path) -> dict[str, str]:
    """Create the cache's common folders with its own permissions, whatever the umask, and return pip's variables."""
    # `check` reports a cache that cannot be written.
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        for folder in (cache / name for name in _COMMON):
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                folder.chmod(cache.stat().st_mode & 0o7777)
    return {"PIP_CACHE_DIR": str(cache / "pip")}
