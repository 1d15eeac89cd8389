"""The log in its frame, with search and the jump to the first error."""

from pathlib import Path

from textual import on, work
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static
from textual.worker import get_current_worker

from tfwizard.text import count
from tfwizard.tui import show
from tfwizard.tui.logview import LogView

_SEARCH_KEYS = (("n", "Next", "find(False)"), ("N", "Previous", "find(True)"), ("esc", "Close", "close_search"))


class LogPane(show.Panel):
    def __init__(self, path: Path) -> None:
        self.view = LogView(path)
        self._path = path
        self._input = Input(placeholder="Search the log", compact=True)
        self._matches = Static()
        keys = Content("  ").join(show.key_hint(key, label, f"screen.{action}") for key, label, action in _SEARCH_KEYS)
        self._search = Horizontal(self._input, self._matches, show.Actions(keys), id="search")
        self._search.display = False
        super().__init__("Log", self.view, self._search)
        #: Each letter that is typed searches again from after this line.
        self._searched_from = -1

    def catch_up(self) -> bool:
        has_grown = self.view.catch_up()
        if has_grown and self.view.words and not any(worker.group == "count" for worker in self.workers):
            self._count()
        self._show_state()
        return has_grown

    @on(LogView.Changed)
    def _show_state(self) -> None:
        view = self.view
        words = f"{count(view.file.lines, 'line')} · {'following' if view.following else 'not following'}"
        if words != self.border_subtitle:
            self.border_subtitle = words

    def open_search(self) -> None:
        self._searched_from = self.view.first_line - 1
        self._search.display = True
        self._input.focus()

    def close_search(self) -> None:
        self._search.display = False
        self._input.value = ""
        self.view.focus()

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        self.view.words = event.value
        self.view.marked = None
        self.view.refresh()
        self._matches.update("")
        self._find(self._searched_from, backwards=False)

    @on(Input.Submitted)
    def _submitted(self) -> None:
        self.view.focus()

    def find(self, *, backwards: bool) -> None:
        view = self.view
        self._find(view.first_line - 1 if view.marked is None else view.marked, backwards=backwards)

    @work(thread=True, exclusive=True, group="find")
    def _find(self, after: int, *, backwards: bool) -> None:
        view = self.view
        worker = get_current_worker()
        if view.words:
            line = view.file.search(view.words, after, backwards=backwards, cancelled=lambda: worker.is_cancelled)
            if not worker.is_cancelled:
                self.app.call_from_thread(self._go_to, line)

    def _go_to(self, line: int | None) -> None:
        if line is not None:
            self.view.go_to(line)
        self._count()

    @work(thread=True, exclusive=True, group="count")
    def _count(self) -> None:
        words = self.view.words
        marked = self.view.marked
        file = self.view.file
        worker = get_current_worker()
        if not words:
            return

        def matches_before(line: int) -> int:
            return file.count(words, line, cancelled=lambda: worker.is_cancelled)

        total = matches_before(file.lines)
        if not total:
            result = show.text("No match", "bold $error")
        elif marked is not None and matches_before(marked + 1) > matches_before(marked):
            result = show.text(f"{matches_before(marked + 1):,} of {total:,}", "bold")
        else:
            result = show.text(count(total, "line"), "bold")
        if not worker.is_cancelled:
            self.app.call_from_thread(self._matches.update, result)

    @work(thread=True, exclusive=True, group="find")
    def go_to_first_error(self, log_start: int) -> None:
        from tfwizard.explain import explain_file

        findings = explain_file(self._path, log_start) if self.view.file.lines else []
        line = min((finding.line for finding in findings if finding.line and finding.severity == "error"), default=0)
        if not line:
            self.notify("No error so far.")
        elif not get_current_worker().is_cancelled:
            self.app.call_from_thread(self._go_to, line - 1)
