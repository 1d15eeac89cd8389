"""The line at the top of every screen."""

from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget

from tfwizard.text import plain
from tfwizard.tui.show import MUTED


class Header(Widget):
    auto_links = reactive(False)

    def __init__(self, middle: Content | None = None, title: str = "") -> None:
        super().__init__()
        self._middle, self._title = middle or Content(), plain(title)

    def show(self, middle: Content, title: str) -> None:
        if (middle.markup, title) != (self._middle.markup, self._title):
            self._middle, self._title = middle, plain(title)
            self.refresh()

    def render(self) -> Content:
        left = Content.assemble(("tfwizard", "bold $primary"), "  ", self._middle)
        room = self.size.width - left.cell_length - 1
        shorter = (self._title, self._title.removeprefix("TensorFlow "), self._title.partition(" (")[0], "")
        title = next((title for title in shorter if len(title) <= room), "")
        return Content.assemble(left, " " * (room + 1 - len(title)), (title, MUTED))
