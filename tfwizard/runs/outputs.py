"""What has become of a finished run's outputs, so that it offers only those that are still its own."""

from pathlib import Path

from tfwizard.results import builds, hashes, venvs
from tfwizard.results.record import SUFFIX
from tfwizard.runs.events import Event
from tfwizard.runs.state import RunState


def refresh(state: RunState, run: str) -> None:
    """Follow each result to where it is now, and move those that were replaced from `outputs` to `lost`."""
    # The venv comes last, because its fate depends on the wheel's.
    for kind, output in sorted(state.outputs.items(), key=lambda item: item[0] == "venv"):
        if kind == "venv":
            if _holds_another_build(state, output, run):
                state.lost[kind] = f"{state.outputs.pop(kind)['path']} now holds another build"
            continue
        build = builds.locate(Path(output["record"]), run)
        if build and not build.is_image:
            output = state.outputs[kind] = output | {"path": str(build.path), "record": str(build.record_path)}
        condition = hashes.condition(Path(output["path"]), output["sha256"]) if output.get("sha256") else "kept"
        if build and build.is_image and build.condition != "kept":
            state.lost[kind] = f"{state.outputs.pop(kind)['path']} now names another build"
        elif condition == "missing":
            state.lost[kind] = f"{output['path']} is no longer there"
        elif condition == "changed":
            state.lost[kind] = f"{state.outputs.pop(kind)['path']} is no longer what this run built"
            if state.proof and state.proof["outcome"] == "proven":
                headline = "What this run proved has since been changed or replaced."
                state.proof = state.proof | {"outcome": "unproven", "headline": headline}


def _holds_another_build(state: RunState, output: Event, run: str) -> bool:
    venv = Path(output["path"])
    build = builds.locate(Path(output["record"]), output.get("built_by", run))
    wheel = build.path if build else Path(output["record"].removesuffix(SUFFIX))
    # Version 1.0 let a later build replace both the wheel and the install, which then still match each other.
    is_overwritten = "wheel" in state.lost and "wheel" not in state.outputs and venvs.holds(venv, wheel)
    return is_overwritten or venvs.is_taken_over(venv, wheel, output["time"])
