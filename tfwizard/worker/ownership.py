"""Which answers a built tree or a kept build belongs to, and which default folders belong to this run."""

import hashlib
import json
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfwizard.answers import files
from tfwizard.answers.model import Key
from tfwizard.checkout import git
from tfwizard.checkout.read import is_checkout, read_tree
from tfwizard.codes import Code
from tfwizard.errors import BlockedError
from tfwizard.runs import places
from tfwizard.runs.builds import KeptBuild
from tfwizard.runs.hashes import sha256
from tfwizard.runs.store import checkout_lock
from tfwizard.system import read_json_table, read_optional, write_atomic
from tfwizard.worker import patches
from tfwizard.worker.context import Context
from tfwizard.workflow.fetching import needs_fetching

#: The starts of the answers that say where and how fast to build, and not what.
_NOT_IN_THE_RESULT = (
    *("source.path", "source.ref", "source.url", "source.project", "source.patches"),
    *("package.output", "package.name", "install.", "target."),
    *("bazel.jobs", "bazel.memory_gb", "bazel.disk_cache", "bazel.remote_", "bazel.path", "bazel.source"),
    *("bazel.output_base", "bazel.startup_flags", "bazel.workarounds", "downloads.", "tools.", "serving.image", "env."),
)
_COMPILER_VARIABLES = ("env.CC", "env.CXX", "env.TF_", "env.HERMETIC_", "env.BAZEL_")


def recorded_answers(context: Context) -> dict[str, Any]:
    """The run's answers as its record gives them."""
    return dict(json.loads(json.dumps(files.load(context.run.resolved_path).flat())))


def _fingerprint(answers: Mapping[str, Any], patches: Iterable[str]) -> str:
    """Patches count by their hashes, because each run has its own copies."""
    deciding = {
        key: value
        for key, value in answers.items()
        if key.startswith(_COMPILER_VARIABLES) or not key.startswith(_NOT_IN_THE_RESULT)
    }
    return hashlib.sha256(json.dumps([deciding, list(patches)], sort_keys=True).encode()).hexdigest()


def _fingerprint_of_run(context: Context) -> str:
    return _fingerprint(recorded_answers(context), (sha256(Path(path)) for path in patches.of_run(context.run)))


def _fingerprint_of_build(build: KeptBuild) -> str:
    return _fingerprint(build.answers, (patch["sha256"] for patch in build.record.get("patches", ())))


def _stamp_file(context: Context) -> Path:
    return checkout_lock(context.source).with_suffix(".built")


def _stamp(context: Context) -> dict[str, Any]:
    stamp = {"title": context.plan.title, "commit": git.commit(context.source), "answers": _fingerprint_of_run(context)}
    return stamp | ({"python": context.state.python} if context.state.python else {})


def stamp_tree(context: Context, *, finished: bool) -> None:
    """Note whose build the checkout holds."""
    stamp = _stamp(context)
    if finished or not stamp.items() <= read_json_table(_stamp_file(context)).items():
        stamp_of_run = stamp | {"run": context.run.id, "finished": finished, "time": time.time()}
        write_atomic(_stamp_file(context), json.dumps(stamp_of_run), 0o600)


def require_own_tree(context: Context, result: Path | None) -> None:
    """For a run that packages without building. A result newer than tfwizard's last build was built by hand."""
    stamp = read_json_table(_stamp_file(context))
    if not stamp or context.run.request.force:
        return
    same = _stamp(context).items() <= stamp.items()
    newer = bool(result and result.exists() and result.stat().st_mtime > stamp["time"])
    if (same or newer) if stamp["finished"] else (same and newer):
        return
    how = "was not finished" if same else "had other answers or another commit"
    raise BlockedError(
        f"The last build in {context.source}, by the run {stamp['run']}, {how}.",
        "Leave --from out: Bazel keeps what is unchanged. If you have built it by hand since, add --force.",
        code=Code.RESULT_OF_OTHER_BUILD,
    )


def require_same_source(context: Context) -> None:
    """A saved plan fits only the release that it was made for."""
    run, path = context.run, context.source
    origin = files.load(run.answers_path).source
    if not is_checkout(path):
        problem = "is no longer a checkout"
    elif run.request.force:
        return
    elif (name := read_tree(path).name) != context.plan.title:
        problem = f"now holds {name}, and this run was planned for {context.plan.title}"
    elif needs_fetching(path, origin):
        problem = f"is no longer at {origin.ref}"
    else:
        return
    remedy = f"Put it back and resume, or start anew with `tfwizard replay {run.resolved_path}`."
    raise BlockedError(f"{path} {problem}.", remedy, code=Code.CHECKOUT_CHANGED)


def made_by_these_answers(context: Context, candidates: list[KeptBuild]) -> list[KeptBuild]:
    """Newest first, and this checkout's before another's."""
    answers, wanted = recorded_answers(context), _fingerprint_of_run(context)
    source = {"project": context.plan.title}
    if files.load(context.run.answers_path).source.ref and (commit := git.commit(context.source)):
        source["commit"] = commit
    of_source = [build for build in candidates if source.items() <= build.record.items()]
    fitting = [build for build in of_source if _fingerprint_of_build(build) == wanted]
    return sorted(fitting, key=lambda build: build.answers.get("source.path") != answers.get("source.path"))


def claim_place(context: Context, key: Key, planned: str) -> Path:
    """The folder for an answer. A default one is this run's alone, and the same on every attempt."""
    if not places.is_default(Path(planned)):
        return Path(planned)
    file = context.run.path / "places.json"
    claimed = read_json_table(file)
    if planned not in claimed or not Path(claimed[planned]).is_dir():
        claimed[planned] = str(places.claim(Path(planned)))
        write_atomic(file, json.dumps(claimed), 0o600)
    resolved = files.load(context.run.resolved_path)
    if resolved.get(key) == planned != claimed[planned]:
        revise_resolved(context, key, claimed[planned])
    return Path(claimed[planned])


def revise_resolved(context: Context, key: Key, value: object) -> None:
    path = context.run.resolved_path
    notes = re.findall(r"\n# .*\n", read_optional(path))
    write_atomic(path, files.dumps(files.load(path).put(key, value)) + "".join(notes), 0o600)


def release_place(context: Context, place: Path) -> None:
    """Give back a default folder that stayed empty."""
    if places.is_default(place) and not any(place.iterdir()):
        (context.run.path / "places.json").unlink(missing_ok=True)
        place.rmdir()
