"""The small windows: confirm, pick, help, and ask for a line of text."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Input, OptionList, Static

from tfwizard.tui import show
from tfwizard.tui.choice import Choice
from tfwizard.tui.rows import labelled

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A small window. `keys` lists each key with its meaning, three spaces apart, and a click on one presses it."""

    BINDINGS = [Binding("escape", "dismiss(None)", show=False)]

    def __init__(self, title: str, keys: str, *body: Widget) -> None:
        super().__init__()
        self.box = VerticalGroup(*body, classes="dialog")
        self.box.auto_links = False
        self.box.border_title = show.text(title)
        self.box.border_subtitle = Content("   ").join(map(_key_hint, keys.split("   ")))

    def compose(self) -> ComposeResult:
        yield self.box

    def action_press(self, key: str) -> None:
        # A key that the box itself sent would bubble no further than the box.
        self.app.call_later(self.app.simulate_key, key)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(None)


def _key_hint(words: str) -> Content:
    key, _, meaning = words.partition(" ")
    hint = Content.assemble((key, "bold $primary"), " ", meaning)
    name = key.replace("esc", "escape")
    return show.clickable(hint, f"screen.press({name!r})") if key.isalnum() else hint


class Confirm(Dialog[bool]):
    """A question whose safe choice is the one that Enter takes."""

    BINDINGS = [
        Binding("left", "app.focus_previous", show=False),
        Binding("right", "app.focus_next", show=False),
        Binding("y", "dismiss(True)", show=False),
        Binding("n", "dismiss(False)", show=False),
    ]

    def __init__(self, title: str, message: str, no: str, yes: str) -> None:
        buttons = Horizontal(Button(no, compact=True), Button(yes, id="yes", compact=True), classes="buttons")
        super().__init__(title, "←→ Choose   enter Confirm   esc Back", Static(show.prose(message)), buttons)

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Picker(Dialog[Any]):
    def __init__(self, title: str, options: Mapping[Any, tuple[str, str]], current: Any = None) -> None:
        width = min(max(len(name) for name, _ in options.values()), 44)
        rows = [
            Content.assemble(" ", show.text(name.ljust(width)), "  ", show.text(note, show.MUTED))
            for name, note in options.values()
        ]
        self._values = list(options)
        self._list = OptionList(*rows, compact=True)
        self._list.highlighted = self._values.index(current) if current in self._values else 0
        self._names = [name.lower() for name, _ in options.values()]
        self._typed = ""
        super().__init__(title, "↑↓ Move, or type a name   enter Choose   esc Back", self._list)

    def on_key(self, event: events.Key) -> None:
        letter = (event.character or "").lower() if event.is_printable else ""
        for typed in filter(None, [letter and self._typed + letter, letter]):
            if matches := [number for number, name in enumerate(self._names) if typed in name]:
                self._list.highlighted = min(matches, key=lambda number: self._names[number].index(typed))
                self._typed = typed
                return
        self._typed = ""

    @on(OptionList.OptionSelected)
    def _selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._values[event.option_index])


class Help(Dialog[None]):
    BINDINGS = [Binding("enter,f1", "dismiss(None)", show=False)]

    def __init__(self, title: str, paragraphs: Sequence[str], keys: Mapping[str, str]) -> None:
        rows = [labelled(show.text(key, "bold $primary"), what) for key, what in keys.items()]
        texts = [Static(show.prose(paragraph), classes="paragraph") for paragraph in paragraphs]
        super().__init__(title, "esc Close", VerticalScroll(*texts, *rows))


class Prompt(Dialog[tuple[str, Any]]):
    """A line of text, and perhaps a choice that goes with it."""

    BINDINGS = [
        Binding("enter", "submit", show=False, priority=True),
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    def __init__(self, title: str, message: str, value: str = "", choices: Sequence[str] = ()) -> None:
        self._input = Input(value, compact=True)
        self._choice = Choice(choices)
        self._choice.display = bool(choices)
        body = (Static(show.prose(message), classes="paragraph"), self._input, self._choice)
        super().__init__(title, "enter Confirm   esc Back", *body)

    def action_submit(self) -> None:
        self.dismiss((self._input.value.strip(), self._choice.value))
