"""Put changed answers into the text of a file, and leave the rest as the user wrote it."""

import json
from collections.abc import MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array

from tfwizard.answers import lists
from tfwizard.answers.model import Answers
from tfwizard.answers.validate import clean_key, clean_value
from tfwizard.answers.variables import owner_of
from tfwizard.text import tilde

#: A ~ would not be expanded in these.
_VERBATIM = ("compiler.native_cpu", "bazel.flags", "bazel.startup_flags", "bazel.workarounds", "bazel.targets")


def edited(text: str, before: Answers, after: Answers, folder: Path | None) -> str:
    """`before` is what the text means in `folder`, where the file will be."""
    document = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    spelling = _Spelling(folder, only_ascii=any("\udc80" <= character <= "\udcff" for character in text))
    old, new = before.flat(), after.flat()
    for key in [*(key for key in old if key not in new), *new]:
        if old.get(key) != new.get(key):
            _write(document, key, new.get(key), spelling)
    return tomlkit.dumps(document)


@dataclass(frozen=True)
class _Spelling:
    folder: Path | None
    #: Escapes mean the same in a file of any encoding.
    only_ascii: bool

    def toml(self, key: str, text: str) -> str:
        portable = self._portable(key, text)
        return json.dumps(portable) if self.only_ascii else tomlkit.string(portable).as_string()

    def _portable(self, key: str, text: str) -> str:
        """A path as another machine can read it."""
        folder, path = self.folder, Path(text)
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


def _write(document: tomlkit.TOMLDocument, key: str, value: Any, spelling: _Spelling) -> None:
    section, _, name = key.partition(".")
    tables = {clean_key(title): table for title, table in document.items() if isinstance(table, MutableMapping)}
    for title, table in tables.items():
        for typed in list(table):
            cleaned = clean_key(f"{title}.{typed}")
            if cleaned == key and value is not None:
                name = typed
            elif key in (cleaned, owner_of(cleaned)):
                del table[typed]
    if value is None:
        return
    if section not in tables:
        tables[section] = document[section] = tomlkit.table()
    present = tables[section].get(name)
    if isinstance(value, tuple):
        value = lists.edited(
            present if isinstance(present, Array) else tomlkit.array(),
            value,
            read=lambda item: spelling.meaning(key, item),
            spell=lambda word: spelling.toml(key, word),
        )
    elif isinstance(value, str):
        value = tomlkit.value(spelling.toml(key, value))
    tables[section][name] = value
