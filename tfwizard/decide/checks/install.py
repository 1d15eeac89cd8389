"""Checks of the folder and the venv that the result goes into."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from packaging.utils import canonicalize_name

from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.decide.checks import remedies
from tfwizard.decide.compat import tool_versions
from tfwizard.decide.compat.releases import NUMPY_1_UNTIL
from tfwizard.decide.compat.tool_packages import NEEDED_AT_RUN_TIME
from tfwizard.findings import Finding
from tfwizard.keys import Fix, Key
from tfwizard.machine.facts import Python, at
from tfwizard.steps import Step
from tfwizard.versions import agree, series, within

KEY: Final = "install.venv"
_PROVIDERS = (
    "tensorflow",
    "tensorflow-cpu",
    "tensorflow-gpu",
    "tensorflow-rocm",
    "tensorflow-aarch64",
    "intel-tensorflow",
    "tf-nightly",
    "tf-nightly-cpu",
    "tf-nightly-gpu",
)


def output(build: Build) -> Iterator[Finding]:
    key: Key = "package.output"
    folder = build.answers.package.output
    has_checkout = build.tree.present or build.answers.source.ref
    if folder and has_checkout and Path(folder).is_relative_to(build.tree.path):
        message = f"{folder} is inside the checkout, where a later build would take the wheel for an input."
        yield Code.OUTPUT_UNUSABLE.error(message, "Name a folder outside it.", reset=key, blocks="package")
    else:
        yield from remedies.unwritable(build, key, "package")


def executable_disks(build: Build) -> Iterator[Finding]:
    """Report a folder from which the build must start programs, and whose disk forbids that."""
    if build.builds_image:
        return
    folders = build.surroundings.folders
    venv = build.answers.install.venv
    is_default_venv = bool(venv and folders.default_name(Path(venv)))
    supplies_data = any(supply.kind in NEEDED_AT_RUN_TIME for supply in build.supplies)
    # Each is a folder, what moves it, and the first step that needs it.
    places: list[tuple[str | Path, str, Step]] = [(folders.cache, "XDG_CACHE_HOME", "tools")]
    if supplies_data or is_default_venv:
        places.append((folders.venvs, "XDG_DATA_HOME", "tools" if supplies_data else "install"))
    if venv and not is_default_venv:
        places.append((venv, KEY, "install"))
    for folder, setting, step in places:
        if (disk := build.disk(folder)) and not disk.runs_programs:
            message = f"No program can run from {folder}, because that disk is mounted noexec."
            yield Code.OUTPUT_UNUSABLE.error(message, f"Set {setting} to a folder on another disk.", blocks=step)


def obstacles(target: Python, python_version: str, package: str) -> Iterable[Finding]:
    """Report why a wheel for this Python, with this name, must not go into an existing environment."""
    if not agree(target.version, series(python_version)):
        message = f"The wheel is for Python {series(python_version)}, and {target.path} is {series(target.version)}."
        remedy = "Name a venv of that Python, or a new one."
        yield Code.WHEEL_TAG_MISMATCH.error(message, remedy, reset=KEY, blocks="install")
    name = canonicalize_name(package)
    others = [provider for provider in _PROVIDERS if provider in target.packages and provider != name]
    if others and name.startswith(("tensorflow", "tf-")):
        message = f"{target.prefix} holds {', '.join(others)}. Beside {name} they would overwrite each other's files."
        remedy = f"Name a new venv, or run `{target.path} -m pip uninstall {' '.join(others)}`."
        yield Code.PACKAGES_MIXED.error(message, remedy, reset=KEY, blocks="install")


def venv(build: Build) -> Iterator[Finding]:
    folder = build.answers.install.venv
    python = build.python
    if not folder or not python:
        return
    target = at(build.machine.pythons, f"{folder}/bin/python")
    disk = build.disk(folder)
    if target:
        yield from obstacles(target, python.version, build.answers.package.name or build.tree.project)
        if within(build.tree.tensorflow, "", NUMPY_1_UNTIL) and tool_versions.is_numpy_2(target.packages.get("numpy")):
            message = f"{build.tree.name} cannot load under the NumPy 2 in {folder}, so the install will downgrade it."
            yield Code.NUMPY_ABI_MISMATCH.warning(message, "To keep it, name a new venv.", reset=KEY)
    elif disk and (disk.occupied or not disk.writable):
        message = f"{folder} {'holds files but no working Python' if disk.occupied else 'cannot be written'}."
        yield Code.VENV_UNAVAILABLE.error(message, "Name a venv, or a new folder.", key=KEY, blocks="install")
    elif not python.makes_venvs:
        remedy = f"{remedies.how_to_get_venv(build, python)}, or name an existing one in {KEY}."
        fix: Fix = {"install.enabled": False}
        yield Code.VENV_UNAVAILABLE.error(
            f"{python.path} cannot make a venv.",
            remedy,
            key=KEY,
            fix=fix,
            blocks="install",
            needs_root=remedies.venv_needs_root(python),
        )
