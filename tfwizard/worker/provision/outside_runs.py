"""Supply a tool for a command that is no run: `verify`, on a machine that lacks the wheel's Python."""

import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tfwizard.decide.resolve.tools import SOURCE_VARIABLE
from tfwizard.decide.supply import ARCHITECTURES, PYTHONS
from tfwizard.worker.provision import cleanup, tools
from tfwizard.worker.provision.actions import own_supplier
from tfwizard.worker.provision.downloads import Downloads, default_folder


@dataclass(frozen=True)
class _Lines:
    say: Callable[[str], None]

    def log(self, line: str) -> None:
        self.say(line)

    def progress(self, what: str, done: int, total: int) -> None:
        """The line before the download gives its size."""


def supply_python(version: str, venv: Path, say: Callable[[str], None]) -> str | None:
    is_allowed = os.environ.get(SOURCE_VARIABLE, "").strip().lower() != "installed"
    if not (is_allowed and version in PYTHONS and platform.machine() in ARCHITECTURES):
        return None
    python = own_supplier().python(version)
    tools.provide(python, Downloads(default_folder(), _Lines(say)))
    cleanup.note_user(Path(python.folder), str(venv))
    return python.path
