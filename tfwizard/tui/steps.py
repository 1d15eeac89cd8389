"""The steps of a run: as a track across a small screen, and as a list with times on a large one."""

from textual.content import Content
from textual.widget import Widget

from tfwizard.runs.state import RunState, StepState
from tfwizard.steps import STEPS
from tfwizard.text import duration
from tfwizard.tui import show

_MARKS = {
    "waiting": ("○", "$foreground 50%"),
    "running": ("●", "bold $primary"),
    "done": ("✓", "$success"),
    "skipped": ("–", show.MUTED),
    "failed": ("✗", "bold $error"),
}
_STOPPED = ("■", "bold $warning")
_WIDEST_GAP = 8


def step_mark(status: str) -> tuple[str, str]:
    """Return the symbol for a step's status, and its style."""
    return _MARKS.get(status, _STOPPED)


def _marked(name: str, step: StepState) -> tuple[Content, Content]:
    mark, style = step_mark(step.status)
    return show.text(mark, style), show.text(name, "" if step.status == "done" else style)


def _expected(state: RunState) -> dict[str, StepState]:
    """List the steps to show. Until the run has a plan, every later step may come."""
    if state.title or state.status != "running":
        return state.steps
    return state.steps | {name: StepState() for name in STEPS[1:] if name not in state.steps}


def _seconds_in(step: StepState, now: float) -> float:
    return step.seconds + (max(now - step.began, 0) if step.status == "running" else 0)


class StepTrack(Widget):
    def __init__(self, state: RunState) -> None:
        super().__init__()
        self._state = state

    def render(self) -> Content:
        steps = _expected(self._state)
        spare = max(self.size.width - sum(map(len, steps)), 0)
        gap = min(max(spare // max(len(steps) - 1, 1), 1), _WIDEST_GAP)
        margin = max(spare - gap * (len(steps) - 1), 0) // 2
        names = track = Content()
        for index, (name, step) in enumerate(steps.items()):
            mark, label = _marked(name, step)
            start = len(names) + (gap if index else margin)
            names += " " * (start - len(names)) + label
            distance = start + len(name) // 2 - len(track)
            if index == 0:
                track += " " * distance
            else:
                style = "$panel" if step.status == "waiting" else "$success 60%"
                track += Content.styled(f" {'─' * (distance - 2)} ", style)
            track += mark
        return Content("\n").join([names, track])


class StepList(Widget):
    """Each step with a bar for its share of the time."""

    def __init__(self, state: RunState) -> None:
        super().__init__()
        self._state = state
        self._now = state.updated
        self.styles.height = len(_expected(state)) or 1

    def show(self, now: float) -> None:
        self._now = now
        self.styles.height = len(_expected(self._state)) or 1
        self.refresh()

    def render(self) -> Content:
        steps = _expected(self._state)
        times = {name: _seconds_in(step, self._now) for name, step in steps.items()}
        longest = max([*times.values(), 1])
        room = max(self.size.width - 21, 0)
        rows = []
        for name, step in steps.items():
            mark, label = _marked(name.ljust(10), step)
            bar = ("━" * round(room * times[name] / longest)).ljust(room)
            spent = "" if step.status == "waiting" else duration(times[name])
            colour = "$primary" if step.status == "running" else "$foreground 30%"
            rows.append(Content.assemble(mark, " ", label, (bar, colour), (spent.rjust(9), show.MUTED)))
        return Content("\n").join(rows)
