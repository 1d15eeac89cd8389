"""Watch a run. The same screen serves a build that has just started and one attached to later."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import Screen

from tfwizard.errors import TfwizardError
from tfwizard.runs import activity
from tfwizard.runs.events import Event
from tfwizard.runs.run import Run, Watch
from tfwizard.tui import show
from tfwizard.tui.dialogs import Confirm, Help, Prompt
from tfwizard.tui.frame import Footer, Header
from tfwizard.tui.gauges import SAMPLE_SECONDS, Gauges
from tfwizard.tui.logpane import LogPane
from tfwizard.tui.messages import Saved, TurnedTo
from tfwizard.tui.sidebar import Sidebar
from tfwizard.tui.status import Progress
from tfwizard.tui.steps import StepTrack

if TYPE_CHECKING:
    from tfwizard.workflow.fixing import Proposal

#: Redrawing is what a viewer costs, so the log moves no faster than this.
_POLL_SECONDS = 0.5
#: With so few, each frame slows the compilers measurably. While they run, the screen then moves only with the gauges.
_FEW_CORES = 4
_ACTIVITY_LINES = 60
_KEYS = {
    "↑ ↓": "Scroll. Also page up, page down, home, end and the wheel",
    "/  n  N": "Search; the next match; the one before",
    "e": "Go to the first error",
    "f": "Follow the end of the log",
    "w": "Wrap long lines, or cut them off and scroll with ← →",
    "c": "Cancel the build",
    "q": "Leave. The build goes on",
}


class BuildScreen(Screen[None]):
    DEFAULT_CSS = show.stylesheet("run.tcss")
    SCOPED_CSS = False
    AUTO_FOCUS = "LogView"
    BINDINGS = [
        Binding("slash", "search", "Search"),
        Binding("n", "find(False)", show=False),
        Binding("N", "find(True)", show=False),
        Binding("escape", "close_search", show=False),
        Binding("e", "first_error", "First error"),
        Binding("f", "follow", "Follow"),
        Binding("w", "wrap", "Wrap"),
        Binding("c", "cancel", "Cancel"),
        Binding("a", "answer", "Answer"),
        Binding("enter", "result", "Result", key_display="enter"),
        Binding("q", "app.quit", "Leave"),
        Binding("f1", "help", "Help"),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__(classes="run")
        self._turn_to(run)

    def _turn_to(self, run: Run) -> None:
        self._watch = Watch(run)
        self._activity = activity.Activity()
        self._log_pane = LogPane(run.log_path)
        self._progress = Progress()
        self._gauges = Gauges()
        self._track = StepTrack(self._watch.state)
        self._sidebar = Sidebar(run.id, self._watch.state)
        self._header = Header()
        self._ended = self._is_starting = False

    def compose(self) -> ComposeResult:
        yield self._header
        main = Vertical(self._track, self._progress, self._gauges, self._log_pane, id="run-main")
        yield Horizontal(self._sidebar, main, id="run-columns")
        yield Footer()

    def on_mount(self) -> None:
        self._poll()
        self._polling = self.set_interval(_POLL_SECONDS, self._poll)
        self.call_after_refresh(self._sample)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        asking = bool(self._watch.state.question)
        has_result = self._ended and not self._is_starting
        offered = {"cancel": not self._ended, "result": has_result, "answer": asking, "first_error": not asking}
        return offered.get(action, True)

    def _poll(self) -> None:
        if self._ended:
            return
        events = {event["event"] for event in self._watch.poll()}
        self._ended = self._watch.state.status != "running"
        is_only_compiling = not self._ended and self._watch.state.step == "build" and events <= {"progress"}
        if is_only_compiling and len(os.sched_getaffinity(0)) <= _FEW_CORES:
            return
        has_grown = self._read_log()
        if events & {"effective", "finding", "python", "step"} or self._ended:
            self.call_after_refresh(self._sidebar.renew)
        if events or has_grown or self._ended:
            self._draw()
        if events & {"question", "reply"}:
            self.refresh_bindings()
            self.action_answer()
        if self._ended:
            self.refresh_bindings()
            self.app.bell()
            self.action_result()

    def _read_log(self) -> bool:
        """Read what was added to the log, and say whether there was any."""
        if has_grown := self._log_pane.catch_up():
            self._activity = activity.current(self._log_pane.view.file.tail(_ACTIVITY_LINES))
        return has_grown

    def _draw(self) -> None:
        state = self._watch.state
        now = time.time()
        self._header.show(show.text(f"Run {self._watch.run.id}", show.MUTED), state.title)
        self._track.refresh()
        self._sidebar.steps.show(now)
        self._progress.show(state, self._activity, now)

    @work(exclusive=True, group="load")
    async def _sample(self) -> None:
        while not self._ended:
            await self._gauges.sample(gpu_is_in_use=self._watch.state.step == "verify")
            self._gauges.display = True
            self._read_log()
            self._draw()
            await asyncio.sleep(SAMPLE_SECONDS)
        self._gauges.display = False

    @work(exclusive=True, group="result")
    async def action_result(self) -> None:
        from tfwizard.tui.result import ResultScreen, error_line

        run = self._watch.run
        state = self._watch.state
        fix = await asyncio.to_thread(_proposal, run) if state.status == "failed" else None
        while self.app.screen is not self:
            await self.app.pop_screen()
        can_go_back = len(self.app.screen_stack) > 2
        result = ResultScreen(run, state, fix=fix, can_go_back=can_go_back)
        choice = await self.app.push_screen_wait(result)
        if choice in ("resume", "anyway"):
            await self._go_on(partial(_resume, run, force=choice == "anyway"))
        elif fix and choice in ("fix", "fix-and-save"):
            await self._go_on(partial(self._apply, fix, save=choice == "fix-and-save"))
        elif choice == "answers":
            self.dismiss()
        elif line := error_line(state):
            self._log_pane.view.go_to(line - 1)

    def _apply(self, fix: "Proposal", *, save: bool) -> Run:
        from tfwizard.workflow.fixing import apply

        run = apply(self._watch.run, fix, save=save, attended=True)
        if save and fix.file:
            self.post_message(Saved(fix.file))
        return run

    async def _go_on(self, start: Callable[[], Run]) -> None:
        self._is_starting = True
        try:
            run = await asyncio.to_thread(start)
        except (TfwizardError, OSError) as error:
            show.report(self.app, error)
            self._is_starting = False
            return
        self.post_message(TurnedTo(run))
        self._polling.pause()
        self._turn_to(run)
        await self.recompose()
        self._log_pane.view.focus()
        self._polling.resume()
        self.refresh_bindings()
        self._sample()

    @work(exclusive=True, group="dialog")
    async def action_cancel(self) -> None:
        message = "Bazel stops at once. Finished work is kept, and `tfwizard resume` goes on from there."
        if await self.app.push_screen_wait(Confirm("Cancel the build?", message, "Keep building", "Cancel the build")):
            self._watch.run.cancel()

    @work(exclusive=True, group="dialog")
    async def action_answer(self) -> None:
        run = self._watch.run
        question = self._watch.state.question
        if question:
            choices = ["Save it in the answer file", "Only this time"] if run.request.file else []
            message = f"{question['text']}\n\ntfwizard does not know this question. Empty takes its default."
            if reply := await self.app.push_screen_wait(Prompt("configure asks", message, "", choices)):
                run.reply(reply[0])
                if choices and reply[1] == choices[0]:
                    self._save_reply(Path(run.request.file), question, reply[0])

    def _save_reply(self, file: Path, question: Event, reply: str) -> None:
        from tfwizard.answers import files
        from tfwizard.answers.validate import changed

        with show.reporting(self.app):
            files.save(changed(files.load(file), {f"replies.{question['words']}": reply}), file)
            self.post_message(Saved(file))

    def action_help(self) -> None:
        about = (
            "The build has its own process. Leave at any time, "
            f"and come back with `tfwizard attach {self._watch.run.id}`."
        )
        self.app.push_screen(Help("Building", [about], _KEYS))

    def action_follow(self) -> None:
        self._log_pane.view.action_follow()

    def action_wrap(self) -> None:
        self._log_pane.view.toggle_wrap()

    def action_search(self) -> None:
        self._log_pane.open_search()

    def action_close_search(self) -> None:
        self._log_pane.close_search()

    def action_find(self, backwards: bool) -> None:
        self._log_pane.find(backwards=backwards)

    def action_first_error(self) -> None:
        self._log_pane.go_to_first_error(self._watch.state.log_start)


# Starting a run needs most of the program, which a viewer that only attaches should not wait for.


def _proposal(run: Run) -> "Proposal | None":
    from tfwizard.workflow.fixing import proposal

    # A run whose answers were deleted still shows its result.
    with contextlib.suppress(TfwizardError, OSError):
        return proposal(run)
    return None


def _resume(run: Run, *, force: bool) -> Run:
    from tfwizard.workflow.start import resume

    return resume(run, force=force, attended=True)
