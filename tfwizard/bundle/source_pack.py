"""One commit as one pack file. Unlike a repository, git reads it whoever owns it, and it needs no history."""

from pathlib import Path
from typing import IO

from tfwizard.checkout import git


def write(repository: Path, commit: str, pack: IO[bytes]) -> None:
    """Pack a commit. The same commit gives the same bytes, however the repository stores it."""
    objects = git.run(repository, "rev-list", "--objects", "--no-walk", commit)
    options = ("--stdout", "--quiet", "--threads=1", "--window=0", "--no-reuse-object", "--compression=3")
    git.run(repository, "pack-objects", *options, given=objects, into=pack)


def read(pack: Path, commit: str, repository: Path) -> None:
    if git.commit(repository, commit) and git.git(repository, "rev-list", "--quiet", "--objects", commit).ok:
        return
    with pack.open("rb") as file:
        git.run(repository, "index-pack", "--stdin", given=file)
    shallow = repository / git.run(repository, "rev-parse", "--git-path", "shallow").decode().strip()
    with shallow.open("a") as file:
        file.write(f"{commit}\n")
