"""Compile and run a tiny program as the build would."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tfwizard.decide.build import Build
from tfwizard.system import ProbeResult, probe

SOURCES = Path(__file__).parent / "sources"
_SECONDS = 60
_FAILURE = re.compile(r"^(?!.*\bwarning\b).*(?:error|fatal|cannot|not found)", re.IGNORECASE)


@dataclass(frozen=True)
class Scratch:
    folder: Path
    env: Mapping[str, str]

    def call(self, *argv: str | Path, env: Mapping[str, str] | None = None) -> ProbeResult:
        return probe(*argv, timeout=_SECONDS, env={**self.env, "LC_ALL": "C"} if env is None else env, cwd=self.folder)


@contextmanager
def scratch_folder(build: Build) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as folder:
        yield Scratch(Path(folder), build.build_env)


def first_error(output: ProbeResult) -> str:
    """Find the first line that says what failed, which is often below a warning."""
    lines = output.text.splitlines() or [f"exit status {output.code}"]
    return next(filter(_FAILURE.search, lines), lines[0])[:400]


def compile_flags(build: Build) -> list[str]:
    """List the flags that reach the compiler for every C++ file."""
    return build.effective.compiler_flags or (build.answers.compiler.opt_flags or "").split()
