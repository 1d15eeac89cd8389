"""Which releases a machine can have, by its hardware and driver alone."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from tfwizard import capabilities
from tfwizard.codes import Code
from tfwizard.decide.compat import assumed, cuda, releases
from tfwizard.decide.compat.choose import CompilerChoice, Offer, nearest_first, pick, with_targets
from tfwizard.decide.compat.combination import Combination, Hardware
from tfwizard.decide.compat.gpu_rows import GFX_SIBLINGS, cuda_targets, first_cudnn_without
from tfwizard.decide.compat.releases import Release
from tfwizard.decide.compat.row import Problem
from tfwizard.decide.compat.rows import problems
from tfwizard.versions import agree, numbers, series, within

Verdict = Literal["tested", "untested", "impossible"]

NOTHING_FITS = "No release can use this GPU with this driver. A build for the CPU is still possible."
AMD_FORK = "https://github.com/ROCm/tensorflow-upstream.git"
#: Those that only drive a display.
BUILT_IN_RADEONS = ("gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036")
#: The capabilities of PyPI's CUDA wheels, from the first release that has each list. Earlier ones bring no CUDA.
_OFFICIAL_CAPABILITIES = (
    ("2.17", "6.0 7.0 8.0 8.9 9.0"),
    ("2.16", "5.0 6.0 7.0 8.0 9.0"),
    ("2.15", "5.0 6.0 7.0 7.5 8.0"),
)
_CUDNNS = ("5.1", "6", "7", "7.4", "7.6", "8.0", "8.1", "8.6", "8.7", "8.9", "9.3", "9.7", "9.10")
_COMPILERS = (
    *(CompilerChoice("gcc", str(major)) for major in range(5, 14)),
    *(CompilerChoice("clang", str(major)) for major in range(16, 22)),
)


@dataclass(frozen=True)
class Advice:
    version: str
    verdict: Verdict
    cuda: str | None = None
    cudnn: str | None = None
    compiler: str | None = None
    pythons: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    #: Whether AMD lists a ROCm for its fork of this release.
    listed_by_amd: bool = False
    #: Whether PyPI's wheel serves the machine, so that no build is needed.
    official_wheel_serves: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the fields that `advise --json` prints. The reasons already say what the last two do."""
        hidden = ("listed_by_amd", "official_wheel_serves")
        return {name: value for name, value in asdict(self).items() if name not in hidden}

    @property
    def python_range(self) -> str:
        return f"{self.pythons[0]} to {self.pythons[-1]}" if self.pythons else ""

    @property
    def summary(self) -> str:
        if self.verdict == "impossible":
            return self.reasons[0]
        nvidia = f"CUDA {series(self.cuda)}, cuDNN {series(self.cudnn)}, " if self.cuda else ""
        return f"{nvidia}{self.compiler}, Python {self.python_range}"


@lru_cache(8)
def advise(hardware: Hardware, platform: str, *, has_avx: bool = True) -> tuple[Advice, ...]:
    """Return the advice on every release, the newest first."""
    return tuple(for_release(release, hardware, platform, has_avx=has_avx) for release in releases.RELEASES)


def recommended(table: Sequence[Advice]) -> Advice | None:
    """Return the newest tested release, or else the newest that AMD lists, or else the newest that is possible."""
    possible = [advice for advice in table if advice.verdict != "impossible"]
    tested = [advice for advice in possible if advice.verdict == "tested"]
    listed = [advice for advice in possible if advice.listed_by_amd]
    return next(iter(tested or listed or possible), None)


def rocm_versions(release: str) -> list[str]:
    """List the ROCm versions that AMD gives for its fork of a release, the oldest first."""
    return [version for version, span in releases.ROCM_TENSORFLOW.items() if within(release, *span)]


def fork_answers(release: str) -> str:
    return f"source.url = {AMD_FORK} and source.ref = r{series(release)}-rocm-enhanced"


