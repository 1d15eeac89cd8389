"""The declaration of one answer, from which the wizard, the importer, the resolver and the plan all work."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

Page = Literal["Source", "Python", "GPU", "Compiler", "Build"]
ValueKind = Literal["text", "choice", "list", "folder", "program", "files"]


@dataclass(frozen=True)
class Setting:
    title: str
    description: str
    _: KW_ONLY
    #: None for an answer that the wizard keeps and never asks.
    page: Page | None
    kind: ValueKind = "text"
    #: Whether the wizard shows it only on request.
    advanced: bool = False
    #: When it applies. With "rule", a rule in `decide/resolve` says so, and suggests its value.
    applies: Literal["always", "outside images", "rule"] = "rule"
    #: What leaving it out means, where no rule says.
    when_empty: str = ""
    #: configure's variables for it. Of CUDA's two, the second is for trees that download CUDA.
    variables: tuple[str, ...] = ()
    #: configure's yes-or-no variables, each with the values that its yes and its no stand for.
    switches: Mapping[str, tuple[str, str | None]] = field(default_factory=dict)
    #: The Bazel flag that takes its value, or each of its values.
    flag: str = ""
    #: The facts of a `Machine` that the path is probed for.
    facts: tuple[str, ...] = ("disks",)

    @property
    def is_path(self) -> bool:
        return self.kind in ("folder", "program", "files")
