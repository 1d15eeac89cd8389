"""File locks that show whether a process is alive, since the kernel releases them however their holder dies."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def take(path: Path) -> int | None:
    """Lock a file or a folder and return the descriptor, or return None if another process holds the lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    opened = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    # Where standard input is closed, a lock could get its number, and a child would then lose it.
    descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 3)
    os.close(opened)
    # A viewer that asks `is_held` has the lock for an instant.
    for _ in range(20):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)
        else:
            return descriptor
    os.close(descriptor)
    return None


@contextmanager
def trying(path: Path) -> Iterator[bool]:
    """Hold the lock if it is free, and say whether it was."""
    descriptor = take(path)
    try:
        yield descriptor is not None
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def waiting(path: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[int]:
    """Wait for the lock for as long as it takes, and hold it."""
    if (descriptor := take(path)) is None:
        on_wait()
    while descriptor is None:
        descriptor = take(path)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
