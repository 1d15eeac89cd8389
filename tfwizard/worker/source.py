"""Clone a release or switch a checkout to one, and patch it. No git command here is forced."""

import os
from pathlib import Path

from tfwizard.answers import git_login, secrets
from tfwizard.answers.model import Source
from tfwizard.checkout import files, git
from tfwizard.checkout.read import is_checkout, read_tree
from tfwizard.codes import Code
from tfwizard.decide.compat.releases import REPOSITORIES
from tfwizard.errors import BlockedError
from tfwizard.facts.bundle import SOURCE
from tfwizard.runs.rescue import keep_copy
from tfwizard.system import read_optional, write_atomic
from tfwizard.worker import patches
from tfwizard.worker.context import Context, FindingsError
from tfwizard.worker.process import call
from tfwizard.worker.provision import packs
from tfwizard.workflow import bundles, patching, undo
from tfwizard.workflow.fetching import cloning_mark, is_clone, needs_fetching, obstacle

_SWITCHING = "tfwizard-switching"
#: By default git overwrites an ignored file that the new commit tracks.
_CHECKOUT = "-c advice.detachedHead=false checkout --no-overwrite-ignore --no-recurse-submodules --detach"


def is_needed(path: Path, origin: Source) -> bool:
    return needs_fetching(path, origin) or _lacks_submodules(path) or patches.differ(path, origin.patches or ())


def _lacks_submodules(path: Path) -> bool:
    script = read_tree(path).script if is_checkout(path) else None
    is_unfinished = cloning_mark(path).exists() or git.in_git_dir(path, _SWITCHING).exists()
    return is_unfinished or bool(script and not script.present)


def provide(context: Context, origin: Source) -> None:
    path = context.source
    with patches.as_findings():
        patching.check_files(origin.patches or ())
        context.report(*patching.taken_out(path, origin.patches or ()))
        moves = needs_fetching(path, origin)
        if moves and origin.ref:
            if context.bundle and (refusals := list(bundles.other_release(context.bundle, origin.ref))):
                raise FindingsError(refusals, BlockedError.exit_code)
            if is_clone(path):
                _clone(context, origin.ref, origin.url or REPOSITORIES[origin.project or "tensorflow"])
            else:
                _switch(context, origin.ref, origin.url or "origin")
    if (moves or _lacks_submodules(path)) and (path / ".gitmodules").exists():
        _update_submodules(context, origin.url or "origin")
    if cloning_mark(path).exists() and git.commit(path):
        cloning_mark(path).unlink()
    if (switching := git.in_git_dir(path, _SWITCHING)).exists():
        switching.unlink()
    patches.apply(context, origin.patches or ())


def _git(context: Context, *arguments: str, remedy: str = "") -> None:
    call(context, ["git", *arguments], remedy, cwd=context.source, env=git.environment(context.source))


def _git_with_login(context: Context, remote: git_login.Remote, *arguments: str, remedy: str) -> None:
    environment = git.environment(context.source) | remote.env
    environment |= {"GIT_ALLOW_PROTOCOL": "file"} if context.bundle else {}
    call(context, ["git", *remote.options, *arguments], remedy, cwd=context.source, env=environment)


def _fetch(context: Context, ref: str, url: str, *, shallow: bool) -> str:
    """The commit."""
    target = f"{git.FETCHED}/{ref}"
    if context.bundle:
        pack, commit = context.bundle.folder / SOURCE, context.bundle.manifest.source.commit
        context.log(f"tfwizard: taking {ref} from {pack}")
        packs.read(pack, commit, context.source)
        _git(context, "update-ref", target, commit)
    else:
        depth = ["--depth=1"] if shallow else []
        remedy = (
            f"Check that {secrets.without_secrets(url)} is in reach and has {ref}. "
            "TensorFlow's tags start with v and Serving's do not. A commit must be given in full."
        )
        remote = git_login.remote(url, os.environ)
        command = ("fetch", "--progress", "--no-tags", *depth, "--", remote.url, f"+{ref}:{target}")
        _git_with_login(context, remote, *command, remedy=remedy)
    _git(context, "config", git.fetched_from(ref), secrets.without_secrets(url))
    return git.commit(context.source, target) or target


def _clone(context: Context, ref: str, url: str) -> None:
    path, mark = context.source, cloning_mark(context.source)
    remote = git_login.remote(url, os.environ)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    for stale in (*mark.parent.glob("*.lock"), *(mark.parent / git.FETCHED).rglob("*.lock")):
        stale.unlink()
    _git(context, "init", "--quiet")
    _git(context, "config", "remote.origin.url", remote.url if remote.options else secrets.without_secrets(url))
    commit = _fetch(context, ref, url, shallow=True)
    if (earlier := git.commit(path, read_optional(mark).strip() or commit)) not in ("", commit):
        # A clone of another release was cut off. What is still as it wrote it can go.
        differing = set(_fill_index(context, earlier))
        for name in set(git.names(path, "ls-files")) - differing:
            if files.read(path / name):
                files.write(path, name, None)
    write_atomic(mark, commit + "\n")
    for name in _fill_index(context, commit):
        copy = keep_copy(path / name, "clone")
        (path / name).unlink()
        message = f"The unfinished clone had its own {name}, cut short or edited. It is replaced by the release's."
        context.report(Code.CLONE_FILE_REPLACED.warning(message, f"A copy is kept as {copy}."))
    _git(context, "checkout-index", "--all", "--index", remedy="Move away what git names, and run this again.")
    _git(context, "update-ref", "--no-deref", "-m", f"tfwizard: clone {ref}", "HEAD", commit)


def _fill_index(context: Context, commit: str) -> list[str]:
    """The files that are in the folder already, and differ from the commit's."""
    _git(context, "read-tree", commit)
    _git(context, "update-index", "-q", "--refresh")
    return git.names(context.source, "diff-files", "--name-only", "--diff-filter=MT", "--ignore-submodules")


def _switch(context: Context, ref: str, url: str) -> None:
    path = context.source
    if refusal := obstacle(path, ref):
        raise FindingsError([refusal], BlockedError.exit_code)
    commit = git.commit(path, ref) or _fetch(context, ref, url, shallow=git.is_shallow(path))
    if (path / ".gitmodules").exists():
        # If a submodule cannot be moved, the next run must try again, though HEAD is by then where it should be.
        git.in_git_dir(path, _SWITCHING).touch()
    for line in undo.take_out(path).summary:
        context.log(f"tfwizard: {line}")
    _keep_commit(context, path)
    _git(context, *_CHECKOUT.split(), commit, "--", remedy="Move away the files that git names, and run this again.")


def _keep_commit(context: Context, repository: Path) -> None:
    if branch := git.rescue_branch(repository):
        _git(context, "-C", str(repository), "branch", branch)
        message = f"The commit that {repository} was at was on no branch, and is now on {branch}."
        context.report(Code.COMMIT_KEPT.info(message, f"`git switch {branch}` there goes back to it."))


def _update_submodules(context: Context, url: str) -> None:
    settings = []
    for name, folder in git.submodules(context.source):
        _keep_commit(context, folder)
        settings += ["-c", f"submodule.{name}.update=!git {_CHECKOUT}"]
    remedy = "Check the URLs in .gitmodules, and move away any files that git names."
    command = (*settings, "submodule", "update", "--init", "--recursive", "--progress")
    _git_with_login(context, git_login.remote(url, os.environ), *command, remedy=remedy)
