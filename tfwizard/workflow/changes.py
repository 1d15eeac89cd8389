"""This module reports the changes to a checkout that are the user's own, and not tfwizard's."""

from collections.abc import Iterable, Iterator

from tfwizard.checkout import identity
from tfwizard.checkout.tree import Tree
from tfwizard.codes import Code
from tfwizard.findings import Finding

#: The value of `source.local_changes` for a build that had none.
NONE = "none"


def some_of(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:3]) + (" and more" if listed[3:] else "")


def findings(tree: Tree, pinned: str | None) -> Iterator[Finding]:
    """`pinned` is `source.local_changes`. git looks at every file, which is too slow for each key."""
    if not tree.present:
        return
    changed = some_of(identity.local_changes(tree.path).names)
    if pinned and pinned != (identity.identify(tree.path).local_changes or NONE):
        message = f"These answers repeat a build whose source files differed from those now in {tree.path}."
        if changed:
            message += f" The checkout has changes to {changed}."
        remedy = "Put the source back as it was, or leave source.local_changes out to build it as it is."
        yield Code.SOURCE_DIFFERS.error(message, remedy, reset="source.local_changes", blocks="build")
    elif changed:
        message = f"The checkout has changes of its own, to {changed}."
        remedy = "They will be built, and the record holds their hash. Save them as a patch to repeat this build."
        yield Code.LOCAL_CHANGES.info(message, remedy, key="source.path")
