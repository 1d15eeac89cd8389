"""Name the source of a checkout in answers, so that they build the same on another day or machine."""

import re
from pathlib import Path

from tfwizard.answers import files, secrets
from tfwizard.answers.model import Answers
from tfwizard.answers.validate import clean_value
from tfwizard.checkout import git
from tfwizard.decide.compat.releases import REPOSITORIES
from tfwizard.versions import numbers
from tfwizard.workflow.fetching import is_at, may_move


def pinned(resolved: Answers, checkout: Path) -> Answers:
    """The answers with the checkout's commit as their release. A release's tag stays a tag."""
    ref, commit = resolved.source.ref, git.commit(checkout)
    if not commit or not is_at(checkout, ref or commit, resolved.source.url):
        return resolved
    url = _repository(checkout, ref or _release(checkout))
    return _from(resolved, commit if not ref or may_move(ref) else ref, url)


def resolved_text(resolved: Answers, checkout: Path) -> str:
    """A run's resolved.toml."""
    answers, commit = pinned(resolved, checkout), git.commit(checkout)
    notes = [f"{answers.source.ref} was the commit {commit}."] if commit and answers.source.ref != commit else []
    if commit and git.changed_files(checkout):
        notes.append("The checkout differed from that commit. Only changes that source.patches names are repeated.")
    return files.dumps(answers) + "".join(f"\n# {note}\n" for note in notes)


def with_release(answers: Answers, checkout: Path, project: str) -> Answers:
    """The answers with what another machine needs to clone this checkout."""
    if answers.source.ref or not (ref := _release(checkout)):
        return answers
    answers = answers.put("source.project", "serving") if project == "serving" else answers
    return _from(answers, ref, _repository(checkout, ref))


def _release(checkout: Path) -> str:
    """An exact release tag, else a branch that has an upstream, else the commit."""
    commit = git.commit(checkout)
    if not commit:
        return ""
    places = ("refs/tags", git.FETCHED)
    tags = git.ask(checkout, "for-each-ref", "--points-at=HEAD", "--format=%(refname:strip=2)", *places)
    if releases := [tag for tag in tags.split() if re.fullmatch(r"v?\d+\.\d+\.\d+(-?rc\d+)?", tag)]:
        return max(releases, key=lambda tag: ("rc" not in tag, numbers(tag)))
    branch = git.current_branch(checkout)
    # Under another name than its upstream's, or with commits that are not there, it would be another branch elsewhere.
    is_shared = (
        re.fullmatch(r"\w[\w./+-]*", branch)
        and git.ask(checkout, "config", f"branch.{branch}.merge") == f"refs/heads/{branch}"
        and git.ask(checkout, "rev-list", "--count", "@{upstream}..HEAD") == "0"
    )
    return branch if is_shared else commit


def _repository(checkout: Path, ref: str) -> str | None:
    """Where the ref came from, without a login."""
    branch = git.current_branch(checkout)
    remote = git.ask(checkout, "config", f"branch.{branch}.remote") or "origin"
    fetched_from = git.ask(checkout, "config", git.fetched_from(ref))
    url = fetched_from if "/" in fetched_from else git.ask(checkout, "config", f"remote.{remote}.url")
    url = secrets.without_secrets(url)
    try:
        return None if not url or "***" in url else str(clean_value("source.url", url, checkout))
    except ValueError:
        return None


def _from(answers: Answers, ref: str, url: str | None) -> Answers:
    official = REPOSITORIES[answers.source.project or "tensorflow"]
    is_fork = url and _address(url) != _address(official)
    return answers.put("source.ref", ref).put("source.url", answers.source.url or (url if is_fork else None))


def _address(url: str) -> str:
    """The same for a repository's https and ssh URLs."""
    return re.sub(r"^(\w+://)?([^/@]*@)?|(\.git)?/*$", "", url).replace(":", "/").lower()
