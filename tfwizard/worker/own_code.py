"""Run the worker from a copy of tfwizard, so that an upgrade during a build of hours does not pull files away."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tfwizard.system import link_or_copy

_INSTALLED = Path(__file__).parents[1]


@contextmanager
def copied_to(folder: Path) -> Iterator[None]:
    """Take every module and script that is not loaded yet from a copy in this folder, which is deleted afterwards."""
    shutil.rmtree(folder, ignore_errors=True)
    try:
        # An installer deletes a file before it writes the new one, so a hard link keeps the old content.
        shutil.copytree(_INSTALLED, folder, copy_function=link_or_copy)
    except OSError:
        # The disk is full, which the attempt itself reports.
        shutil.rmtree(folder, ignore_errors=True)
    else:
        for name, module in list(sys.modules.items()):
            package, *subfolders = name.split(".")
            if package == "tfwizard" and hasattr(module, "__path__"):
                module.__path__ = [str(folder.joinpath(*subfolders))]
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
