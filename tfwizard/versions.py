"""Versions as integer tuples: vendor strings such as `7.7.1- (@non-git)` defeat stricter parsers."""

import re
from functools import lru_cache

Version = tuple[int, ...]
_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9})*")


@lru_cache(4096)
def numbers(text: str | None) -> Version:
    """Return the first dotted number in the text, or () if it has none."""
    found = _NUMBER.search(text or "")
    return tuple(int(part) for part in found[0].split(".")) if found else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


@lru_cache(4096)
def series(text: str | None, parts: int = 2) -> str:
    """Shorten a version to its first parts, such as `12.5.1` to `12.5`."""
    return dotted(numbers(text)[:parts])


def agree(first: str | None, second: str | None) -> bool:
    """Say whether two versions are equal as far as both go, as `8` and `8.1.1` are."""
    left = numbers(first)
    right = numbers(second)
    return bool(left and right) and left[: len(right)] == right[: len(left)]


@lru_cache(4096)
def within(text: str | None, lowest: str = "", highest: str = "") -> bool:
    """Say whether a version lies in a range that includes both ends. An upper end of `2.17` includes 2.17.1."""
    version = numbers(text)
    top = numbers(highest)
    return bool(version) and (*version, 0, 0) >= numbers(lowest) and version[: len(top)] <= top
