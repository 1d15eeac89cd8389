"""The load on the CPU, the memory and the GPU, now and over the last minutes."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget

from tfwizard.text import duration
from tfwizard.tui import show

if TYPE_CHECKING:
    from tfwizard.machine.load import Usage

SAMPLE_SECONDS = 2
#: Asking a GPU starts a program, and a build does not use the GPU until it is verified.
_GPU_SECONDS = 10
_KEPT_SAMPLES = 300
_LEVELS = " ▁▂▃▄▅▆▇█"
#: With this much of the memory in use, a compiler may soon be killed.
_NEARLY_FULL = 0.9


def chart(shares: Sequence[float], width: int, height: int) -> list[str]:
    """Draw samples from 0 to 1 as rows of columns, with the latest at the right. They are averaged to fit the width."""
    count = min(len(shares), width)
    groups = [shares[len(shares) * at // count : len(shares) * (at + 1) // count] for at in range(count)]
    eighths = [max(round(sum(group) / len(group) * height * 8), 1) for group in groups]
    return ["".join(_LEVELS[min(max(top - 8 * row, 0), 8)] for top in eighths) for row in reversed(range(height))]


class Gauge(Widget):
    """A line of text with a small chart in it, or a whole chart where the stylesheet gives it the height."""

    def __init__(self, label: str, colour: str) -> None:
        super().__init__()
        self._label = label
        self._colour = colour
        self._figure = Content()
        self._shares: deque[float] = deque(maxlen=_KEPT_SAMPLES)
        self.display = False

    def add(self, share: float, figure: Content) -> None:
        self._shares.append(share)
        self._figure = figure
        self.display = True
        self.border_title = Content.assemble(self._label, " ", figure)
        self.border_subtitle = f"last {duration(len(self._shares) * SAMPLE_SECONDS)}"
        self.refresh()

    def _chart(self, width: int) -> Content:
        *upper, lowest = chart(list(self._shares), width, max(self.size.height, 1))
        rows = [Content.styled(row.rjust(width), self._colour) for row in upper]
        rows.append(Content.assemble(("▁" * (width - len(lowest)), "$panel"), (lowest, self._colour)))
        return Content("\n").join(rows)

    def render(self) -> Content:
        if self.size.height > 1:
            return self._chart(self.size.width)
        room = self.size.width - len(self._label) - self._figure.cell_length - 2
        return Content(" ").join([show.text(self._label, show.MUTED), self._chart(room), self._figure])


class Gauges(Horizontal):
    def __init__(self) -> None:
        self._cpu = Gauge("CPU", "$primary 60%")
        self._memory = Gauge("RAM", "$foreground 35%")
        self._gpu = Gauge("GPU", "$success 60%")
        super().__init__(self._cpu, self._memory, self._gpu)
        self._gpu_usage: Usage | None = None
        self._asked_gpu = -float(_GPU_SECONDS)

    async def sample(self, *, gpu_is_in_use: bool) -> None:
        from tfwizard.machine.load import gpu_usage, host_usage

        host = host_usage()
        if gpu_is_in_use or time.monotonic() - self._asked_gpu >= _GPU_SECONDS:
            self._gpu_usage = await asyncio.to_thread(gpu_usage)
            self._asked_gpu = time.monotonic()
        self.add(host, self._gpu_usage)

    def add(self, host: "Usage", gpu: "Usage | None") -> None:
        self._cpu.add(host.percent / 100, show.text(f"{host.percent:3.0f}%", "$foreground"))
        full = host.used_gb / host.total_gb
        memory = f"{host.used_gb:.1f}/{host.total_gb:.0f} GB"
        is_tight = full >= _NEARLY_FULL
        self._memory.add(full, show.text(f"! {memory}", "$warning") if is_tight else show.text(memory, "$foreground"))
        if gpu:
            self._gpu.add(gpu.percent / 100, show.text(f"{gpu.percent:.0f}% {gpu.used_gb:.1f} GB", "$foreground"))
