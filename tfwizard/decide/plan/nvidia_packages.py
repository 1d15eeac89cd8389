"""The pip packages that bring a wheel NVIDIA's libraries."""

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tfwizard.checkout.features import Checkout
from tfwizard.decide.actions import Action, MakeVenv, RunCommand
from tfwizard.decide.build import Build
from tfwizard.decide.compat import tool_versions
from tfwizard.decide.compat.gpu_rows import first_cudnn_without
from tfwizard.versions import numbers, series, within

#: NVIDIA's packages that compile or hold code for a GPU, and whose version is that of their CUDA.
_NUMBERED_LIKE_CUDA = ("cuda-runtime", "cuda-nvcc", "cuda-nvrtc", "nvjitlink", "cublas")


def extra_has_cuda(tree: Checkout, cuda_version: str | None) -> bool:
    """Say whether the wheel's CUDA extra names packages of this major version."""
    return all(name.endswith(f"-cu{series(cuda_version, 1)}") for name in tree.cuda_extra)


def cuda_packages(build: Build) -> tuple[str, list[str]]:
    """Return the extra and the packages that bring NVIDIA libraries as new as the build's, with code for its GPUs."""
    cuda = build.answers.cuda
    limits = build.tree.cuda_extra
    # An installed CUDA serves the result only on this machine.
    needed = "cuda_wheel" in build.tree.configs or (limits and not build.target.is_here)
    if build.platform != "cuda" or not needed or not extra_has_cuda(build.tree, cuda.version):
        return "", []
    suffix = f"-cu{series(cuda.version, 1)}"
    major = int(series(cuda.cudnn_version, 1) or 0)
    ends = [first_cudnn_without(target) for target in build.answers.gpu.capabilities or ()]
    later = [end for end in ends if end and not within(cuda.cudnn_version, end)]
    cudnn = f"nvidia-cudnn{suffix}>={series(cuda.cudnn_version)},<{min([*later, str(major + 1)], key=numbers)}"
    # The extra has the release's own versions, whichever were built with.
    own = build.tree.downloads.default_cuda or limits.get(f"nvidia-cuda-runtime-cu{tool_versions.PYPI_CUDA}")
    is_later = series(cuda.version, 1) == tool_versions.PYPI_CUDA and not within(own, series(cuda.version))
    floors = [f"nvidia-{name}{suffix}>={series(cuda.version)}" for name in _NUMBERED_LIKE_CUDA if is_later]
    for name, built in (("nvidia-cudnn", cuda.cudnn_version), ("nvidia-cuda-runtime", cuda.version)):
        limit = limits.get(name + suffix, "")
        is_older = limit.startswith("==") and not within(limit, series(built))
        if is_older or (limit and series(limit, 1) != series(built, 1)):
            return "", [*(package for package in limits if "cudnn" not in package), *floors, cudnn]
    return "and-cuda", [*floors, cudnn]


def resolve_early(build: Build, extra: str, packages: list[str]) -> list[Action]:
    """Have pip choose NVIDIA's packages before the build, so that it does not find out hours later that none fit."""
    python = build.answers.python.path
    if not packages or not python or build.answers.downloads.bundle:
        return []
    # Given two limits for one package, pip may download a version that only the first allows.
    suffix = f"-cu{series(build.answers.cuda.version, 1)}"
    declared = build.tree.cuda_extra or build.tree.cuda_requirements
    limits = {name: SpecifierSet(limit) for name, limit in declared.items() if extra and name.endswith(suffix)}
    for package in map(Requirement, packages):
        limits[package.name] = package.specifier & limits.get(package.name, "")
    venv = build.surroundings.folders.cached("resolving-venvs", python)
    pip = [f"{venv}/bin/python", "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
    wanted = [f"{name}{limit}" for name, limit in limits.items()]
    way_out = ", or set install.enabled = false" if build.target.is_here else ""
    remedy = f"The wheel needs these packages to use the GPU. Check pip's index{way_out}."
    upgrade = [*pip, "--quiet", f"pip>={tool_versions.PIP_DRY_RUN_FROM}"]
    dry_run = [*pip, "--dry-run", "--no-deps", "--only-binary=:all:", *wanted]
    return [
        MakeVenv(python=python, path=str(venv), foretells="install"),
        *(RunCommand(argv=argv, cwd="/", remedy=remedy, foretells="install") for argv in (upgrade, dry_run)),
    ]
