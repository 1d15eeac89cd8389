"""The packages that API generation imports from the build's Python, found without running it."""

import re
from collections.abc import Iterator
from pathlib import Path

from tfwizard.checkout.common import workspace_text
from tfwizard.system import read_optional

_ROOTS = ("tensorflow.python", "tensorflow.python.modules_with_exports")
#: Only imports in the first column always run.
_IMPORT = re.compile(r"^(?:import ([\w.]+)|from ([\w.]+) import (\w+|\*))", re.MULTILINE)
_DOCSTRING = re.compile(r'"""[\s\S]*?"""')


def _imports(checkout: Path, module: str) -> Iterator[str]:
    base = checkout.joinpath(*module.split("."))
    text = read_optional(base.with_suffix(".py")) or read_optional(base / "__init__.py")
    for plain, package, name in _IMPORT.findall(_DOCSTRING.sub("", text)):
        yield from (plain,) if plain else (package, f"{package}.{name}")


def outside_packages(checkout: Path) -> list[str]:
    """Those that TensorFlow always imports, and that the workspace does not download."""
    seen, pending = set(_ROOTS), list(_ROOTS)
    while pending:
        new = set(_imports(checkout, pending.pop())) - seen
        seen |= new
        pending += [module for module in new if module.startswith("tensorflow.")]
    # A download is named like absl_py, six_archive or com_google_protobuf.
    downloads = "_".join(re.findall(r'(?:name = "|load\("//third_party/)(\w+)', workspace_text(checkout)))
    packages = {module.partition(".")[0] for module in seen} - {"tensorflow", ""}
    return sorted(package for package in packages if f"_{package}_" not in f"_{downloads}_")
