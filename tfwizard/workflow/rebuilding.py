"""A checkout that has been built before: what differs from then, and its answer file."""

from pathlib import Path

from tfwizard.answers import files
from tfwizard.answers.model import SETTINGS, Answers, Key
from tfwizard.decide.changes import describe_changes
from tfwizard.workflow import sharing
from tfwizard.workflow.history import builds_in, readable

#: Their suggestions differ from one run to the next, with nothing changed by the user.
_SUGGESTED_ANEW: tuple[Key, ...] = ("package.output", "install.venv", "bazel.memory_gb")


def replaceable_file(checkout: Path) -> Path | None:
    """The saved file of this checkout's last build, if it holds nothing that the run does not keep too."""
    run = next(builds_in(checkout), None)
    if not run or (file := Path(run.request.file)).parent != files.saved_dir() or files.summary(file):
        return None
    saved, given = readable(file), readable(run.answers_path)
    return file if saved and given and saved.source.path and saved.flat().items() <= given.flat().items() else None


def changes_since_last_build(asked: Answers, resolved: Answers, checkout: Path) -> list[str]:
    """What differs, and last whether finished work is kept. Empty if nothing has been built here."""
    run = next((run for run in builds_in(checkout) if run.resolved_path.exists()), None)
    if not run or not readable(run.resolved_path):
        return []
    before, now = files.load(run.resolved_path), sharing.pinned(resolved, checkout)
    given = readable(run.answers_path) or Answers()
    never_asked = [key for key, setting in SETTINGS.items() if not setting.page]
    # A run names its own copies of the patches.
    for key in (*_SUGGESTED_ANEW, *never_asked, "source.patches"):
        if key in never_asked or given.get(key) == asked.get(key):
            before = before.put(key, now.get(key))
    return describe_changes(before, now)
