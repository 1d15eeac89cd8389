"""Remove what Bazel may have made from a file that changed while it ran.

Bazel hashes a source file once. If the file is edited later in the build and then put back, Bazel takes whatever it
compiled from the edit for up to date, in this build and in every later one.
"""

import os
from collections.abc import Collection
from pathlib import Path

from tfwizard.system import read_optional


def remove(checkout: Path, changed: Collection[str], since_ns: int) -> int:
    """Remove the outputs written after `since_ns` that may depend on the changed files, and return their number."""
    # A compiler may have seen a file under another path, through a repository or an include prefix.
    names = {os.path.basename(name) for name in changed}
    roots = [root for kind in ("bin", "genfiles") for root in checkout.glob(f"bazel-out/*/{kind}")]
    stale = []
    for root in roots:
        for folder, subfolders, files in os.walk(root):
            subfolders[:] = [name for name in subfolders if not name.endswith(".runfiles")]
            paths = (Path(folder, name) for name in files)
            new = (path for path in paths if not path.is_symlink() and path.stat().st_ctime_ns >= since_ns)
            stale += [path for path in new if _may_depend_on(path, names)]
    for path in stale:
        # Bazel makes a folder read-only if the whole of it is an output.
        path.parent.chmod(path.parent.stat().st_mode | 0o200)
        path.unlink()
    return len(stale)


def _may_depend_on(output: Path, names: set[str]) -> bool:
    """Ask the list of inputs that a compiler leaves beside an object. Any other output may depend on anything."""
    inputs = read_optional(output.with_suffix(".d"))
    return not inputs or any(name in inputs for name in names)
