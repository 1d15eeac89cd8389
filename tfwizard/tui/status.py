"""How far the current step has got, and what it is working on."""

from textual.containers import Horizontal, VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Digits, Static

from tfwizard.runs.activity import Activity
from tfwizard.runs.state import RunState
from tfwizard.runs.summary import counted, headline, time_left
from tfwizard.text import duration
from tfwizard.tui import show

_DOING = {
    "source": "Getting the source",
    "check": "Checking",
    "tools": "Getting the tools",
    "configure": "Configuring",
    "fetch": "Fetching dependencies",
    "rehearse": "Rehearsing",
    "build": "Building",
    "package": "Packaging",
    "install": "Installing",
    "verify": "Verifying",
}
_PARTIAL = " ▏▎▍▌▋▊▉"
_SWEEP_CELLS = 8
_MB = 1e6


def outcome_colour(state: RunState) -> str:
    if state.status == "succeeded":
        return "warning" if state.proof and state.proof["outcome"] != "proven" else "success"
    return {"running": "primary", "failed": "error"}.get(state.status, "warning")


class Bar(Widget):
    _share: float | None = None
    _colour = "primary"
    _sweep = 0

    def show(self, share: float | None, colour: str, seconds: float) -> None:
        """Show the share that is done. If that is unknown, a block travels along the bar as the seconds pass."""
        self._share = share
        self._colour = colour
        self._sweep = int(seconds) * 2
        self.refresh()

    def render(self) -> Content:
        track = "░" if self.app.no_color else " "
        width = self.size.width
        if self._share is None:
            start = self._sweep % max(width - _SWEEP_CELLS, 1)
            return Content.styled((track * start + "▒" * _SWEEP_CELLS).ljust(width, track), "$primary on $panel")
        whole, eighths = divmod(int(self._share * width * 8), 8)
        filled = "█" * whole + _PARTIAL[eighths].strip()
        return Content.styled(filled.ljust(width, track), f"${self._colour} on $panel")


class StatusLine(Widget):
    """A row with text at each end. The left one gives way, and keeps the end of a path."""

    _left = _right = Content()

    def show(self, left: Content, right: Content) -> None:
        self._left = left
        self._right = right
        self.refresh()

    def render(self) -> Content:
        left = self._left
        gap = 2 if self._right else 0
        room = max(self.size.width - self._right.cell_length - gap, 8)
        if left.cell_length > room and "/" in left.plain[-room // 2 :]:
            head = room // 3
            left = Content.assemble(left[:head], ("…", show.MUTED), left[head + 1 - room :])
        left = left.truncate(room, ellipsis=True)
        return left + " " * (self.size.width - left.cell_length - self._right.cell_length) + self._right


class Progress(show.Panel):
    def __init__(self) -> None:
        self._digits = Digits()
        self._percent = Static(id="percent")
        self._retry = Static(id="retry")
        self._bar = Bar()
        self._figures = StatusLine()
        self._activity = StatusLine()
        bar = Horizontal(self._bar, self._percent, id="bar")
        meter = Horizontal(self._digits, VerticalGroup(bar, self._figures, self._activity), id="meter")
        super().__init__("", meter, self._retry)

    def show(self, state: RunState, activity: Activity, now: float) -> None:
        is_running = state.status == "running"
        counter = state.progress
        elapsed = max((now if is_running else state.updated) - state.began, 0) if state.began else 0
        share = _share(state)
        percent = "" if share is None else f"{int(share * 100)}%"
        self.border_title = show.text(_title(state))
        self.border_subtitle = f"Elapsed {duration(elapsed)}"
        self._bar.show(share, outcome_colour(state), elapsed)
        self._percent.update(percent, layout=False)
        self._digits.update(percent)
        self.set_class(share is None, "-uncounted")
        left = time_left(counter) if counter and is_running else ""
        self._figures.show(show.text(_figures(state)), show.text(left, "bold"))
        if not is_running:
            self._activity.show(show.text(headline(state), f"bold ${outcome_colour(state)}"), Content())
        elif counter and counter.get("what"):
            self._activity.show(_what(counter["what"]), Content())
        else:
            self._activity.show(_what(activity.what), show.text(_pace(activity), show.MUTED))
        retry = f"! {state.retry['message']}" if state.retry else ""
        self._retry.display = bool(retry)
        self._retry.update(show.text(retry, "$warning"), layout=False)


def _title(state: RunState) -> str:
    title = _DOING.get(state.step, "Starting") if state.status == "running" else state.status.title()
    if not state.python:
        return title
    return f"{title} · Python {state.python}, {list(state.pythons).index(state.python) + 1} of {len(state.pythons)}"


def _share(state: RunState) -> float | None:
    if state.status == "succeeded":
        return 1
    if state.progress and state.progress["total"] and not state.progress.get("growing"):
        return min(float(state.progress["done"] / state.progress["total"]), 1)
    return None if state.status == "running" else 0


def _figures(state: RunState) -> str:
    counter = state.progress
    if not counter:
        is_planned = state.title and state.step
        return f"Step {list(state.steps).index(state.step) + 1} of {len(state.steps)}" if is_planned else ""
    if counter.get("unit") == "bytes":
        total = f" of {counter['total'] / _MB:,.0f}" if counter["total"] else ""
        return f"{counter['done'] / _MB:,.0f}{total} MB"
    return counted(counter, "objects" if state.step == "source" else "actions")


def _what(words: str) -> Content:
    """Show an action so that the file's name stands out from the verb and the folders."""
    before, slash, name = words.expandtabs(1).rpartition("/")
    return show.text(before + slash, show.MUTED) + show.text(name)


def _pace(activity: Activity) -> str:
    parts = [duration(activity.seconds) if activity.seconds else "", activity.running and f"{activity.running} running"]
    return " · ".join(part for part in parts if part)
