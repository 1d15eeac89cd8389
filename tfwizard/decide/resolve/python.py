"""Which Python to build for."""

from dataclasses import replace

from tfwizard.decide.compat import choose
from tfwizard.decide.compat.combination import Combination
from tfwizard.decide.compatibility import python_range, source_of, unmet
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.machine.facts import Python
from tfwizard.versions import numbers, series, within


def suggest(resolver: Resolver) -> None:
    tree = resolver.tree
    if resolver.build.builds_image or not (tree.project != "serving" or tree.requirements or tree.python_variable):
        return
    oldest, newest = python_range(tree)
    so_far = Combination(source_of(tree))
    pythons = resolver.machine.pythons.items

    def is_there(python: Python) -> bool:
        return not resolver.target.is_here and series(python.version) in resolver.target.pythons

    def rank(python: Python) -> tuple[object, ...]:
        fits = within(python.version, oldest, newest)
        possible = fits or not choose.cost(replace(so_far, python=python.version))[0]
        # The first is the one that `python3` runs. Failing that, the newest.
        usable = (fits, possible, is_there(python))
        return *usable, python is pythons[0], python.makes_venvs, python.has_headers, numbers(python.version)

    def label(python: Python) -> str:
        fits = "" if within(python.version, oldest, newest) else f". This release takes {oldest} to {newest}"
        return f"Python {python.version}, {python.kind}{fits}"

    best = max(pythons, key=rank, default=None)
    reason = "No Python was found"
    if tree.project == "serving" and tree.pythons and not (best and rank(best)[0]):
        best = None
        reason = "Empty: the build downloads its default Python"
    if best:
        why = "your python3" if best is pythons[0] else f"the newest here from {oldest} to {newest}"
        if is_there(best):
            why = f"{resolver.target.name} has it too"
        reason = f"Python {best.version}: {why}" if rank(best)[0] else label(best)
    options = {python.path: label(python) for python in pythons}
    resolver.suggest("python.path", best and best.path, reason, options, "detected")
    if tree.requirements and (chosen := resolver.build.python):
        missing = unmet(chosen, tree.requirements)
        # A Python that the user named is the one the build runs, until they say otherwise.
        make = bool(missing) and chosen.makes_venvs and not resolver.asked.python.path
        lacks = f"Python {series(chosen.version)} lacks {' '.join(missing)}"
        options_by_answer = {
            True: f"A private venv with {' '.join(tree.requirements)}",
            False: "Build with it as it is",
        }
        reason = lacks if missing else "This Python has all that the build imports"
        resolver.suggest("python.build_env", make, reason, options_by_answer, "detected")
