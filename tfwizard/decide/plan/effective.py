"""Read each answer back from what Bazel will see, and compare it with what was asked."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from tfwizard import capabilities
from tfwizard.checkout.bazelrc import Effective, Option, RcLine, evaluate
from tfwizard.codes import Code
from tfwizard.decide.actions import Expectation, ReadBack
from tfwizard.findings import Finding
from tfwizard.versions import agree


@dataclass(frozen=True)
class EffectiveValue:
    key: Any
    label: str
    asked: str
    effective: str
    #: Where the effective value comes from.
    set_by: str
    status: Literal["same", "overridden", "differs", "unread"]
    note: str = ""

    @property
    def verdict(self) -> str:
        mark = {"same": "✓", "overridden": "!", "differs": "✗", "unread": "✗"}[self.status]
        return f"{mark} {'never read' if self.status == 'unread' else self.effective or 'nothing'}"


def _variable(settings: Effective, expectation: Expectation) -> Option | None:
    return settings.variable(expectation.name)


def _switch(settings: Effective, expectation: Expectation) -> Option:
    option = settings.variable(expectation.name)
    return Option(expectation.name, "yes" if option and option.value == "1" else "no", option.origin if option else "")


def _platform(settings: Effective, _: Expectation) -> Option:
    names = []
    for name in ("cuda", "rocm"):
        switch = settings.variable(f"TF_NEED_{name.upper()}")
        if {name, f"{name}_clang"} & set(settings.configs) and not (switch and switch.value == "0"):
            names.append(name)
    return Option("", " and ".join(names) or "none", " and ".join(f"--config={name}" for name in names))


def _cuda_compiler(settings: Effective, _: Expectation) -> Option:
    if option := settings.last("@local_config_cuda//:cuda_compiler"):
        return option
    return Option("", "clang", "--config=cuda_clang") if "cuda_clang" in settings.configs else Option("", "nvcc", "")


def _toolchain(settings: Effective, expectation: Expectation) -> Option:
    option = _switch(settings, expectation)
    return option._replace(value="downloaded" if option.value == "yes" else "installed")


def _kind(flag: str) -> str:
    """Return what flags share if the last of them wins, as with -O2 and -O3, or -mavx and -mno-avx."""
    found = re.match(r"-O|-(?:march|mtune|mcpu|std)=", flag)
    return found[0] if found else re.sub(r"^(-[mf])no-", r"\1", flag)


def _same_flags(asked: str, effective: str) -> bool:
    return list({_kind(flag): flag for flag in asked.split()}.values()) == effective.split()


def _compiler_flags(settings: Effective, expectation: Expectation) -> Option | None:
    """Return the asked flags that arrive. One that a later flag of its kind overrules is replaced by that."""
    # Bazel puts every --cxxopt after every --copt.
    given = {_kind(option.value): option for option in [*settings.all("copt"), *settings.all("cxxopt")]}
    arrived = [given[kind] for kind in dict.fromkeys(map(_kind, expectation.asked.split())) if kind in given]
    blamed = [option for option in arrived if option.value not in expectation.asked.split()] or arrived
    return Option("", " ".join(option.value for option in arrived), blamed[0].origin) if arrived else None


def _same_targets(asked: str, effective: str) -> bool:
    try:
        return capabilities.parse(asked) == capabilities.parse(effective)
    except ValueError:
        return False


#: How to read each kind of value, and how to tell that it is the asked one.
READERS: dict[str, tuple[Callable[[Effective, Expectation], Option | None], Callable[[str, str], bool]]] = {
    "text": (_variable, str.__eq__),
    "path": (_variable, str.__eq__),
    "version": (_variable, agree),
    "targets": (_variable, _same_targets),
    "switch": (_switch, str.__eq__),
    "option": (lambda settings, expectation: settings.last(expectation.name), str.__eq__),
    "define": (lambda settings, expectation: settings.assigned("define", expectation.name), str.__eq__),
    "platform": (_platform, str.__eq__),
    "cuda-compiler": (_cuda_compiler, str.__eq__),
    "toolchain": (_toolchain, str.__eq__),
    "compiler-flags": (_compiler_flags, _same_flags),
}


def _holds(expectation: Expectation, settings: Effective, real: Callable[[str], str]) -> bool:
    read, same = READERS[expectation.reader]
    option = read(settings, expectation)
    if option and expectation.reader == "path":
        # configure resolves links.
        return real(expectation.asked) == real(option.value)
    return option is not None and same(expectation.asked, option.value)


def compare(
    check: ReadBack, lines: Sequence[RcLine], env: Mapping[str, str], real: Callable[[str], str]
) -> tuple[Effective, list[EffectiveValue]]:
    settings = evaluate(lines, [*check.flags, *check.own_flags], env)
    without_own = evaluate(lines, check.flags, env) if check.own_flags else settings
    rows = []
    for expectation in check.expectations:
        option = READERS[expectation.reader][0](settings, expectation) or Option("", "", "")
        row = EffectiveValue(
            expectation.key, expectation.label, expectation.asked, option.value, option.origin, status="same"
        )
        if expectation.unread:
            row = replace(row, effective="", set_by="", status="unread", note=expectation.unread)
        elif not _holds(expectation, settings, real):
            row = replace(row, status="overridden" if _holds(expectation, without_own, real) else "differs")
        rows.append(row)
    return settings, rows


def findings(settings: Effective, rows: Iterable[EffectiveValue]) -> Iterator[Finding]:
    for option in settings.undefined:
        yield Code.UNDEFINED_BAZEL_CONFIG.error(
            f"--config={option.value} is not defined in any rc file of this checkout.",
            "Remove it, or fix its spelling.",
            evidence=f"It is used in {option.origin}.",
            key="bazel.configs",
        )
    for row in rows:
        uses = f"{row.label}: you asked for {row.asked}, but the build would use {row.effective or 'nothing'}."
        if row.status == "overridden":
            remedy = "Remove that flag from bazel.flags, unless you mean it."
            yield Code.ANSWER_OVERRIDDEN.warning(f"{uses} One of your extra flags wins.", remedy, key=row.key)
        elif row.status == "differs":
            remedy = "Remove what sets it, or change the answer."
            evidence = f"Set by {row.set_by}." if row.set_by else ""
            yield Code.ANSWER_DROPPED.error(uses, remedy, evidence=evidence, key=row.key)
