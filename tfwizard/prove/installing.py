"""Install a wheel into a venv with that venv's own pip, so that it finds its CUDA however Python is started."""

import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.utils import parse_wheel_filename

from tfwizard.decide.actions import Install
from tfwizard.findings import Finding
from tfwizard.machine.facts import Python
from tfwizard.results import rescue
from tfwizard.results.hashes import sha256

_LOADER = Path(__file__).parent / "scripts/tfwizard_cuda.py"
#: NVIDIA's packages up to CUDA 12 have a folder each. Later ones share `cu13`, all but the last three.
_OWN_FOLDERS = ("cuda_runtime", "nvjitlink", "cuda_nvrtc", "cublas", "cusparse", "cusolver", "cufft", "curand")
_STILL_APART = ("cudnn", "nccl", "nvshmem")


def install(wheel: Path, python: Python, action: Install, call: Callable[[Sequence[str]], object]) -> list[Finding]:
    """Install a wheel with `call`, which raises if a program fails. Return where an edited file of ours was kept."""
    metadata = _metadata(wheel)
    has_extra = action.extra and f"Provides-Extra: {action.extra}" in metadata
    pip = [python.path, "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
    call([*pip, f"{wheel}[{action.extra}]" if has_extra else str(wheel), *action.limits])
    if parse_wheel_filename(wheel.name)[0] in python.packages:
        # pip keeps an installed package that has the same version, though this is another build.
        call([*pip, "--force-reinstall", "--no-deps", str(wheel)])
    return _write_loader(Path(python.site_packages), wheel, *_cuda_places(action, metadata))


def _metadata(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as archive:
        texts = [archive.read(name) for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
    return b"".join(texts).decode(errors="replace").replace("_", "-")


def _cuda_places(action: Install, metadata: str) -> tuple[list[str], list[str]]:
    """List the folders of the libraries, and those that may hold ptxas and libdevice. An installed CUDA comes first."""
    folders = list(action.library_dirs)
    roots = list(filter(None, [action.cuda_root]))
    requirements = re.findall(r"^Requires-Dist: (.*)", metadata, re.MULTILINE) if action.extra or roots else []
    if cuda := re.search(r"\bnvidia-[\w-]+-cu(\d+)", " ".join([*action.limits, *requirements])):
        shared = f"cu{cuda[1]}" if int(cuda[1]) >= 13 else ""
        packages = (shared,) if shared else (*_OWN_FOLDERS, "cuda_cupti")
        folders += [f"nvidia/{package}/lib" for package in (*packages, *_STILL_APART)]
        roots.append(f"nvidia/{shared or 'cuda_nvcc'}")
    return folders, roots


def _write_loader(site: Path, wheel: Path, folders: list[str], roots: list[str]) -> list[Finding]:
    """Write the loader, with a .pth file that Python runs at every start, in an activated venv or not."""
    module = site / _LOADER.name
    starter = site / f"{_LOADER.stem}.pth"
    if not (folders or roots):
        # An earlier build's CUDA must not be loaded for this one.
        return rescue.replace(starter, b"# This build loads no CUDA.\n", "install") if starter.exists() else []
    with zipfile.ZipFile(wheel) as archive:
        record = next(name for name in archive.namelist() if name.endswith(".dist-info/RECORD"))
    arguments = ", ".join(map(ascii, [folders, roots, record, sha256(site / record)]))
    line = f"import {_LOADER.stem}; {_LOADER.stem}.watch({arguments})\n"
    return rescue.replace(module, _LOADER.read_bytes(), "install") + rescue.replace(starter, line.encode(), "install")
