"""A three-way merge for an answer that is a list."""

from collections.abc import Sequence

from tfwizard.checkout.bazel_flags import TAKES_VALUE


def merged(current: Sequence[str], before: Sequence[str], after: Sequence[str]) -> tuple[str, ...]:
    """Return `current` with what was added between `before` and `after`, and without what was removed."""
    old = _items(before)
    new = _items(after)
    kept = [item for item in _items(current) if item in new or item not in old]
    added = [item for item in new if item not in old and item not in kept]
    return tuple(word for item in (*kept, *added) for word in item)


def _items(words: Sequence[str]) -> list[tuple[str, ...]]:
    """Group the words so that a flag in two words, such as `--copt -g`, is one item."""
    items: list[tuple[str, ...]] = []
    flag = ""
    for word in words:
        if flag and (flag.lstrip("-") in TAKES_VALUE or not word.startswith("-")):
            items[-1] = (flag, word)
            flag = ""
        else:
            items.append((word,))
            flag = word if word.startswith("-") and "=" not in word else ""
    return items
