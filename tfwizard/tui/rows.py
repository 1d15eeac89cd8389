"""Many labelled rows in one widget, which is far quicker to lay out than a widget for each."""

from collections.abc import Iterable

from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from tfwizard.tui import show

#: A label and the text that wraps beside it. With None for a label, the text takes the whole width.
#: A third text is a remark, for the end of the line where there is room.
LabelledRow = tuple[Content | str | None, Content | str] | tuple[Content | str, Content, Content]
GAP: LabelledRow = (None, "")
_REMARKS_FROM_WIDTH = 90
_REMARK_COLUMN = 24


class Rows(show.Lines):
    """Labelled rows. Where there is no room for all of them, the last one shown is complete."""

    DEFAULT_CSS = "Rows { height: auto; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, rows: Iterable[LabelledRow] = (), label_width: int = 10) -> None:
        super().__init__()
        self._rows = list(rows)
        self._label_width = label_width

    def show(self, rows: Iterable[LabelledRow]) -> None:
        self._rows = list(rows)
        self.refresh(layout=True)

    def _lines_of(self, row: LabelledRow, width: int) -> list[Content]:
        label = row[0]
        body = row[1]
        remarks = row[2:]
        indent = 0 if label is None else self._label_width
        text = show.prose(body) if isinstance(body, str) else body
        room = max(width - indent, 8)
        first = show.text(label, show.MUTED) if isinstance(label, str) else label or Content()
        paragraphs = text.split(allow_blank=True)
        lines = [line for part in paragraphs for line in part.divide(show.row_starts(part.plain, room))]
        if remarks and width >= _REMARKS_FROM_WIDTH and text.cell_length < _REMARK_COLUMN:
            last = lines[-1].extend_right(_REMARK_COLUMN - lines[-1].cell_length) + remarks[0]
            lines[-1] = last.truncate(room, ellipsis=True)
        margins = [first.truncate(indent, ellipsis=True, pad=True), *[Content(" " * indent)] * len(lines)]
        return [margin + line for margin, line in zip(margins, lines or [Content()], strict=False)]

    def lines(self, width: int) -> list[Content]:
        return [line for row in self._rows for line in self._lines_of(row, width)]

    def render(self) -> Content:
        shown: list[Content] = []
        for row in self._rows:
            lines = self._lines_of(row, self.size.width)
            if shown and len(shown) + len(lines) > self.size.height:
                break
            shown += lines
        return Content("\n").join(shown)


def labelled(label: Content, body: Content | str, label_width: int | None = None) -> Widget:
    """Make one row a widget of its own, whose label may wrap too. Textual would break a long path inside a name."""
    heading = Static(label, classes="label")
    heading.styles.width = label_width
    text = show.prose(body) if isinstance(body, str) else body
    return Horizontal(heading, Rows([(None, text.expand_tabs())]).add_class("body"), classes="row")
