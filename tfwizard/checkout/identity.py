"""The identity of a checkout's source: its commit, tfwizard's patches, and the user's own changes.

Nothing here writes to the checkout, not even to git's index.
"""

import hashlib
import json
import os
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tfwizard.checkout import files, git, ledger, source_files
from tfwizard.checkout.features import Checkout
from tfwizard.checkout.files import File, FilesByName
from tfwizard.checkout.patches import PatchError
from tfwizard.codes import Code
from tfwizard.findings import Finding


@dataclass(frozen=True)
class PatchHash:
    name: str
    sha256: str


@dataclass(frozen=True)
class SourceIdentity:
    #: None in a folder that has no git.
    commit: str | None
    patches: tuple[PatchHash, ...] = ()
    #: The hash of the edited and untracked source files, if there are any. Without git, that is every source file.
    local_changes: str | None = None

    def is_same(self, other: "SourceIdentity") -> bool:
        """Say whether two identities are of the same source. Patches are compared by content, not by name."""
        same_patches = [patch.sha256 for patch in self.patches] == [patch.sha256 for patch in other.patches]
        return same_patches and self.commit == other.commit and self.local_changes == other.local_changes


@dataclass(frozen=True)
class SourceSnapshot:
    identity: SourceIdentity
    #: From `change_times`, read before the identity. While these stay the same, so do the files.
    change_times: dict[str, int]


@dataclass(frozen=True)
class LocalChanges:
    """The user's own differences from the commit, with each file as it would be without tfwizard's patches."""

    edited: FilesByName
    untracked: FilesByName
    #: The commit of each submodule that is not at the recorded one.
    submodules: dict[str, str]

    @property
    def names(self) -> list[str]:
        return sorted({*self.edited, *self.untracked, *self.submodules})


def identify(root: Path) -> SourceIdentity:
    commit = git.commit(root)
    if commit:
        changes = local_changes(root)
        hashes = {name: _hash(file) for name, file in (changes.edited | changes.untracked).items()} | changes.submodules
    else:
        unpatched = without_own_changes(root)
        top = str(root)
        hashes = {name: _hash_on_disk(f"{top}/{name}") for name in listing(root)[0] if name not in unpatched}
        hashes |= {name: _hash(file) for name, file in unpatched.items() if file}
    digest = hashlib.sha256(json.dumps(dict(sorted(hashes.items()))).encode()).hexdigest()
    patches = tuple(PatchHash(name, sha256) for name, sha256 in _ledger(root).patches)
    return SourceIdentity(commit or None, patches, digest if hashes else None)


def _hash(file: File | None) -> str:
    return f"{file.git_mode} {hashlib.sha256(file.content).hexdigest()}" if file else "deleted"


def _hash_on_disk(path: str) -> str:
    file = _read(path)
    return _hash(file and ledger.without_own_lines(file))


def _read(path: str | Path) -> File | None:
    try:
        return files.read(path)
    except PermissionError:
        # No build can read it either.
        return None


def _ledger(root: Path) -> ledger.Ledger:
    try:
        return ledger.load(root)
    except PatchError:
        # The check of the patches reports the damage.
        return ledger.Ledger()


def without_own_changes(root: Path) -> FilesByName:
    """Return the files that tfwizard has patched, as they would be without its changes."""
    unpatched, _ = ledger.without_patches(root, _ledger(root))
    return {name: file and ledger.without_own_lines(file) for name, file in unpatched.items()}


def local_changes(root: Path) -> LocalChanges:
    """Return the user's changes since the commit. A folder without git has no commit, and so no changes."""
    changes = LocalChanges({}, {}, {})
    if git.commit(root):
        _add_changes(root, "", without_own_changes(root), changes)
    return changes


def _add_changes(root: Path, prefix: str, unpatched: FilesByName, changes: LocalChanges) -> None:
    repository = root / prefix

    def read_unpatched(name: str) -> File | None:
        if prefix + name in unpatched:
            return unpatched[prefix + name]
        return _read(repository / name)

    committed = git.possibly_changed(repository)
    for name, entry in committed.items():
        if entry.mode == git.SUBMODULE or (repository / name / ".git").exists():
            if (commit := git.commit(repository / name)) and commit != entry.id:
                changes.submodules[prefix + name] = commit
            if commit:
                _add_changes(root, f"{prefix}{name}/", unpatched, changes)
            continue
        file = read_unpatched(name)
        file = file and ledger.without_own_lines(file)
        if not _is_committed(repository, name, file, entry):
            changes.edited[prefix + name] = file
    # A file that the user added may since have been changed or removed by a patch.
    patched = [name.removeprefix(prefix) for name in unpatched if name.startswith(prefix)]
    removed = [name for name in patched if not os.path.lexists(repository / name)]
    for name in {*_untracked(repository, patched)[0], *removed} - committed.keys():
        if file := read_unpatched(name):
            is_in_submodule = any(f"{name}/".startswith(f"{other}/") for other in committed)
            if not is_in_submodule:
                changes.untracked[prefix + name] = file


