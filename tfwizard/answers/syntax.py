"""TOML as people type it: bare words, curly quotes and stray spaces are repaired, line for line."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from tfwizard.answers import secrets
from tfwizard.answers.validate import clean_key

DEEPEST = 8
_STRINGS = re.compile(r""""(?:[^"\\\n]|\\.)*"?|'[^'\n]*'|#.*""")
_HEADER = re.compile(r"\s*\[([^\[\]]*)\]\s*(?:#.*)?$")
_ASSIGNMENT = re.compile(r"""(\s*("(?:[^"\\]|\\.)*"|'[^']*'|[\w.-]+)\s*=\s*)(.*)""")
_LOOKALIKES = str.maketrans({"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "\xa0": " ", "\u200b": None})


def parse(text: str) -> dict[str, Any]:
    try:
        # Decimals stay text, so that an unquoted 3.10 is never 3.1.
        return tomllib.loads(text, parse_float=str)
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def too_deep(text: str) -> bool:
    """Say whether brackets or dotted keys nest deeper than any answer does. The parser is slow or fails on those."""
    bare = _STRINGS.sub("", text)
    depth = 0
    for bracket in re.findall(r"[\[\]{}]", bare):
        depth = depth + 1 if bracket in "[{" else max(depth - 1, 0)
        if depth > DEEPEST:
            return True
    if any(line.partition("=")[0].count(".") > 50 * DEEPEST for line in bare.split("\n")):
        return True
    return bool(re.search(r"(?:\.[\w \t-]*){400}", bare))


def _is_valid(text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def repair(text: str) -> str:
    """Rewrite as TOML each line that is invalid, yet has only one possible meaning."""
    return text if _is_valid(text) else "\n".join(map(_repair_line, text.split("\n")))


def _repair_line(line: str) -> str:
    if _is_valid(line) or _is_valid(f"items = [\n{line}\n]"):
        return line
    line = line.translate(_LOOKALIKES)
    found = _ASSIGNMENT.fullmatch(line)
    if not found or _is_valid(line):
        return line
    comment = re.search(r"[ \t]#.*", found[3])
    ending = comment[0] if comment else ""
    value = found[3].removesuffix(ending).strip()
    if re.fullmatch(r"\[[^\[\]{}\"']*\]", value):
        repaired = json.dumps([item.strip() for item in value[1:-1].split(",") if item.strip()], ensure_ascii=False)
    elif value and not re.search(r"[\[\]{}\"']", value):
        repaired = json.dumps(value, ensure_ascii=False)
    else:
        return line
    return found[1] + repaired + ending


def mask_comments(text: str) -> str:
    """Return the text with the secrets in its comments masked."""

    def masked(token: re.Match[str]) -> str:
        if not token[0].startswith("#"):
            return token[0]
        # Without the spaces and quotes of TOML, the line reads as NAME=value.
        found = secrets.plain_secrets("", re.sub(r"""\s*=\s*["']?""", "=", token[0]).replace('"', " "))
        return secrets.masked(token[0], found)

    return _STRINGS.sub(masked, text)


def flatten(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, section in document.items():
        if isinstance(section, dict):
            yield from ((clean_key(f"{name}.{key}"), value) for key, value in section.items())
        else:
            yield clean_key(name), section


def line_numbers(text: str) -> dict[str, int]:
    """Return the line on which each key, or each section, is last set."""
    lines = {}
    section = ""
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line):
            section = header[1].strip().strip("\"'") + "."
            lines[clean_key(section[:-1])] = number
        elif assignment := _ASSIGNMENT.match(line):
            lines[clean_key(section + assignment[2].strip("\"'"))] = number
    return lines
