"""Which C++ compiler, and what to optimise for."""

import posixpath
from dataclasses import replace

from tfwizard.checkout import bazelrc
from tfwizard.codes import Code
from tfwizard.decide import compatibility
from tfwizard.decide.compat import choose, floor, releases, rows
from tfwizard.decide.compat.cuda import DOWNLOADED_CLANG
from tfwizard.decide.compatibility import NATIVE
from tfwizard.decide.resolve.resolver import Resolver
from tfwizard.machine.cpu_flags import concrete_flags
from tfwizard.machine.facts import Compiler, at
from tfwizard.versions import numbers, series, within

_NO_TUNING = "-Wno-sign-compare"


def suggest(resolver: Resolver) -> None:
    if resolver.build.builds_image:
        return
    kind = _kind(resolver)
    if kind == "downloaded":
        return
    candidates = [compiler for compiler in resolver.build.compilers(kind) if not compiler.wrapper]
    best = max(candidates, key=lambda compiler: _rank(resolver, compiler), default=None)
    tested = releases.tested(resolver.tree.tensorflow)
    note = f". This release is tested with {tested.compiler} {series(tested.compiler_version, 1)}" if tested else ""
    options = {compiler.path: f"{compiler.kind} {compiler.version}{note}" for compiler in candidates}
    resolver.suggest_found("compiler.path", best, options, otherwise=f"No {kind} was found")


def _kind(resolver: Resolver) -> str:
    tree = resolver.tree
    platform = resolver.answers.gpu.platform
    path = resolver.asked.compiler.path
    tested = releases.tested(tree.tensorflow)
    named = at(resolver.machine.compilers, path)
    versions = {kind: [compiler.version for compiler in resolver.build.compilers(kind)] for kind in ("clang", "gcc")}
    options = {
        kind: f"Found {', '.join(found)}" if found else f"No {kind} was found" for kind, found in versions.items()
    }
    if tree.hermetic_compiler and platform != "rocm":
        options = {"downloaded": "The clang that this release downloads and is tested with", **options}
    has_recent_clang = any(within(version, releases.OLDEST_CLANG) for version in versions["clang"])
    if path:
        by_name = "clang" if "clang" in posixpath.basename(path) else "gcc"
        best = named.kind if named else by_name
        reason = "What your compiler path is"
    elif compatibility.downloads_compiler(resolver.build):
        best = "downloaded"
        reason = options["downloaded"]
    elif resolver.answers.cuda.compiler == "clang":
        best = "clang"
        reason = "This CUDA build needs clang as its host compiler"
    elif platform == "cuda" and tree.downloads_cuda and not _gcc_does_better(resolver):
        best = "clang"
        reason = "What this release is tested with"
    elif platform == "cuda":
        best = "gcc"
        reason = "The usual host compiler for nvcc"
    elif platform == "rocm" and len(tree.rocm_compilers) == 1:
        best = tree.rocm_compilers[0]
        reason = "The only host compiler that this release's ROCm rules take"
    elif tested and tested.compiler == "clang" and has_recent_clang and not _gcc_does_better(resolver):
        best = "clang"
        reason = "What this release is tested with"
    else:
        best = "clang" if versions["clang"] and not versions["gcc"] else "gcc"
        reason = "What this release is tested with" if tested and tested.compiler == best else options[best]
    return str(resolver.choose("compiler.kind", best, reason, options, "detected"))


def _cost(resolver: Resolver, compiler: Compiler) -> tuple[int, ...]:
    return choose.cost(
        choose.with_compiler(compatibility.combination(resolver.build), compatibility.as_choice(compiler))
    )


def _rank(resolver: Resolver, compiler: Compiler) -> tuple[object, ...]:
    sound = [-count for count in _cost(resolver, compiler)]
    major = numbers(compiler.version)[0]
    sound.insert(1, floor.suits(compiler, resolver.target))
    tested = releases.tested(resolver.tree.tensorflow)
    if tested and tested.compiler == compiler.kind == "clang":
        wanted = numbers(tested.compiler_version)[0]
        return sound, major >= wanted, -abs(major - wanted)
    return sound, posixpath.basename(compiler.path) == compiler.kind, major


def _gcc_does_better(resolver: Resolver) -> bool:
    """Whether every clang is missing or likely to fail, and a gcc is not."""
    gcc = [_cost(resolver, compiler)[:2] for compiler in resolver.build.compilers("gcc")]
    clang = [_cost(resolver, compiler)[:2] for compiler in resolver.build.compilers("clang")]
    return bool(gcc) and (not clang or min(gcc) < min(clang))


