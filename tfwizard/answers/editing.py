"""Put changed answers into the text of a file, and leave the rest as the user wrote it.

Lists are edited as text, because tomlkit's arrays drop the comment of an item that is moved or removed.
"""

import re
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

from tfwizard.answers.model import Answers
from tfwizard.answers.validate import clean_key, clean_value
from tfwizard.answers.variables import owner_of
from tfwizard.text import tilde

#: A ~ would not be expanded in these.
_VERBATIM = ("compiler.native_cpu", "bazel.flags", "bazel.startup_flags", "bazel.workarounds", "bazel.targets")


def edited(text: str, before: Answers, after: Answers, folder: Path | None) -> str:
    """Return the text changed to mean `after`. `before` is what it means now in `folder`, where the file will be."""
    document = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    spelling = _Spelling(folder)
    old = before.flat()
    new = after.flat()
    places = _places(document)
    sections = _tables(document).keys()
    new_sections: dict[str, list[str]] = {}
    for key in [*(key for key in old if key not in new), *new]:
        if old.get(key) == new.get(key):
            continue
        section, _, name = key.partition(".")
        if section in sections or key not in new:
            _write(document, places.get(key, []), key, new.get(key), spelling)
        else:
            # tomlkit goes through a whole table for each key that it adds, so a new one is written as text.
            _write(document, places.get(key, []), key, None, spelling)
            line = f"{tomlkit.key(name).as_string()} = {_item(key, new[key], None, spelling).as_string()}\n"
            new_sections.setdefault(section, []).append(line)
    text = tomlkit.dumps(document)
    for section, lines in new_sections.items():
        text = text.removesuffix("\n") if text.endswith("\n\n") else text
        text += f"\n[{section}]\n{''.join(lines)}"
    return text


@dataclass(frozen=True)
class _Spelling:
    folder: Path | None

    def toml(self, key: str, text: str) -> str:
        return tomlkit.string(self._portable(key, text)).as_string()

    def _portable(self, key: str, text: str) -> str:
        """Return a path in a form that also works on another machine: relative to the file, or starting with ~."""
        folder = self.folder
        path = Path(text)
        if key.startswith(("configure.", "replies.")) or key in _VERBATIM:
            return text
        if folder and path.is_relative_to(folder):
            # Patches travel with the file. A checkout is not beside it just because both are at home.
            travels = key == "source.patches" or (key == "source.path" and not Path.home().is_relative_to(folder))
            if travels and not (relative := str(path.relative_to(folder))).startswith(("~", "$")):
                return relative
        return tilde(text)

    def meaning(self, key: str, item: Any) -> tuple[str, ...]:
        try:
            return tuple(clean_value(key, [item], self.folder))
        except ValueError:
            # One word of a flag in two words means nothing alone.
            return (str(item),)


def _tables(document: tomlkit.TOMLDocument) -> dict[str, MutableMapping[str, Any]]:
    return {clean_key(title): table for title, table in document.items() if isinstance(table, MutableMapping)}


def _places(document: tomlkit.TOMLDocument) -> dict[str, list[tuple[str, str]]]:
    """Map each key to the places that set it, as a section and the name that was typed there."""
    places: dict[str, list[tuple[str, str]]] = {}
    for title, table in _tables(document).items():
        for typed in table:
            places.setdefault(owner_of(clean_key(f"{title}.{typed}")), []).append((title, typed))
    return places


def _write(
    document: tomlkit.TOMLDocument, places: list[tuple[str, str]], key: str, value: Any, spelling: _Spelling
) -> None:
    section, _, name = key.partition(".")
    tables = _tables(document)
    for title, typed in places:
        if clean_key(f"{title}.{typed}") == key and value is not None:
            name = typed
        else:
            del tables[title][typed]
    if value is not None:
        tables[section][name] = _item(key, value, tables[section].get(name), spelling)


def _item(key: str, value: Any, present: Any, spelling: _Spelling) -> Item:
    """Spell a value as TOML. A list keeps the comments of the one that is present."""
    if isinstance(value, tuple):
        return _edited_list(
            present if isinstance(present, Array) else tomlkit.array(),
            value,
            read=lambda item: spelling.meaning(key, item),
            spell=lambda word: spelling.toml(key, word),
        )
    return tomlkit.value(spelling.toml(key, value)) if isinstance(value, str) else tomlkit.item(value)


_TOKEN = re.compile(
    r'''#[^\n]*|\n|"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|[^\s,#]+''', re.DOTALL
)


@dataclass(eq=False)
class _ListEntry:
    typed: str = ""
    #: What the item means. One such as "-c dbg" is two words.
    words: tuple[str, ...] = ()
    above: list[str] = field(default_factory=list)
    beside: str = ""


def _edited_list(
    array: Array, wanted: Sequence[str], *, read: Callable[[Any], tuple[str, ...]], spell: Callable[[str], str]
) -> Item:
    """Return the array with the wanted words, keeping every comment, even those of a removed item.

    `read` gives the meaning of an item, and `spell` gives the TOML for a word.
    """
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


def _entries(text: str, read: Callable[[Any], tuple[str, ...]]) -> list[_ListEntry]:
    """Parse an array into its items, with an extra entry for the comments at each bracket."""
    entries = [_ListEntry()]
    above = []
    on_new_line = False
    for token in _TOKEN.findall(text.strip()[1:-1]):
        if token.startswith("#") and on_new_line:
            above.append(token)
        elif token.startswith("#"):
            entries[-1].beside = token
        elif token != "\n":
            entries.append(_ListEntry(token, read(tomlkit.value(token).unwrap()), above))
            above = []
        on_new_line = token == "\n"
    return [*entries, _ListEntry(above=above)]


def _matched(old: list[_ListEntry], wanted: Sequence[str], spell: Callable[[str], str]) -> list[_ListEntry]:
    new: list[_ListEntry] = []
    rest = tuple(wanted)
    while rest:
        unused = [entry for entry in old if entry.words and entry not in new]
        entry = next((entry for entry in unused if entry.words == rest[: len(entry.words)]), None)
        if not entry:
            # A flag with a new value is the same flag.
            name = rest[0].partition("=")[0] + "="
            changed = (entry for entry in unused if entry.words[0].startswith(name) and entry.words[0] not in rest)
            entry = next(changed, _ListEntry())
            entry.typed = spell(rest[0])
            entry.words = rest[:1]
        new.append(entry)
        rest = rest[len(entry.words) :]
    return new
