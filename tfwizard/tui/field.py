"""One answer: its label, its control, and the line that says why it has that value or what is wrong with it."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from textual import events, on
from textual.containers import Horizontal, VerticalGroup
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.suggester import Suggester
from textual.timer import Timer
from textual.widgets import Input, Static

from tfwizard.answers.validate import as_text, clean_value
from tfwizard.answers.values import shell_words
from tfwizard.findings import SYMBOLS, Finding
from tfwizard.text import plain
from tfwizard.tui import show
from tfwizard.tui.choice import CheckBoxes, Choice
from tfwizard.tui.pages import ENV, QUESTIONS

_TYPING_SECONDS = 0.3


class Completer(Suggester):
    """A suggester that completes from the found installs, and then from the file system."""

    def __init__(self, paths: bool) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self.paths = paths
        self.known = list[str]()
        #: The value that the wizard filled in, which needs no completing.
        self.filled_in = ""

    async def get_suggestion(self, value: str) -> str | None:
        if value == self.filled_in:
            return None
        known = next((option for option in self.known if option.startswith(value)), None)
        return known or (await asyncio.to_thread(_complete_path, value) if self.paths else None)


def _complete_path(typed: str) -> str | None:
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(os.path.expanduser(folder + slash) or ".") as entries:
            names = [entry.name + "/" * entry.is_dir() for entry in entries if start and entry.name.startswith(start)]
    except OSError:
        return None
    return folder + slash + plain(min(names)) if names else None


class OneLineInput(Input):
    def on_paste(self, event: events.Paste) -> None:
        # Input would keep only the first line of flags that were copied from a script.
        event.text = plain(re.sub(r"\s*\\?[\r\n]\s*", " ", event.text)).strip()

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        width = self.size.width
        is_cut = not self.has_focus and len(self.value) > width
        return show.cut_off(strip.crop(0, width), self.rich_style) if is_cut else strip


class Field(VerticalGroup):
    @dataclass
    class Changed(Message):
        field: "Field"
        changes: Mapping[str, Any]

    def __init__(self, key: Any) -> None:
        self.key = key
        self.setting = QUESTIONS[key]
        self.options: Mapping[Any, str] = {}
        #: Why what is typed cannot be taken.
        self.problem = ""
        self._completer = Completer(self.setting.is_path)
        self.control = self._make_control()
        self._note = Static(classes="note")
        self._more = show.Actions(classes="more")
        label = Static(self.setting.title, classes="label")
        super().__init__(Horizontal(label, self.control, self._more), self._note, id=key.replace(".", "-"))
        self._value: Any = None
        self._typing: Timer | None = None
        self.is_being_typed = False

    def _make_control(self) -> Choice | OneLineInput:
        if self.key == "python.versions":
            return CheckBoxes()
        return Choice() if self.setting.kind == "choice" else OneLineInput(compact=True, suggester=self._completer)

    def on_click(self) -> None:
        self.control.focus()

    def show(self, value: Any, reason: str, options: Mapping[Any, str], finding: Finding | None) -> None:
        self.options = options
        self._value = value
        self._more.display = isinstance(self.control, OneLineInput) and bool(options)
        if isinstance(self.control, Choice):
            self.control.show(list(options), value)
        else:
            self._completer.known = [as_text(option) for option in options]
            self._more.update(show.clickable(Content("▾ f2"), f"screen.pick_for({self.key!r})"))
            if self.problem:
                return
            self.control.placeholder = as_text(value)
            # Text that is being typed is never rewritten.
            if not (self.is_being_typed and self.control.has_focus) and not self._typing:
                with self.control.prevent(Input.Changed):
                    self.control.value = self._completer.filled_in = as_text(value)
                if not self.control.has_focus:
                    self.control.cursor_position = 0
        if finding:
            words = [SYMBOLS[finding.severity], finding.message, finding.remedy if finding.severity == "error" else ""]
            self._note.update(show.prose(" ".join(words).strip(), show.COLOURS[finding.severity]))
        else:
            self._note.update(show.prose(reason or self.setting.description.partition(". ")[0].rstrip(".")))

    def show_problem(self, problem: str) -> None:
        self.problem = problem
        self._note.update(show.prose(f"✗ {problem[:1].upper()}{problem[1:]}", "$error"))

    def drop_unreadable(self) -> None:
        if self.problem and not self._typing:
            self.problem = ""
            self.is_being_typed = False

    def take(self, value: Any) -> None:
        """Take a value that was picked rather than typed."""
        self.problem = ""
        self.is_being_typed = False
        self.post_message(self.Changed(self, {self.key: value}))

    def commit(self) -> "Field.Changed | None":
        """Return what has been typed and not yet passed on."""
        if not self._typing or not isinstance(self.control, Input):
            return None
        self._typing.stop()
        self._typing = None
        self.problem = ""
        typed = self.control.value.strip()
        try:
            return self.Changed(self, self._changes(typed))
        except ValueError as error:
            self.show_problem(str(error) if str(error)[:1] in "'\"-" else f"this {error}")
            return None

    def _changes(self, typed: str) -> dict[str, Any]:
        """Turn the control's value into changes of answers. Raise ValueError if it cannot be read."""
        if self.key != ENV:
            return {self.key: clean_value(self.key, typed) if typed else None}
        changes: dict[str, Any] = {f"env.{word.partition('=')[0]}": None for word in self._value or ()}
        for word in shell_words(typed):
            name, equals, value = word.partition("=")
            if not (name and equals):
                raise ValueError("takes NAME=value, with quotes around a value that has spaces")
            clean_value(f"env.{name}", value)
            changes[f"env.{name}"] = value
        return changes

    def _pass_on(self) -> None:
        if change := self.commit():
            self.post_message(change)

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        event.stop()
        if self._typing:
            self._typing.stop()
        self._typing = self.set_timer(_TYPING_SECONDS, self._pass_on)
        self.is_being_typed = True

    @on(Input.Blurred)
    def _left(self, event: Input.Blurred) -> None:
        self.is_being_typed = False
        event.input.cursor_position = 0
        if self._typing:
            self._pass_on()
        elif not event.value:
            with event.input.prevent(Input.Changed):
                event.input.value = event.input.placeholder

    @on(Choice.Changed)
    def _chosen(self, event: Choice.Changed) -> None:
        self.take(event.value)
