"""What the user asked for: an answer file, with the command line on top."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfwizard.answers import files, secrets
from tfwizard.answers.model import Answers
from tfwizard.answers.validate import changed, clean_key
from tfwizard.checkout import git
from tfwizard.checkout.read import enclosing_checkout, is_checkout
from tfwizard.errors import UsageError


@dataclass(frozen=True)
class Asked:
    answers: Answers = field(default_factory=Answers.empty)
    file: Path | None = None
    #: The keys that came from the command line.
    overridden: tuple[Any, ...] = ()

    @property
    def source(self) -> Path:
        """Return the checkout that is named, or else the one that we are in, or else the folder for a clone."""
        source = self.answers.source
        if source.path:
            return Path(source.path)
        here = Path.cwd()
        clone_beside = source.ref and (here == Path.home() or any(here.iterdir()))
        return enclosing_checkout(here) or (here / (source.project or "tensorflow") if clone_beside else here)


def parse_settings(settings: Iterable[str]) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings]
    if bad := next((key for key, equals, _ in pairs if not equals), None):
        raise UsageError(f"--set {secrets.masked(bad)} has no value.", "Write --set section.key=VALUE.")
    return {key: value for key, _, value in pairs}


def load(path: Path) -> Answers:
    """Read the answers of a file, as they apply on this machine."""
    answers = files.load(path)
    original = path.with_name("answers.toml")
    if path.name == "resolved.toml" and secrets.LIFTED in str(answers.flat()) and original.exists():
        # In its run's folder, the file has the plain secrets that it refers to at hand.
        answers = secrets.restored(answers, secrets.lift(files.load(original).flat())[1])
    origin = answers.source
    if (origin.ref or origin.clone_ref) and origin.path and not _can_exist(Path(origin.path)):
        # The folder is another machine's, so the release is cloned in the usual place.
        return answers.put("source.path", None)
    return answers


def _can_exist(folder: Path) -> bool:
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    return nearest == folder or (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK))


def with_ref_to_clone(answers: Answers) -> Answers:
    """Make `source.clone_ref` the release, but only where there is no checkout or only a part of a clone."""
    # A bundle brings its own source.
    if answers.source.ref or answers.downloads.bundle or not answers.source.clone_ref:
        return answers
    cloning = answers.put("source.ref", answers.source.clone_ref)
    path = Asked(cloning).source
    return answers if is_checkout(path) and not git.cloning_mark(path).exists() else cloning


def gather(
    file: str | Path | None, source: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> Asked:
    path = files.locate(file) if file else None
    answers = load(path) if path else Answers.empty()
    changes = {**(settings or {}), **({"source.path": str(source)} if source else {})}
    answers = changed(answers, changes)
    answers = answers if "source.ref" in changes else with_ref_to_clone(answers)
    if answers.downloads.bundle:
        # It imports every check, which the wizard's first page does not wait for.
        from tfwizard.bundle.checks import with_defaults

        answers = with_defaults(answers)
    return Asked(answers, path, tuple(map(clean_key, changes)))
