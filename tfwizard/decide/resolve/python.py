"""Which Python to build for."""

from dataclasses import replace

from tfwizard.decide.compat import choose
from tfwizard.decide.compat.combination import Combination
from tfwizard.decide.compat.tool_packages import python_in
from tfwizard.decide.compatibility import installed_pythons, python_range, release_pythons, source_of, unmet
from tfwizard.decide.resolve import ranking, results
from tfwizard.decide.resolve.ranking import Rank, ToolCandidate
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.machine.facts import Python
from tfwizard.versions import numbers, series, within


def versions(resolver: Resolver) -> None:
    """Resolve `python.versions`. `decide/decision.py` then decides for each version by itself."""
    if resolver.build.product.is_for_python:
        options = dict.fromkeys(release_pythons(resolver.tree), "A wheel for each. None need be installed")
        resolver.suggest("python.versions", None, "Empty: one wheel, for the Python above", options)


def suggest(resolver: Resolver) -> None:
    tree = resolver.tree
    is_server = tree.project == "serving"
    if resolver.build.builds_image or (is_server and not tree.requirements and not tree.python_variable):
        return
    oldest, newest = python_range(tree)
    so_far = Combination(source_of(tree))
    candidates = ranking.candidates_for(resolver, "python", installed_pythons(resolver.build), python_in)
    downloads_default = is_server and bool(tree.pythons)

    def is_on_target(python: Python) -> bool:
        return not resolver.target.is_here and series(python.version) in resolver.target.pythons

    def is_first(candidate: ToolCandidate[Python]) -> bool:
        """Say whether this is the one that `python3` runs, or the preferred package."""
        return candidate is next(other for other in candidates if bool(other.package) == bool(candidate.package))

    def rank(candidate: ToolCandidate[Python]) -> Rank:
        python = candidate.tool
        fits = within(python.version, oldest, newest)
        if downloads_default and not fits:
            return None
        possible = fits or not choose.cost(replace(so_far, python=python.version)).certain
        usable = (fits, possible, is_on_target(python))
        return *usable, is_first(candidate), python.makes_venvs, python.has_headers, numbers(python.version)

    def label(python: Python) -> str:
        fits = "" if within(python.version, oldest, newest) else f". This release takes {oldest} to {newest}"
        return f"Python {python.version}, {python.kind}{fits}"

    def reason_for(chosen: ToolCandidate[Python] | None) -> str:
        if not chosen:
            return "Empty: the build downloads its default Python" if downloads_default else "No Python was found"
        python = chosen.tool
        if not within(python.version, oldest, newest):
            return label(python)
        if is_on_target(python):
            return f"Python {python.version}: {resolver.target.name} has it too"
        if is_first(chosen):
            return f"Python {python.version}: your python3"
        return f"Python {python.version}: the newest here from {oldest} to {newest}"

    def take(resolver: Resolver, chosen: ToolCandidate[Python] | None) -> None:
        ranking.suggest_path(resolver, "python", chosen, candidates, label, reason_for(chosen))
        _build_env(resolver)

    ranking.choose_tool(resolver, "python", candidates, rank, take, lookahead=[results.outputs])


def _build_env(resolver: Resolver) -> None:
    requirements = resolver.tree.requirements
    python = resolver.build.python
    if not requirements or not python:
        return
    missing = unmet(python, requirements)
    # A Python that the user named is the one the build runs, until they say otherwise.
    make = bool(missing) and python.makes_venvs and not resolver.asked.python.path
    options = {True: f"A private venv with {' '.join(requirements)}", False: "Build with it as it is"}
    reason = "This Python has all that the build imports"
    if missing:
        reason = f"Python {series(python.version)} lacks {' '.join(missing)}"
    resolver.suggest("python.build_env", make, reason, options, "detected")
