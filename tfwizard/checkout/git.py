"""What git says of a checkout, and of a repository's releases."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from tfwizard.errors import TfwizardError, UsageError
from tfwizard.system import Output, cache_dir, probe
from tfwizard.versions import numbers

#: Where a fetched ref is remembered. A shallow clone has no branch or tag of that name.
FETCHED = "refs/tfwizard"


def environment(path: Path) -> dict[str, str]:
    """git must never prompt, nor take a tarball for part of a repository that it was unpacked in."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    supplied = map(str, cache_dir().glob("tools/git-*/bin"))
    return inherited | {
        "PATH": ":".join([os.environ.get("PATH", os.defpath), *supplied]),
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CEILING_DIRECTORIES": str(path.resolve().parent),
        "LC_ALL": "C",
    }


def git(path: Path, *arguments: str, timeout: float = 120) -> Output:
    return probe("git", "-C", path, *arguments, timeout=timeout, env=environment(path))


def ask(path: Path, *arguments: str) -> str:
    return git(path, *arguments).stdout.strip()


def commit(path: Path, ref: str = "HEAD") -> str:
    """Empty if the folder is not a repository, or does not know the ref."""
    return ask(path, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")


def current_branch(path: Path) -> str:
    """Empty if HEAD is on no branch."""
    return ask(path, "symbolic-ref", "--short", "HEAD")


def is_at(path: Path, ref: str, is_wanted_url: Callable[[str], bool]) -> bool:
    head = commit(path)
    if not head and "safe.directory" in git(path, "rev-parse").stderr:
        remedy = f"If you trust it, run `git config --global --add safe.directory {shlex.quote(str(path))}`."
        raise UsageError(f"git will not read {path}, because it belongs to another user.", remedy)
    if not head or head == commit(path, ref):
        return bool(head)
    # A fork's branch or tag has the same name as the original's.
    is_fetched = head == commit(path, f"{FETCHED}/{ref}")
    return is_fetched and is_wanted_url(ask(path, "config", fetched_from(ref)))


def fetched_from(ref: str) -> str:
    """The key in git's config under which a fetched ref's URL is kept."""
    return f"tfwizard.{ref}.url"


def in_git_dir(path: Path, name: str) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the real folder."""
    elsewhere = (path / ".git").is_file() and ask(path, "rev-parse", "--absolute-git-dir")
    return Path(elsewhere or path / ".git") / name


def is_shallow(path: Path) -> bool:
    return ask(path, "rev-parse", "--is-shallow-repository") == "true"


def names(path: Path, command: str, *arguments: str) -> list[str]:
    """What a git command lists. A failure is raised, because an empty list would say that nothing is in the way."""
    output = git(path, "--no-optional-locks", "--literal-pathspecs", command, "-z", *arguments, timeout=600)
    if not output.ok:
        raise TfwizardError(f"`git {command}` failed in {path}: {output.stderr.strip()}", "Repair the checkout.")
    return output.stdout.split("\0")[:-1]


def changed_files(path: Path, *only: str) -> list[str]:
    """The tracked files that differ from HEAD."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=no")
    status = git(path, "--no-optional-locks", "--literal-pathspecs", "status", *options, "--", *only).stdout
    return [entry[3:] for entry in status.split("\0")[:-1]]


def in_head(path: Path, name: str) -> tuple[str, str] | None:
    """The mode and the id that a file has in HEAD."""
    words = git(path, "--literal-pathspecs", "ls-tree", "HEAD", "--", name).stdout.split()
    return (words[0], words[2]) if words else None


def is_committed(path: Path, name: str) -> bool:
    """Whether a file is as HEAD has it, which includes its being in neither."""
    if not commit(path):
        return False
    for folder in Path(name).parents[:-1]:
        if (path / folder / ".git").exists():
            return is_committed(path / folder, str(Path(name).relative_to(folder)))
    return not changed_files(path, name) if in_head(path, name) else not os.path.lexists(path / name)


def rescue_branch(path: Path) -> str:
    """A name for a branch at HEAD if nothing else holds that commit, so that a switch would strand it. Else empty."""
    holders = ("--branches", "--tags", "--remotes", f"--glob={FETCHED}")
    stranded = git(path, "rev-list", "--max-count=1", "HEAD", "--not", *holders).stdout
    return f"tfwizard-kept-{stranded[:12]}" if stranded else ""


def submodules(path: Path) -> list[tuple[str, Path]]:
    """The name and folder of each submodule that is checked out, at any depth."""
    if not (path / ".gitmodules").exists():
        return []
    show = r'printf "%s\0%s\0" "$name" "$displaypath"'
    words = git(path, "submodule", "--quiet", "foreach", "--recursive", show).stdout.split("\0")
    return [(name, path / folder) for name, folder in zip(words[::2], words[1::2], strict=False)]


def releases(url: str) -> list[str]:
    """The newest tag of each minor release, newest first. Empty if the repository is out of reach."""
    listing = git(Path("/"), "ls-remote", "--tags", "--refs", "--", url, timeout=8).stdout
    tags = sorted(re.findall(r"refs/tags/(v?\d+\.\d+\.\d+)$", listing, re.MULTILINE), key=numbers)
    return list({numbers(tag)[:2]: tag for tag in tags}.values())[::-1]
