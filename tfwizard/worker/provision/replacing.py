"""Replace a supplied tool's folder, and carry over whatever the user has put into it.

The old folder waits beside the new one until its files are back, so a run that is killed on the way loses none.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tfwizard.decide.supply import READY
from tfwizard.facts import tool_contents
from tfwizard.facts.tool_contents import CONTENTS
from tfwizard.system import read_optional


def earlier_copy(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.before-repair")


def make_room(folder: Path) -> None:
    """Move a finished folder aside, and delete one that was never finished."""
    was_finished = (folder / READY).exists() or (folder / CONTENTS).exists()
    if was_finished and not earlier_copy(folder).exists():
        folder.rename(earlier_copy(folder))
    shutil.rmtree(folder, ignore_errors=True)


def carry_over(folder: Path) -> None:
    """Move into the finished folder each file of the earlier one that is not known to be tfwizard's own."""
    earlier = earlier_copy(folder)
    if not earlier.exists():
        return
    hashes = tool_contents.recorded(earlier)
    lock = read_optional(earlier / READY)
    if hashes or lock in ("", read_optional(folder / READY)):
        _merge(earlier, folder, "", hashes)
        shutil.rmtree(earlier)
    else:
        # Nothing tells the user's files from those of the other packages, so all are kept and none is mixed in.
        earlier.rename(folder.with_name(f"{folder.name}.earlier-{os.urandom(4).hex()}"))


def _merge(earlier: Path, folder: Path, subfolder: str, hashes: Mapping[str, str]) -> None:
    for entry in os.listdir(earlier / subfolder):
        name = os.path.join(subfolder, entry)
        old = earlier / name
        new = folder / name
        # A mix of the packages that came with Python and those that pip has put in their place would not work.
        if _is_folder(old) and _is_folder(new) and entry != "site-packages":
            _merge(earlier, folder, name, hashes)
        elif name not in (READY, CONTENTS) and (
            _is_folder(old) or not tool_contents.is_as_recorded(earlier, name, hashes)
        ):
            if _is_folder(new):
                shutil.rmtree(new)
            new.unlink(missing_ok=True)
            old.rename(new)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
