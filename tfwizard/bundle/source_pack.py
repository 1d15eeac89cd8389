"""One commit as one file. git reads it whoever owns it, unlike a repository, and it needs no history."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from tfwizard.checkout import git
from tfwizard.errors import TfwizardError


def run_git(
    folder: Path,
    *arguments: str,
    given: bytes | IO[bytes] = b"",
    output: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
) -> bytes:
    try:
        result = subprocess.run(
            ["git", "-C", folder, *arguments],
            input=given if isinstance(given, bytes) else None,
            stdin=None if isinstance(given, bytes) else given,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=git.environment(folder) | dict(env or {}),
            check=False,
        )
    except FileNotFoundError:
        raise TfwizardError("git is not installed.", "Install it.") from None
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip()[-500:]
        raise TfwizardError(f"`git {arguments[0]}` failed in {folder}: {reason}", "Check the folder and its disk.")
    return result.stdout or b""


def write(repository: Path, commit: str, pack: IO[bytes]) -> None:
    """The same commit gives the same bytes, however the repository stores it."""
    objects = run_git(repository, "rev-list", "--objects", "--no-walk", commit)
    options = ("--stdout", "--quiet", "--threads=1", "--window=0", "--no-reuse-object", "--compression=3")
    run_git(repository, "pack-objects", *options, given=objects, output=pack)


def read(pack: Path, commit: str, repository: Path) -> None:
    if git.commit(repository, commit) and git.git(repository, "rev-list", "--quiet", "--objects", commit).ok:
        return
    with pack.open("rb") as file:
        run_git(repository, "index-pack", "--stdin", given=file)
    shallow = repository / run_git(repository, "rev-parse", "--git-path", "shallow").decode().strip()
    with shallow.open("a") as file:
        file.write(f"{commit}\n")
