"""Supply a tool for a command that is no run: `verify`, on a machine that lacks the wheel's Python."""

import os
import platform
from collections.abc import Callable
from pathlib import Path

from tfwizard.decide.resolve.tools import source_in
from tfwizard.decide.supply import ARCHITECTURES, PYTHONS
from tfwizard.worker.provision import cleanup, connection, tools
from tfwizard.worker.provision.actions import own_supplier
from tfwizard.worker.provision.downloads import Downloads, Reporter, default_folder


def supply_python(version: str, venv: Path, say: Callable[[str], None]) -> str | None:
    if source_in(os.environ) == "installed" or version not in PYTHONS or platform.machine() not in ARCHITECTURES:
        return None
    os.environ.update(connection.variables(os.environ, {}))
    python = own_supplier().python(version)
    tools.provide(python, Downloads(default_folder(), Reporter(say)))
    cleanup.note_user(Path(python.folder), str(venv))
    return python.path
