"""The events of a run: one JSON object a line, appended by the worker alone."""

import json
import os
import time
from pathlib import Path
from typing import Any

from tfwizard.system import writing_to

Event = dict[str, Any]


def append(path: Path, name: str, /, **fields: Any) -> Event:
    event = {"event": name, "time": round(time.time(), 3), **fields}
    with writing_to(path), path.open("a+b") as file:
        size = file.tell()
        # A crash or a full disk can leave half a line, which must not swallow this one.
        unfinished = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write((b"\n" if unfinished else b"") + json.dumps(event).encode() + b"\n")
    return event


def read(path: Path, offset: int = 0) -> tuple[list[Event], int]:
    """The whole lines after an offset, and where to read next. Damaged lines are passed over."""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    whole = data[: data.rfind(b"\n") + 1]
    events = []
    for line in whole.splitlines():
        try:
            event = json.loads(line)
        except ValueError:
            continue
        if isinstance(event, dict) and "event" in event and "time" in event:
            events.append(event)
    return events, offset + len(whole)
