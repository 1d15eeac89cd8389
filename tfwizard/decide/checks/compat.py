"""The compatibility rows that a build meets, each with answers that have been tried against the rows and cure it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tfwizard import capabilities
from tfwizard.codes import Code
from tfwizard.decide import compatibility
from tfwizard.decide.build import Build
from tfwizard.decide.compat import advice, releases, rows
from tfwizard.decide.compat.combination import Combination
from tfwizard.decide.compat.gpu_rows import GFX_SIBLINGS, can_target, source_targets
from tfwizard.decide.compat.row import BuildPart, Problem
from tfwizard.decide.resolve.rules import resolve
from tfwizard.findings import Finding
from tfwizard.keys import Fix, Key, table_key
from tfwizard.versions import series, within

_CUDA: tuple[Key, ...] = ("cuda.version", "cuda.path")
_CUDNN: tuple[Key, ...] = ("cuda.cudnn_version", "cuda.cudnn_path")
_COMPILER: tuple[Key, ...] = ("compiler.path", "compiler.kind", "cuda.compiler")
_GPU_TOOLS: tuple[Key, ...] = (*_CUDA, *_CUDNN, *_COMPILER, "gpu.capabilities")
_FOLLOW_THE_GPU: tuple[BuildPart, ...] = ("cuda", "cudnn", "capabilities")
#: For each part, the groups of answers to leave to detection, the smallest first. A finding is about the first key.
_DETECT: dict[BuildPart, tuple[tuple[Key, ...], ...]] = {
    "compiler": (("compiler.path",), _COMPILER),
    "cuda_compiler": (("cuda.compiler",), _COMPILER),
    "cuda": (_CUDA, (*_CUDA, *_CUDNN), _GPU_TOOLS),
    "cudnn": (_CUDNN,),
    "nccl": (("cuda.nccl_path",),),
    "tensorrt": (("cuda.tensorrt_path",), ("cuda.tensorrt", "cuda.tensorrt_path")),
    "rocm": (("rocm.path",),),
    "capabilities": (("gpu.capabilities",),),
    "python": (("python.path", "python.build_env"),),
    "bazel": (("bazel.path",),),
    "flags": (("bazel.flags",),),
}


def problems(build: Build) -> Iterator[Finding]:
    given = compatibility.combination(build)
    found = rows.problems(given)
    tried: dict[str, Combination] = {}
    # Two rows may say the same of one file.
    for problem in {problem.message: problem for problem in found}.values():
        row = problem.row
        remedy = problem.remedy
        if row.packages or (row.flags and build.builds_image):
            continue
        fix: Fix = {"bazel.workarounds": None} if row.flags else {}
        hopeless = problem.fatal and row.change in _FOLLOW_THE_GPU and _cannot_serve(given)
        # ROCm can be told that a GPU is its sibling, which `advise` does not count on.
        if not fix and (not hopeless or build.platform == "rocm"):
            fix = _fix(build, problem, found, tried)
        if not fix and hopeless:
            remedy, fix = _other_release(build, given)
            if row.code == Code.DRIVER_TOO_OLD:
                remedy += " A newer driver, if this GPU has one, would serve too."
        yield row.code.finding(
            "error" if _is_certain(build, given, problem) else "warning",
            problem.message,
            remedy,
            evidence=row.evidence,
            key="bazel.workarounds" if row.flags else _DETECT[row.change][0][0],
            fix=fix,
            blocks=row.blocks,
        )
    yield from _cured(build, given)


def _cured(build: Build, given: Combination) -> Iterator[Finding]:
    added = set(build.answers.bazel.workarounds or ())
    for problem in rows.problems(replace(given, flags=given.flags - added)) if added else ():
        if added & set(problem.row.flags[:1]):
            message = f"{problem.message} {' '.join(problem.row.flags)} cures that."
            yield Code.WORKAROUND_ADDED.info(message, key="bazel.workarounds")


def _is_certain(build: Build, given: Combination, problem: Problem) -> bool:
    """A row about a release's source cannot know a later release, a patch, or what other targets compile."""
    row = problem.row
    answers = build.answers
    if not within(build.tree.tensorflow, "", releases.NEWEST_KNOWN) and build.tree.tensorflow:
        return row.certain and not (row.when.release or (given.compiler_downloaded and row.when.clang))
    in_source = bool(row.when.release) and row.change != "bazel" and row.blocks != "check"
    other_code = answers.source.patches or not build.product.is_delivered(build.tree, answers.bazel.targets)
    return row.certain and not (in_source and other_code)


