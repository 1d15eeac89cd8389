"""The compiler flags that name a CPU."""

import re
from collections.abc import Collection

import archspec.cpu


def concrete_flags(name: str, kind: str, version: str) -> str:
    """Return the flags that name this CPU, or the nearest earlier one that the compiler knows."""
    cpu = archspec.cpu.TARGETS.get(name)
    if not cpu:
        return ""
    for candidate in (cpu, *cpu.ancestors):
        try:
            if flags := candidate.optimization_flags(kind, version):
                return str(flags)
        except ValueError:
            continue
    return ""


def nearest_known(name: str, architecture: str, features: Collection[str]) -> str:
    """Return archspec's name for a CPU or, if it is too new for archspec, the highest generic level that it runs."""
    if (spelt := name.lower().replace("-", "_")) in archspec.cpu.TARGETS:
        return spelt
    # /proc/cpuinfo calls SSE3 pni.
    has = set(features)
    if "pni" in has:
        has.add("sse3")
    levels = [
        cpu for cpu in archspec.cpu.TARGETS.values() if cpu.vendor == "generic" and str(cpu.family) == architecture
    ]
    runs = [cpu for cpu in levels if cpu.features <= has and (cpu.features or str(cpu) == architecture)]
    return str(max(runs, key=lambda cpu: len(cpu.ancestors), default=name))


def features_of(model: str) -> frozenset[str]:
    """Return a CPU's features, given the compilers' name for it or archspec's. An unknown CPU has none."""
    spelt = model.replace("znver1", "zen").replace("znver", "zen").replace("-", "_")
    cpu = archspec.cpu.TARGETS.get(re.sub("_(server|client)$", "", spelt))
    return frozenset(cpu.features if cpu else ())


def can_run(flags: str, features: Collection[str]) -> bool:
    """Say whether a CPU with these features is known to run all that the compiler flags turn on."""
    has = {name.replace("_", "") for name in features}
    for word in re.findall(r"(?<!\S)-m(?!no-|tune=)(\S+)", flags):
        option, _, model = word.partition("=")
        if option == "arch" and model in ("native", "x86-64"):
            continue
        needed = features_of(model) if option in ("arch", "cpu") else {word}
        if not needed or not {re.sub("[._]", "", name) for name in needed} <= has:
            return False
    return True
