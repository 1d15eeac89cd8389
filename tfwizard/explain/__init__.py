"""From a log to its cause and fix.

`reader` streams the log, `scan` picks out lines, and `verdict` weighs them. `signatures` know a failure by its words,
`structure` places one that they do not know, and `remedies` fit the advice to the `situation`.
"""

import io
import lzma
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.explain.reader import windows
from tfwizard.explain.scan import commands
from tfwizard.explain.situation import Situation
from tfwizard.explain.verdict import verdict
from tfwizard.findings import Finding

__all__ = ["explain_file", "explain_stream", "explain_text"]


def explain_file(
    path: Path, start: int = 0, *, answers: Mapping[str, Any] | None = None, release: str = ""
) -> list[Finding]:
    """Explain the log from byte `start` on, with the most important finding first. Lines count from the top of the
    file.

    With a run's resolved `answers`, by `section.key`, and its `release`, the remedies and fixes fit that run.
    """
    try:
        with path.open("rb") as file:
            return explain_stream(file, str(path), start, answers=answers, release=release)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Name a log file that you may read.") from None


def explain_text(text: str, *, answers: Mapping[str, Any] | None = None, release: str = "") -> list[Finding]:
    return explain_stream(io.BytesIO(text.encode(errors="replace")), "the text", answers=answers, release=release)


def explain_stream(
    stream: io.BufferedIOBase, name: str, start: int = 0, *, answers: Mapping[str, Any] | None = None, release: str = ""
) -> list[Finding]:
    cut_off = Code.BAD_INPUT.warning(f"{name} is cut off, so only its beginning was read.", "Copy or pack it again.")
    notices: list[Finding] = []
    try:
        log = windows(stream, start, on_cut_off=lambda: notices.append(cut_off))
        return [*verdict(commands(log), Situation(answers or {}, release)), *notices]
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise UsageError(f"Cannot read {name}: {error}.", "Name a complete log, as text or gzip, xz or bzip2.") from None