def _fix(build: Build, problem: Problem, before: Sequence[Problem], tried: dict[str, Combination]) -> Fix:
    """The first candidate under which the problem is gone, none is new, and a GPU is still served."""
    for fix in _candidates(build, problem):
        if repr(fix) not in tried:
            tried[repr(fix)] = _with_fix(build, fix)
        after = tried[repr(fix)]
        left = rows.problems(replace(after, flags=frozenset()) if problem.row.change == "flags" else after)
        known = [other.row for other in before if other.row.code != problem.row.code]
        is_cured = all(other.row in known for other in left if other.fatal or other.row is problem.row)
        if (
            is_cured
            and (after.served or not after.hardware.gpus)
            and _has_its_tools(compatibility.combination(build), after)
        ):
            return fix
    return {}


def _with_fix(build: Build, fix: Fix) -> Combination:
    answers = build.answers.put("bazel.workarounds", None)
    for key, value in fix.items():
        answers = answers.put(key, value)
    return compatibility.combination(replace(build, answers=resolve(replace(build, answers=answers)).answers))


def _has_its_tools(before: Combination, after: Combination) -> bool:
    """No row speaks of a tool that is missing."""
    had, has = ((build.cuda, build.cudnn, build.gcc or build.clang, build.rocm) for build in (before, after))
    return all(now or not earlier for earlier, now in zip(had, has, strict=True))


def _candidates(build: Build, problem: Problem) -> Iterator[Fix]:
    answers = build.answers
    change = problem.row.change
    if change in ("cuda", "capabilities"):
        yield from _other_targets(build)
    if change == "cuda_compiler":
        yield {"cuda.compiler": "clang" if answers.cuda.compiler == "nvcc" else "nvcc"}
    if change == "flags":
        conflicts = problem.row.conflicts
        flags = [flag for flag in answers.bazel.flags or () if not any(word in flag for word in conflicts)]
        configs = [name for name in answers.bazel.configs or () if name not in conflicts]
        if (flags, configs) != (list(answers.bazel.flags or ()), list(answers.bazel.configs or ())):
            yield {"bazel.flags": tuple(flags) or None, "bazel.configs": tuple(configs) or None}
        return
    for keys in _DETECT[change]:
        yield dict.fromkeys(key for key in keys if answers.get(key) is not None)


def _other_targets(build: Build) -> Iterator[Fix]:
    given = compatibility.combination(build)
    plain = [target if capabilities.is_amd(target) else target.rstrip("af") for target in given.capabilities]
    kept = [target for target in plain if can_target(given, target)]
    # To drop the capability of the machine's best GPU would be no cure.
    best = set(given.hardware.gpus[-1:]) & set(plain) if build.platform == "cuda" else set()
    if kept and tuple(kept) != given.capabilities and best <= set(kept):
        yield {"gpu.capabilities": tuple(capabilities.ordered(kept))}
    if build.platform == "rocm" and not any(source_targets(given.source, gpu) for gpu in given.hardware.gpus):
        for gpu in given.hardware.gpus:
            if sibling := GFX_SIBLINGS.get(gpu[:-1]):
                yield {"gpu.capabilities": (sibling[0],), table_key("env", compatibility.GFX_OVERRIDE): sibling[1]}


def _cannot_serve(given: Combination) -> bool:
    """Whether `advise` calls this release impossible for the machine."""
    release = releases.tested(given.source.release)
    if not given.hardware.gpus or not release or series(release.version) != series(given.source.release):
        return False
    return advice.for_release(release, given.hardware, given.platform).verdict == "impossible"


def _other_release(build: Build, given: Combination) -> tuple[str, Fix]:
    tree = build.tree
    table = advice.advise(given.hardware, build.platform)
    chosen: tuple[Key, ...] = (*_GPU_TOOLS, "bazel.workarounds", "bazel.path")
    detect: Fix = dict.fromkeys(key for key in chosen if build.answers.get(key) is not None)
    if not (best := advice.recommended(table)):
        return advice.NOTHING_FITS, {"gpu.platform": "none", **detect}
    remedy = f"{tree.name} cannot serve this GPU and driver. Build {series(best.version)}, as `tfwizard advise` says."
    if tree.project != "tensorflow" or (tree.present and not tree.has_git):
        return remedy, {}
    return remedy, {"source.ref": f"v{best.version}", **detect}