def optimisation(resolver: Resolver) -> None:
    target = resolver.target
    bazel = resolver.answers.bazel
    whose = "This CPU" if target.is_here else f"The CPU of {target.name}"
    native = f"{whose} ({target.cpu}). The result may crash on older ones"
    if resolver.cross_cpu:
        options = {_NO_TUNING: f"The build is for {resolver.cross_cpu}, so nothing is tuned for this CPU"}
    elif target.architecture == "x86_64":
        options = {
            "-march=native": native,
            "-march=x86-64-v3": "Runs on most CPUs made since 2015 (AVX2, FMA). Needs gcc 11 or clang 12",
            "-mavx": "Runs on most CPUs made since 2011, like the official wheels",
            _NO_TUNING: "Runs on any x86-64 CPU, and is the slowest",
        }
    else:
        options = {
            _NO_TUNING: "The compiler's default. A CPU flag would clash with XNNPACK's own",
            "-mcpu=native": native,
        }
    first = next(iter(options))
    flags = resolver.suggest("compiler.opt_flags", first, options[first], options, "detected")
    if NATIVE.search(flags) and resolver.cross_cpu:
        flags = " ".join(NATIVE.sub("", flags).split()) or _NO_TUNING
        resolver.amend("compiler.opt_flags", flags, options[_NO_TUNING])
        message = f"native is left out of compiler.opt_flags, because the build is for {resolver.cross_cpu}."
        resolver.findings.append(Code.ANSWER_NOT_APPLICABLE.info(message, key="compiler.opt_flags"))
    if NATIVE.search(flags):
        resolver.suggest("compiler.native_cpu", target.cpu, source="detected")
    if not target.is_here or bazel.disk_cache or bazel.remote_cache or bazel.remote_executor:
        _name_the_cpu(resolver)
    if not resolver.build.builds_image:
        cures = _workarounds(resolver)
        reason = "For known faults of this release with this compiler" if cures else "None is known to be needed"
        resolver.suggest("bazel.workarounds", cures or None, reason, source="detected")


def _workarounds(resolver: Resolver) -> tuple[str, ...]:
    given = compatibility.combination(resolver.build)
    usual = rows.workarounds(given)
    unoptimised = rows.workarounds(replace(given, unoptimised=True))
    # Reading the rc files takes time, and for most releases they make no difference.
    return unoptimised if unoptimised != usual and _asked_settings(resolver).is_unoptimised else usual


def _asked_settings(resolver: Resolver) -> bazelrc.Effective:
    """Work out what the rc files and the user's own flags give Bazel, before there is a plan."""
    build = resolver.build
    flags = [
        *(f"--config={name}" for name in build.answers.bazel.configs or ()),
        *(f"--copt={word}" for word in (build.answers.compiler.opt_flags or "").split()),
        *(build.answers.bazel.flags or ()),
    ]
    return bazelrc.evaluate(bazelrc.read(build.rc_files, build.tree.path, build.surroundings.text), flags)


def _name_the_cpu(resolver: Resolver) -> None:
    """A cache keys on the word `native`, so it would hand one CPU's code to another."""
    compiler = resolver.build.compiler
    kind, version = (compiler.kind, compiler.version) if compiler else ("clang", DOWNLOADED_CLANG)
    concrete = concrete_flags(resolver.target.microarchitecture, kind, version).split()

    def spelt_out(word: str) -> list[str]:
        found = NATIVE.search(word)
        if not found or not concrete or (word.startswith("--host_") and not resolver.target.is_here):
            return [word]
        # A compiler that does not know the CPU is given its features one by one.
        names = [flag for flag in concrete if flag.startswith("-mtune") == found[0].startswith("-mtune")]
        return [word.replace(found[0], name) for name in names or ["-mtune=generic"]]

    reason = "native, spelt out because a shared cache or remote worker must never see that word"
    if not resolver.target.is_here:
        reason = f"native, spelt out for {resolver.target.name}"
    flags = resolver.answers.compiler.opt_flags or ""
    extra = resolver.answers.bazel.flags or ()
    if NATIVE.search(flags):
        explicit = " ".join(flag for word in flags.split() for flag in spelt_out(word))
        resolver.amend("compiler.opt_flags", explicit, reason)
    if any(map(NATIVE.search, extra)):
        resolver.amend("bazel.flags", tuple(flag for word in extra for flag in spelt_out(word)), reason)
