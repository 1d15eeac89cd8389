"""AMD's cards and ROCm."""

import os
import re
import shutil
from pathlib import Path

from tfwizard.machine import pci
from tfwizard.machine.facts import Fact, Gpu, Rocm
from tfwizard.machine.search import ask, distinct, expand, from_environment, inside, macros, on_path
from tfwizard.system import is_program, read_optional
from tfwizard.versions import series

_USUAL = ("/opt/rocm", "/opt/rocm-*")


def gpus(root: Path = Path("/")) -> Fact[Gpu]:
    error = ""
    for tool, read in (("rocminfo", _from_rocminfo), ("rocm_agent_enumerator", _from_enumerator)):
        program = shutil.which(tool) or next(filter(is_program, (f"{path}/bin/{tool}" for path in _folders())), None)
        if program:
            output = ask(program)
            if output.ok and (found := read(output.stdout)):
                return Fact(found)
            if output.code is None or output.code < 0:
                error = output.text.partition("\n")[0] or f"{tool} crashed"
    found = _from_kernel(root)
    return Fact(found) if found else Fact(pci.cards(pci.AMD, "AMD", root), error)


def _from_rocminfo(text: str) -> tuple[Gpu, ...]:
    found = []
    for agent in re.split(r"^Agent \d+", text, flags=re.MULTILINE):
        if target := re.search(r"^ +Name: +(gfx\w+)", agent, re.MULTILINE):
            name = re.search(r"Marketing Name: +(\S.*)", agent)
            found.append(Gpu(name[1].strip() if name else "AMD GPU", target[1], evidence="rocminfo"))
    return tuple(found)


def _from_enumerator(text: str) -> tuple[Gpu, ...]:
    targets = [target for target in re.findall(r"^gfx\w+$", text, re.MULTILINE) if target != "gfx000"]
    return tuple(Gpu("AMD GPU", target, evidence="rocm_agent_enumerator") for target in targets)


def _from_kernel(root: Path) -> tuple[Gpu, ...]:
    found = []
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*/properties")):
        number = re.search(r"^gfx_target_version ([1-9]\d*)", read_optional(node), re.MULTILINE)
        if number:
            major, rest = divmod(int(number[1]), 10000)
            found.append(Gpu("AMD GPU", f"gfx{major}{rest // 100:x}{rest % 100:x}", evidence="the amdkfd driver"))
    return tuple(found)


def _folders() -> list[str]:
    return [*from_environment("ROCM_PATH", "ROCM_HOME"), *expand(*_USUAL)]


def installs() -> Fact[Rocm]:
    beside_tools = [str(Path(tool).resolve().parents[1]) for tool in on_path("hipcc|hipconfig")]
    return Fact(tuple(filter(None, map(describe, distinct([*_folders(), *beside_tools])))))


def describe(path: str) -> Rocm | None:
    version = ""
    evidence = ""
    standard = True
    for file in inside(path, ".info/version", "include/rocm-core/rocm_version.h", "include/rocm_version.h"):
        parts = macros(read_optional(file), "ROCM_VERSION_MAJOR", "ROCM_VERSION_MINOR", "ROCM_VERSION_PATCH")
        if not version:
            version = ".".join(parts) if file.endswith(".h") else series(read_optional(file), 3)
            evidence = file
    if not version:
        evidence = f"{path}/include/hip/hip_version.h"
        standard = False
        version = ".".join(macros(read_optional(evidence), "HIP_VERSION_MAJOR", "HIP_VERSION_MINOR"))
    if not version:
        return None
    files = inside(path, "lib*/lib*.so", "*/lib*/lib*.so")
    libraries = sorted({Path(file).stem.removeprefix("lib") for file in files if os.path.exists(file)})
    headers = [Path(folder).parent.name for folder in inside(path, "llvm/lib/clang/*/include")]
    return Rocm(path, version, standard, tuple(libraries), tuple(headers), evidence)
