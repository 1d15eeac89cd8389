"""Processes that a dead worker or a dead Bazel server left running in a checkout."""

import contextlib
import hashlib
import json
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from tfwizard.runs.store import checkout_lock
from tfwizard.system import read_optional, signal_group

_GRACE_SECONDS = 10


def _note(source: Path) -> Path:
    return checkout_lock(source).with_suffix(".child")


def remember(source: Path, pid: int, output_base: str) -> None:
    """Note the child that is starting. Its start time tells it from a later process with the same pid."""
    with contextlib.suppress(psutil.Error, OSError):
        _note(source).write_text(json.dumps([pid, psutil.Process(pid).create_time(), output_base]))


def forget(source: Path) -> None:
    _note(source).unlink(missing_ok=True)


def stop(source: Path) -> int:
    """End what the noted child left behind, and return how many there were. The caller holds the checkout's lock."""
    try:
        pid, started, output_base = json.loads(read_optional(_note(source)))
    except ValueError:
        return 0
    source = source.resolve()
    mine = list(_own_processes())
    child = [process for process in mine if process.pid == pid and abs(process.info["create_time"] - started) < 0.1]
    servers = [process for process in mine if f"--workspace_directory={source}" in (process.info["cmdline"] or ())]
    others = [process for process in mine if process not in servers]
    # With someone else's client at work, the actions are theirs.
    is_shared = any(_is_client(process, source) and not _in_group(process, pid) for process in others)
    actions = [] if is_shared else [process for process in others if _is_action(process, source, output_base, started)]
    if child:
        signal_group(pid, signal.SIGINT)
    elif actions:
        for server in servers:
            # This cancels the command and leaves the server, with what it has analysed.
            with contextlib.suppress(psutil.Error):
                server.send_signal(signal.SIGINT)
    deadline = time.monotonic() + (_GRACE_SECONDS if child or servers else 0)
    while any(map(_is_alive, child + actions)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in child + actions:
        with contextlib.suppress(psutil.Error):
            process.kill()
    forget(source)
    return len(child + actions)


def _own_processes() -> Iterator[psutil.Process]:
    for process in psutil.process_iter(["uids", "create_time", "cmdline", "cwd", "terminal", "name"]):
        if process.info["uids"] and process.info["uids"].real == os.getuid() and process.info["cwd"]:
            yield process


def _is_client(process: psutil.Process, source: Path) -> bool:
    return str(process.info["name"]).startswith("bazel") and Path(process.info["cwd"]).is_relative_to(source)


def _in_group(process: psutil.Process, leader: int) -> bool:
    with contextlib.suppress(ProcessLookupError):
        return os.getpgid(process.pid) == leader
    return True


def _is_action(process: psutil.Process, source: Path, output_base: str, since: float) -> bool:
    # Bazel names its default output base after the workspace's path.
    default = hashlib.md5(bytes(source), usedforsecurity=False).hexdigest()
    base = os.path.realpath(output_base) if output_base else f"/{default}"
    folder = process.info["cwd"]
    in_base = f"{base}/" in folder and "/execroot/" in folder
    return in_base and not process.info["terminal"] and process.info["create_time"] >= since


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
