"""Filling a new clone and switching a checkout, once the commit has been fetched. Nothing is forced."""

from collections.abc import Callable
from pathlib import Path

from tfwizard.checkout import files, git
from tfwizard.system import read_optional, write_atomic

_SWITCHING = "tfwizard-switching"
#: By default git overwrites an ignored file that the new commit tracks.
_CHECKOUT = "checkout --quiet --no-overwrite-ignore --no-recurse-submodules --detach"
_MOVE_AWAY = "Move away the files that git names, and run this again."


def is_unfinished(path: Path) -> bool:
    return git.cloning_mark(path).exists() or git.in_git_dir(path, _SWITCHING).exists()


def mark_finished(path: Path) -> None:
    if git.cloning_mark(path).exists() and git.commit(path):
        git.cloning_mark(path).unlink()
    if (switching := git.in_git_dir(path, _SWITCHING)).exists():
        switching.unlink()


def begin_clone(path: Path, url: str) -> None:
    """Create the empty repository, or reuse one whose clone was interrupted."""
    mark = git.cloning_mark(path)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    for stale in (*mark.parent.glob("*.lock"), *(mark.parent / git.FETCHED).rglob("*.lock")):
        stale.unlink()
    git.run(path, "init", "--quiet")
    git.run(path, "config", "remote.origin.url", url)


def fill_clone(path: Path, ref: str, commit: str, keep_copy: Callable[[str], None]) -> None:
    """Write the commit's files. Call `keep_copy` with each file that is in the way, before replacing it."""
    mark = git.cloning_mark(path)
    if (earlier := git.commit(path, read_optional(mark).strip() or commit)) not in ("", commit):
        # A clone of another release was cut off. What is still as it wrote it can go.
        differing = set(_fill_index(path, earlier))
        for name in set(git.names(path, "ls-files")) - differing:
            if files.read(path / name):
                files.write(path, name, None)
    write_atomic(mark, commit + "\n")
    for name in _fill_index(path, commit):
        keep_copy(name)
        (path / name).unlink()
    git.run(path, "checkout-index", "--all", "--index", remedy=_MOVE_AWAY)
    git.run(path, "config", git.PLACED, commit)
    git.run(path, "update-ref", "--no-deref", "-m", f"tfwizard: clone {ref}", "HEAD", commit)


def _fill_index(path: Path, commit: str) -> list[str]:
    """Read a commit into the index, and return the existing files that differ from it."""
    git.run(path, "read-tree", commit)
    git.run(path, "update-index", "-q", "--refresh")
    return git.names(path, "diff-files", "--name-only", "--diff-filter=MT", "--ignore-submodules")


def keep_commit(repository: Path) -> str:
    """Put HEAD on a new branch if a switch would leave it unreachable, and return that branch's name."""
    if branch := git.rescue_branch(repository):
        git.run(repository, "branch", branch)
    return branch


def switch(path: Path, commit: str) -> None:
    if (path / ".gitmodules").exists():
        # If a submodule cannot be moved, the next run must try again, though HEAD is by then where it should be.
        git.in_git_dir(path, _SWITCHING).touch()
    git.run(path, *_CHECKOUT.split(), commit, "--", remedy=_MOVE_AWAY)
    git.run(path, "config", git.PLACED, commit)


def submodule_update(path: Path) -> list[str]:
    """Return git's arguments for updating the submodules without overwriting any of the user's files."""
    settings = [
        word for name, _ in git.submodules(path) for word in ("-c", f"submodule.{name}.update=!git {_CHECKOUT}")
    ]
    return [*settings, "submodule", "update", "--init", "--recursive", "--progress"]
