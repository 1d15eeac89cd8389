"""What a large screen shows beside a run: its steps, what it builds with, and what the checks found."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from tfwizard.findings import PASSED, Finding
from tfwizard.runs.events import Event
from tfwizard.runs.state import RunState
from tfwizard.tui import show
from tfwizard.tui.command import CommandBox
from tfwizard.tui.rows import labelled
from tfwizard.tui.steps import StepList, step_mark


class Sidebar(VerticalScroll, can_focus=False):
    def __init__(self, run_id: str, state: RunState) -> None:
        super().__init__()
        self.steps = StepList(state)
        self._run_id = run_id
        self._state = state
        self._is_filled = False

    def compose(self) -> ComposeResult:
        if not self._is_filled:
            return
        self.steps = StepList(self._state)
        if pythons := self._state.pythons:
            yield show.Panel("Pythons", *(_python(version, python.outcome) for version, python in pythons.items()))
        yield show.Panel(f"Steps for Python {self._state.python}" if pythons else "Steps", self.steps)
        if values := [row for row in self._state.effective or () if row["effective"]]:
            yield show.Panel("Built with", *map(_value, values))
        notable = [finding for finding in self._state.findings if finding.code == PASSED or finding.severity != "info"]
        # A resumed run, and each of several Pythons, reports the same again.
        distinct = {finding.message: finding for finding in notable}
        checks = [_check(finding) for finding in distinct.values()]
        yield show.Panel("Checks", *checks or [Static(show.text("Nothing to report.", show.MUTED))], id="run-checks")
        if self._state.status == "running":
            yield show.Panel("Leave, and come back with", CommandBox(f"tfwizard attach {self._run_id}"))

    def renew(self) -> None:
        """Fill the sidebar. It is empty until the first call, so that the log need not wait for it."""
        self._is_filled = True
        self.refresh(recompose=True)


def _python(version: str, outcome: str) -> Widget:
    mark, style = step_mark("done" if outcome == "proven" else outcome)
    return Static(Content.assemble((mark, style), " ", show.text(version.ljust(10)), show.text(outcome, show.MUTED)))


def _value(row: Event) -> Widget:
    return labelled(show.text(row["label"], show.MUTED), show.text(row["effective"]), label_width=15)


def _check(finding: Finding) -> Widget:
    if finding.code == PASSED:
        return labelled(show.text("✓", "$success"), show.prose(finding.message, show.MUTED), label_width=2)
    return labelled(show.mark(finding), finding.message, label_width=2)
