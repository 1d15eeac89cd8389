"""Judge what a verify script reported: proven, failed, or left unproven for want of a GPU."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tfwizard import capabilities
from tfwizard.codes import Code
from tfwizard.decide.expected import Expected
from tfwizard.findings import Finding, by_importance, has_errors
from tfwizard.keys import Key
from tfwizard.prove import cpu_features
from tfwizard.prove.gpu_code import GpuCode
from tfwizard.versions import agree, series, within

Report = Mapping[str, Any]
#: An answer's key, what was asked for, and what was built.
Difference = tuple[Key, str, str]


@dataclass(frozen=True)
class Proof:
    outcome: Literal["proven", "unproven", "failed"]
    headline: str
    #: The script's `build`, `devices`, `checks` and `timings`, as far as it got.
    report: Report
    findings: list[Finding]

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        return {"findings": findings, "outcome": self.outcome, "headline": self.headline, **self.report}


@dataclass(frozen=True)
class UntriedGpu:
    """A GPU that says nothing about the build, because it is full, hidden or of another kind."""

    reason: str
    #: How the sentence that names the command ends, such as `when it is free`.
    when: str
    #: Whether the build stays unproven even if other GPUs pass.
    is_needed: bool = True


_NO_GPU = UntriedGpu("There is no GPU here to prove the rest.", "where one is")
_KERNELS = {"compiled": "its compiled kernels", "generated": "its generated kernels, such as add, multiply and cast"}


def failed(findings: list[Finding], report: Report | None = None) -> Proof:
    return Proof("failed", f"Not proven: {findings[0].message}", report or {"checks": [], "timings": []}, findings)


def unproven(reason: str, remedy: str = "Run `tfwizard verify` on the machine that it is for.") -> Proof:
    finding = Code.CANNOT_PROVE_HERE.warning(reason, remedy)
    return Proof("unproven", f"Built, and not proven. {reason}", {"checks": [], "timings": []}, [finding])


def judge(
    report: Report,
    expected: Expected,
    log: str,
    *,
    explained: list[Finding],
    has_gpu: bool,
    cpu_here: Collection[str] = (),
    code: GpuCode | None = None,
    untried: Sequence[UntriedGpu] = (),
    command: str = "tfwizard verify",
) -> Proof:
    """Give the verdict on a report.

    `explained` is what the program's own output shows, and `has_gpu` says whether a GPU of the build's kind works on
    this machine. `code` is what the build's binaries hold, and `command` repeats the proof.
    """
    build = report.get("build")
    on_gpu = any(device != "CPU" for device in report.get("devices", ()))
    findings = [] if report.get("finished") else explained or [Code.VERIFY_FAILED.error("The test ended early.")]
    not_compared: list[str] = []
    if build:
        used, unused = _instruction_sets(report, log, cpu_here)
        found = differences(build, expected, used=used, unused=unused, native=cpu_here)
        findings += [*difference_errors(list(found), expected, code), *_wrong_results(report)]
        not_compared = _not_compared(build, expected, knows_instruction_sets=bool(used or unused))
        if has_gpu and not on_gpu and not untried:
            message = "This machine has a GPU and the build supports it, yet it sees none."
            remedy = "Check LD_LIBRARY_PATH, and run `tfwizard check`."
            findings += [*explained, Code.GPU_NOT_VISIBLE.error(message, remedy)]
        elif _wrong_results(report):
            findings += explained
    if not_compared:
        findings.append(Code.UNCHECKED.info(f"This build does not report {' or '.join(not_compared)}."))
    findings = by_importance({(finding.code, finding.message): finding for finding in findings}.values())
    if has_errors(findings) or not build or not report.get("finished"):
        return failed(findings, report)

    is_library = build.get("kind") == "library"
    is_as_asked = any(vars(expected).values()) and not not_compared
    missed = [gpu for gpu in untried if gpu.is_needed or not on_gpu]
    if build["platform"] != "none" and not on_gpu and not missed:
        missed = [_NO_GPU]
    findings += [Code.NO_GPU_TO_PROVE.warning(gpu.reason, f"Run `{command}` {gpu.when}.") for gpu in missed]
    findings += [Code.UNCHECKED.info(gpu.reason) for gpu in untried if gpu not in missed]
    devices = ", ".join(report["devices"])
    if missed:
        correct = "Built as asked, and correct" if is_as_asked else "Correct"
        headline = f"{correct} on {devices if on_gpu else 'the CPU'}. {missed[0].reason}"
        return Proof("unproven", headline, report, by_importance(findings))
    if is_library:
        loads = "a program links against it"
    else:
        loads = "it imports, is what was asked for," if is_as_asked else "it imports"
    return Proof("proven", f"Proven: {loads} and computes correctly on {devices}.", report, by_importance(findings))


def _instruction_sets(report: Report, log: str, cpu_here: Collection[str]) -> tuple[set[str], set[str]]:
    """Work out which instruction sets the build is known to use, and which it is known not to."""
    build = report["build"]
    if "cpu_features" in build:
        used = set(build["cpu_features"])
        return used, set(cpu_features.TRACKED) - used
    unused = cpu_features.unused_in_log(log)
    # Silence means that it uses all that this CPU has, once a release that would have said so has computed.
    would_say = report.get("checks") and within(build["name"], "1.15") and "Lite" not in build["name"]
    return (set(cpu_here) - unused if would_say else set()), unused


def _not_compared(build: Report, expected: Expected, *, knows_instruction_sets: bool) -> list[str]:
    """Name what the answers ask for and the build gives no account of."""
    if expected.platform not in (None, build["platform"]):
        return []
    names = {"capabilities": "its GPU targets", "cuda": "its CUDA", "compiler": "its compiler"}
    missing = [words for name, words in names.items() if getattr(expected, name) and not build.get(name)]
    flags = expected.cpu_flags or expected.opt_flags or ""
    asks_for_cpu = any(flag.startswith("-m") for flag in flags.split())
    if asks_for_cpu and (not knows_instruction_sets or cpu_features.asked_for(flags, ()) is None):
        missing.append(f"whether it has the instructions of {flags}")
    return missing


def difference_errors(found: Sequence[Difference], expected: Expected, code: GpuCode | None) -> Iterator[Finding]:
    """Report each difference, and each asked GPU for which some kernels have no machine code."""
    for key, asked, built in found:
        message = f"The answers ask for {asked}, but this was built with {built}."
        yield Code.BUILD_DIFFERS.error(message, "Install what these answers built.", key=key)
    if not code or any(key in ("gpu.platform", "gpu.capabilities") for key, _, _ in found):
        return
    for gpu in expected.capabilities:
        if kinds := code.kinds_without_machine_code(gpu):
            kernels = " or ".join(_KERNELS[kind] for kind in kinds)
            yield Code.BUILD_DIFFERS.error(
                f"This build has no machine code for capability {gpu} in {kernels}.",
                "Build it again. Until then they run only on a driver that is as new as the build's CUDA.",
                evidence="\n".join(f"{kind}: {' '.join(sorted(names))}" for kind, names in code.kinds.items()),
                key="gpu.capabilities",
            )


def differences(
    build: Report, expected: Expected, *, used: Collection[str], unused: Collection[str], native: Collection[str]
) -> Iterator[Difference]:
    """List where a build's account of itself is not what was expected. `used` and `unused` are instruction sets."""
    if expected.platform and expected.platform != build.get("platform", expected.platform):
        yield "gpu.platform", f"GPU support {expected.platform}", build["platform"]
        return
    if expected.version and series(build.get("name")) not in ("", expected.version):
        yield "source.ref", f"the release {expected.version}", f"the source of {build['name']}"
    built = capabilities.parse(" ".join(build.get("capabilities") or ()))
    if built and not {name.rstrip("af") for name in expected.capabilities} <= {name.rstrip("af") for name in built}:
        yield "gpu.capabilities", f"capabilities {', '.join(expected.capabilities)}", ", ".join(built)
    if expected.cuda and build.get("cuda") and not agree(series(expected.cuda), build["cuda"]):
        yield "cuda.version", f"CUDA {expected.cuda}", build["cuda"]
    if expected.compiler and build.get("compiler"):
        kind, _, version = expected.compiler.partition(" ")
        built_kind, _, built_version = build["compiler"].partition(" ")
        if kind != built_kind or (version and not agree(series(version, 1), built_version)):
            yield "compiler.path", f"the compiler {expected.compiler}", build["compiler"]
    flags = expected.cpu_flags or expected.opt_flags or ""
    missing, extra = cpu_features.differences(flags, used, unused, native)
    if missing:
        yield "compiler.opt_flags", f"the flags {flags}", f"no {missing}"
    # Unless every flag is known, a set that is used may have been asked for elsewhere.
    elif extra and expected.cpu_flags is not None:
        yield "compiler.opt_flags", f"the flags {flags}", f"{extra} too, which older CPUs lack"


def _wrong_results(report: Report) -> list[Finding]:
    return [
        Code.COMPUTATION_FAILED.error(f"{check['name']} failed on {check['device']}.", "", evidence=check["detail"])
        for check in report.get("checks", ())
        if check["status"] == "failed"
    ]
