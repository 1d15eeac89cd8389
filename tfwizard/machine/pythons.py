"""Pythons: the system's, venvs, conda's and pyenv's."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from tfwizard.machine.facts import Fact, Python
from tfwizard.machine.search import ask, describe_all, distinct, expand, from_environment, inside, on_path
from tfwizard.system import is_program, read_optional

_SCRIPT = Path(__file__).parent / "scripts/describe_python.py"
_OFF_PATH = ("~/.pyenv/versions/*/bin/python", "~/.local/share/uv/python/*/bin/python3")


def installs() -> Fact[Python]:
    active = [f"{prefix}/bin/python" for prefix in from_environment("VIRTUAL_ENV", "CONDA_PREFIX")]
    environments = read_optional(Path.home() / ".conda/environments.txt").split("\n")
    conda = [f"{prefix}/bin/python" for prefix in environments if prefix]
    # A version manager's shim is a slow shell script. One is enough to learn which Python is the default.
    versioned = [path for path in on_path(r"python(?:[23]\.\d+)?") if "/shims/" not in path]
    candidates = [*active, *on_path("python3"), *versioned, *conda, *expand(*_OFF_PATH)]
    found = describe_all(_describe_through_shim, distinct(filter(is_program, candidates), _identity))
    kept = distinct((python.path for python in found), _identity)
    return Fact(tuple(next(python for python in found if python.path == path) for path in kept), found.error)


def _identity(path: str) -> tuple[str, str]:
    """Return a key that tells Pythons apart, and that tells a venv's from the one to which it links."""
    return os.path.realpath(os.path.dirname(path)), os.path.realpath(path)


def _describe_through_shim(path: str) -> Python | None:
    python = describe(path)
    return replace(python, path=python.evidence) if python and "/shims/" in path else python


def describe(path: str) -> Python | None:
    # A sitecustomize may print too.
    report = re.search(r'^\{.*"is_venv".*\}$', ask(path, "-E", _SCRIPT).stdout, re.MULTILINE)
    if not report:
        return None
    about = json.loads(report[0])
    kind = "venv" if about.pop("is_venv") else "system"
    if os.path.isdir(f"{about['prefix']}/conda-meta"):
        kind = "conda"
    packages = {}
    for folder in reversed(about.pop("search_path")):
        if folder == str(_SCRIPT.parent):
            continue
        for entry in inside(folder, "*.dist-info", "*.egg-info"):
            name, _, version = Path(entry).stem.partition("-")
            packages[re.sub(r"[_.]+", "-", name).lower()] = version.partition("-")[0]
    return Python(path, kind=kind, packages=packages, **about)


def behind_pip() -> str:
    """Return the interpreter that the `pip` on PATH runs."""
    first_line = re.match(r"#! ?(/\S*python[\d.]*)\s", read_optional(shutil.which("pip") or ""))
    return first_line[1] if first_line else ""
