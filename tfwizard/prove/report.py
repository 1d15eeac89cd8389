"""What proving a wheel and proving a library share: the file in which the program reports, and its verdict."""

import json
import signal
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfwizard.decide.expected import Expected
from tfwizard.facts.machine import amd, host, nvidia
from tfwizard.findings import Finding
from tfwizard.prove import cpu_features
from tfwizard.prove.proof import Proof, judge

#: Runs a program in a folder, and returns its exit status and output.
Runner = Callable[[Sequence[str], str], tuple[int, str]]


@contextmanager
def scratch_report() -> Iterator[Path]:
    """An empty report file, in a folder that is away from the source tree."""
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as folder:
        (Path(folder) / "report").touch()
        yield Path(folder) / "report"


def judged(
    file: Path,
    status: int,
    log: str,
    *,
    expected: Expected,
    explain: Callable[[str], list[Finding]],
    about: Mapping[str, Any],
) -> Proof:
    """The verdict on a report. `about` is what is known of the build apart from its own account."""
    report: dict[str, Any] = {"checks": [], "timings": []}
    for kind, value in map(json.loads, file.read_text().splitlines()):
        if kind in ("checks", "timings", "device"):
            report.setdefault("devices" if kind == "device" else kind, []).append(value)
        else:
            report[kind] = {**about, **value} if kind == "build" else value
    if status < 0:
        log += f"\n{signal.strsignal(-status)} (core dumped)\n"
    gpus_here = {name: any(gpu.usable for gpu in vendor.gpus()) for name, vendor in (("cuda", nvidia), ("rocm", amd))}
    cpu_here = cpu_features.of_cpu(host.describe().cpu_features)
    return judge(report, expected, log, explained=explain(log), gpus_here=gpus_here, cpu_here=cpu_here)
