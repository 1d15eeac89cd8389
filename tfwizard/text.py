"""Outside text, made safe to show and pleasant to read."""

import codecs
import os
import re
from pathlib import Path

import webencodings

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[()][0-9A-B]|[@-_])")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
#: What `decode` puts in place of bytes that are not text.
UNREADABLE = "\ufffd"
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def plain(text: str) -> str:
    """The text without anything that a terminal would act on. Tabs and newlines stay."""
    return _CONTROLS.sub("", _ESCAPES.sub("", text))


def encoding_of(head: bytes) -> str:
    """The encoding that a file's first bytes show."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    start = head[:200]
    if start.count(0) > len(start) // 3:
        return "utf-16-be" if start[::2].count(0) > start[1::2].count(0) else "utf-16-le"
    return "utf-8"


def decode(data: bytes, errors: str = "replace") -> str:
    """Read bytes as UTF-8, or as their byte-order mark says. Line ends are left as they are."""
    return webencodings.decode(data, webencodings.UTF8, errors)[0]


def with_plain_newlines(text: str) -> str:
    """Turn every kind of line end into a newline, and drop the marks that Windows leaves in joined files."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")


def tilde(path: str | Path, folder: Path | None = None) -> str:
    """`folder` is the home folder, for a caller that must not ask the environment."""
    home = str(folder or os.path.expanduser("~"))
    return "~" + str(path).removeprefix(home) if str(path).startswith(home + "/") else str(path)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60:02}m"
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
