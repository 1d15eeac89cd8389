"""The capabilities: are there any, and will the target's GPUs run them?"""

from collections.abc import Iterator
from typing import Final

from tfwizard import capabilities
from tfwizard.answers.model import Fix
from tfwizard.codes import Code
from tfwizard.decide import fits
from tfwizard.decide.build import Build
from tfwizard.decide.compat.gpu_rows import can_target
from tfwizard.findings import Finding, Severity

KEY: Final = "gpu.capabilities"


def known(build: Build) -> Iterator[Finding]:
    if build.platform != "none" and not build.answers.gpu.capabilities:
        example = "8.6" if build.platform == "cuda" else "gfx90a"
        yield Code.CAPABILITIES_UNKNOWN.error(
            "Your GPU could not be asked what to compile for.",
            f"Fix the driver, or set gpu.capabilities, such as {example}.",
            evidence=build.target.gpus(build.platform).error,
            key=KEY,
        )


def cover_gpus(build: Build) -> Iterator[Finding]:
    given = fits.combination(build)
    built, gpus = given.capabilities, given.hardware.gpus
    if built and not gpus:
        yield Code.UNCHECKED.info("No GPU answers here, so the capabilities were not compared with one.")
    ptx = build.answers.gpu.ptx is not False
    verdicts = {gpu: capabilities.coverage(gpu, built, ptx=ptx) for gpu in (gpus if built else ())}
    for gpu, verdict in verdicts.items():
        can_add = can_target(given, gpu)
        name = next((card.name for card in build.target.gpus(build.platform) if card.capability == gpu), "GPU")
        if verdict == "native":
            continue
        # A display card beside the one that computes is no failure.
        severity: Severity = "error" if set(verdicts.values()) == {"none"} else "warning"
        if severity == "warning" and build.platform == "rocm" and not can_add:
            severity = "info"
        effect = "cannot run it" if verdict == "none" else "must compile every kernel from PTX when it first loads them"
        message = f"This build is for {', '.join(built)}. Your {name} is {gpu}, and {effect}."
        remedy = "`tfwizard advise` lists the releases that can target it."
        if can_add:
            remedy = f"Add {gpu}, or name the machine that the build is for in target.machine."
        fix: Fix = {KEY: tuple(capabilities.ordered([*built, gpu]))} if can_add else {}
        yield Code.GPU_NOT_COVERED_BY_BUILD.finding(severity, message, remedy, key=KEY, fix=fix)
