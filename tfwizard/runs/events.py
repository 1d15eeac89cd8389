"""The events of a run are one JSON object a line, appended by the worker alone."""

import json
import os
import time
from pathlib import Path
from typing import Any

from tfwizard.findings import SYMBOLS
from tfwizard.steps import STEPS
from tfwizard.system import writing_to

Event = dict[str, Any]
_NUMBER = int | float
#: The fields that readers of each event rely on, with their types or their possible values.
_FIELDS: dict[str, dict[str, Any]] = {
    "started": {"log_offset": int},
    "planned": {"title": str, "steps": list},
    "python": {"version": str, "versions": list, "number": int, "of": int},
    "step": {"step": STEPS, "status": ("running", "done", "failed", "skipped")},
    "progress": {"done": _NUMBER, "total": _NUMBER},
    "finding": {"code": str, "severity": tuple(SYMBOLS), "message": str},
    "question": {"text": str},
    "retry": {"code": str, "message": str},
    "load": {"text": str},
    "effective": {"values": list},
    "actions": {"counts": dict, "files": list},
    "output": {"kind": str, "path": str, "record": str},
    "taken": {"path": str, "record": str, "built_by": str},
    "outdated": {"versions": list},
    "proof": {"outcome": ("proven", "unproven", "failed"), "headline": str},
    "finished": {"status": ("succeeded", "failed", "cancelled", "interrupted"), "exit_code": int, "findings": list},
}


def append(path: Path, name: str, /, **fields: Any) -> Event:
    event = {"event": name, "time": round(time.time(), 3), **fields}
    with writing_to(path), path.open("a+b") as file:
        size = file.tell()
        # A crash or a full disk can leave half a line, which must not swallow this one.
        unfinished = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write((b"\n" if unfinished else b"") + json.dumps(event).encode() + b"\n")
    return event


def read(path: Path, offset: int = 0) -> tuple[list[Event], int]:
    """Return the events after an offset, and the offset to read from next. Skip damaged and unfinished lines."""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    complete = data[: data.rfind(b"\n") + 1]
    events = []
    for line in complete.splitlines():
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if _is_valid(event):
            events.append(event)
    return events, offset + len(complete)


def _is_valid(event: Any) -> bool:
    if not (_has(event, {"event": str, "time": _NUMBER}) and _has(event, _FIELDS.get(event["event"], {}))):
        return False
    if event["event"] == "finished":
        return all(_has(finding, _FIELDS["finding"]) for finding in event["findings"])
    if event["event"] == "effective":
        return all(isinstance(row, dict) and {"label", "effective"} <= row.keys() for row in event["values"])
    return event.get("unit") != "bytes" or _has(event, {"what": str})


def _has(table: Any, fields: dict[str, Any]) -> bool:
    if not isinstance(table, dict):
        return False
    for name, wanted in fields.items():
        value = table.get(name)
        is_allowed = value in wanted if isinstance(wanted, tuple) else isinstance(value, wanted)
        if not is_allowed:
            return False
    return True
