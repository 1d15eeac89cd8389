"""On a cluster, `module load` makes a tool runnable through LD_LIBRARY_PATH, which a build does not inherit."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.findings import Finding
from tfwizard.keys import table_key
from tfwizard.system import is_program, probe

_VARIABLE = "LD_LIBRARY_PATH"
#: What a compiler's driver starts.
_PARTS = ("cc1plus", "as", "ld")


def library_path(build: Build) -> Iterator[Finding]:
    shell = {**build.environ, "LC_ALL": "C"}
    kept = list(filter(None, build.answers.env.get(_VARIABLE, "").split(":")))
    offered = [folder for folder in shell.get(_VARIABLE, "").split(":") if os.path.isabs(folder)]
    if build.builds_image or set(offered) <= set(kept) or f"${{{_VARIABLE}}}" in kept:
        return
    needs = {program: _needed_folders(program, offered, shell, kept) for program in _programs(build, shell)}
    if needed := [folder for folder in dict.fromkeys(offered) if any(folder in found for found in needs.values())]:
        names = ", ".join(os.path.basename(program) for program, found in needs.items() if found)
        key = table_key("env", _VARIABLE)
        yield Code.MODULE_VARIABLE_NEEDED.error(
            f"The libraries of {names} are found only through your shell's {_VARIABLE}, which a build does not keep.",
            "Put those folders in [env]. A resumed run then has them too.",
            evidence="\n".join(needed),
            key=key,
            fix={key: ":".join(dict.fromkeys([*needed, *kept]))},
            blocks="tools",
        )


def _programs(build: Build, shell: Mapping[str, str]) -> list[str]:
    tools = build.toolchain
    paths = [tool.path for tool in (tools.compiler, tools.python, tools.bazel) if tool.origin == "installed"]
    if tools.compiler.origin == "installed" and tools.compiler.path:
        paths += [probe(tools.compiler.path, f"-print-prog-name={part}", env=shell).stdout.strip() for part in _PARTS]
    if build.local_cuda and tools.cuda.path:
        paths += [f"{tools.cuda.path}/{name}" for name in ("bin/nvcc", "bin/ptxas", "nvvm/bin/cicc")]
    return [path for path in paths if os.path.isabs(path) and is_program(path)]


def _needed_folders(program: str, offered: list[str], shell: Mapping[str, str], kept: list[str]) -> list[str]:
    """List the shell's folders that a program loads from, if it cannot be loaded without them."""
    if "not found" not in probe("ldd", program, env={**shell, _VARIABLE: ":".join(kept)}).text:
        return []
    loaded = {Path(path).parent for path in re.findall(r"=> (/.*) \(0x", probe("ldd", program, env=shell).stdout)}
    return [folder for folder in offered if Path(folder) in loaded]
