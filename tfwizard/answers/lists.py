"""Change a list in an answer file, and keep its comments."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

_TOKEN = re.compile(
    r'''#[^\n]*|\n|"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|[^\s,#]+''', re.DOTALL
)


@dataclass(eq=False)
class _Entry:
    typed: str = ""
    #: What the item means. One such as "-c dbg" is two words.
    words: tuple[str, ...] = ()
    above: list[str] = field(default_factory=list)
    beside: str = ""


def edited(
    array: Array, wanted: Sequence[str], *, read: Callable[[Any], tuple[str, ...]], spell: Callable[[str], str]
) -> Item:
    """`read` gives the meaning of an item, and `spell` the TOML of a word. A removed item leaves its comments."""
    opening, *old, closing = _entries(array.as_string(), read)
    new = _matched(old, wanted, spell)
    orphans: list[str] = []
    for entry in [*old, closing]:
        if entry in new or entry is closing:
            entry.above = orphans + entry.above
            orphans = []
        else:
            orphans += [*entry.above, *filter(None, [entry.beside])]
    if "\n" not in array.as_string():
        return tomlkit.value(f"[{', '.join(entry.typed for entry in new)}]")
    first_indent = re.search(r"\n([ \t]*)[^\s\]]", array.as_string())
    indent = first_indent[1] if first_indent else "  "
    rows = [row for entry in new for row in (*entry.above, f"{entry.typed},  {entry.beside}".rstrip())]
    lines = [f"[  {opening.beside}".rstrip(), *(indent + row for row in [*rows, *closing.above]), "]"]
    return tomlkit.value("\n".join(lines))


def _entries(text: str, read: Callable[[Any], tuple[str, ...]]) -> list[_Entry]:
    """The items, between an entry for each bracket."""
    entries = [_Entry()]
    above = []
    on_new_line = False
    for token in _TOKEN.findall(text.strip()[1:-1]):
        if token.startswith("#") and on_new_line:
            above.append(token)
        elif token.startswith("#"):
            entries[-1].beside = token
        elif token != "\n":
            entries.append(_Entry(token, read(tomlkit.value(token).unwrap()), above))
            above = []
        on_new_line = token == "\n"
    return [*entries, _Entry(above=above)]


def _matched(old: list[_Entry], wanted: Sequence[str], spell: Callable[[str], str]) -> list[_Entry]:
    new: list[_Entry] = []
    rest = tuple(wanted)
    while rest:
        unused = [entry for entry in old if entry.words and entry not in new]
        entry = next((entry for entry in unused if entry.words == rest[: len(entry.words)]), None)
        if not entry:
            # A flag with a new value is the same flag.
            name = rest[0].partition("=")[0] + "="
            changed = (entry for entry in unused if entry.words[0].startswith(name) and entry.words[0] not in rest)
            entry = next(changed, _Entry())
            entry.typed = spell(rest[0])
            entry.words = rest[:1]
        new.append(entry)
        rest = rest[len(entry.words) :]
    return new
