"""The store of all of this user's runs."""

import secrets
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfwizard.errors import UsageError
from tfwizard.runs import events
from tfwizard.runs.run import FORMAT, Run
from tfwizard.system import folders, state_dir, state_of

# What reads records is imported where it is used, so that --help does not wait for pydantic.
if TYPE_CHECKING:
    from tfwizard.results.record import KeptBuild


def runs_dir() -> Path:
    return state_dir() / "runs"


def checkout_lock(source: Path) -> Path:
    return state_of("locks", source)


def new_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def create(run_id: str) -> Run:
    run = Run(runs_dir() / run_id)
    run.path.mkdir(mode=0o700, parents=True)
    run.inbox.mkdir()
    return run


def all_runs() -> list[Run]:
    """Return the readable runs, newest first."""
    runs = [Run(path.parent) for path in runs_dir().glob("*/run.json")]
    return sorted(filter(_is_readable, runs), key=lambda run: run.request.created, reverse=True)


def damaged_runs() -> list[Run]:
    """Return the runs whose run.json cannot be read."""
    runs = [Run(path.parent) for path in sorted(runs_dir().glob("*/run.json"), reverse=True)]
    return [run for run in runs if not _is_readable(run)]


def _latest() -> list[Run]:
    """Return the latest run in a list, even a damaged one, so that the one before it is not taken by mistake."""
    readable = all_runs()[:1]
    for run in damaged_runs():
        # Nothing writes the lock after the start.
        made = (run.lock_path if run.lock_path.exists() else run.path).stat().st_mtime
        if not readable or run.id > readable[0].id or made > readable[0].request.created:
            return [run]
    return readable


def _is_readable(run: Run) -> bool:
    try:
        return bool(run.request)
    except UsageError:
        return False


def find(name: str | None = None) -> Run:
    """Find a run by its id, a unique start or end of its id, or its folder. None means the latest."""
    if name and (Path(name) / "run.json").is_file():
        matches = [Run(Path(name).absolute())]
    elif name in (None, "latest"):
        matches = _latest()
        if not matches:
            raise UsageError("There are no runs yet.", "Start one with `tfwizard` or `tfwizard replay FILE`.")
    else:
        runs = [*all_runs(), *damaged_runs()]
        matches = [run for run in runs if name and (run.id.startswith(name) or run.id.endswith(name))]
    if len(matches) != 1:
        problem = f"{len(matches)} runs match {name}." if matches else f"There is no run {name}."
        raise UsageError(problem, "`tfwizard runs` lists them.")
    if matches[0].request.format > FORMAT:
        raise UsageError(f"The run {matches[0].id} was made by a newer tfwizard.", "Upgrade tfwizard to open it.")
    return matches[0]


def latest_output(*kinds: str) -> dict[str, Any] | None:
    for run in all_runs():
        outputs = run.state().outputs
        if found := next((outputs[kind] for kind in kinds if kind in outputs), None):
            return found
    return None


def output_folders(run: Run) -> set[Path]:
    """Return the folders where a run put its results."""
    made = [event for event in events.read(run.events_path)[0] if event["event"] == "output" and "sha256" in event]
    return {Path(event["record"]).parent for event in made}


def _result_folders() -> set[Path]:
    """Return every folder that may hold results, including those that 1.0 noted only in a run's events."""
    from tfwizard.results import builds

    registered = builds.registered()
    named = [folder for run in all_runs() if run.id not in registered for folder in output_folders(run)]
    return {*folders().builds.glob("*"), *registered.values(), *named}


def all_builds() -> list["KeptBuild"]:
    """Return every kept build, newest first."""
    from tfwizard.results import builds

    return builds.in_folders(_result_folders())


def damaged_records() -> list[Path]:
    from tfwizard.results import builds

    return sorted(path for path in builds.records_in(_result_folders()) if not builds.read(path))
