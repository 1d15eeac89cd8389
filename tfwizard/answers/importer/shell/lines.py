"""Text as whole lines of shell."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tfwizard.answers.importer.shell.script import ShellLine

BATCH = re.compile(r'(if\s.{0,200}\s)?set\s+(")?(\w+)=(.*)(?(2)")', re.IGNORECASE | re.ASCII)
#: The rest of a command that YAML folds, with no backslash.
_FOLDED = re.compile(r"\s+(?:--|//)\w")
#: A quoted list with one item on each line, as conda recipes write TF_SYSTEM_LIBS.
_LIST = re.compile(r'^([ \t]*(?:export )?\w+=")((?:\n[\w \t,.=/+-]*){1,200})"$', re.MULTILINE)
_QUOTED_SCRIPT = re.compile(r"""\b(?:ba|z|da)?sh(?: -\w+){0,4} -\w*c (?:'([^']*+)'|"((?:[^"\\]|\\.)*+)")""", re.DOTALL)


def logical_lines(text: str) -> Iterator[ShellLine]:
    text = _LIST.sub(lambda found: f'{found[1]}{" ".join(found[2].split())}"' + "\n" * found[2].count("\n"), text)
    text = _QUOTED_SCRIPT.sub(_unquoted, text)
    parts: dict[int, str] = {}
    for number, (line, following) in enumerate(pairwise([*text.split("\n"), "", ""]), 1):
        is_comment = line.lstrip().startswith("#")
        if line.rstrip().endswith("\\") and not is_comment and not BATCH.match(line.lstrip()):
            parts[number] = line.rstrip()[:-1]
        elif _FOLDED.match(following) and not is_comment and "bazel " in next(iter(parts.values()), line):
            parts[number] = line + " "
        elif not (parts and is_comment):
            yield _joined(parts | {number: line})
            parts = {}


def _unquoted(found: re.Match[str]) -> str:
    """A script of several lines that is given to `bash -c` is read where it stands."""
    body = found[1] or re.sub(r'\\(["$`])', r"\1", found[2] or "")
    return f"true; {body}" if re.search(r"(?<!\\)\n", body) else found[0]


def _joined(parts: dict[int, str]) -> ShellLine:
    text = "".join(parts.values()).rstrip()
    starts = []
    remaining = len(text)
    for number, part in parts.items():
        starts.append((number, remaining))
        remaining -= len(part)
    return ShellLine(starts[0][0], text.lstrip(), tuple(starts))
