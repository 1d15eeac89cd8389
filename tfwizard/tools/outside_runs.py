"""Supply a tool for a command that is no run: `verify`, on a machine that lacks the wheel's Python."""

import os
import platform
from collections.abc import Callable
from pathlib import Path

from tfwizard.decide.compat.tool_packages import ARCHITECTURES, PYTHONS
from tfwizard.decide.resolve.tools import source_in
from tfwizard.tools import connection, install, prune
from tfwizard.tools.downloads import DownloadFolder, Reporter, default_folder
from tfwizard.tools.install import own_supplier


def supply_python(version: str, venv: Path, say: Callable[[str], None]) -> str | None:
    if source_in(os.environ) == "installed" or version not in PYTHONS or platform.machine() not in ARCHITECTURES:
        return None
    os.environ.update(connection.variables(os.environ, {}))
    python = own_supplier().python(version)
    install.provide(python, DownloadFolder(default_folder(), Reporter(say)))
    prune.note_user(Path(python.folder), str(venv))
    return python.path
