"""The header at the top of every screen, and the line of keys at the bottom."""

from textual import widgets
from textual.content import Content
from textual.reactive import reactive
from textual.screen import Screen
from textual.widget import Widget

from tfwizard.text import plain
from tfwizard.tui.show import MUTED


class Header(Widget):
    auto_links = reactive(False)

    def __init__(self, middle: Content | None = None, title: str = "") -> None:
        super().__init__()
        self._middle = middle or Content()
        self._title = plain(title)

    def show(self, middle: Content, title: str) -> None:
        if (middle.markup, title) != (self._middle.markup, self._title):
            self._middle = middle
            self._title = plain(title)
            self.refresh()

    def render(self) -> Content:
        left = Content.assemble(("tfwizard", "bold $primary"), "  ", self._middle)
        room = self.size.width - left.cell_length - 1
        shorter = (self._title, self._title.removeprefix("TensorFlow "), self._title.partition(" (")[0], "")
        title = next((title for title in shorter if len(title) <= room), "")
        return Content.assemble(left, " " * (room + 1 - len(title)), (title, MUTED))


class Footer(widgets.Footer):
    """The line of keys. Textual's own is rebuilt at every change of focus, which makes each key slow."""

    _listed: tuple[object, ...] = ()

    def bindings_changed(self, screen: Screen[object]) -> None:
        bindings = screen.active_bindings.values()
        listed = tuple((active.binding, active.enabled) for active in bindings if active.binding.show)
        # It draws nothing while the terminal is in the background.
        if listed != self._listed:
            self._listed = listed if screen.app.app_focus else ()
            super().bindings_changed(screen)
