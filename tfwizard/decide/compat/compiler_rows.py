"""Releases against the C++ compiler, its library, the assembler and the linker."""

from collections.abc import Iterator

from tfwizard.codes import Code
from tfwizard.decide.compat.combination import Combination
from tfwizard.decide.compat.row import Row, When, for_all_code, read, shown

_UNKNOWN_FLAG = "error: {=unrecognized command-line option|unrecognized command line option|unknown argument:} '"
_FIXED_WIDTH = "{=(?:std::)?u?int(?:8|16|32|64|ptr|max|_fast\\d+|_least\\d+)_t}"
_CSTDINT = for_all_code("-includecstdint", "cxxopt")
_NO_CSTDINT = (
    "error: '" + _FIXED_WIDTH + "' {=was not declared|does not name|has not been declared|is not a mem|in name}",
    "error: {=unknown type name|use of undeclared identifier|no type named|no member named} '" + _FIXED_WIDTH + "'",
    "note: {} is defined in header '<cstdint>'",
)


def _xnnpack(
    flag: str, *switches: str, first: str, gcc: int, clang: int, binutils: int, architecture: str = "x86_64"
) -> Iterator[Row]:
    """XNNPACK compiles kernels for every instruction set, whatever the CPU. The tools' versions are the first to do."""
    flags = tuple(f"--define=xnn_enable_{switch}=false" for switch in switches)
    release, on_x86 = f"{first}..", architecture == "x86_64"
    tried = shown("gcc 9 to 13 were given each flag in XNNPACK's build files") if on_x86 else read("XNNPACK's flags")
    for when, evidence in (
        (When(release=release, architecture=architecture, gcc=f"..{gcc - 1}"), tried),
        (When(release=release, architecture=architecture, clang=f"..{clang - 1}"), read("LLVM's release notes")),
    ):
        yield Row(
            Code.CPU_FLAG_BREAKS_COMPILE,
            f"XNNPACK in {{release}} uses {flag}, which {{compiler}} does not know.",
            when=when,
            evidence=evidence,
            logs=(f"{_UNKNOWN_FLAG}{flag}'",) if on_x86 else (),
            flags=flags,
            lite=True,
        )
    yield Row(
        Code.ASSEMBLER_TOO_OLD,
        f"XNNPACK in {{release}} uses {flag}, whose instructions binutils {{assembler}} does not know.",
        when=When(release=release, architecture=architecture, gcc=f"{gcc}..", assembler=f"..2.{binutils - 1}"),
        evidence=read("The NEWS file of binutils"),
        flags=flags,
        lite=True,
    )


def _uses_fp16(build: Combination) -> bool:
    return "avx512fp16" in build.cpu_features


def _has_no_compiler_download(build: Combination) -> bool:
    known = build.source.compiler_architectures
    return build.compiler_downloaded and bool(known) and build.hardware.architecture not in known


def _upb(warning: str, *, clang: str, tried: str) -> Row:
    return Row(
        Code.CLANG_TOO_NEW_FOR_UPB,
        "The upb in {release} uses offsetof in a way that {compiler} rejects.",
        when=When(release="2.2..2.19", clang=clang),
        evidence=shown(f"upb.c with clang {tried}"),
        logs=(f"error: defining a type within {{}}-W{warning}",),
        flags=for_all_code(f"-Wno-{warning}"),
    )


