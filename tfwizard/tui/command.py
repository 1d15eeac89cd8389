"""A shell command, set apart from the text around it and ready to be copied."""

import re
from itertools import pairwise

from rich.cells import cell_len
from textual.app import App
from textual.content import Content

from tfwizard.text import plain
from tfwizard.tui.show import MUTED, Lines, row_starts

_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
_PROMPT = "$ "
_INDENT = "  "
_GOES_ON = " \\"
_NARROWEST = 20


def copy(app: App[None], text: str) -> None:
    app.copy_to_clipboard(plain(text))
    # The terminal does the copying, and does not say whether it did.
    app.notify("If your terminal forbids that, hold shift and select it.", title="Copied", timeout=3)


def wrapped(command: str, width: int) -> list[str]:
    """Break one command into rows between its words. A word that no row can hold breaks after a slash."""
    rows = [_PROMPT]
    words = _SHELL_WORD.findall(command)
    width = max(width, _NARROWEST)
    for number, word in enumerate(words, 1):
        room = width if number == len(words) else width - len(_GOES_ON)
        if number > 1 and cell_len(f"{rows[-1]} {word}") > room:
            rows[-1:] = [rows[-1] + _GOES_ON, _INDENT]
        elif number > 1:
            rows[-1] += " "
        ends = [0, *row_starts(word, room - len(_INDENT)), len(word)]
        first, *rest = (word[start:end] for start, end in pairwise(ends))
        rows[-1] += first
        rows += [_INDENT + part for part in rest]
    return rows


class CommandBox(Lines):
    """A box with one command on each line of `text`. `key` is the key that copies it, for the hint beside it."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Command {
        height: auto;
        padding: 0 1;
        background: $surface;
        text-wrap: nowrap;
        pointer: pointer;
        &:hover { background: $panel; }
    }
    """

    def __init__(self, text: str, key: str = "") -> None:
        super().__init__()
        self.text = plain(text)
        self.key = key

    def lines(self, width: int) -> list[Content]:
        texts = [row for line in self.text.splitlines() for row in wrapped(line, width)] or [""]
        rows = [Content(text).highlight_regex(r"^\$ | \\$", style=MUTED) for text in texts]
        hint = Content.assemble((self.key, "bold $primary"), (" Copy", MUTED))
        gap = width - rows[0].cell_length - hint.cell_length
        if self.key and gap >= 2:
            rows[0] += " " * gap + hint
        return rows

    def on_click(self) -> None:
        copy(self.app, self.text)
