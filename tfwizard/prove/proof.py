"""Judge what a verify script reported: proven, failed, or built as asked with no GPU here to prove it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tfwizard import capabilities
from tfwizard.answers.model import Key
from tfwizard.codes import Code
from tfwizard.decide.expected import Expected
from tfwizard.findings import Finding, by_importance, has_errors
from tfwizard.prove import cpu_features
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
    gpus_here: Mapping[str, bool],
    cpu_here: Collection[str] = (),
) -> Proof:
    """`explained` is what the script's own output shows; `gpus_here` says which kinds of GPU work on this machine."""
    build, on_gpu = report.get("build"), any(device != "CPU" for device in report.get("devices", ()))
    findings = [] if report.get("finished") else explained or [Code.VERIFY_FAILED.error("The test ended early.")]
    if build:
        findings += [*_compare(report, expected, log, cpu_here), *_wrong_results(report)]
        if "devices" in report and not on_gpu and gpus_here.get(build["platform"]):
            message = "This machine has a GPU and the build supports it, yet it sees none."
            remedy = "Check LD_LIBRARY_PATH and CUDA_VISIBLE_DEVICES, and run `tfwizard check`."
            findings += [*explained, Code.GPU_NOT_VISIBLE.error(message, remedy)]
        elif _wrong_results(report):
            findings += explained
    findings = by_importance({(finding.code, finding.message): finding for finding in findings}.values())
    if has_errors(findings) or not build or not report.get("finished"):
        return failed(findings, report)
    is_compared = any(vars(expected).values())
    if build["platform"] != "none" and not on_gpu:
        message = "No GPU is here, so the GPU code was not run."
        findings.append(Code.NO_GPU_TO_PROVE.warning(message, "Run `tfwizard verify` where one is."))
        correct = "Built as asked, and correct" if is_compared else "Correct"
        headline = f"{correct} on the CPU. There is no GPU here to prove the rest."
        return Proof("unproven", headline, report, by_importance(findings))
    loads = "a program links against it" if build.get("kind") == "library" else "it imports"
    imports = f"{loads}, is what was asked for," if is_compared and build.get("kind") != "library" else loads
    devices = ", ".join(report["devices"])
    return Proof("proven", f"Proven: {imports} and computes correctly on {devices}.", report, findings)


def _compare(report: Report, expected: Expected, log: str, cpu_here: Collection[str]) -> Iterator[Finding]:
    build = report["build"]
    if "cpu_features" in build:
        used = set(build["cpu_features"])
        unused = set(cpu_features.TRACKED) - used
    else:
        unused = cpu_features.unused_in_log(log)
        # Silence means that it uses all that this CPU has, once a release that would have said so has computed.
        would_say = report.get("checks") and within(build["name"], "1.15") and "Lite" not in build["name"]
        used = set(cpu_here) - unused if would_say else set()
    for key, asked, built in differences(build, expected, used=used, unused=unused, native=cpu_here):
        message = f"The answers ask for {asked}, but this was built with {built}."
        yield Code.BUILD_DIFFERS.error(message, "Install what these answers built.", key=key)
    names = {"capabilities": "its GPU targets", "cuda": "its CUDA", "compiler": "its compiler"}
    unreported = [words for name, words in names.items() if getattr(expected, name) and not build.get(name)]
    if unreported and expected.platform in (None, build["platform"]):
        yield Code.UNCHECKED.info(f"This build does not report {' or '.join(unreported)}.")


def differences(
    build: Report, expected: Expected, *, used: Collection[str], unused: Collection[str], native: Collection[str]
) -> Iterator[Difference]:
    """Where a build's account of itself is not what was expected. `used` and `unused` are instruction sets."""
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
