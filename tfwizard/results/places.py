"""The default output folders and venvs, and how a run claims one."""

import os
from pathlib import Path

from tfwizard.system import folders


def is_default(path: Path) -> bool:
    return bool(folders().default_name(path))


def claim(path: Path) -> Path:
    """Create and return the next free default folder. Two runs that try at once get different ones."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        place = folders().next_free(path, os.path.lexists)
        try:
            place.mkdir()
        except FileExistsError:
            continue
        return place


def siblings(path: Path) -> list[Path]:
    """List every place that builds with the same answers may have been given."""
    if not (name := folders().default_name(path)):
        return [path]
    return [place for place in sorted(path.parent.glob("*")) if folders().default_name(place) == name]
