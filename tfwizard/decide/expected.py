"""The properties that a result must report, derived in one way from a plan, an answer file or a record."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from tfwizard.keys import Key
from tfwizard.versions import series


class Expected(BaseModel):
    """The properties that a result must report. An empty one is not compared."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    version: str | None = None
    platform: str | None = None
    capabilities: list[str] = []
    cuda: str | None = None
    compiler: str | None = None
    opt_flags: str | None = None
    #: Every -m flag that reaches the compiler. None where a config may add some.
    cpu_flags: str | None = None
    # Only the probes of a rehearsal report these two.
    python: str | None = None
    ptx: bool | None = None

    @classmethod
    def of(
        cls,
        answers: Mapping[Key, Any],
        release: str,
        *,
        compiler: str | None = None,
        flags: Iterable[str] | None = None,
    ) -> "Expected":
        """Derive the expectations from answers. `flags` are all that reach the compiler, where those are known."""
        on_gpu = answers if answers.get("gpu.platform") != "none" else {}
        return cls(
            version=series(release),
            platform=answers.get("gpu.platform"),
            capabilities=on_gpu.get("gpu.capabilities") or [],
            cuda=on_gpu.get("cuda.version"),
            compiler=compiler,
            opt_flags=answers.get("compiler.opt_flags"),
            cpu_flags=None if flags is None else " ".join(flag for flag in flags if flag.startswith("-m")),
        )

    def without_cpu_flags(self) -> "Expected":
        return self.model_copy(update={"opt_flags": None, "cpu_flags": None})
