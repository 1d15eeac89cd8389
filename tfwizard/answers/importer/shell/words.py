"""One line of shell as commands and words. Variables set earlier are filled in; nothing is run."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tfwizard.answers.importer.collected import UNKNOWN
from tfwizard.answers.secrets import is_secret_name

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.ASCII | re.DOTALL)
_OPERATOR = re.compile(r"&&|\|\||[0-9&]?>+&?|<+|[;|&()]")
#: No command starts with a digit, so the ; of `7.5;8.6` belongs to the value.
_WORD_END = re.compile(r"[\s|&()<>]|;(?![0-9]|sm_|compute_|gfx)")
_QUOTES = {'"': '"', "“": "”", "”": "”", "„": "“", "'": "'", "‘": "’"}
_REFERENCE = re.compile(r"(\w+|[@*#?$])(?:\[[@*]\])?(?::?([-=?])(.*))?", re.DOTALL)
_BARE_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$]", re.ASCII)
#: Marks the spaces at which an unquoted variable falls apart into words.
_GAP = "\1"


@dataclass
class ShellWords:
    """One command of a line."""

    words: list[str] = field(default_factory=list)
    #: The operator that joins it to the command before.
    after: str = ""
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    #: Where it stands in the line.
    start: int = 0
    end: int = 0


class Scope:
    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        # `A=$A$A`, repeated, would fill the memory.
        self._budget = 2_000_000

    def lookup(self, name: str) -> str:
        """Return a variable's value, or an UNKNOWN reference if it is unset or named like a secret."""
        value = None if is_secret_name(name) else self.values.get(name)
        self._budget -= len(value or "")
        return f"{UNKNOWN}${{{name}}}" if value is None or self._budget < 0 else value

    def forget(self, names: Iterable[str]) -> None:
        """Mark these variables as set to a value that the file does not tell."""
        self.values |= {name: f"{UNKNOWN}${{{name}}}" for name in names}

    def text(self, text: str) -> str:
        """Expand text as one value, keeping its spaces."""
        return self._word(text, 0, whole=True)[0].replace(_GAP, " ")

    def split(self, text: str) -> list[str]:
        return next(self.commands(text)).words

    def commands(self, line: str) -> Iterator[ShellWords]:
        """Yield a line's commands one by one, so that each sees the variables that the one before it set."""
        command = ShellWords()
        at = 0
        redirection = ""
        while at < len(line) and line[at] != "#":
            if line[at].isspace():
                if command.start == at:
                    command.start += 1
                at += 1
            elif operator := _OPERATOR.match(line, at):
                at = operator.end()
                redirection = operator[0] if "<" in operator[0] or ">" in operator[0] else ""
                if not redirection:
                    yield command
                    command = ShellWords(after=operator[0], start=at)
            else:
                word, at = self._word(line, at)
                if ASSIGNMENT.match(word):
                    # An array, or a <placeholder> in a guide.
                    more = UNKNOWN + line[at : at + 40] if line.startswith(("(", "<"), at) else ""
                    command.words.append(word.replace(_GAP, " ") + more)
                elif not redirection:
                    command.words += word.split(_GAP)
                elif word != "/dev/null" and not redirection.endswith("&"):
                    files = command.inputs if "<" in redirection else command.outputs
                    files.append(word.replace(_GAP, " "))
                command.end = at
                redirection = ""
        yield command

    def _word(self, line: str, at: int, *, whole: bool = False) -> tuple[str, int]:
        parts = []
        closing = ""
        while at < len(line) and (closing or whole or not _WORD_END.match(line, at)):
            char = line[at]
            following = line[at + 1 : at + 2]
            at += 1
            if char == closing:
                closing = ""
            elif closing in ("'", "’"):
                parts.append(char)
            elif char in _QUOTES and not closing:
                closing = _QUOTES[char]
            elif char == "\\" and (following in '"$`\\' or not (closing or following.isalnum())):
                parts.append(following)
                at += 1
            elif char in "$`":
                value, at = self._expansion(line, at - 1)
                parts.append(value if closing else re.sub(r"\s+", _GAP, value))
            else:
                parts.append(char)
        return "".join(parts) + (UNKNOWN if closing else ""), at

    def _expansion(self, line: str, start: int) -> tuple[str, int]:
        if line[start] == "$" and (name := _BARE_NAME.match(line, start + 1)):
            return self.lookup(name[0]), name.end()
        end = _closed_at(line, start)
        source = line[start:end]
        found = _REFERENCE.fullmatch(source[2:-1]) if source.startswith("${") and source.count("${") < 5 else None
        if not found:
            return UNKNOWN + re.sub(r"\s+", "·", source), end
        if found[2] in ("-", "=") and not self.values.get(found[1]) and not is_secret_name(found[1]):
            return self.text(found[3]), end
        return self.lookup(found[1]), end


def _closed_at(line: str, start: int) -> int:
    """Return the position after the `…`, $(…) or ${…} that starts here."""
    if line[start] == "`":
        return line.find("`", start + 1) + 1 or len(line)
    if not line.startswith(("$(", "${"), start):
        return start + 1
    opening = line[start + 1]
    closing = ")" if opening == "(" else "}"
    depth = 0
    for at in range(start + 1, len(line)):
        if line[at] == opening:
            depth += 1
        elif line[at] == closing:
            depth -= 1
        if not depth:
            return at + 1
    return len(line)
