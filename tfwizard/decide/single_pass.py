"""One pass of deciding: from resolved answers to a plan and its findings."""

from dataclasses import dataclass, replace

from tfwizard.decide import checks
from tfwizard.decide.build import Build
from tfwizard.decide.checks import tools
from tfwizard.decide.plan import effective, environment, recipes
from tfwizard.decide.plan.common import PlannedBuild
from tfwizard.decide.resolve.resolver import Resolution
from tfwizard.findings import Finding


@dataclass(frozen=True)
class DecisionPass:
    resolution: Resolution
    #: None until there is a checkout to plan from.
    draft: PlannedBuild | None
    #: With the resolved answers. With several Pythons, the first one's.
    build: Build
    findings: list[Finding]


def plan_and_check(asked: Build, resolution: Resolution) -> DecisionPass:
    """Plan the build that a resolution describes, and run the quick checks on it."""
    build = replace(asked, answers=resolution.answers, packages=resolution.packages)
    draft = recipes.draft(build) if build.tree.present else None
    if draft:
        build = replace(build, effective=draft.effective, build_env=draft.plan.environment(dict(asked.environ)))
    else:
        removed = environment.removed(build)
        kept = {name: value for name, value in asked.environ.items() if name not in removed}
        build = replace(build, build_env=kept | build.answers.env)
    findings = [*resolution.findings, *checks.quick(build)]
    if draft:
        findings += effective.findings(draft.effective, draft.rows)
    findings += tools.usable(build)
    return DecisionPass(resolution, draft, build, findings)
