"""`python.versions`: a decision for each Python, joined into one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tfwizard.answers.model import Answers
from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.decide.resolve.resolver import ValueOrigin
from tfwizard.machine.facts import Fact
from tfwizard.versions import agree

if TYPE_CHECKING:
    from tfwizard.decide.decision import Decision


def split(asked: Build) -> list[Build]:
    """A build for each version, on a machine that has only Pythons of that version."""
    answers = asked.answers
    versions = list(dict.fromkeys(answers.python.versions or ()))
    if not versions or not asked.product.is_for_python:
        return [asked]
    builds = []
    for version in versions:
        single = answers.put("python.versions", (version,))
        if asked.python and not agree(asked.python.version, version):
            single = single.put("python.path", None).put("python.build_env", None)
        venv = answers.install.venv
        if venv and len(versions) > 1:
            is_default = asked.surroundings.folders.default_name(Path(venv))
            single = single.put("install.venv", None if is_default else f"{venv}-py{version}")
        pythons = [python for python in asked.machine.pythons if agree(python.version, version)]
        machine = replace(asked.machine, pythons=Fact(tuple(pythons)), pip_python="")
        builds.append(replace(asked, answers=single, machine=machine))
    return builds


def join(rounds: Sequence["Decision"], asked: Answers) -> "Decision":
    first, *further = rounds
    resolution = first.resolution
    draft = first.draft
    named = asked.python.path
    is_left_out = all(single.asked.answers.python.path is None for single in rounds)
    if named and resolution.answers.python.versions and is_left_out:
        message = f"python.path = {named} is left out: it is none of python.versions."
        first.findings.append(Code.ANSWER_NOT_APPLICABLE.warning(message, reset="python.path"))
    if not further:
        return first
    answers = resolution.answers.put("python.versions", tuple(dict.fromkeys(asked.python.versions or ())))
    origins = dict(resolution.origins)
    # These differ from one Python to the next, so only what was asked can be repeated.
    for key in ("python.path", "python.build_env", "install.venv"):
        if key in origins:
            answers = answers.put(key, asked.get(key))
            reason = "One for each Python" if asked.get(key) is None else origins[key].reason
            origins[key] = ValueOrigin(origins[key].source, reason)
    if draft:
        plans = [decision.draft.plan for decision in further if decision.draft]
        draft = replace(draft, plan=draft.plan.model_copy(update={"further": plans}))
    findings = {(finding.code, finding.message): finding for decision in rounds for finding in decision.findings}
    supplies = {supply.id: supply for decision in rounds for supply in decision.supplies}
    return replace(
        first,
        resolution=replace(resolution, answers=answers, origins=origins),
        draft=draft,
        findings=list(findings.values()),
        supplies=list(supplies.values()),
    )