@lru_cache(256)
def for_release(release: Release, hardware: Hardware, platform: str, *, has_avx: bool = True) -> Advice:
    source = assumed.source(release.version, f"TensorFlow {series(release.version)}")
    bazel = assumed.bazel(release.version, release.bazel, hardware.architecture)
    build = pick(Combination(source, hardware, platform, bazel=bazel, bazel_downloaded=True), offer(release, platform))
    found = problems(build)
    if platform == "rocm" and not within(release.version, "2.6"):
        return Advice(release.version, "impossible", reasons=("AMD lists no ROCm for a release this old.",))
    if obstacles := [problem.message for problem in found if problem.fatal]:
        reasons = _why_no_cuda(build, release) or obstacles[:1]
        return Advice(release.version, "impossible", reasons=(*reasons, *_amd_alternatives(build)))
    unserved = [gpu for gpu in hardware.gpus if gpu not in build.served]
    notes = [f"The {gpu} GPU is left out, since this release cannot serve it too." for gpu in unserved]
    build = replace(build, hardware=replace(hardware, gpus=build.served))
    official = _official_wheel(build, release) if has_avx else ""
    if official:
        notes.append(official)
    doubts = [*_doubts(build, release), *(problem.message for problem in found if not problem.curable)]
    return Advice(
        version=release.version,
        verdict="untested" if doubts else "tested",
        cuda=build.cuda or None,
        cudnn=build.cudnn or None,
        compiler=_compiler_name(build),
        pythons=assumed.pythons(release),
        reasons=(*doubts, *notes),
        listed_by_amd=platform == "rocm" and bool(rocm_versions(release.version)),
        official_wheel_serves=bool(official),
    )


def offer(release: Release, platform: str) -> Offer:
    """Return every version that a release can be built with, installed or not."""
    downloads_compiler = within(release.version, releases.HERMETIC_COMPILER_FROM)
    compilers = (CompilerChoice(release.compiler, release.compiler_version, downloaded=downloads_compiler), *_COMPILERS)
    if platform == "rocm" and not within(release.version, releases.HERMETIC_CUDA_FROM):
        # Until then the ROCm rules take no clang.
        return Offer(compilers=[compiler for compiler in compilers if compiler.kind == "gcc"])
    if within(release.version, releases.HERMETIC_CUDA_FROM):
        cudas, cudnns = assumed.downloads(release.version)
        usual = assumed.last_update(cudas, release.cuda), assumed.last_update(cudnns, release.cudnn)
        return Offer(cudas, cudnns, compilers, usual_cuda=usual[0], usual_cudnn=usual[1])
    # Another major version is offered only where people are known to have built with it.
    same_major = [version for version in cuda.TOOLKITS if agree(version, series(release.cuda, 1))]
    other = {"2.3": ["11.0"], "2.15": ["11.8"], "2.16": ["11.8"], "2.17": ["11.8"]}.get(series(release.version), [])
    return Offer([*same_major, *other], _CUDNNS, compilers)


def _compiler_name(build: Combination) -> str:
    gcc_parts = 2 if within(build.gcc, "", "4") else 1
    name = f"gcc {series(build.gcc, gcc_parts)}" if build.gcc else f"clang {series(build.clang, 1)}"
    return f"{name} with nvcc" if build.cuda_compiler == "nvcc" else name


def _is_usual_cuda(build: Combination, release: Release) -> bool:
    return series(build.cuda) == series(f"{release.cuda}.0")


def _against_cuda(build: Combination, version: str) -> list[Problem]:
    tried = with_targets(Combination(build.source, build.hardware, "cuda", cuda=version))
    return [problem for problem in problems(tried) if problem.fatal]


def _why_no_cuda(build: Combination, release: Release) -> list[str]:
    """Say what rules out the release's own CUDA, and what rules out the nearest one that suits the GPU and driver."""
    if build.platform != "cuda":
        return []
    usual = series(f"{release.cuda}.0")
    own = _against_cuda(build, usual)[:1]
    if not own:
        return []
    for version in nearest_first(cuda.TOOLKITS, usual):
        if all(cuda_targets(version, gpu) for gpu in build.hardware.gpus):
            found = _against_cuda(build, version)
            if not any(problem.row.code == Code.DRIVER_TOO_OLD for problem in found):
                return list(dict.fromkeys(problem.message for problem in (*own, *found[:1])))
    return [problem.message for problem in own]


