"""What installing a wheel will ask pip for, learnt before that wheel is built."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from tfwizard.checkout.tensorflow import PIP_PACKAGE
from tfwizard.checkout.tree import Tree
from tfwizard.decide.actions import Bazel, Install
from tfwizard.errors import TfwizardError
from tfwizard.system import probe
from tfwizard.worker import bazel
from tfwizard.worker.context import Context

_SCRIPT = Path(__file__).parent / "scripts/read_requirements.py"


def of_install(context: Context, tree: Tree, build: Bazel, install: Install) -> list[str]:
    if tree.project == "sample":
        # It has no setup.py, and is built in seconds.
        bazel.perform(context, build)
        with zipfile.ZipFile(next((tree.path / tree.result_dir).glob(install.pattern))) as wheel:
            (about,) = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
            return [*(PathDistribution(about).requires or ()), *install.limits]
    setup = tree.path / PIP_PACKAGE / "setup.py"
    if not setup.exists():
        # From 2.20 on a small rule writes it, with the versions of NVIDIA's packages.
        bazel.perform(context, build.model_copy(update={"targets": [f"//{PIP_PACKAGE}:setup_py"]}))
        setup = tree.path / "bazel-bin" / PIP_PACKAGE / "setup.py"
    return [*read_setup(setup, install.python, install.extra), *install.limits]


def read_setup(setup: Path, python: str, extra: str) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as empty:
        output = probe(python, "-E", _SCRIPT, setup, timeout=60, cwd=empty)
    try:
        declared = json.loads(output.stdout.splitlines()[-1])
    except (ValueError, IndexError):
        message = f"Cannot learn from {setup} what the wheel needs: {output.text[-300:]}"
        raise TfwizardError(message, "Set install.enabled = false, and bring its packages yourself.") from None
    extras = {name.replace("_", "-"): packages for name, packages in declared["extras"].items()}
    return list(_flattened([declared[""], extras.get(extra, [])]))


def _flattened(requirements: Any) -> Iterator[str]:
    for item in filter(None, requirements):
        yield from [item] if isinstance(item, str) else _flattened(item)
