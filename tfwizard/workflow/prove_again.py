"""Plan the install and the proof of a kept build, which need neither its checkout nor its run."""

import contextlib
import glob
from pathlib import Path

from tfwizard.answers import validate
from tfwizard.decide import products
from tfwizard.decide.actions import Install, Plan, Steps, Verify, VerifyLibrary
from tfwizard.errors import UsageError
from tfwizard.machine import host
from tfwizard.prove import other_machine
from tfwizard.results import places, venvs
from tfwizard.results.record import KeptBuild, release_of
from tfwizard.runs import store
from tfwizard.runs.run import Run
from tfwizard.system import folders
from tfwizard.versions import series
from tfwizard.workflow.asked import Asked, load
from tfwizard.workflow.start import start_planned


def prove_again(build: KeptBuild) -> Run:
    """Start a run that proves this very build. A wheel that no venv holds goes into a new default one."""
    if build.product in ("server", "image") or "target.machine" in build.answers:
        remedy = "`tfwizard serve MODEL_DIR --once` tries a server, and `tfwizard verify RESULT` a wheel or a library."
        raise UsageError(f"{build.result} has no proof that runs here.", remedy)
    resolved = Run(store.runs_dir() / build.run).resolved_path
    answers = load(resolved) if resolved.is_file() else validate.build(build.answers)
    if answers.downloads.bundle and not Path(answers.downloads.bundle).is_dir():
        answers = answers.put("downloads.bundle", None)
    holder = _venv_holding(build) if build.product == "wheel" else None
    venv = holder or folders().venvs / f"{_project(build)}-py{series(build.record.tools.get('python'))}"
    plan = plan_for(build, venv)
    first = "install" if "install" in plan.steps and not holder else "verify"
    return start_planned(Asked(answers), plan, first=first, built_by=build.run)


def _is_sample(build: KeptBuild) -> bool:
    return build.path.name.startswith(products.SAMPLE_WHEEL.package)


def _project(build: KeptBuild) -> str:
    return "sample" if _is_sample(build) else f"tensorflow-{release_of(build.record.project)}"


def _venv_holding(build: KeptBuild) -> Path | None:
    """Find a venv that holds this build, preferring the one that was made for it."""
    named = [Path(build.answers["install.venv"])] if "install.venv" in build.answers else []
    candidates = [*named, *sorted(filter(places.is_default, folders().venvs.glob("*")))]
    holders = [venv for venv in candidates if venvs.holds(venv, build.path)]
    return min(holders, key=lambda venv: venvs.build_run(venv) != build.run, default=None)


def plan_for(build: KeptBuild, venv: Path) -> Plan:
    """Plan the steps after `package`, for the build where it is now and for this venv."""
    plan = _saved_plan(build) or _plan_from_record(build)
    place = build.usual_path
    steps: Steps = {"tools": plan.steps.get("tools", [])}
    for action in [*plan.steps.get("install", ()), *plan.steps["verify"]]:
        if isinstance(action, Install):
            where = {"venv": str(venv), "output": str(place.parent), "pattern": glob.escape(place.name)}
            steps["install"] = [action.model_copy(update=where)]
        elif isinstance(action, Verify):
            steps["verify"] = [action.model_copy(update={"python": str(venv / "bin/python")})]
        elif isinstance(action, VerifyLibrary):
            steps["verify"] = [action.model_copy(update={"folder": str(place)})]
    return plan.model_copy(update={"steps": steps, "further": []})


def _saved_plan(build: KeptBuild) -> Plan | None:
    """Read the plan of the build's own run, which also knows where its CUDA lies and which tools were supplied."""
    with contextlib.suppress(OSError, ValueError):
        saved = Plan.model_validate_json(Run(store.runs_dir() / build.run).plan_path.read_bytes())
        for plan in (saved, *saved.further):
            proves = any(isinstance(action, Verify | VerifyLibrary) for action in plan.steps.get("verify", ()))
            if proves and plan.tool_versions.get("python") == build.record.tools.get("python"):
                return plan
    return None


def _plan_from_record(build: KeptBuild) -> Plan:
    answers = validate.build(build.answers)
    try:
        told = other_machine.of_record(build.record.to_json(), host.describe().cpu)
    except ValueError:
        raise UsageError(f"{build.record_path} is damaged.", "Build it again.") from None
    steps: Steps
    if build.product == "wheel":
        script = (products.SAMPLE_WHEEL if _is_sample(build) else products.TENSORFLOW_WHEEL).script
        python = answers.python.path or f"python{series(build.record.tools.get('python'))}"
        install = Install(python=python, venv="", output="", pattern="", extra=told.extra, limits=told.limits)
        steps = {"install": [install], "verify": [Verify(python="", script=script, expected=told.expected)]}
    else:
        known = {
            f"lib{library.link_name}": library for library in (*products.TENSORFLOW_LIBRARIES, products.SAMPLE_LIBRARY)
        }
        if build.path.name not in known:
            raise UsageError(f"{build.path} is not a library that tfwizard delivered.", "Give it back its own name.")
        program = known[build.path.name].program
        verify = VerifyLibrary(product=build.product, folder="", program=program, compiler="", expected=told.expected)
        steps = {"verify": [verify]}
    return Plan(
        title=build.record.project,
        source=answers.source.path or "",
        env=answers.env,
        pinned={},
        unset=[],
        tool_versions=build.record.tools,
        steps=steps,
    )