ROWS = (
    _upb("gnu-offsetof-extensions", clang="16..18", tried="16, 17 and 18"),
    _upb("c23-extensions", clang="19..", tried="19"),
    *_xnnpack("-mavxvnni", "avxvnni", first="2.16", gcc=11, clang=12, binutils=36),
    *_xnnpack("-mamx-int8", "avx512amx", first="2.17", gcc=11, clang=11, binutils=36),
    *_xnnpack("-mavx512fp16", "avx512fp16", first="2.17", gcc=12, clang=14, binutils=38),
    *_xnnpack("-mavxvnniint8", "avxvnniint8", first="2.18", gcc=13, clang=16, binutils=40),
    *_xnnpack("-mavx512bf16", "avx512bf16", first="2.19", gcc=10, clang=9, binutils=33),
    *_xnnpack("+bf16", "arm_bf16", first="2.12", gcc=10, clang=11, binutils=34, architecture="aarch64"),
    *_xnnpack("+i8mm", "arm_i8mm", first="2.15", gcc=10, clang=11, binutils=34, architecture="aarch64"),
    *(
        Row(
            Code.CPU_FLAG_BREAKS_COMPILE,
            "The Eigen in {release} has AVX512-FP16 code that {compiler} cannot compile.",
            when=when,
            evidence=read("TensorFlow's issue tracker"),
            flags=for_all_code("-mno-avx512fp16"),
            certain=False,
            lite=True,
        )
        for when in (
            When(release="2.12..2.19", gcc="12..", test=_uses_fp16),
            When(release="2.12..2.19", clang="14..", test=_uses_fp16),
        )
    ),
    Row(
        Code.LLD_UNDEFINED_VERSION,
        "The version scripts of {release} name symbols that do not exist, which lld {lld} rejects.",
        when=When(release="2.13..", lld="17.."),
        evidence=read("The flags of TensorFlow's own release builds"),
        logs=("error: version script assignment of",),
        flags=for_all_code("-Wl,--undefined-version", "linkopt"),
        certain=False,
        lite=True,
    ),
    Row(
        Code.MISSING_STD_INCLUDE,
        "ruy and Abseil in {release} rely on <limits>, which the C++ library of gcc {libstdcxx} no longer brings in.",
        when=When(release="2.0..2.5", libstdcxx="11.."),
        evidence=shown("ruy's block_map.cc of 2.5 and Abseil's graphcycles.cc of 2.4 with gcc 11"),
        logs=(
            "error: no member named 'numeric_limits' in namespace 'std'",
            "error: 'numeric_limits' is not a member of 'std'",
        ),
        flags=for_all_code("-includelimits", "cxxopt"),
        partial=True,
        lite=True,
    ),
    Row(
        Code.MISSING_CSTDINT,
        "{release} relies on <cstdint>, which the C++ library of gcc {libstdcxx} no longer brings in.",
        when=When(release="..2.14", libstdcxx="13.."),
        evidence=shown("cache.h of 2.12 and 2.14, and Abseil of 2.5 to 2.9, with gcc 13"),
        logs=_NO_CSTDINT,
        flags=_CSTDINT,
        partial=True,
        lite=True,
    ),
    Row(
        Code.MISSING_CSTDINT,
        "The Abseil in {release} relies on <cstdint>, which the C++ library of gcc {libstdcxx} no longer brings in.",
        when=When(release="2.15..2.19", libstdcxx="15.."),
        evidence=shown("flat_hash_map.h of 2.16 with gcc 15; the header is the same in the wheels up to 2.19"),
        flags=_CSTDINT,
        partial=True,
        lite=True,
    ),
    Row(
        Code.COMPILER_TOO_OLD,
        "{release} is written in C++17, which {compiler} cannot compile.",
        when=When(release="2.10..", gcc="..6"),
        evidence=read("The release's .bazelrc"),
        remedy="Use gcc 9 or newer, or clang.",
        lite=True,
    ),
    Row(
        Code.COMPILER_TOO_OLD,
        "{release} returns move-only values in a way that {compiler} rejects.",
        when=When(release="2.11..", gcc="7..7"),
        evidence=read("TensorFlow's issues 58953, 59165 and 63099"),
        remedy="Use gcc 9 or newer, or clang.",
    ),
    Row(
        Code.CXX_HEADERS_MISSING,
        "The C++ library of gcc {libstdcxx} is newer than {compiler} can read.",
        when=When(clang="..18", libstdcxx="16.."),
        evidence=read("Reports of conda-forge's clang 18 beside its gcc 16"),
        remedy="Use a newer clang, or name an older gcc's folder with --copt=--gcc-install-dir=DIR.",
        certain=False,
        lite=True,
    ),
    Row(
        Code.PLATFORM_UNSUPPORTED,
        "{release} downloads no compiler for this processor.",
        when=When(test=_has_no_compiler_download),
        evidence=read("The toolchains that its WORKSPACE registers"),
        remedy="Use an installed clang.",
        lite=True,
    ),
)
