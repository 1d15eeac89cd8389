"""What getting a release would do to a folder. The wizard foresees it by the rules that the worker follows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from tfwizard.answers.model import Source
from tfwizard.answers.secrets import without_secrets
from tfwizard.checkout import git, identity
from tfwizard.checkout.read import is_checkout, read_tree
from tfwizard.checkout.tree import Tree
from tfwizard.codes import Code
from tfwizard.decide.compat.releases import REPOSITORIES
from tfwizard.facts.machine.host import disk
from tfwizard.findings import Finding
from tfwizard.versions import agree
from tfwizard.workflow import changes

KEY: Final = "source.ref"


def needs_fetching(path: Path, source: Source) -> bool:
    """Whether a clone or a switch must come before the tree can be read."""
    if not source.ref or not is_checkout(path):
        return bool(source.ref)
    if (path / ".git").exists():
        return not is_at(path, source.ref, source.url)
    return not agree(read_tree(path).version, source.ref)


def is_at(path: Path, ref: str, url: str | None) -> bool:
    """Whether the checkout is at this repository's ref. A new token does not make it another repository."""
    return git.is_at(path, ref, lambda stored: not url or without_secrets(stored) == without_secrets(url))


def may_move(ref: str | None) -> bool:
    """Whether this looks like a branch, rather than a release's tag or a commit."""
    return bool(ref) and not re.fullmatch(r"v?\d+\.\d+(\.\d+.*)?|[0-9a-f]{7,}", ref or "")


def pinned_branch(tree: Tree, ref: str | None) -> Iterator[Finding]:
    """To follow a branch unasked would throw away hours of compiling, each time that an answer is changed."""
    fetched = f"{git.FETCHED}/{ref}"
    if tree.present and may_move(ref) and (commit := git.commit(tree.path, fetched)):
        message = f"{ref} stays at {commit[:12]}, as it was when it was fetched."
        remedy = f"For its latest commit, run `git update-ref -d {fetched}` in the checkout, and replay."
        yield Code.BRANCH_STAYS.info(message, remedy, key=KEY)


def is_clone(path: Path) -> bool:
    """Whether a release would be cloned into this folder, rather than switched to."""
    # HEAD is set last, so a clone that has one was finished, by tfwizard or by hand.
    return not disk(str(path)).occupied or (git.cloning_mark(path).exists() and not git.commit(path))


def obstacle(path: Path, ref: str) -> Finding | None:
    """Why a folder that has files cannot be switched."""
    if not git.commit(path):
        message = f"{path} is not empty and is no git checkout, so {ref} cannot go there."
        remedy = f"Name a new folder, or leave {KEY} out."
        return Code.NOT_A_CHECKOUT.error(message, remedy, key="source.path")
    # git carries untracked files through a switch, or refuses it.
    local = identity.local_changes(path)
    if changed := sorted({*local.edited, *local.submodules, *git.staged_files(path)}):
        message = f"{path} is not at {ref}, and has changes to {changes.some_of(changed)}."
        remedy = f"Commit or stash them, name another folder, or leave {KEY} out."
        return Code.CHECKOUT_HAS_CHANGES.error(message, remedy, reset=KEY)
    return None


def own_commits(path: Path, ref: str) -> Finding | None:
    """This objects to a switch that would take the checkout off the user's own commits."""
    if not git.has_own_commits(path, ref):
        return None
    message = f"{path} is on {git.position(path)}, which has commits of your own that {ref} does not."
    remedy = (
        f"Leave {KEY} out to build them. To build {ref}, switch to it yourself, name another folder or add --force."
    )
    return Code.CHECKOUT_HAS_COMMITS.error(message, remedy, reset=KEY)


def foresee(path: Path, source: Source) -> Iterator[Finding]:
    if not source.ref:
        return
    version = re.fullmatch(r"[vV]?(\d+\.\d+)(\.\d+)?", source.ref)
    tag = f"v{version[1]}{version[2] or '.0'}" if version else source.ref
    if source.url == REPOSITORIES["tensorflow"] and tag != source.ref:
        message = f"TensorFlow has no tag {source.ref}."
        yield Code.RELEASE_MISSPELT.error(message, f"Write {tag}.", key=KEY, fix={KEY: tag})
    elif not is_clone(path):
        yield obstacle(path, source.ref) or own_commits(path, source.ref) or _switch(path, source.ref)


def _switch(path: Path, ref: str) -> Finding:
    now = git.position(path)
    branch = git.rescue_branch(path)
    kept = f"Its commit is on no branch, and will be put on {branch}." if branch else "No commit is lost."
    message = f"This checkout will be switched from {now} to {ref}. {kept}"
    return Code.CHECKOUT_WILL_SWITCH.warning(message, f"Or leave {KEY} out.", reset=KEY)
