"""Resolve one answer at a time: what was asked, else what is suggested."""

import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tfwizard.answers.model import Answers
from tfwizard.answers.validate import as_text
from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.decide.compat.tool_packages import ToolPackage
from tfwizard.findings import Finding, Severity
from tfwizard.keys import AnyKey
from tfwizard.machine.facts import Placed

ValueSource = Literal["command line", "file", "detected", "default"]


@dataclass(frozen=True)
class ValueOrigin:
    source: ValueSource
    reason: str
    #: What the wizard offers, each with the line to show when it is chosen.
    options: Mapping[Any, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Resolution:
    answers: Answers
    #: Holds exactly the answers that apply to this tree, given the other answers.
    origins: dict[str, ValueOrigin]
    findings: list[Finding]
    #: The packages that were named or chosen.
    packages: tuple[ToolPackage, ...] = ()


class Resolver:
    def __init__(self, asked: Build, overridden: Collection[str], unfit: Collection[str] = ()) -> None:
        #: The installed tools to pass over, because they have failed a trial or a build.
        self.unfit = unfit
        self.asked = asked.answers
        self.tree = asked.tree
        self.machine = asked.machine
        self.target = asked.target
        self.surroundings = asked.surroundings
        self.cross_cpu = asked.cross_cpu
        self.asked_build = asked
        self.packages = asked.packages
        self._build = asked
        self._overridden = overridden
        self.answers = Answers.empty()
        self.origins: dict[str, ValueOrigin] = {}
        self.findings: list[Finding] = []
        self._stand_ins: dict[str, str] = {}

    @property
    def build(self) -> Build:
        """Return the build as far as it is resolved."""
        if self._build.answers is not self.answers or self._build.packages is not self.packages:
            self._build = replace(self.asked_build, answers=self.answers, packages=self.packages)
        return self._build

    def fork(self) -> "Resolver":
        """Return a copy on which to try a candidate."""
        fork = copy.copy(self)
        fork.origins = dict(self.origins)
        fork.findings = list(self.findings)
        fork._stand_ins = dict(self._stand_ins)
        return fork

    def _shown(self, value: Any) -> str:
        return as_text(value, self.surroundings.folders.home)

    def suggest(
        self,
        key: AnyKey,
        suggestion: Any = None,
        reason: str = "",
        options: Mapping[Any, str] | None = None,
        source: ValueSource = "default",
    ) -> Any:
        """Mark an answer as one that applies, and return what was asked, or else the suggestion."""
        value = self.asked.get(key)
        if value is None:
            value = suggestion
        elif key in self._stand_ins:
            source = "file"
            reason = self._stand_ins[key]
        else:
            source = "command line" if key in self._overridden else "file"
            if value != suggestion:
                suggested = f"; {self._shown(suggestion)} was suggested" if suggestion else ""
                reason = (options or {}).get(value) or f"Your choice{suggested}"
        self.origins[key] = ValueOrigin(source, reason, options or {})
        self.answers = self.answers.put(key, value)
        return value

    def stand_in(self, key: AnyKey, value: Any, reason: str) -> None:
        """Have the later rules treat a value as if it had been asked for."""
        self.asked = self.asked.put(key, value)
        self._stand_ins[key] = reason

    def suggest_found(
        self, key: AnyKey, best: Placed | None, options: Mapping[str, str], *, otherwise: str, note: str = ""
    ) -> None:
        """Suggest the best of the tools that were found. `otherwise` is the reason if there is none."""
        reason = (options[best.path] if best else otherwise) + note
        self.suggest(key, best.path if best else None, reason, options, "detected")

    def choose(self, key: AnyKey, suggestion: Any, reason: str, options: Mapping[Any, str], source: ValueSource) -> Any:
        """Resolve an answer as `suggest` does, but report a value that is none of the options as an error."""
        value = self.asked.get(key)
        if value is not None and value not in options:
            self.asked = self.asked.put(key, None)
            message = f"{self.tree.name} cannot be built with {key} = {self._shown(value)}."
            remedy = f"Choose {' or '.join(map(self._shown, options))}, or build another release."
            self.findings.append(Code.ANSWER_UNSUPPORTED.error(message, remedy, key=key, fix={key: suggestion}))
        return self.suggest(key, suggestion, reason, options, source)

    def amend(self, key: AnyKey, value: Any, reason: str) -> None:
        """Replace a resolved value with the form in which the build needs it."""
        self.answers = self.answers.put(key, value)
        self.origins[key] = replace(self.origins[key], reason=reason)

    def finish(self) -> Resolution:
        for key, value in self.asked.flat().items():
            if key not in self.origins and value is not False:
                answer = f"{key} = {self._shown(value)}"
                message = f"{answer} is left out: it does not apply to this build of {self.tree.name}."
                remedy = "Remove it, or keep it for other releases and machines."
                severity: Severity = "warning" if value is True else "info"
                self.findings.append(Code.ANSWER_NOT_APPLICABLE.finding(severity, message, remedy, reset=key))
        return Resolution(self.answers, self.origins, self.findings, self.packages)