def _doubts(build: Combination, release: Release) -> Iterator[str]:
    if build.platform == "rocm":
        versions = rocm_versions(release.version)
        if versions:
            span = versions[0] if len(versions) == 1 else f"{versions[0]} to {versions[-1]}"
            yield f"AMD tests only its fork, with ROCm {span}: {fork_answers(release.version)}."
        else:
            yield "AMD lists no ROCm for this release yet."
    if build.hardware.architecture != "x86_64" and (build.platform != "none" or not within(release.version, "2.10")):
        yield f"This build is not tested on {build.hardware.architecture}."
    if build.platform != "cuda":
        return
    if not _is_usual_cuda(build, release):
        against = _against_cuda(build, series(f"{release.cuda}.0"))
        why = against[0].message if against else "That cannot compile for every GPU here."
        yield f"It is tested with CUDA {release.cuda}. {why}"
    elif not agree(build.cudnn, release.cudnn):
        yield f"It is tested with cuDNN {release.cudnn}, which does not suit this GPU."
    for gpu in build.hardware.gpus:
        if capabilities.coverage(gpu, build.capabilities) == "jit":
            yield f"CUDA {build.cuda} cannot compile for capability {gpu}, so every start compiles kernels from PTX."
        elif not within(gpu, "3.5"):
            yield f"It supports capabilities from 3.5 on. On {gpu} it runs without XLA."


def _amd_alternatives(build: Combination) -> Iterator[str]:
    if build.platform != "rocm":
        return
    for gpu in build.hardware.gpus:
        sibling, value = GFX_SIBLINGS.get(gpu[:-1], ("", ""))
        if sibling in build.source.gfx_targets:
            yield f"Many owners of a {gpu} build for {sibling}, and run with HSA_OVERRIDE_GFX_VERSION={value}."
        elif rocm_versions(build.source.release):
            yield f"AMD's fork accepts more GPUs: {fork_answers(build.source.release)}."


def _loads_ptx(hardware: Hardware, toolkit: str) -> bool:
    """Say whether the driver is as new as this CUDA. One that is yet to be installed will be."""
    if not hardware.driver or within(hardware.driver, cuda.TOOLKITS[toolkit].driver):
        return True
    return bool(hardware.driver_cuda) and within(hardware.driver_cuda, toolkit)


def _official_wheel(build: Combination, release: Release) -> str:
    """Say how to install PyPI's wheel, or return "" if that does not serve this machine."""
    built = next((names.split() for first, names in _OFFICIAL_CAPABILITIES if within(release.version, first)), [])
    package = f"tensorflow=={release.version}"
    if not built or build.platform == "rocm":
        return ""
    if build.platform == "cuda":
        gpus = build.hardware.gpus
        # Its generated kernels have only PTX for its last capability, and only a recent driver can compile that.
        usable = built if _loads_ptx(build.hardware, release.cuda) else built[:-1]
        native = gpus and all(capabilities.coverage(gpu, usable) == "native" for gpu in gpus)
        if not native or not _is_usual_cuda(build, release) or build.hardware.architecture != "x86_64":
            return ""
        package = f"'tensorflow[and-cuda]=={release.version}'"
        if (limit := first_cudnn_without(min(gpus, key=numbers))) and within(release.version, "2.20"):
            package += f" 'nvidia-cudnn-cu12<{limit}'"
        if agree(release.version, "2.21"):
            package += ", with its nvidia/cusolver/lib on LD_LIBRARY_PATH"
    if keras_limit := releases.ceilings(release.version).get("keras"):
        package += f" 'keras<{keras_limit}'"
    return f"The official wheel serves this machine, with no build: pip install {package}."
