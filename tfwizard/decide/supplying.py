"""Choose what to supply: the least that leaves the build with no error about its tools.

The rules know nothing of this. They are asked again with other tools, and their own findings are the judge.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from tfwizard.codes import Code
from tfwizard.decide import offers
from tfwizard.decide.build import Build
from tfwizard.decide.compat.tool_packages import ARCHITECTURES
from tfwizard.decide.compatibility import python_range
from tfwizard.decide.offers import PATH_KEYS, Need
from tfwizard.decide.resolve.rules import resolve
from tfwizard.decide.resolve.tools import default_source
from tfwizard.findings import Finding
from tfwizard.keys import Key
from tfwizard.versions import numbers

if TYPE_CHECKING:
    from tfwizard.decide.decision import Decision

Decide = Callable[[Build], "Decision"]

#: The tools that may be at fault in a finding about each answer.
_SUSPECTS: dict[str, tuple[Need, ...]] = {
    "python.path": ("python",),
    "python.build_env": ("python",),
    "install.venv": ("python",),
    "compiler.path": ("compiler", "cuda"),
    "compiler.kind": ("compiler",),
    "cuda.compiler": ("compiler", "cuda"),
    "cuda.path": ("cuda",),
    "cuda.version": ("cuda",),
    "cuda.cudnn_path": ("cudnn", "cuda"),
    "cuda.cudnn_version": ("cudnn", "cuda"),
    "gpu.capabilities": ("cuda", "compiler"),
}
#: The answers that a fix takes out, so that another tool can be chosen.
_DESCRIBING: dict[Need, tuple[Key, ...]] = {
    "python": ("python.path", "python.build_env"),
    "compiler": ("compiler.path", "compiler.kind"),
    "cudnn": ("cuda.cudnn_path", "cuda.cudnn_version"),
    "cuda": ("cuda.path", "cuda.version", "cuda.cudnn_path", "cuda.cudnn_version"),
}
_MISSING = (Code.COMPILER_MISSING, Code.PYTHON_MISSING, Code.CUDA_COMPONENT_NOT_FOUND)
#: As warnings, these say that the result may be of no use on the machine that it is for. No default may do that.
_UNSUITED = (Code.TARGET_LIBRARIES_TOO_OLD, Code.WHEEL_TAG_MISMATCH)


def choose(asked: Build, decide: Decide, unfit: Collection[Need]) -> "Decision":
    best = decide(asked) if _source(asked) == "installed" else _search(asked, decide, unfit)
    return replace(best, findings=with_fixes(best.findings, best, asked, decide))


def _search(asked: Build, decide: Decide, unfit: Collection[Need]) -> "Decision":
    everything = _source(asked) == "conda-forge"
    free = replaceable(asked)
    build = offers.with_programs(asked, everything=everything)
    # A probe that failed has not shown that there is none.
    absent = [need for need in free if getattr(build.machine, offers.FACTS[need]).status == "absent"]
    forced = [need for need in free if everything or need in unfit or need in absent]
    best = latest = decide(_supplying(build, forced))
    tried: list[Need] = []
    added: list[Need] = []
    while more := _next_suspects(latest, [need for need in free if need not in (*forced, *tried)]):
        tried += more
        latest = decide(_supplying(build, [*forced, *tried]))
        if _trouble(latest) < _trouble(best):
            best = latest
            added = list(tried)
    # One replacement may have cured another tool's error too. The larger downloads are given up first.
    for need in (need for need in reversed(PATH_KEYS) if need in added and len(added) > 1):
        fewer = [other for other in added if other != need]
        if _trouble(candidate := decide(_supplying(build, [*forced, *fewer]))) <= _trouble(best):
            best = candidate
            added = fewer
    return best


def _next_suspects(decision: "Decision", untried: Collection[Need]) -> list[Need]:
    """For each error, the first tool that may be at fault and has not been replaced yet."""
    lists = [suspects(finding) for finding in decision.findings if finding.severity == "error"]
    lists += [suspects(finding) for finding in _unsuited(decision)]
    lists += [("python",)] if _is_python_out_of_reach(decision.build) else []
    first = (next((need for need in needs if need in untried), None) for needs in lists)
    return list(dict.fromkeys(filter(None, first)))


def _source(asked: Build) -> str:
    if asked.builds_image or asked.machine.host.architecture not in ARCHITECTURES:
        return "installed"
    return asked.answers.tools.source or default_source(asked)


def replaceable(asked: Build) -> list[Need]:
    """A tool that an answer names is never replaced, and neither is one that the build downloads."""
    needs = [need for need, key in PATH_KEYS.items() if not asked.answers.get(key)]
    has_own_cuda = asked.tree.downloads_cuda or asked.answers.gpu.platform in ("none", "rocm")
    return [need for need in needs if not (has_own_cuda and need in ("cuda", "cudnn"))]


def suspects(finding: Finding) -> tuple[Need, ...]:
    return _SUSPECTS.get(finding.key, ())


def _supplying(asked: Build, needs: Collection[Need]) -> Build:
    """The build with offers for these needs, but for those that it turns out not to have."""
    if not needs:
        return asked

    def offering(wanted: Iterable[Need], cuda_version: str | None = None) -> Build:
        build = asked
        for need in wanted:
            if supplies := offers.available(asked, need, cuda_version):
                build = offers.with_offers(build, need, supplies)
        return build

    before_cudnn = [need for need in needs if need != "cudnn"]
    trial = offering(before_cudnn)
    trial = replace(trial, answers=resolve(trial).answers)
    used: list[Need] = [need for need in PATH_KEYS if need in before_cudnn and need in offers.supplied_needs(trial)]
    # An installed cuDNN may be for another CUDA, and nothing in it says so.
    wants_cudnn = "cudnn" in needs or ("cuda" in used and not asked.answers.cuda.cudnn_path)
    if wants_cudnn and trial.toolchain.cudnn:
        used.append("cudnn")
    return offering(used, trial.answers.cuda.version)


def _trouble(decision: "Decision") -> tuple[int, int]:
    """Weigh what is wrong with the tools: errors first, where a missing tool counts twice, and then the target."""
    errors = [finding for finding in decision.findings if finding.severity == "error" and suspects(finding)]
    missing = sum(finding.code in _MISSING for finding in errors)
    return len(errors) + missing + _is_python_out_of_reach(decision.build), len(_unsuited(decision))


def _unsuited(decision: "Decision") -> list[Finding]:
    return [finding for finding in decision.findings if finding.severity == "warning" and finding.code in _UNSUITED]


def _is_python_out_of_reach(build: Build) -> bool:
    """The next Python after the tested ones often works. For a later one, the NumPy to build with does not exist."""
    version = numbers(build.toolchain.python.version)[:2]
    (oldest, newest) = map(numbers, python_range(build.tree))
    return bool(version and newest) and not oldest <= version <= (newest[0], newest[1] + 1)


def with_fixes(findings: Iterable[Finding], decision: "Decision", asked: Build, decide: Decide) -> list[Finding]:
    """Give each finding about a tool a fix that supplies another, where that cures it."""

    @cache
    def alternative(need: Need) -> "Decision":
        answers = asked.answers.put("tools.source", _source(asked).replace("installed", "auto"))
        for key in _DESCRIBING[need]:
            answers = answers.put(key, None)
        return _search(replace(asked, answers=answers), decide, [need])

    def fixed(finding: Finding) -> Finding:
        needs_root = "sudo" in finding.remedy and decision.build.supplies_tools
        if finding.severity == "info" or (finding.fix and not needs_root):
            return finding
        for need in suspects(finding):
            is_the_best = need in offers.supplied_needs(decision.build) and need in replaceable(asked)
            if is_the_best or (asked.tree.downloads_cuda and need in ("cuda", "cudnn")):
                continue
            if _cures(alternative(need), decision, need, finding):
                return _with_fix(finding, need, alternative(need).build, asked)
        return finding

    can_supply = not asked.builds_image and asked.machine.host.architecture in ARCHITECTURES
    return [fixed(finding) if can_supply else finding for finding in findings]


def _cures(alternative: "Decision", decision: "Decision", need: Need, finding: Finding) -> bool:
    path = alternative.build.answers.get(PATH_KEYS[need])
    if not alternative.build.supplied(path) or path == decision.build.answers.get(PATH_KEYS[need]):
        return False
    known = {(other.code, other.key) for other in decision.findings}
    found = {(other.code, other.key) for other in alternative.findings if other.severity != "info"}
    errors = {(other.code, other.key) for other in alternative.findings if other.severity == "error"}
    return (finding.code, finding.key) not in found and errors <= known


def _with_fix(finding: Finding, need: Need, cured: Build, asked: Build) -> Finding:
    key = PATH_KEYS[need]
    fix: dict[str, Any] = {other: None for other in _DESCRIBING[need] if asked.answers.get(other) is not None}
    fix[key] = cured.answers.get(key)
    if need == "cuda" and cured.supplied(cured.answers.cuda.cudnn_path):
        fix["cuda.cudnn_path"] = cured.answers.cuda.cudnn_path
    offer = f"tfwizard can supply {offers.describe(cured, filter(None, [cured.supplied(fix[key])]))}."
    if _source(asked) == "installed":
        return replace(finding, remedy=f"{finding.remedy} Or {offer}".strip(), fix=fix | {"tools.source": "auto"})
    return replace(finding, remedy=offer if "sudo" in finding.remedy else f"{finding.remedy} {offer}".strip(), fix=fix)


def notices(decision: "Decision") -> Iterator[Finding]:
    """What will be supplied, with its size and NVIDIA's licences."""
    build = decision.build
    groups = [[supply] for supply in decision.supplies if supply.kind != "program"]
    for supplies in filter(None, [*groups, [supply for supply in decision.supplies if supply.kind == "program"]]):
        licences = "".join(f" By building you accept {licence}" for licence in supplies[0].licences)
        message = f"tfwizard supplies {offers.describe(build, supplies)}.{licences}"
        yield Code.TOOL_SUPPLIED.info(message, key="tools.source")
