"""Lines of a log of any size, by number. Memory holds one count for each 64 KB, and no text."""

import os
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from tfwizard.text import COLOURS

BLOCK = 1 << 16
LONGEST_SHOWN = 4096
_SEARCH_LINES = 2000
_SEARCH_BYTES = 1 << 22


class LogFile:
    def __init__(self, path: Path) -> None:
        # Logs are large, so people delete them.
        self._file = (path if path.exists() else Path(os.devnull)).open("rb", buffering=0)
        self._indexed = 0
        #: The number of newlines up to the end of each block.
        self._totals = array("Q")
        self._newlines = lru_cache(8)(self._find_newlines)
        # A count is taken again at each match and as the log grows, and only its last span is new.
        self._matches = lru_cache(1 << 14)(self._count_matches)

    def close(self) -> None:
        self._file.close()

    def _read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)

    @property
    def lines(self) -> int:
        return self._totals[-1] if self._totals else 0

    @property
    def behind(self) -> int:
        """Return the number of bytes that `index` has not read yet."""
        return os.fstat(self._file.fileno()).st_size - self._indexed

    def index(self, most_bytes: int) -> None:
        end = self._indexed + min(self.behind, most_bytes)
        while self._indexed < end:
            is_new_block = self._indexed % BLOCK == 0
            data = self._read(self._indexed, BLOCK - self._indexed % BLOCK)
            if not data:
                return
            if is_new_block:
                self._totals.append(self.lines)
            self._totals[-1] += data.count(b"\n")
            self._indexed += len(data)

    def _find_newlines(self, block: int, _total: int) -> list[int]:
        # The total is in the cache's key, because the last block grows.
        return [block * BLOCK + found.end() for found in re.finditer(b"\n", self._read(block * BLOCK, BLOCK))]

    def _start(self, line: int) -> int:
        if line == 0:
            return 0
        block = bisect_left(self._totals, line)
        lines_before_block = self._totals[block - 1] if block else 0
        return self._newlines(block, self._totals[block])[line - 1 - lines_before_block]

    def line(self, number: int) -> bytes:
        """Return a line by its number from 0, cut to what a screen could show."""
        start = self._start(number)
        return self._read(start, min(self._start(number + 1) - start - 1, LONGEST_SHOWN))

    def tail(self, count: int) -> list[bytes]:
        """Return the last complete lines, without needing the index."""
        size = self._indexed + self.behind
        start = max(size - 4 * BLOCK, 0)
        *lines, _unfinished = self._read(start, size - start).split(b"\n")
        if start > 0:
            # The read began in the middle of a line.
            lines = lines[1:]
        return [line[:LONGEST_SHOWN] for line in lines[-count:]]

    def search(self, words: str, after: int, *, backwards: bool, cancelled: Callable[[], bool]) -> int | None:
        """Return the number of the next line that has these words, ignoring case and wrapping around at the end."""
        needle = words.lower()
        total = self.lines
        split = after if backwards else after + 1
        split = min(max(split, 0), total)
        spans = [
            (first, min(first + _SEARCH_LINES, end))
            for begin, end in ((split, total), (0, split))
            for first in range(begin, end, _SEARCH_LINES)
        ]
        for first, end in reversed(spans) if backwards else spans:
            if cancelled():
                break
            text = self._searchable(first, end)
            at = text.rfind(needle) if backwards else text.find(needle)
            if at >= 0:
                return first + text.count("\n", 0, at)
        return None

    def count(self, words: str, end: int, *, cancelled: Callable[[], bool]) -> int:
        """Count the lines before `end` that have these words."""
        firsts = takewhile(lambda _: not cancelled(), range(0, end, _SEARCH_LINES))
        return sum(self._matches(words.lower(), first, min(first + _SEARCH_LINES, end)) for first in firsts)

    def _count_matches(self, needle: str, first: int, end: int) -> int:
        return len(re.findall(f"{re.escape(needle)}.*", self._searchable(first, end)))

    def _searchable(self, first: int, end: int) -> str:
        start = self._start(first)
        size = self._start(end) - self._start(first)
        data = self._read(start, size) if size < _SEARCH_BYTES else b"\n".join(map(self.line, range(first, end)))
        return COLOURS.sub(b"", data).decode(errors="replace").lower()
