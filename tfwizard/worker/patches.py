"""Apply a run's patches to its checkout, and take out those of earlier runs."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfwizard.answers import files
from tfwizard.answers.model import Answers
from tfwizard.checkout import ledger, patch_checks
from tfwizard.checkout.patches import PatchError, read_bytes
from tfwizard.runs.run import Run
from tfwizard.system import write_atomic
from tfwizard.text import count
from tfwizard.worker.context import Context, FindingsError


def own_patches(run: Run, answers: Answers) -> Answers:
    """Give the answers the run's own copies of the patches, so that the run outlasts the originals."""
    paths = []
    for number, original in enumerate(map(Path, answers.source.patches or ()), 1):
        copy = run.path / "patches" / str(number) / original.name
        # A patch that was corrected since the last attempt is taken anew, and a missing one is reported later.
        with contextlib.suppress(PatchError):
            write_atomic(copy, read_bytes(original), 0o600)
        paths.append(str(copy if copy.exists() else original))
    return answers.put(patch_checks.KEY, tuple(paths)) if paths else answers


def of_run(run: Run) -> Sequence[str]:
    """List the patches of a run that has saved its plan."""
    return (files.load(run.resolved_path).source.patches or ()) if run.resolved_path.exists() else ()


@contextlib.contextmanager
def as_findings(originals: Sequence[str] = ()) -> Iterator[None]:
    """Turn a patch's error into findings, whose fix names the user's `originals` and not the run's copies."""
    try:
        yield
    except PatchError as error:
        if error.remaining and originals:
            error.remaining = [_original(Path(path), originals) for path in error.remaining]
        raise FindingsError([error.as_finding()], error.exit_code) from None


def _original(copy: Path, originals: Sequence[str]) -> str:
    by_copy = {(str(number), Path(path).name): path for number, path in enumerate(originals, 1)}
    return by_copy.get((copy.parent.name, copy.name), str(copy))


def differ(source: Path, paths: Sequence[str]) -> bool:
    """Say whether `apply` has anything to do, or to object to."""
    try:
        update = patch_checks.work_out(source, paths)
        saved = ledger.load(source)
    except PatchError:
        return True
    return bool(update.writes or saved.pending) or update.ledger.patches != saved.patches


def apply(context: Context, paths: Sequence[str]) -> None:
    with as_findings(context.answers.source.patches or ()):
        context.report(*patch_checks.taken_out(context.source, paths))
        update = patch_checks.work_out(context.source, paths)
        ledger.carry_out(context.source, update)
    for name, sha256 in update.ledger.patches:
        context.log(f"tfwizard: the checkout has {name} (SHA-256 {sha256})")
    if update.writes:
        context.log(f"tfwizard: changed {count(len(update.writes), 'file')}: {', '.join(update.writes)}")
