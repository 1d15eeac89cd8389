"""How busy the machine is right now."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

import psutil

from tfwizard.machine import nvidia
from tfwizard.machine.host import GB
from tfwizard.system import read_optional

_AMD_FILES = ("gpu_busy_percent", "mem_info_vram_used", "mem_info_vram_total")


class Usage(NamedTuple):
    """How busy a processor is, and how full its memory."""

    percent: float
    used_gb: float
    total_gb: float


def host_usage() -> Usage:
    """Return the CPU use since the last call, and the memory in use."""
    memory = psutil.virtual_memory()
    return Usage(psutil.cpu_percent(), (memory.total - memory.available) / GB, memory.total / GB)


def gpu_usage() -> Usage | None:
    """Return the usage of the busiest GPU, or None if none reports its load."""
    rows, _ = nvidia.query("utilization.gpu", "memory.used", "memory.total")
    loads = [_usage(row, units_per_gb=1024) for row in rows]
    for device in Path("/sys/class/drm").glob("card*/device"):
        # A card that is asleep refuses to be read.
        with contextlib.suppress(OSError):
            loads.append(_usage([read_optional(device / name) for name in _AMD_FILES], units_per_gb=GB))
    return max(filter(None, loads), default=None)


def gpu_load() -> str:
    usage = gpu_usage()
    return "GPU {}% {:.1f}/{:.0f} GB".format(*usage) if usage else ""


def _usage(readings: list[str], units_per_gb: int) -> Usage | None:
    if not all(re.fullmatch(r"\d+\s*", text) for text in readings):
        return None
    busy, used, size = map(int, readings)
    return Usage(busy, used / units_per_gb, size / units_per_gb)
