"""The changes to a checkout's tracked files that are the user's own, and not tfwizard's."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tfwizard.checkout import files, git, ledger
from tfwizard.checkout.files import File
from tfwizard.checkout.patches import PatchError
from tfwizard.checkout.tree import Tree
from tfwizard.codes import Code
from tfwizard.decide.plan import xla
from tfwizard.findings import Finding


def local_changes(path: Path) -> dict[str, str]:
    """Each changed file, with a fingerprint of what it would hold without tfwizard's changes."""
    unpatched, edited = ledger.without_patches(path, _ledger(path))
    if file := unpatched.get(xla.BUILD_FILE, files.read(path / xla.BUILD_FILE)):
        text = xla.without_line(file.content.decode(errors="surrogateescape"), xla.LINE)
        unpatched[xla.BUILD_FILE] = replace(file, content=text.encode(errors="surrogateescape"))
    ours = {path / name: file for name, file in unpatched.items() if file != files.read(path / name)}
    changed = {str(file.relative_to(path)): fingerprint for file, fingerprint in _changes(path, ours)}
    # git does not track a file that a patch made.
    changed |= {name: _fingerprint(unpatched[name]) for name in edited}
    return dict(sorted(changed.items()))


def _fingerprint(file: File | None) -> str:
    return f"{file.git_mode} {hashlib.sha256(file.content).hexdigest()}" if file else "deleted"


def _ledger(path: Path) -> ledger.Ledger:
    try:
        return ledger.load(path)
    except PatchError:
        # The check of the patches reports the damage.
        return ledger.Ledger()


def _changes(repository: Path, ours: dict[Path, File | None]) -> Iterator[tuple[Path, str]]:
    for name in git.changed_files(repository):
        path = repository / name
        if (path / ".git").exists():
            if git.in_head(repository, name) != ("160000", commit := git.commit(path)):
                yield path, commit
            yield from _changes(path, ours)
            continue
        file = ours[path] if path in ours else files.read(path)
        if path not in ours or not _is_as_in_head(repository, name, file):
            yield path, _fingerprint(file)


def _is_as_in_head(repository: Path, name: str, file: File | None) -> bool:
    # A staged change would be carried through a switch, or stop it, whatever the file holds.
    if not file or not git.git(repository, "--literal-pathspecs", "diff", "--cached", "--quiet", "--", name).ok:
        return False
    with tempfile.NamedTemporaryFile(prefix="tfwizard-") as copy:
        Path(copy.name).write_bytes(file.content)
        blob = git.ask(repository, "hash-object", f"--path={name}", copy.name)
    return git.in_head(repository, name) == (file.git_mode, blob)


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:3]) + (" and more" if listed[3:] else "")


def findings(tree: Tree) -> Iterator[Finding]:
    """Too slow for each key in the wizard: `git status` looks at every file."""
    if tree.present and (changed := local_changes(tree.path)):
        message = f"The checkout has changes of its own, to {some_of(changed)}."
        remedy = "They will be built, and the record holds their hash. Save them as a patch to repeat this build."
        yield Code.LOCAL_CHANGES.info(message, remedy, key="source.path")


def for_record(path: Path) -> dict[str, object]:
    changed = local_changes(path)
    return {
        "patches": [{"name": name, "sha256": sha256} for name, sha256 in _ledger(path).patches],
        "local_changes": hashlib.sha256(json.dumps(changed).encode()).hexdigest() if changed else None,
    }
