"""Compile, link and run a C++ file with the compiler, linker and flags that the build will use."""

import os
import re
import signal
from collections.abc import Iterator

from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.decide.checks import remedies
from tfwizard.findings import Finding
from tfwizard.machine.facts import Compiler
from tfwizard.prove.trials.scratch import SOURCES, Scratch, compile_flags, first_error, scratch_folder

_NO_FILE = re.compile("No such file|file not found|cannot find|unable to find|cannot open")
_EXTENSION = re.compile(r"#define __((?:AVX|AMX|SSS?E|FMA|BMI|F16C)[A-Z0-9_]*?)__ 1")


def compile_and_run(build: Build) -> Iterator[Finding]:
    if build.cross_cpu:
        yield Code.UNCHECKED.info(f"The compiler for {build.cross_cpu} comes with the build. The rehearsal tries it.")
    elif build.toolchain.compiler.origin == "downloaded":
        yield Code.UNCHECKED.info("The build downloads its own clang, so only the rehearsal can try it.")
    elif (host := build.compiler) and not host.wrapper:
        with scratch_folder(build) as scratch:
            yield _compile(build, host, scratch) or _link(build, host, scratch) or _run(build, host, scratch)


def _compile(build: Build, compiler: Compiler, scratch: Scratch) -> Finding | None:
    name = f"{compiler.kind} {compiler.version}"
    program = os.path.realpath(compiler.path)
    result = scratch.call(
        program, "-O2", "-std=c++11", *compile_flags(build), "-c", SOURCES / "host.cc", "-o", "host.o"
    )
    if result.ok:
        return None
    if result.code is None:
        return Code.UNCHECKED.info(f"The test compile did not finish: {result.text}")
    error = first_error(result)
    if scratch.call(program, "-std=c++11", "-fsyntax-only", SOURCES / "host.cc").ok:
        if _NO_FILE.search(result.text):
            return Code.UNCHECKED.info(f"The flags name a file that only the build may have: {error}")
        own = (build.answers.compiler.opt_flags or "").split()
        is_own = not scratch.call(program, *own, "-fsyntax-only", "-x", "c++", os.devnull).ok
        return Code.CPU_FLAG_BREAKS_COMPILE.error(
            f"{name} rejects {' '.join(own) if is_own else 'the flags of this build'}.",
            "Fix the flag, or use a newer compiler.",
            evidence=error,
            key="compiler.opt_flags" if is_own else "bazel.flags",
            fix={"compiler.opt_flags": None} if is_own else {},
        )
    gcc = compiler.version if compiler.kind == "gcc" else _gcc_behind(compiler, scratch)
    if gcc and compiler.kind == "clang" and not _NO_FILE.search(result.text):
        message = f"{name} cannot compile the C++ library of gcc {gcc}, which it takes because that is the newest here."
        remedy = "Use a newer clang, or name an older library with --cxxopt=--gcc-install-dir=FOLDER in bazel.flags."
        needs_root = False
    else:
        line = remedies.install_line(build, f"{compiler.kind}-headers" if gcc else "g++", version=gcc)
        message = f"{name} cannot compile C++ here."
        remedy = f"Install the C++ library that it uses, with {line}."
        needs_root = True
    return Code.CXX_HEADERS_MISSING.error(
        message, remedy, evidence=error, key="compiler.path", blocks="fetch", needs_root=needs_root
    )


def _link(build: Build, compiler: Compiler, scratch: Scratch) -> Finding | None:
    flags = [option.value for option in build.effective.all("linkopt")]
    program = os.path.realpath(compiler.path)
    result = scratch.call(program, "host.o", *flags, "-lstdc++", "-lm", "-pthread", "-o", "host")
    if result.ok:
        return None
    no_lld = "-fuse-ld=lld" in flags and re.search("invalid linker name|cannot find .ld", result.text)
    if result.code is None or (flags and not no_lld and _NO_FILE.search(result.text)):
        return Code.UNCHECKED.info(f"The test program was not linked, but the build may be: {first_error(result)}")
    lld = remedies.install_line(build, "clang-lld" if compiler.kind == "clang" else "lld", version=compiler.version)
    return (Code.PROGRAM_MISSING if no_lld else Code.LINK_FAILED).error(
        "This build links with lld, which is not installed." if no_lld else "A test program does not link.",
        f"Install it with {lld}." if no_lld else "Check --linkopt in your flags, and the linker.",
        needs_root=bool(no_lld),
        evidence=first_error(result),
        key="compiler.path",
        blocks="fetch",
    )


def _run(build: Build, compiler: Compiler, scratch: Scratch) -> Finding:
    if not build.target.is_here:
        return Code.PASSED.info(f"{compiler.kind} {compiler.version} compiled and linked C++ with this build's flags.")
    # Bazel runs the tools that it builds with an empty environment.
    result = scratch.call(scratch.folder / "host", env={})
    if "GLIBCXX" in result.text or "CXXABI" in result.text:
        library = scratch.call(compiler.path, "-print-file-name=libstdc++.so").stdout.strip()
        rpath = f"-Wl,-rpath,{os.path.dirname(os.path.realpath(library))}"
        flags = (f"--linkopt={rpath}", f"--host_linkopt={rpath}")
        return Code.GLIBCXX_NOT_FOUND.error(
            f"Programs built by {compiler.path} load the system's older libstdc++, and do not start.",
            f"Add {' and '.join(flags)} to bazel.flags.",
            evidence=first_error(result),
            key="compiler.path",
            fix={"bazel.flags": (*(build.answers.bazel.flags or ()), *flags)},
            blocks="fetch",
        )
    if (lacking := _instructions_lacking(build, compiler, scratch)) or result.code == -signal.SIGILL:
        message = "These flags use instructions that this CPU lacks, so the result will crash here."
        remedy = "Build on a CPU that has them, or use flags for this one."
        return Code.ILLEGAL_INSTRUCTION.warning(message, remedy, evidence=lacking, reset="compiler.opt_flags")
    if not result.ok:
        return Code.UNCHECKED.info(f"The C++ test program was built but did not run: {first_error(result)}")
    return Code.PASSED.info(f"{compiler.kind} {compiler.version} compiled, linked and ran C++ with this build's flags.")


def _instructions_lacking(build: Build, compiler: Compiler, scratch: Scratch) -> str:
    """Ask the compiler which sets the flags turn on beyond this CPU's. A tiny program seldom uses them."""

    def turned_on(*flags: str) -> set[str]:
        return set(_EXTENSION.findall(scratch.call(compiler.path, *flags, "-dM", "-E", "-x", "c++", os.devnull).stdout))

    flags = [flag for flag in compile_flags(build) if flag.startswith("-m")]
    if flags in ([], ["-march=native"]) or not (native := turned_on("-march=native")):
        return ""
    return " ".join(sorted(turned_on(*flags) - native))


def _gcc_behind(clang: Compiler, scratch: Scratch) -> str:
    selected = re.search(r"Selected GCC installation: .*/(\d+)", scratch.call(clang.path, "-v").text)
    return selected[1] if selected else ""
