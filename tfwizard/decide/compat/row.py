"""The shape of a compatibility fact."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import cache, cached_property
from typing import Literal, NewType

from tfwizard.checkout.tree import Mark
from tfwizard.codes import Code
from tfwizard.decide.compat.combination import Combination, Source
from tfwizard.steps import Step
from tfwizard.versions import within

#: The part of a combination that can be changed to avoid a problem.
Part = Literal[
    "compiler", "cuda_compiler", "cuda", "cudnn", "nccl", "tensorrt", "rocm", "capabilities", "python", "bazel", "flags"
]
#: None where a row does not apply, and otherwise words for its message.
Words = Mapping[str, str] | None
Evidence = NewType("Evidence", str)


def shown(how: str) -> Evidence:
    """For a failure that was reproduced with the real tools, and so was its cure."""
    return Evidence(f"Shown: {how}.")


def read(how: str) -> Evidence:
    return Evidence(f"Read, and not reproduced: {how}.")


@cache
def spans(span: str, version: str) -> bool:
    """Whether a version lies in `2.2..2.19`, `19..` or `..12`. Both ends count, and `..` takes in any version."""
    lowest, highest = span.split("..")
    return within(version, lowest, highest)


@dataclass(frozen=True, kw_only=True)
class When:
    """Ranges of versions, and choices. A range is not met while that version is unknown."""

    release: str = ""
    #: Where the checkout has this file, its text decides in place of the release's number.
    mark: Mark | None = None
    gcc: str = ""
    clang: str = ""
    libstdcxx: str = ""
    assembler: str = ""
    lld: str = ""
    cuda: str = ""
    cudnn: str = ""
    nccl: str = ""
    tensorrt: str = ""
    rocm: str = ""
    python: str = ""
    bazel: str = ""
    architecture: str = ""
    platform: str = ""
    cuda_compiler: str = ""
    #: What ranges cannot say.
    test: Callable[[Combination], Words | bool] | None = None

    @cached_property
    def _ranges(self) -> list[tuple[str, str]]:
        values = {item.name: getattr(self, item.name) for item in fields(self) if item.name != "release"}
        return [(name, value) for name, value in values.items() if isinstance(value, str) and ".." in value]

    def holds_of(self, source: Source) -> bool:
        marked = source.marks.get(self.mark) if self.mark else None
        return marked if marked is not None else not self.release or spans(self.release, source.release)

    def words(self, build: Combination) -> Words:
        """For a build whose source it holds of."""
        for name, span in self._ranges:
            if not spans(span, getattr(build, name)):
                return None
        chosen = (
            self.architecture in ("", build.hardware.architecture)
            and self.platform in ("", build.platform)
            and self.cuda_compiler in ("", build.cuda_compiler)
        )
        result = chosen and (self.test is None or self.test(build))
        if isinstance(result, bool):
            return {} if result else None
        return result


@dataclass(frozen=True)
class Row:
    code: Code
    #: What goes wrong. It may use the names of `rows._words`, and those that the row's test gives.
    what: str
    _: KW_ONLY
    when: When
    evidence: Evidence
    #: The lines that the failure prints, as patterns of `explain`.
    logs: tuple[str, ...] = ()
    #: The cure: Bazel flags, packages for the build's Python, or else the part to change and how.
    flags: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    change: Part = "compiler"
    remedy: str = ""
    #: False for a failure that is likely and no more, which is a warning.
    certain: bool = True
    #: The flags cure the files that are known to fail, so a tool that needs none is still the better choice.
    partial: bool = False
    #: The first step that fails.
    blocks: Step = "fetch"
    #: Whether a build of Lite alone meets it.
    lite: bool = False


@dataclass(frozen=True)
class Problem:
    row: Row
    message: str
    remedy: str

    @property
    def curable(self) -> bool:
        return bool(self.row.flags or self.row.packages)

    @property
    def fatal(self) -> bool:
        return self.row.certain and not self.curable


def for_all_code(flag: str, option: str = "copt") -> tuple[str, str]:
    """For the result, and for the tools that run during the build."""
    return f"--{option}={flag}", f"--host_{option}={flag}"
