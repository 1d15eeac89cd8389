"""What a build's record says about installing and proving it, so that another machine can do both."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints

from tfwizard.decide.actions import Install, Plan, Unproven, Verify, VerifyLibrary
from tfwizard.decide.expected import Expected
from tfwizard.results.record import release_of

KEY = "to_prove"
#: pip would take anything else for an option, a path or a URL.
_Requirement = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][\w.-]*[\w.,<>=!~* ]*$")]


class Instructions(BaseModel):
    expected: Expected
    #: As in `Install`.
    extra: str = ""
    limits: list[_Requirement] = []


def for_record(plan: Plan, result: str) -> dict[str, Any]:
    """Empty where the plan would not prove this result anywhere."""
    planned = [action for actions in plan.steps.values() for action in actions]
    actions = [*planned, *(later for action in planned if isinstance(action, Unproven) for later in action.postponed)]
    install = next((each for each in actions if isinstance(each, Install) and Path(result).match(each.pattern)), None)
    verify = next((action for action in actions if isinstance(action, Verify | VerifyLibrary)), None)
    packages = {"extra": install.extra, "limits": install.limits} if install else {}
    return {KEY: {"expected": verify.expected.model_dump(exclude={"python", "ptx"}), **packages}} if verify else {}


def of_record(record: Mapping[str, Any], cpu: str) -> Instructions:
    """`cpu` is what native means on the machine that proves. Raises ValueError for a damaged record."""
    answers = record["answers"]
    if record.get(KEY):
        told = Instructions.model_validate(record[KEY])
    else:
        # A record of 1.0, or of a result that its plan had no proof for.
        expected = Expected.of(answers, release_of(str(record.get("project", ""))))
        told = Instructions(expected=expected, extra="and-cuda" if expected.platform == "cuda" else "")
    flags = f"{told.expected.opt_flags} {told.expected.cpu_flags}"
    if "native" in flags and answers.get("compiler.native_cpu") != cpu:
        # Here the word stands for other instruction sets than it did for the build.
        told.expected = told.expected.without_cpu_flags()
    return told
