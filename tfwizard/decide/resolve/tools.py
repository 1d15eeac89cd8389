"""Whether tfwizard supplies tools. `ranking.py` decides which ones."""

from collections.abc import Collection, Mapping

from tfwizard.decide import offers
from tfwizard.decide.build import Build
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.errors import UsageError

SOURCE_VARIABLE = "TFWIZARD_TOOLS_SOURCE"
SOURCES = {
    "auto": "What is installed where it fits. The rest is downloaded, without root",
    "conda-forge": "Every tool is downloaded, for a build that is the same on any machine",
    "installed": "Only what is installed here, and Bazel",
}


def source_in(environ: Mapping[str, str], variable: str = SOURCE_VARIABLE, sources: Collection[str] = SOURCES) -> str:
    """Return the source that a variable names, or "" if it is not set."""
    if (named := environ.get(variable, "").strip().lower()) and named not in sources:
        raise UsageError(f"{variable} is {named!r}.", f"Set it to one of {', '.join(sources)}.")
    return named


def _default_source(build: Build) -> str:
    return source_in(build.environ) or ("auto" if offers.can_supply(build) else "installed")


def tool_source(asked: Build) -> str:
    """Return the value that `tools.source` will have once it is resolved."""
    if not offers.can_supply(asked):
        return "installed"
    return asked.answers.tools.source or _default_source(asked)


def source(resolver: Resolver) -> None:
    if resolver.build.builds_image:
        return
    default = _default_source(resolver.build)
    options = SOURCES if offers.can_supply(resolver.build) else {"installed": SOURCES["installed"]}
    resolver.choose("tools.source", default, SOURCES[default], options, "default")
    if resolver.asked.tools.lock:
        resolver.suggest("tools.lock")
