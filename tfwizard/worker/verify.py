"""Prove the result, and add the proof to its record."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.decide.actions import Unproven, Verify, VerifyLibrary
from tfwizard.prove import elsewhere, library, proof
from tfwizard.prove.devices import Runner
from tfwizard.prove.wheel import find_python, prove
from tfwizard.runs import builds
from tfwizard.runs.builds import KeptBuild
from tfwizard.worker import kept
from tfwizard.worker.context import Context, FindingsError
from tfwizard.worker.process import stream


def wheel(context: Context, action: Verify) -> None:
    venv, build = kept.to_verify(context, Path(action.python).parents[1])
    python = find_python(str(venv / "bin/python"))
    result = prove(
        python, action.script, action.expected, _runner(context), lambda load: context.emit("load", text=load)
    )
    kept.require_still_installed(context, venv, build)
    _record(context, result, build)


def delivered_library(context: Context, action: VerifyLibrary) -> None:
    build = kept.library(context, action)
    folders = _downloaded_cuda(context.source) if action.downloaded_cuda else action.library_dirs
    if folders:
        message = "The library loads NVIDIA's libraries when it runs, and the loader does not look where they are."
        remedy = f"Run your programs with {shlex.quote('LD_LIBRARY_PATH=' + ':'.join(folders))}, as the proof does."
        context.report(Code.CUDA_LIBRARY_NOT_LOADED.warning(message, remedy))
    result = library.prove(build.path, action.program, action.compiler, action.expected, _runner(context, folders))
    _record(context, result, build)


def _downloaded_cuda(checkout: Path) -> list[str]:
    """The folders of NVIDIA's libraries in Bazel's output base. The machine's own driver is the one to use."""
    # bazel-out leads to OUTPUT_BASE/execroot/WORKSPACE/bazel-out.
    external = Path(os.path.realpath(checkout / "bazel-out/../../../external"))
    return [str(folder) for folder in sorted(external.glob("*cuda_*/lib")) if "driver" not in folder.parent.name]


def unproven(context: Context, action: Unproven) -> None:
    made = [builds.locate(Path(output["record"]), context.run.id) for output in context.state.outputs.values()]
    build = next(filter(None, made), None)
    result = elsewhere.left_unproven(build, action) if build else proof.unproven(action.reason)
    _record(context, result, build)


def _runner(context: Context, library_dirs: Sequence[str] = ()) -> Runner:
    env = context.tool_env
    if library_dirs:
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, [*library_dirs, env.get("LD_LIBRARY_PATH")]))
    return lambda argv, folder, variables: stream(context, argv, folder, {**env, **variables})


def _record(context: Context, result: proof.Proof, build: KeptBuild | None) -> None:
    context.log(f"tfwizard: {result.headline}")
    context.emit("proof", **result.to_json())
    with builds.changing():
        # Another run may have moved the build meanwhile.
        if build and (build := builds.locate(build.record_path, build.run)):
            builds.write(build.record_path, build.record | {"verify": context.secrets.scrubbed(result.to_json())})
    if result.outcome == "failed":
        raise FindingsError(result.findings)
