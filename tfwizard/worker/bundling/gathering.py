"""After a recorded analysis, take into the bundle all that it downloaded, and all that later steps would."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from tfwizard.decide import actions
from tfwizard.decide.actions import Plan
from tfwizard.decide.build import Build
from tfwizard.facts.bundle import ITSELF, WHEELS
from tfwizard.prove.rehearsal import PROBES
from tfwizard.system import read_optional
from tfwizard.worker import bazel
from tfwizard.worker.bundling import itself, repositories, requirements, supplies
from tfwizard.worker.bundling.folder import BundleFolder
from tfwizard.worker.bundling.private_run import RecordingRun
from tfwizard.worker.bundling.wheels import Wheelhouse
from tfwizard.worker.bundling.workspace_log import Command, Download
from tfwizard.worker.steps import plans_of


def pip_users(plan: Plan) -> Iterator[tuple[str, actions.Command | actions.Install]]:
    """The actions that will ask pip for packages, each after its Python."""
    for action in (action for step in plan.steps.values() for action in step):
        for pip_user in action.postponed if isinstance(action, actions.Unproven) else [action]:
            if isinstance(pip_user, actions.Install):
                yield pip_user.python, pip_user
            elif isinstance(pip_user, actions.Command) and "/build-venvs/" in pip_user.argv[0]:
                yield pip_user.argv[0], pip_user


def gather(run: RecordingRun, build: Build, folder: BundleFolder, work: Path) -> dict[str, list[list[str]]]:
    """Returns, for each Python, the sets of requirements that pip will be given."""
    plans, needs = plans_of(run.plan), {}
    for version, plan in plans.items():
        run.plan = plan
        _analyse_probes(run)
        needs[version] = [_requirements(run, build, action) for _, action in pip_users(plan)]
    run.plan = next(iter(plans.values()))

    run.stage("Taking Bazel's downloads")
    events, external = run.rule_events(), run.output_base / "external"
    commands = [event for event in events if isinstance(event, Command)]
    downloads = [event for event in events if isinstance(event, Download)]
    repositories.add_downloads(folder, downloads, run.repository_cache, _mirrors(build), run.log)
    repositories.add_clones(folder, commands, external)

    run.stage("Taking the tools")
    for supply in supplies.of_run(run):
        supplies.add(run, folder, supply, build.target)

    run.stage("Taking pip's packages")
    wheelhouse = Wheelhouse(run, folder, WHEELS, python=sys.executable, work=work)
    wheelhouse.take_from_bazel(external, commands, build.target)
    for version, plan in plans.items():
        for (python, _), needed in zip(pip_users(plan), needs[version], strict=True):
            Wheelhouse(run, folder, WHEELS, python=python, work=work).gather(needed, build.target)
    wheelhouse.list_files()

    run.stage("Taking tfwizard")
    itself.add(folder, Wheelhouse(run, folder, ITSELF, python=sys.executable, work=work), build.target)
    shutil.rmtree(work / "staging", ignore_errors=True)
    return needs


def _analyse_probes(run: RecordingRun) -> None:
    """The rehearsal can need a download that the build does not. A probe that does not fit the tree needs none."""
    for action in run.plan.steps.get("rehearse", ()):
        if isinstance(action, actions.Rehearse) and action.fits:
            flags = [*action.bazel.flags, f"--override_repository=tfwizard_probes={PROBES}", "--keep_going"]
            targets = [f"@tfwizard_probes//{name}" for name in action.probes]
            bazel.run(run, action.bazel.model_copy(update={"flags": flags, "targets": targets, "analyse_only": True}))


def _requirements(run: RecordingRun, build: Build, action: actions.Command | actions.Install) -> list[str]:
    if isinstance(action, actions.Command):
        return [word for word in action.argv[action.argv.index("install") + 1 :] if not word.startswith("-")]
    (compiling,) = (action for action in run.plan.steps["build"] if isinstance(action, actions.Bazel))
    return requirements.of_install(run, build.tree, compiling, action)


def _mirrors(build: Build) -> str:
    options = (build.effective.last(name) for name in ("experimental_downloader_config", "downloader_config"))
    return "\n".join(read_optional(build.tree.path / option.value) for option in options if option)
