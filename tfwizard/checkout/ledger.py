"""The ledger of what tfwizard's patches did to a checkout, by which they are applied and later taken out."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from tfwizard.checkout import files, git
from tfwizard.checkout.files import ConflictError, File, FilesByName
from tfwizard.checkout.patches import Patch, PatchError, patched
from tfwizard.codes import Code
from tfwizard.system import state_of, write_atomic

#: A file before and after a change.
Change = tuple[File | None, File | None]
_OWN_LINE = b"# added by tfwizard"


class Ledger(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    #: Each patch's name and SHA-256.
    patches: list[tuple[str, str]] = []
    commit: str = ""
    #: Each file without the patches and with them.
    changes: dict[str, Change] = {}
    #: The writes that were about to be made. After a kill, any of them may be missing.
    pending: dict[str, Change] = {}
    #: When each patched file was written, as `st_mtime_ns`.
    written: dict[str, int] = {}

    def apart_from(self, patches: Sequence[Patch]) -> list[str]:
        """List the names of the applied patches that are not among these."""
        return [name for name, sha256 in self.patches if all(patch.sha256 != sha256 for patch in patches)]


@dataclass(frozen=True)
class Update:
    """The writes that bring a checkout to a list of patches."""

    ledger: Ledger
    writes: dict[str, Change]
    #: The files in which the user has changed patched lines. They stay as they are.
    edited: list[str]


def location(root: Path) -> Path:
    """Return the ledger's path, which is inside the repository if there is one, so that it moves with the checkout."""
    inside = git.in_git_dir(root, "tfwizard-patches.json")
    if inside.parent.is_dir():
        return inside
    return state_of("patches", root).with_suffix(".json")


def load(root: Path) -> Ledger:
    path = location(root)
    try:
        return Ledger.model_validate_json(path.read_bytes()) if path.exists() else Ledger()
    except ValueError:
        remedy = "Delete it. The patches that are in the checkout then count as your own changes."
        raise PatchError(f"{path}, which lists the patches that were applied, is damaged.", remedy) from None


def without_patches(root: Path, ledger: Ledger) -> tuple[FilesByName, list[str]]:
    """Return the patched files as they would be without the patches, and the names of those whose edits conflict."""
    result: FilesByName = {}
    edited = []
    is_adopted = False
    has_moved = bool(ledger.changes or ledger.pending) and ledger.commit != git.commit(root)
    committed: set[str] | None = None
    for name in ledger.changes | ledger.pending:
        current = result[name] = files.read(root / name)
        before, after = ledger.changes.get(name, (None, None))
        is_as_left = current == after or current in ledger.pending.get(name, ())
        # A file that the user has since committed, checked out or deleted is not unpatched.
        if has_moved or not is_as_left:
            if committed is None:
                committed = git.as_committed(root, ledger.changes | ledger.pending)
            if name in committed:
                is_adopted |= current == after
                continue
        if current is None and not is_as_left:
            continue
        try:
            if name in ledger.pending:
                current = files.merge(current, *ledger.pending[name])
            result[name] = _unpatched(current, before, after)
        except ConflictError:
            edited.append(name)
    if is_adopted:
        # `git commit -a` leaves out the files that the patches made or renamed, and that commit needs them.
        made = [name for name, (before, _) in ledger.changes.items() if before is None]
        result |= {name: files.read(root / name) for name in made}
        edited = [name for name in edited if name not in made]
    return result, edited


def _unpatched(current: File | None, before: File | None, after: File | None) -> File | None:
    try:
        return files.merge(current, after, before)
    except ConflictError:
        return files.merge(current and without_own_lines(current), after, before)


def without_own_lines(file: File) -> File:
    """Return a file without the marked lines that the configure step adds anew on each run."""
    if _OWN_LINE not in file.content:
        return file
    return replace(file, content=re.sub(rb"(?m)^.*%s\r?\n" % _OWN_LINE, b"", file.content))


def written_again(root: Path, ledger: Ledger) -> list[str]:
    """List the files that are exactly as the patches made them, but that someone else has written since."""
    same = [
        name
        for name, (_, after) in ledger.changes.items()
        if name in ledger.written and after and files.read(root / name) == after
        if (root / name).lstat().st_mtime_ns != ledger.written[name]
    ]
    return sorted(set(same) - git.as_committed(root, same))


def work_out(root: Path, patches: Sequence[Patch]) -> Update:
    """Return the update that gives the checkout these patches, or raise PatchError. Nothing is written yet."""
    old = load(root)
    listed = [(patch.name, patch.sha256) for patch in patches]
    hashes = [patch.sha256 for patch in patches]
    clean, edited = without_patches(root, old)
    if edited and (old.pending or hashes != [sha256 for _, sha256 in old.patches]):
        message = f"The earlier patches cannot be taken out, because you have edited their lines in {edited[0]}."
        remedy = f"Take back that edit, or commit the file. To keep every file as it is, delete {location(root)}."
        raise PatchError(message, remedy, code=Code.PATCH_EDITED)
    # The same patches are wanted again, so a file with edits in their lines can stay as the user has it.
    clean |= {name: old.changes[name][0] for name in edited}
    wanted = patched(root, clean, patches)
    current = {name: files.read(root / name) for name in wanted}
    before = current | clean
    changes = {name: (before[name], after) for name, after in wanted.items() if before[name] != after}
    writes = {
        name: (now, wanted[name])
        for name, now in current.items()
        if name not in edited and wanted[name] not in (now, now and without_own_lines(now))
    }
    ledger = Ledger(patches=listed, commit=git.commit(root), changes=changes) if patches else Ledger()
    return Update(ledger, writes, edited)


def carry_out(root: Path, update: Update) -> None:
    """Write an update. The ledger goes first, so that the next run can finish or undo it after a kill."""
    path = location(root)
    if update.writes:
        intent = update.ledger.model_copy(update={"pending": update.writes, "commit": git.commit(root)})
        write_atomic(path, intent.model_dump_json())
        _write_all(root, update.writes)
    if not update.ledger.patches:
        path.unlink(missing_ok=True)
        return
    present = [name for name in update.ledger.changes if os.path.lexists(root / name)]
    done = update.ledger.model_copy(update={"written": {name: (root / name).lstat().st_mtime_ns for name in present}})
    if done != load(root):
        write_atomic(path, done.model_dump_json())


def _write_all(root: Path, writes: dict[str, Change]) -> None:
    with contextlib.ExitStack() as rollback:
        for name, (old, new) in writes.items():
            files.write(root, name, new)
            rollback.callback(files.write, root, name, old)
        rollback.pop_all()
