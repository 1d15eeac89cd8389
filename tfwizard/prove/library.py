"""Prove a delivered library by compiling a small program against its folder alone, and running that."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.decide.expected import Expected
from tfwizard.errors import UsageError
from tfwizard.explain import explain_text
from tfwizard.prove import devices
from tfwizard.prove.binaries import shared_library
from tfwizard.prove.devices import ProofProgram, Runner
from tfwizard.prove.proof import Proof, failed, unproven

_PROGRAMS = Path(__file__).parent / "programs"
_CUDA_LOG = re.compile(r"Could not find cuda drivers|libcudart|cuInit|/device:GPU:\d")


def _pkg_config(folder: Path) -> tuple[str, list[str], list[str]]:
    """Read the library's name, and the flags to compile and to link with, from its own pkg-config file."""
    file = next(folder.glob("lib/pkgconfig/*.pc"), None)
    if not file:
        raise UsageError(f"{folder} is not a library that tfwizard delivered.", "Name the folder that holds lib/.")
    fields = dict(re.findall(r"^(\w+): (.*)", file.read_text(), re.MULTILINE))

    def flags(name: str) -> list[str]:
        words = fields[name].replace("${libdir}", "${prefix}/lib").split()
        return [word.replace("${prefix}", str(folder)) for word in words]

    # A comma in the folder's name would split -Wl, so the program is given its search path in another way.
    libraries = [flag for flag in flags("Libs") if not flag.startswith("-Wl,-rpath")]
    return file.stem, flags("Cflags"), [*libraries, "-Xlinker", "-rpath", "-Xlinker", str(folder / "lib")]


def prove(folder: Path, program: str, compiler: str, expected: Expected, run: Runner) -> Proof:
    name, compile_flags, link_flags = _pkg_config(folder)
    compiler = compiler or next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), "")
    if not compiler:
        remedy = "Install gcc or clang, and verify again."
        return unproven("There is no compiler here for a program that uses it.", remedy)
    standard, runtime = ("-std=c++17", "-lstdc++") if program.endswith(".cc") else ("-std=gnu99", "-lm")
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as scratch:
        source = _PROGRAMS / program
        # A linker with its own sysroot cannot find the libstdc++ that the library needs. The loader is the judge.
        link_flags.append("-Wl,--allow-shlib-undefined")
        argv = [compiler, "-w", standard, *compile_flags, str(source), *link_flags, runtime, "-lm", "-o", "program"]
        status, log = run(argv, scratch, {})
        if status:
            message = "A small program does not compile and link against the delivered folder."
            evidence = next((line for line in log.splitlines() if "error" in line or "undefined" in line), "")
            # The linker's and the library's folders would push the reason off the screen.
            evidence = re.sub(r"(?<!\S)/\S*/", "", evidence)
            return failed([Code.VERIFY_FAILED.error(message, "Read the log.", evidence=evidence[:400])])

        def about(log: str) -> dict[str, str]:
            # A C API does not say what it was built with. The file itself names its compiler.
            return {
                "platform": expected.platform or ("cuda" if _CUDA_LOG.search(log) else "none"),
                "compiler": shared_library(folder / f"lib/lib{name}.so").compiler,
                "file": str(folder),
                "folder": str(folder),
                "kind": "library",
            }

        linked = ProofProgram([f"{scratch}/program"], run, shlex.join(["tfwizard", "verify", str(folder)]))
        return devices.prove(linked, expected, explain_text, about)
