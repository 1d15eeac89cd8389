"""What a release's source holds, for when there is no checkout to ask. Read from its tag or its wheel's headers."""

from typing import TypeVar

from tfwizard.decide.compat import cuda, releases
from tfwizard.decide.compat.combination import SourceFeatures
from tfwizard.versions import agree, numbers, within

T = TypeVar("T")

ROCM_FROM = "1.12"
TENSORRT_FROM = "1.6"
SERVING_XLA_FROM = "2.5"
NVCC_WITH_CLANG_FROM = "2.15"

# Each table gives the first release of which a value holds, the newest first.
_GFX_TARGETS = (
    ("2.22", "908 90a 942 950 1030 1100 1101 1103 1150 1151 1200 1201 1250"),
    ("2.21", "900 906 908 90a 942 950 1030 1100 1101 1103 1150 1151 1200 1201"),
    ("2.20", "900 906 908 90a 942 950 1030 1100 1101 1200 1201"),
    ("2.19", "900 906 908 90a 940 941 942 1030 1100 1200 1201"),
    ("2.16", "900 906 908 90a 940 941 942 1030 1100"),
    ("2.9", "900 906 908 90a 1030"),
    ("2.0", "803 900 906 908"),
    ("0", "803 900 906"),
)
#: The last CUDA and cuDNN that its rules can download, and the last clang that they know.
_RULES_END_AT = (
    ("2.22", ("13.1.1", "9.19.1", "22")),
    ("2.21", ("13.0.0", "9.11.0", "")),
    ("2.20", ("12.8.1", "9.8.0", "20")),
    ("2.19", ("12.6.3", "9.6.0", "")),
    ("0", ("12.6.0", "9.3.0", "")),
)


def _of(release: str, table: tuple[tuple[str, T], ...]) -> T:
    return next((value for first, value in table if within(release, first)), table[-1][1])


def source(release: str, name: str = "") -> SourceFeatures:
    is_known = within(release, "", releases.NEWEST_KNOWN)
    downloads_compiler = within(release, releases.HERMETIC_COMPILER_FROM)
    return SourceFeatures(
        release=release,
        name=name or f"TensorFlow {release}",
        hermetic_cuda=within(release, releases.HERMETIC_CUDA_FROM),
        lenient_nvcc=within(release, NVCC_WITH_CLANG_FROM),
        gfx_targets=tuple(f"gfx{target}" for target in _of(release, _GFX_TARGETS).split()) if is_known else (),
        newest_clang=_of(release, _RULES_END_AT)[2] if is_known else "",
        compiler_architectures=("x86_64", "aarch64") if downloads_compiler else (),
    )


def downloads(release: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the CUDA and the cuDNN versions that a release can download."""
    last_cuda, last_cudnn, _ = _of(release, _RULES_END_AT)
    return (
        tuple(version for version in cuda.DOWNLOADABLE_CUDA if within(version, "", last_cuda)),
        tuple(version for version in cuda.DOWNLOADABLE_CUDNN if within(version, "", last_cudnn)),
    )


def bazel(release: str, wanted: str, architecture: str) -> str:
    """Return the Bazel to use for a release on this architecture.

    None before 3.4 was published for aarch64, and 2.3 and 2.4 accept a later one than they are tested with.
    """
    too_old = architecture == "aarch64" and within(release, "2.3") and not within(wanted, "3.4")
    return "3.4.1" if too_old else wanted


def last_update(versions: tuple[str, ...], series: str) -> str:
    return max((version for version in versions if agree(version, series)), key=numbers, default="")


def pythons(release: releases.Release) -> tuple[str, ...]:
    """List the Pythons that a release is tested with."""
    if release.oldest_python == "2.7":
        return ("2.7", *(f"3.{minor}" for minor in range(5, numbers(release.newest_python)[1] + 1)))
    first = numbers(release.oldest_python)[1]
    last = numbers(release.newest_python)[1]
    return tuple(f"3.{minor}" for minor in range(first, last + 1))
