"""What a run is doing at this moment, from the end of its log."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tfwizard.text import plain

#: Bazel names the action that has run longest. A container may put a prefix before it.
_PROGRESS = re.compile(r"\[\d[\d,.]* / \d[\d,.]*\] (?:\[\w+ *\] )?(.*)")
_ACTION = re.compile(r"(?P<what>.*?)(?:; (?P<seconds>\d+)s\b.*?)?(?: \.\.\. \(.*\))?")
_RUNNING = re.compile(r"(\d+)(?: actions?)? running\)?$")
_PHASES = ("Loading:", "Analyzing:", "Computing main repo mapping")
_COMMAND = "$ "


@dataclass(frozen=True)
class Activity:
    what: str = ""
    #: How long that has been running.
    seconds: int | None = None
    #: How many actions run at once.
    running: int | None = None


def current(tail: Sequence[bytes]) -> Activity:
    """Return Bazel's latest progress report since its command began, or else the last line that is not blank."""
    lines = [line for data in tail if (line := plain(data.decode(errors="replace")).strip())]
    for line in reversed(lines):
        if line.startswith(_COMMAND):
            break
        if line.startswith(_PHASES):
            return Activity(line.rstrip(":"))
        if (progress := _PROGRESS.search(line)) and (action := _ACTION.fullmatch(progress[1])):
            seconds = action["seconds"]
            running = _RUNNING.search(line)
            return Activity(action["what"], int(seconds) if seconds else None, int(running[1]) if running else None)
    return Activity(lines[-1] if lines else "")
