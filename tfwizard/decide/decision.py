"""The whole decision: resolve the answers, plan the steps, and check both."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from tfwizard.answers import secrets
from tfwizard.decide import checks, offers, plan, python_versions, supplying
from tfwizard.decide.build import Build
from tfwizard.decide.checks import remote, tools
from tfwizard.decide.compat.tool_packages import ToolPackage
from tfwizard.decide.offers import Need
from tfwizard.decide.plan import effective, environment
from tfwizard.decide.plan.common import PlannedBuild
from tfwizard.decide.release import with_tables
from tfwizard.decide.resolve.resolver import Resolution
from tfwizard.decide.resolve.rules import resolve
from tfwizard.findings import Finding, by_importance
from tfwizard.steps import STEPS, Step


@dataclass(frozen=True)
class Decision:
    resolution: Resolution
    #: None until there is a checkout to plan from.
    draft: PlannedBuild | None
    #: With the resolved answers. With several Pythons, the first one's.
    build: Build
    findings: list[Finding]
    #: What it was made from.
    asked: Build
    overridden: Collection[str]
    #: All that tfwizard will supply but Bazel.
    supplies: list[ToolPackage]
    #: Whether the findings include those of the trials.
    tried: bool = False


def decide(asked: Build, overridden: Collection[str] = (), unfit: Collection[Need] = ()) -> Decision:
    """`asked` holds the answers as they were given, and `overridden` the keys that came from the command line.

    `unfit` names the installed tools that have failed a trial.
    """
    answers, environ = secrets.lifted(asked.answers, asked.environ)
    surroundings = replace(asked.surroundings, environ=environ)
    build = replace(
        asked, answers=answers, tree=with_tables(asked.tree, asked.machine.host.architecture), surroundings=surroundings
    )
    rounds: list[Decision] = []
    for single in python_versions.split(offers.with_named(build)):
        # Every Python gets the first one's compiler and CUDA, so that they share Bazel's work.
        shared = offers.supplied_needs(rounds[0].build) - {"python"} if rounds else unfit
        rounds.append(supplying.choose(single, lambda choice: _decide_with(choice, overridden), shared))
    decision = python_versions.join(rounds, answers)
    findings = [*decision.findings, *supplying.notices(decision), *remote.plain_secrets(asked.answers)]
    return replace(decision, findings=by_importance(findings), asked=asked)


def with_fixes(decision: Decision, findings: Iterable[Finding]) -> list[Finding]:
    """The findings of trials, each with a fix that supplies a tool if that cures it."""
    asked = decision.asked
    build = offers.with_named(replace(asked, tree=decision.build.tree))
    return supplying.with_fixes(findings, decision, build, lambda choice: _decide_with(choice, decision.overridden))


def _decide_with(asked: Build, overridden: Collection[str]) -> Decision:
    """With the tools that the build's machine has."""
    environ = asked.environ
    resolution = offers.with_reasons(resolve(asked, overridden), asked)
    build = replace(asked, answers=resolution.answers)
    if draft := plan.draft(build) if build.tree.present else None:
        build = replace(build, effective=draft.effective, build_env=draft.plan.environment(dict(environ)))
    else:
        removed = environment.removed(build)
        kept = {name: value for name, value in environ.items() if name not in removed}
        build = replace(build, build_env=kept | build.answers.env)
    findings = [
        *resolution.findings,
        *checks.quick(build),
        *(effective.findings(draft.effective, draft.rows) if draft else ()),
        *tools.usable(build),
    ]
    return Decision(
        resolution=resolution,
        draft=draft,
        build=build,
        findings=findings,
        asked=asked,
        overridden=overridden,
        supplies=build.supplies,
    )


def blocking(findings: Iterable[Finding], steps: Collection[Step]) -> list[Finding]:
    """The errors that stop a run of these steps."""
    positions = [STEPS.index(step) for step in steps if step not in ("source", "check")] or [STEPS.index("check")]
    # A run that starts after the build is past the build's troubles.
    first = min(positions) if min(positions) > STEPS.index("build") else 0
    reached = {step for step in STEPS[first : max(positions) + 1] if step != "configure" or step in steps}
    return [finding for finding in findings if finding.severity == "error" and finding.blocks in reached]
