"""Make sure that a result is recorded with the source that was compiled, and with no other."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from tfwizard.answers import files
from tfwizard.checkout import identity
from tfwizard.checkout.identity import SourceIdentity, SourceSnapshot, some_of
from tfwizard.checkout.read import is_checkout, read_tree
from tfwizard.codes import Code
from tfwizard.errors import BlockedError
from tfwizard.results import builds
from tfwizard.results.record import UNKNOWN_SOURCE
from tfwizard.runs.store import checkout_lock
from tfwizard.system import read_optional, write_atomic
from tfwizard.worker import kept_builds, patches, resolved_file, stale_outputs
from tfwizard.worker.context import Context
from tfwizard.workflow.source import needs_fetching

_MOST_BUILDS = 3
_CLOCK_LAG_NS = 100_000_000
_BUILD_AGAIN = "Leave --from out: Bazel keeps what is unchanged. If you have built it by hand since, add --force."


class TreeNote(BaseModel):
    """A note of whose build a checkout's bazel-bin holds."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    run: str
    title: str
    python: str
    #: A hash, since an answer may hold a secret.
    answers: str
    source: SourceIdentity
    finished: bool
    time: float


def _note_file(context: Context) -> Path:
    return checkout_lock(context.source).with_suffix(".built")


def _note(context: Context, source: SourceIdentity, *, finished: bool) -> TreeNote:
    answers = json.dumps(kept_builds.deciding(resolved_file.recorded_answers(context)), sort_keys=True)
    return TreeNote(
        run=context.run.id,
        title=context.plan.title,
        python=context.state.python,
        answers=hashlib.sha256(answers.encode()).hexdigest(),
        source=source,
        finished=finished,
        time=time.time(),
    )


def _write_note(context: Context, source: SourceIdentity, *, finished: bool) -> None:
    write_atomic(_note_file(context), _note(context, source, finished=finished).model_dump_json(), 0o600)


def require_same_release(context: Context) -> None:
    """Stop if the checkout is no longer the release that the saved plan was made for."""
    run = context.run
    path = context.source
    origin = files.load(run.answers_path).source
    if not is_checkout(path):
        problem = "is no longer a checkout"
    elif run.request.force:
        return
    elif (name := read_tree(path).name) != context.plan.title:
        problem = f"now holds {name}, and this run was planned for {context.plan.title}"
    elif origin.ref != origin.clone_ref and needs_fetching(path, origin):
        problem = f"is no longer at {origin.ref}"
    else:
        return
    remedy = f"Put it back and resume, or start anew with `tfwizard replay {run.resolved_path}`."
    raise BlockedError(f"{path} {problem}.", remedy, code=Code.CHECKOUT_CHANGED)


def hold_source(context: Context) -> SourceSnapshot:
    """Take the source's identity at the first call. At each later one, stop the run if the source has changed."""
    held = context.snapshot
    times = identity.change_times(context.source)
    if held and held.change_times == times:
        return held
    now = identity.identify(context.source)
    touched = identity.differing(held.change_times, times) if held else []
    if (held and not held.identity.is_same(now)) or patches.differ(context.source, patches.of_run(context.run)):
        raise _changed(context, touched)
    context.snapshot = SourceSnapshot(now, times)
    if not held:
        require_same_release(context)
        resolved_file.pin_source(context, now)
    return context.snapshot


def _changed(context: Context, touched: list[str]) -> BlockedError:
    return BlockedError(
        f"The source in {context.source} changed while it was being built: {some_of(touched) or 'the patched files'}.",
        "Undo the change, or keep it to build the new source. Then resume. Bazel keeps what is unchanged. "
        "Have git ignore any file that is not source.",
        code=Code.CHECKOUT_CHANGED,
    )


