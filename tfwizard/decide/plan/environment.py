"""The environment of a build. Bazel's cache keys hold PATH, so it must not depend on the shell that starts it."""

import posixpath
import shlex
from pathlib import Path

from tfwizard.answers.questions import LEAKING_VARIABLES, VARIABLES
from tfwizard.decide.actions import Action, GetBazel, MakeVenv, Provide, WriteFile
from tfwizard.decide.build import Build
from tfwizard.decide.compat.tool_packages import NEEDED_AT_RUN_TIME, OLDEST_CONDA_BAZEL
from tfwizard.folders import BARE_PATH
from tfwizard.versions import within

#: These steer Bazel's search for a toolchain, so a resumed build gets them as the first attempt had them.
_STEERING = (
    "BAZEL_COMPILER",
    "BAZEL_CXXOPTS",
    "BAZEL_LINKLIBS",
    "BAZEL_LINKOPTS",
    "CC",
    "CXX",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "JAVA_HOME",
    "LIBRARY_PATH",
    "XDG_CACHE_HOME",
)
#: Bazel would take these from an activated conda environment, in place of the supplied binutils.
OVERRIDING_VARIABLES = ("AR", "GCOV", "LD", "NM", "OBJCOPY", "OBJDUMP", "STRIP")
#: The programs that a build may get through without, depending on the release and on what it has cached.
OFTEN_NEEDED = ("perl", "zip", "unzip")


def removed(build: Build) -> list[str]:
    """List the variables that would skip a question, or be copied into the build's settings."""
    own = {name for name in (build.tree.script.variables if build.tree.script else ()) if name.startswith("TF_")}
    return sorted({*VARIABLES, *LEAKING_VARIABLES, *own, "WHEEL_NAME"} - set(build.answers.env))


def unset(build: Build) -> list[str]:
    overriding = OVERRIDING_VARIABLES if build.toolchain.compiler.origin == "supplied" else ()
    return [*removed(build), *_STEERING, *overriding]


def search_path(build: Build) -> list[str]:
    needed = (*build.tree.programs, "gcc", "ld", "ld.lld")
    elsewhere = [
        posixpath.dirname(program.path)
        for program in build.programs.values()
        if program.name in needed and not program.system_wide
    ]
    return list(dict.fromkeys([*_own_dirs(build), *build.answers.env.get("PATH", BARE_PATH).split(":"), *elsewhere]))


def pinned(build: Build) -> dict[str, str]:
    variables = {name: build.environ[name] for name in _STEERING if name in build.environ}
    bazel = build.toolchain.bazel
    may_be_later = bazel.origin == "supplied" and build.answers.bazel.source != "release"
    if may_be_later and not within(build.tree.bazel.wanted, OLDEST_CONDA_BAZEL):
        # conda-forge's oldest then stands in, which configure would refuse.
        variables["TF_IGNORE_MAX_BAZEL_VERSION"] = "1"
    return variables | {"PATH": ":".join(search_path(build))}


def tool_dirs(build: Build) -> list[str]:
    folders = [str(launcher(build).parent), *_own_dirs(build)]
    if path := build.answers.env.get("PATH"):
        folders.append(path)
    return folders


def _own_dirs(build: Build) -> list[str]:
    on_path = [supply.bin for supply in build.supplies if supply.kind not in NEEDED_AT_RUN_TIME]
    return [*_python_dirs(build), *on_path]


def launcher(build: Build) -> Path:
    origin = build.answers.bazel.path or build.answers.bazel.source
    return build.surroundings.folders.cached("launchers", origin, build.toolchain.bazel.version) / "bazel"


def shared_python(build: Build) -> Path:
    """Return the path that each of `python.versions` has in turn, so that Bazel's actions are the same for all."""
    return build.surroundings.folders.cached("pythons", build.tree.path) / "python3"


def _python_dirs(build: Build) -> list[str]:
    """List the folder in which `python` and `python3` are the chosen one, or none if the system's will do."""
    if build.answers.python.versions:
        return [str(shared_python(build).parent)]
    on_system = build.is_system_wide("python") and build.is_system_wide("python3")
    needed = build.build_python and build.tree.tensorflow and (build.tree.requirements or not on_system)
    return [str(build.surroundings.folders.cached("pythons", build.build_python))] if needed else []


def tools(build: Build) -> list[Action]:
    bazel = build.answers.bazel
    actions: list[Action] = [
        *(Provide(supply=supply, optional=supply.name in OFTEN_NEEDED) for supply in build.supplies),
        GetBazel(
            launcher=str(launcher(build)),
            program=bazel.path or "",
            version=build.toolchain.bazel.version,
            source=bazel.source or "",
        ),
    ]
    if build.build_venv:
        actions.append(MakeVenv(python=build.answers.python.path or "", path=str(build.build_venv)))
    # Scripts, not links: a link to a venv's python would leave the venv.
    text = f'#!/bin/sh\nexec {shlex.quote(build.build_python)} "$@"\n'
    paths = [f"{folder}/{name}" for folder in _python_dirs(build) for name in ("python", "python3")]
    return actions + [WriteFile(path=path, text=text, executable=True) for path in paths]
