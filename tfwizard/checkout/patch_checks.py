"""What `source.patches` would do, worked out for `check` and `plan` by the rules that the worker follows."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from tfwizard.checkout import ledger
from tfwizard.checkout.features import Checkout
from tfwizard.checkout.identity import some_of
from tfwizard.checkout.ledger import Update
from tfwizard.checkout.patches import Patch, PatchError, read_patch, touched_files
from tfwizard.codes import Code
from tfwizard.findings import Finding

KEY: Final = "source.patches"


def work_out(root: Path, paths: Sequence[str]) -> Update:
    return ledger.work_out(root, [read_patch(Path(path)) for path in paths])


def check_files(paths: Sequence[str]) -> None:
    """Raise PatchError for any fault of the patch files that shows without the source."""
    for path in paths:
        touched_files(read_patch(Path(path)))


def findings(tree: Checkout, paths: Sequence[str]) -> list[Finding]:
    if not paths and not ledger.location(tree.path).exists():
        return []
    try:
        dropped = taken_out(tree.path, paths)
        if tree.present and (not tree.script or tree.script.present):
            return [*dropped, *_remarks(work_out(tree.path, paths))]
        check_files(paths)
    except PatchError as error:
        return [error.as_finding()]
    message = "Whether the patches apply is known once the source has been fetched."
    return [*dropped, Code.UNCHECKED.info(message, key=KEY)] if paths else dropped


def taken_out(root: Path, paths: Sequence[str]) -> list[Finding]:
    """Report which earlier patches will be taken out. Raise PatchError if the user may have reapplied them."""
    applied = ledger.load(root)
    dropped = applied.apart_from([read_patch(Path(path)) for path in paths])
    if dropped and (rewritten := ledger.written_again(root, applied)):
        raise PatchError(
            f"These answers leave out {some_of(dropped)}, but {rewritten[0]} was written again with the same changes, "
            "so they may be your own now.",
            f"`tfwizard undo` takes them out. To keep them, name them in {KEY}, or delete {ledger.location(root)}.",
            code=Code.PATCH_EDITED,
        )
    message = f"Patches of an earlier run are not in these answers, and are taken out: {some_of(dropped)}."
    remedy = f"To keep them, name them in {KEY}."
    return [Code.PATCHES_TAKEN_OUT.info(message, remedy, key=KEY)] if dropped else []


def _remarks(update: Update) -> Iterator[Finding]:
    if update.edited:
        message = f"You have edited patched lines in {some_of(update.edited)}. Your version is what will be built."
        yield Code.PATCH_EDITED.warning(message, "Put the edit into the patch to repeat it.", key=KEY)


def script_lines(root: Path, paths: Sequence[str]) -> list[str]:
    """Return shell commands that apply the patches in the checkout's folder, and do nothing when run again."""
    if not paths:
        return []
    work_out(root, paths)
    applied = [read_patch(Path(path)) for path in paths]
    return [
        'apply() { GIT_CEILING_DIRECTORIES="$(dirname "$(pwd -P)")" git apply --whitespace=nowarn "$@"; }',
        # An earlier patch cannot be recognised under a later one that changes the same lines.
        f"if ! {_command(applied[-1], '-R', '--check')} 2>/dev/null; then",
        *(f"  {_command(patch, '-R', '--check')} 2>/dev/null || {_command(patch)}" for patch in applied),
        "fi",
    ]


def _command(patch: Patch, *more: str) -> str:
    command = shlex.join(["apply", patch.strip_option, *more])
    file = shlex.quote(str(patch.path))
    # git needs a line end after the last line.
    return f"{command} {file}" if patch.content == patch.path.read_bytes() else f"{command} <(cat {file}; echo)"
