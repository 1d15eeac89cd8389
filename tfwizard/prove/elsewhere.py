"""The verdict on a result that cannot be run here, and the command that proves it where it can."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from tfwizard.codes import Code
from tfwizard.decide.actions import Unproven, Verify, VerifyLibrary
from tfwizard.decide.compat.floor import exceeds
from tfwizard.findings import Finding
from tfwizard.prove import gpu_code, proof
from tfwizard.prove.proof import Proof
from tfwizard.results.record import KeptBuild


def left_unproven(build: KeptBuild, action: Unproven) -> Proof:
    if errors := [*_above_floor(build.record.needs, action.floor), *_wrong_gpu_code(build, action)]:
        return proof.failed(errors)
    copy, argv = _there(build)
    command = shlex.join(argv)
    result = proof.unproven(action.reason, f"Copy it to that machine, and run `{command}` there.")
    return replace(result, report={**result.report, "copy": copy, "command": command})


def _wrong_gpu_code(build: KeptBuild, action: Unproven) -> Iterator[Finding]:
    """Compare the GPU code and the CUDA that the result's own files show with the answers."""
    expected = next((later.expected for later in action.postponed if isinstance(later, Verify | VerifyLibrary)), None)
    if expected and expected.platform == "cuda":
        code = gpu_code.read(build.path)
        about = {"capabilities": code.names, "cuda": gpu_code.cuda_version(build.path)}
        found = list(proof.differences(about, expected, used=(), unused=(), native=()))
        yield from proof.difference_errors(found, expected, code)


def _above_floor(needs: Mapping[str, str], floor: Mapping[str, str]) -> Iterator[Finding]:
    for key, name in (("glibc", "GLIBC"), ("libstdcxx", "GLIBCXX")):
        if exceeds(needs.get(key, ""), floor.get(name, "")):
            yield Code.TARGET_LIBRARIES_TOO_OLD.error(
                f"The result needs {name} {needs[key]}, and the machine that it is for has {floor[name]}.",
                "Name a compiler with older libraries, or let tools.source supply one.",
                key="compiler.path",
            )


def _there(build: KeptBuild) -> tuple[list[str], list[str]]:
    """What to copy, and the command for the folder that it is copied to."""
    name = build.path.name
    match build.product:
        case "image":
            tag = str(build.result)
            return [f"the image {tag}"], ["tfwizard", "serve", "MODEL_DIR", "--once", "--image", tag]
        case "server":
            return [str(build.path)], ["tfwizard", "serve", "MODEL_DIR", "--once", "--binary", f"./{name}"]
        case "wheel":
            return [str(build.path), str(build.record_path)], ["tfwizard", "verify", name]
        case _:
            # A library's folder holds its record.
            return [str(build.path)], ["tfwizard", "verify", name]