@contextmanager
def compiling(context: Context) -> Iterator[None]:
    """However Bazel ends, keep nothing that it may have made from a file that changed meanwhile."""
    # The file system's clock can lag a little behind this one.
    began = time.time_ns() - _CLOCK_LAG_NS
    before = identity.change_times(context.source)
    try:
        yield
    finally:
        # Bazel cannot have hashed a file that was not there when it began.
        changed = [name for name in identity.differing(before, identity.change_times(context.source)) if name in before]
        if changed and (removed := stale_outputs.remove(context.source, changed, began)):
            context.log(
                f"tfwizard: {some_of(changed)} changed while Bazel ran, so {removed} outputs will be made again"
            )


def build(context: Context, perform: Callable[[], None]) -> None:
    """Perform the build step, and repeat it if a file was written meanwhile and is now back as it was."""
    before = hold_source(context)
    for _ in range(_MOST_BUILDS):
        _write_note(context, before.identity, finished=False)
        with compiling(context):
            perform()
        # The new timestamp keeps Bazel's fresh output from being mistaken for a later build by hand.
        _write_note(context, before.identity, finished=False)
        after = hold_source(context)
        if not (touched := identity.differing(before.change_times, after.change_times)):
            _write_note(context, before.identity, finished=True)
            return
        context.log(f"tfwizard: {some_of(touched)} changed during the build, and changed back. Running Bazel again")
        before = after
    raise _changed(context, touched)


def source_of_tree(context: Context, result: Path | None, *, reads_source: bool) -> SourceIdentity:
    """Return what a result was compiled from, for a run that packages without building.

    `reads_source` says that packaging copies files from the checkout too.
    """
    now = identity.identify(context.source)
    if result and not result.exists():
        # Packaging reports that.
        return now
    text = read_optional(_note_file(context))
    try:
        last = TreeNote.model_validate_json(text) if text else None
    except ValueError:
        return _unless_refused(
            context, f"tfwizard cannot tell which source the last build in {context.source} used.", UNKNOWN_SOURCE
        )
    made = result.stat().st_mtime if result else 0
    if not last:
        return _built_by_hand(context, made, now) if result else now
    wanted = _note(context, now, finished=True)
    same_answers = (last.title, last.python, last.answers) == (wanted.title, wanted.python, wanted.answers)
    same_source = last.source.is_same(now)
    if made > last.time and (last.finished or (same_answers and same_source) or context.run.request.force):
        return _built_by_hand(context, made, now)
    if not last.finished:
        problem = "was not finished"
    elif not same_source:
        problem = "was of another commit, other patches or other edits"
    elif not same_answers:
        problem = "had other answers"
    else:
        return last.source
    is_known = last.finished and (same_source or not reads_source)
    message = f"The last build in {context.source}, by the run {last.run}, {problem}."
    return _unless_refused(context, message, last.source if is_known else UNKNOWN_SOURCE)


def _built_by_hand(context: Context, made: float, now: SourceIdentity) -> SourceIdentity:
    if later := identity.written_since(context.source, made):
        return _unless_refused(context, f"{some_of(later)} changed after {context.source} was built.", UNKNOWN_SOURCE)
    return now


def _unless_refused(context: Context, message: str, forced: SourceIdentity) -> SourceIdentity:
    if not context.run.request.force:
        raise BlockedError(message, _BUILD_AGAIN, code=Code.RESULT_OF_OTHER_BUILD)
    return forced


def outdated_pythons(context: Context) -> list[str]:
    """List the Pythons whose wheels are of an earlier source, if a resumed run has more to compile."""
    pythons = context.state.pythons
    wheels = {version: python.outputs["wheel"] for version, python in pythons.items() if "wheel" in python.outputs}
    if not wheels or len(wheels) == len(pythons) or "build" not in context.state.steps:
        return []
    now = identity.identify(context.source)
    outdated = []
    for version, wheel in wheels.items():
        made = builds.locate(Path(wheel["record"]), context.run.id)
        # The patches are the run's own, and are put back before it compiles.
        if made and (made.record.commit, made.record.local_changes) != (now.commit, now.local_changes):
            outdated.append(version)
    return outdated
