"""What the parser returns."""

import posixpath
import re
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field

from tfwizard.answers.importer.collected import How


@dataclass(frozen=True)
class ShellLine:
    """A line with its continuations joined."""

    number: int
    text: str
    #: The number of each line that was joined, and how far from the end of the text it starts.
    starts: tuple[tuple[int, int], ...]

    @property
    def last(self) -> int:
        return self.starts[-1][0]

    def number_at(self, from_end: int) -> int:
        passed = bisect(self.starts, -from_end, key=lambda start: -start[1])
        return self.starts[max(passed - 1, 0)][0]


@dataclass(frozen=True, kw_only=True)
class ShellCommand:
    #: The program and its arguments, without `sudo`, `RUN` and the like.
    words: list[str]
    #: As it is written, with no variable filled in.
    text: str
    line: int
    within: ShellLine
    #: Where it runs, as far as `cd` and WORKDIR tell.
    folder: str
    #: The undecided condition under which it stands.
    condition: str
    #: The words of the command that is piped into it.
    piped_from: list[str] | None
    inputs: list[str]
    outputs: list[str]

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if word and not word.startswith("-")]

    @property
    def runs_configure(self) -> bool:
        is_named = any(re.search(r"(?:^|/)configure(?:\.py)?$", word) for word in self.words[:3])
        return is_named and len(self.words) < 4


@dataclass(frozen=True, kw_only=True)
class Assignment:
    name: str
    #: None for `unset`.
    value: str | None
    line: int
    within: ShellLine
    how: How = "set"
    is_exported: bool = False
    in_subshell: bool = False
    condition: str = ""
    #: For `NAME=value command`, the command for which alone it holds.
    command: ShellCommand | None = None


@dataclass(frozen=True)
class WrittenRcLine:
    line: int
    #: Such as `build`, `build:opt` or `startup`.
    head: str
    words: list[str]
    #: A script writes it, so it is not configure's.
    in_heredoc: bool


@dataclass
class ShellScript:
    #: Fills in the variables as they stand at the end of the file.
    expand: Callable[[str], str]
    #: The words of a piece of text.
    split: Callable[[str], list[str]]
    #: The lines that are not those of an rc file.
    lines: list[ShellLine] = field(default_factory=list)
    assignments: list[Assignment] = field(default_factory=list)
    commands: list[ShellCommand] = field(default_factory=list)
    rc_lines: list[WrittenRcLine] = field(default_factory=list)
    #: Commands under a condition that does not hold: their line, their text and that condition.
    skipped: list[tuple[int, str, str]] = field(default_factory=list)
