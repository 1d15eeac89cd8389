"""Whether tfwizard supplies tools. Which ones is decided in `decide/supplying.py`."""

from collections.abc import Collection, Mapping

from tfwizard.decide.build import Build
from tfwizard.decide.compat.tool_packages import ARCHITECTURES, PYTHONS
from tfwizard.decide.compatibility import python_range
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.errors import UsageError
from tfwizard.versions import within

SOURCE_VARIABLE = "TFWIZARD_TOOLS_SOURCE"
SOURCES = {
    "auto": "What is installed where it fits. The rest is downloaded, without root",
    "conda-forge": "Every tool is downloaded, for a build that is the same on any machine",
    "installed": "Only what is installed here, and Bazel",
}


def source_in(environ: Mapping[str, str], variable: str = SOURCE_VARIABLE, sources: Collection[str] = SOURCES) -> str:
    """The source that a variable names, or "" if it is not set."""
    if (named := environ.get(variable, "").strip().lower()) and named not in sources:
        raise UsageError(f"{variable} is {named!r}.", f"Set it to one of {', '.join(sources)}.")
    return named


def default_source(build: Build) -> str:
    return source_in(build.environ) or ("auto" if build.machine.host.architecture in ARCHITECTURES else "installed")


def source(resolver: Resolver) -> None:
    if resolver.build.builds_image:
        return
    default = default_source(resolver.build)
    can_supply = resolver.machine.host.architecture in ARCHITECTURES
    options = SOURCES if can_supply else {"installed": SOURCES["installed"]}
    resolver.choose("tools.source", default, SOURCES[default], options, "default")
    if resolver.asked.tools.lock:
        resolver.suggest("tools.lock")


def python_versions(resolver: Resolver) -> None:
    """Each version is then decided by itself, in `decide/python_versions.py`."""
    if resolver.build.product.is_for_python:
        options = dict.fromkeys(release_pythons(resolver.build), "A wheel for each. None need be installed")
        resolver.suggest("python.versions", None, "Empty: one wheel, for the Python above", options)


def release_pythons(build: Build) -> list[str]:
    oldest, newest = python_range(build.tree)
    return list(build.tree.pythons) or [version for version in PYTHONS if within(version, oldest, newest)]
