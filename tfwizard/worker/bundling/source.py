"""The source of a bundle: a commit, or else a commit that is made of the files as they are."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tfwizard.checkout import git
from tfwizard.worker.provision.packs import run_git
from tfwizard.workflow import changes

#: What configure and Bazel leave in a checkout. It is about this machine, and may hold a secret.
_LEFT_BY_BUILDS = (".tf_configure.bazelrc", ".bazelrc.user", "python_bin_path.sh", "__pycache__", ".git")
#: The same files then always make the same commit.
_SIGNATURE = {"NAME": "tfwizard", "EMAIL": "tfwizard@localhost", "DATE": "2000-01-01T00:00:00Z"}
_SNAPSHOT_ENV = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in _SIGNATURE.items()}


@dataclass(frozen=True)
class Commit:
    id: str
    #: A repository that has it.
    repository: Path
    #: The checkout's own commit, where this one was made of its files.
    based_on: str = ""


def commit_of(checkout: Path, scratch: Path) -> Commit:
    head = git.commit(checkout)
    if head and not git.submodules(checkout) and not changes.local_changes(checkout) and _is_complete(checkout):
        return Commit(head, checkout)
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    env = _SNAPSHOT_ENV | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    run_git(scratch, "init", "--quiet", "--bare", env=env)
    (scratch / "info").mkdir(exist_ok=True)
    (scratch / "info/attributes").write_text("* -text -filter -ident\n")
    env |= {"GIT_DIR": str(scratch), "GIT_WORK_TREE": str(checkout)}
    names = _tracked(checkout) if head else _files(checkout)
    run_git(checkout, "update-index", "--add", "-z", "--stdin", given=b"".join(name + b"\0" for name in names), env=env)
    tree = run_git(checkout, "write-tree", env=env).decode().strip()
    made = run_git(checkout, "commit-tree", tree, "-m", f"The files of {head or 'a folder'}, as bundled", env=env)
    return Commit(made.decode().strip(), scratch, head)


def left_out(checkout: Path) -> list[str]:
    """The files that git neither tracks nor ignores. They may be anything, so they stay here."""
    return git.names(checkout, "ls-files", "--others", "--exclude-standard") if git.commit(checkout) else []


def _is_complete(checkout: Path) -> bool:
    """A partial clone lacks some of its commit's files."""
    listing = git.git(checkout, "rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", "HEAD")
    return listing.ok and not listing.stdout


def _tracked(checkout: Path) -> list[bytes]:
    names = run_git(checkout, "ls-files", "-z", "--recurse-submodules").split(b"\0")[:-1]
    paths = {name: checkout / os.fsdecode(name) for name in names}
    return [name for name, path in paths.items() if path.is_symlink() or path.is_file()]


def _files(checkout: Path) -> Iterator[bytes]:
    for parent, folders, files in os.walk(checkout):
        folders[:] = [name for name in folders if name not in _LEFT_BY_BUILDS]
        for path in (Path(parent, name) for name in (*folders, *files) if name not in _LEFT_BY_BUILDS):
            is_bazels = path.is_symlink() and path.parent == checkout and path.name.startswith("bazel-")
            if not is_bazels and (path.is_symlink() or path.is_file()):
                yield os.fsencode(path.relative_to(checkout))
