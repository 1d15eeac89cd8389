"""The lines of a log. Only those on screen are drawn, straight from the file."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual import events, on
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tfwizard.runs.logfile import LogFile
from tfwizard.text import plain
from tfwizard.tui.show import cut_off, row_starts

_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,40}m)")
#: A terminal's colours by number, and the theme's that stand for them, so that a log reads on any background.
_THEME_COLOURS = {1: "error", 2: "success", 3: "warning", 5: "warning"}
_ERROR = re.compile(r"^(?:ERROR|FAILED):|\b(?:fatal )?error:")
_WARNING = re.compile(r"\bwarning:")
#: The end of Bazel's report of progress, which is much the same in each line.
_ROUTINE = re.compile(r"; \d+s .*| \.\.\. \(\d+ actions.*")
_STYLES = ("error", "warning", "success", "routine", "ours", "marked", "match")
_OURS = ("$ ", "> ", "tfwizard: ")
_HANGING = "  "
#: Counting the lines in this much takes a few milliseconds.
_INDEX_BYTES = 1 << 23
_CACHED_LINES = 1000
_WHEEL_ROWS = 3


class Position(NamedTuple):
    """A row on screen. The scrollbar counts lines, since counting rows would mean wrapping the whole log."""

    line: int
    row: int = 0


class LogView(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {f"log--{name}" for name in _STYLES}
    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "turn(-1)", show=False),
        Binding("pagedown", "turn(1)", show=False),
        Binding("home", "start", show=False),
        Binding("end", "follow", show=False),
    ]

    class Changed(Message):
        """The view has begun or ceased to follow the end."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        # Here, because the size that the application gives every scrollbar would win over a stylesheet of ours.
        self.styles.scrollbar_size_horizontal = 0
        self.file = LogFile(path)
        self.wraps = True
        self.words = ""
        self.marked: int | None = None
        #: None while the view follows the end.
        self._top: Position | None = None
        #: Shown while the index catches up with a long log.
        self._tail: list[bytes] | None = None
        self._widest = 0
        self._is_placing_scrollbar = False
        self._page: list[Strip] = []
        self._drawn: dict[tuple[bytes, str, bool, int], list[Strip]] = {}

    @property
    def following(self) -> bool:
        return self._top is None

    @property
    def first_line(self) -> int:
        return (self._top or self._last_page()).line

    def on_mount(self) -> None:
        self.call_after_refresh(self.catch_up)

    def on_unmount(self) -> None:
        self.file.close()

    def on_resize(self) -> None:
        self._show_from(self._top and Position(self._top.line))

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._drawn.clear()
        vars(self).pop("_styles", None)

    @cached_property
    def _styles(self) -> dict[str, Style]:
        """Keep the styles, which Textual would work out anew at each call, at a seventh of the cost of a redraw."""
        parts = {name: self.get_component_rich_style(name, partial=True) for name in self.COMPONENT_CLASSES}
        return {"base": self.rich_style} | {name.removeprefix("log--"): style for name, style in parts.items()}

    def catch_up(self) -> bool:
        """Take in what was added to the file, and say whether there was any."""
        if not self.is_attached or not self.file.behind:
            return False
        self.file.index(_INDEX_BYTES)
        if self.file.behind > _INDEX_BYTES:
            if self._tail is None and self.following:
                self._tail = self.file.tail(self.size.height or 1)
                self.refresh()
            self.set_timer(0.001, self.catch_up)
        else:
            self.file.index(_INDEX_BYTES)
            self._tail = None
            self._show_from(self._top)
        return True

    def _show_from(self, top: Position | None) -> None:
        if (top is None) != self.following:
            self.post_message(self.Changed())
        self._top = top
        self._is_placing_scrollbar = True
        self.virtual_size = Size(0 if self.wraps else self._widest, self.file.lines)
        self.scroll_to(y=top.line if top else self.max_scroll_y, animate=False, immediate=True, force=True)
        self._is_placing_scrollbar = False
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._is_placing_scrollbar and new_value != old_value:
            self._show_from(None if new_value >= self.max_scroll_y else Position(round(new_value)))

    def action_follow(self) -> None:
        self.marked = None
        self._show_from(None)

    def action_start(self) -> None:
        self._show_from(Position(0))

    def action_move(self, rows: int) -> None:
        last_page = self._last_page()
        top = self._moved(self._top or last_page, rows)
        self._show_from(top if top < last_page else None)

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 1, 1))

    @on(events.MouseScrollUp)
    @on(events.MouseScrollDown)
    def _turn_wheel(self, event: events.MouseEvent) -> None:
        # With either key, Textual scrolls sideways.
        if not (event.shift or event.ctrl):
            event.prevent_default().stop()
            self.action_move(-_WHEEL_ROWS if isinstance(event, events.MouseScrollUp) else _WHEEL_ROWS)

    def toggle_wrap(self) -> None:
        self.wraps = not self.wraps
        self.scroll_x = 0
        self.on_resize()

    def go_to(self, line: int) -> None:
        """Mark a line, and show it a third of the way down."""
        if not self.file.lines:
            return
        self.marked = line = min(line, self.file.lines - 1)
        rows = enumerate(self._rows(line))
        row = next((row for row, strip in rows if self.words.lower() in strip.text.lower()), 0)
        self._show_from(min(self._moved(Position(line, row), -(self.size.height // 3)), self._last_page()))

    def _moved(self, start: Position, rows: int) -> Position:
        line = start.line
        row = start.row + rows
        while row < 0 and line > 0:
            line -= 1
            row += len(self._rows(line))
        while line < self.file.lines and row >= len(self._rows(line)):
            row -= len(self._rows(line))
            line += 1
        return Position(line, max(row, 0))

    def _last_page(self) -> Position:
        return self._moved(Position(self.file.lines), -self.size.height)

    def _rows_on_screen(self) -> Iterator[Strip]:
        if self._tail is not None:
            yield from [row for data in self._tail for row in self._cached(data, marked=False)][-self.size.height :]
            return
        top = self._top or self._last_page()
        for line in range(top.line, self.file.lines):
            yield from self._rows(line)[top.row if line == top.line else 0 :]

    def render_lines(self, crop: Region) -> list[Strip]:
        self._page = list(islice(self._rows_on_screen(), self.size.height))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        whole = self._page[y] if y < len(self._page) else Strip([])
        left = self.scroll_offset.x
        right = left + self._width
        seen = whole.crop_extend(left, right, self._styles["base"])
        return cut_off(seen, self._styles["base"]) if whole.cell_length > right else seen

    @property
    def _width(self) -> int:
        return max(self.size.width - self.styles.scrollbar_size_vertical, 10)

    def _rows(self, line: int) -> list[Strip]:
        return self._cached(self.file.line(line), marked=line == self.marked)

    def _cached(self, data: bytes, *, marked: bool) -> list[Strip]:
        key = (data, self.words, marked, self._width if self.wraps else 0)
        if key not in self._drawn:
            if len(self._drawn) > _CACHED_LINES:
                self._drawn.clear()
            self._drawn[key] = self._draw(self._styled(data, marked=marked))
        return self._drawn[key]

    def _draw(self, text: Text) -> list[Strip]:
        console = self.app.console
        rows = text.divide(row_starts(text.plain, self._width, len(_HANGING))) if self.wraps else [text]
        if not self.wraps and text.cell_len > self._widest:
            self._widest = text.cell_len
            self.call_later(self.on_resize)
        strips = [Strip([Segment(_HANGING if at else ""), *row.render(console)]) for at, row in enumerate(rows)]
        return [strip.apply_style(self._styles["base"]) for strip in strips]

    def _styled(self, data: bytes, *, marked: bool) -> Text:
        parts = _COLOUR.split(data.decode(errors="replace").rstrip("\r").rpartition("\r")[2])
        text = Text.from_ansi("".join(part if at % 2 else plain(part) for at, part in enumerate(parts)), end="")
        text.expand_tabs()
        text.spans = [self._themed(span) for span in text.spans]
        text.highlight_regex(_ERROR, self._styles["error"])
        text.highlight_regex(_WARNING, self._styles["warning"])
        text.highlight_regex(_ROUTINE, self._styles["routine"])
        if text.plain.startswith(_OURS):
            text.stylize(self._styles["ours"])
        if marked:
            text.stylize(self._styles["marked"])
        if self.words:
            text.highlight_words([self.words], self._styles["match"], case_sensitive=False)
        return text

    def _themed(self, span: Span) -> Span:
        colour = span.style.color if isinstance(span.style, Style) else None
        name = _THEME_COLOURS.get(colour.number or 0) if colour else None
        return span._replace(style=self._styles[name]) if name else span