def _is_committed(repository: Path, name: str, file: File | None, entry: git.CommittedFile) -> bool:
    if not file:
        return entry.mode == git.ABSENT
    if file.git_mode != entry.mode:
        return False
    if hashlib.sha1(b"blob %d\0%s" % (len(file.content), file.content), usedforsecurity=False).hexdigest() == entry.id:
        return True
    # Line ends and filters can make a file differ from its blob, and only git knows the rules.
    with tempfile.NamedTemporaryFile(prefix="tfwizard-") as copy:
        Path(copy.name).write_bytes(file.content)
        return git.ask(repository, "hash-object", f"--path={name}", copy.name) == entry.id


def _untracked(repository: Path, always: list[str]) -> tuple[list[str], list[str]]:
    """Return the untracked source files, and the other untracked files. Those in `always` count as source."""
    tops = git.names(repository, "ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
    source, others = source_files.classify(repository, tops)
    if any(name.endswith("/") for name in tops):
        # A new folder may hold ignored files too.
        ignored = git.ignored(repository, source)
        source = [name for name in source if name not in ignored]
    return [*source, *(name for name in others if name in always)], [name for name in others if name not in always]


def listing(root: Path) -> tuple[list[str], list[str]]:
    """Return every source file, and the other files and folders that git neither tracks nor ignores."""
    patched = list(_ledger(root).changes)
    if not git.commit(root):
        source, others = source_files.in_folder(root)
        return sorted({*source, *patched}), [name for name in others if name not in patched]
    source = [*git.names(root, "ls-files", "--recurse-submodules"), *patched]
    others = []
    for repository in (root, *(folder for _, folder in git.submodules(root))):
        inside = repository.relative_to(root)
        untracked, rest = _untracked(repository, [])
        source += [str(inside / name) for name in untracked]
        others += [str(inside / name) for name in rest]
    return sorted(set(source)), [name for name in others if name not in patched]


def change_times(root: Path) -> dict[str, int]:
    """Return when each source file last changed. This shows even an edit that was undone, which no hash does."""
    return {name: status.st_ctime_ns for name, status in _statuses(root)}


def written_since(root: Path, moment: float) -> list[str]:
    return [name for name, status in _statuses(root) if status.st_mtime > moment]


def differing(before: Mapping[str, int], after: Mapping[str, int]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ after.items()})


def _statuses(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    top = str(root)
    for name in listing(root)[0]:
        try:
            status = os.lstat(f"{top}/{name}")
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        if not stat.S_ISDIR(status.st_mode):
            yield name, status


#: The value of `source.local_changes` for a build that had none.
NO_LOCAL_CHANGES = "none"


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:3]) + (" and more" if len(listed) > 3 else "")


def local_change_findings(tree: Checkout, pinned: str | None) -> Iterator[Finding]:
    """Report the user's changes, or an error if they differ from `pinned`, the answer `source.local_changes`.

    git looks at every file, so this is too slow to run at each key press.
    """
    if not tree.present:
        return
    changed = some_of(local_changes(tree.path).names)
    if pinned and pinned != (identify(tree.path).local_changes or NO_LOCAL_CHANGES):
        message = f"These answers repeat a build whose source files differed from those now in {tree.path}."
        if changed:
            message += f" The checkout has changes to {changed}."
        remedy = "Put the source back as it was, or leave source.local_changes out to build it as it is."
        yield Code.SOURCE_DIFFERS.error(message, remedy, reset="source.local_changes", blocks="build")
    elif changed:
        message = f"The checkout has changes of its own, to {changed}."
        remedy = "They will be built, and the record holds their hash. Save them as a patch to repeat this build."
        yield Code.LOCAL_CHANGES.info(message, remedy, key="source.path")
