"""Outside text as Content. It never goes through markup, and holds nothing that a terminal would act on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.containers import Horizontal, VerticalGroup
from textual.content import Content
from textual.geometry import Size
from textual.notifications import SeverityLevel
from textual.reactive import reactive
from textual.strip import Strip
from textual.style import Style as ContentStyle
from textual.widget import Widget
from textual.widgets import Static

from tfwizard.errors import TfwizardError
from tfwizard.findings import SYMBOLS, Finding
from tfwizard.text import plain, shortened, tilde

_EVIDENCE_LINES = 8
_EVIDENCE_WIDTH = 180
CODE_SPAN = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
MUTED = "$foreground 65%"
COLOURS = {"error": "$error", "warning": "$warning", "info": MUTED}


def stylesheet(name: str) -> str:
    """Read a stylesheet for a screen's DEFAULT_CSS. With CSS_PATH, Textual would apply all the other styles again."""
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def text(words: str, style: str = "") -> Content:
    return Content.styled(plain(" ".join(map(tilde, words.split(" ")))), style)


def prose(words: str, style: str = "") -> Content:
    """Show text with its code spans marked by their style, and not by backticks."""
    pieces = CODE_SPAN.split(words)
    spans = (text(part, "bold $foreground on $surface" if at % 2 else style) for at, part in enumerate(pieces))
    return Content().join(spans)


def report(app: App[Any], problem: Exception | str, severity: SeverityLevel = "error") -> None:
    app.notify(plain(str(problem).replace("`", "")), severity=severity, timeout=15, markup=False)


@contextmanager
def reporting(app: App[Any]) -> Iterator[None]:
    """End the block at an error that is meant for the user, and show it. The application goes on."""
    try:
        yield
    except (TfwizardError, OSError) as error:
        report(app, error)


def parts(first: str, *others: str) -> Content:
    return Content.assemble(text(first), *(text(f" · {other}", MUTED) for other in others if other))


def clickable(content: Content, action: str) -> Content:
    return content.stylize(ContentStyle.from_meta({"@click": action}))


class Actions(Static):
    """Text with clickable parts. In a plain Static they would lose their colours to the style of links."""

    auto_links = reactive(False)


def offer(key: str, label: str, action: str, *, is_main: bool = True) -> Content:
    """Show a key and what it does. A click does the same."""
    cap, style = ("bold reverse $primary", "$primary") if is_main else ("bold $primary on $surface", "")
    return clickable(Content.assemble((f" {key} ", cap), " ", text(label, style)), action)


def key_hint(key: str, label: str, action: str) -> Content:
    """Show a key and what it does in the quieter style of the footer."""
    return clickable(Content.assemble((key, "bold $primary"), " ", text(label, MUTED)), action)


class Panel(VerticalGroup):
    DEFAULT_CSS = """
    Panel {
        padding: 0 1;
        border: round $panel;
        border-title-color: $foreground 65%;
        border-title-style: bold;
        border-subtitle-color: $foreground 65%;
        &:focus-within {
            border: round $primary 60%;
            border-title-color: $primary;
        }
    }
    """

    def __init__(self, title: str, *children: Widget, id: str | None = None, classes: str = "") -> None:
        super().__init__(*children, id=id, classes=classes)
        self.border_title = text(title)


def row_starts(line: str, width: int, hanging: int = 0) -> list[int]:
    """Choose where to break a line: after a comma, a space or a slash, unless that would leave a row half empty."""
    starts = []
    start = 0
    room = max(width, 2)
    while cell_len(line[start : start + room + 1]) > room:
        row = chop_cells(line[start : start + room], room)[0]
        late = room * 3 // 4
        comma = row.rfind(", ", late)
        space = row.rfind(" ", late)
        ends = (comma + 2, space + 1, max(row.rfind(" "), row.rfind("/")) + 1, row.rfind("-") + 1)
        start += next((end for end in ends if end > max(room // 2, 1)), len(row))
        starts.append(start)
        room = max(width - hanging, 2)
    return starts


class Lines(Widget):
    """A widget that breaks its own lines, and is as tall as they are."""

    auto_links = reactive(False)

    def lines(self, width: int) -> list[Content]:
        raise NotImplementedError

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width))

    def render(self) -> Content:
        return Content("\n").join(self.lines(self.size.width))


def cut_off(strip: Strip, style: Style) -> Strip:
    """Mark the last cell of a line to say that there is more."""
    return Strip.join([strip.crop(0, strip.cell_length - 1), Strip([Segment("…", style)])])


def mark(finding: Finding, words: str = "") -> Content:
    return text(f"{SYMBOLS[finding.severity]} {words}".strip(), f"bold {COLOURS[finding.severity]}")


def finding_row(finding: Finding, label: Static, *said: Widget) -> Widget:
    """Show what is said of a finding, and below that its evidence."""
    lines = [shortened(line, _EVIDENCE_WIDTH) for line in finding.evidence.splitlines()[:_EVIDENCE_LINES]]
    evidence = [Static(text("\n".join(lines)), classes="evidence")] if lines else []
    return Horizontal(label, VerticalGroup(*said, *evidence, classes="body"), classes="row")
