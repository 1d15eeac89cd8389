"""Keep a run's resolved.toml true to its source, and to the default folders that belong to it."""

import json
import re
from pathlib import Path
from typing import Any

from tfwizard.answers import files
from tfwizard.checkout import git, identity
from tfwizard.checkout.identity import SourceIdentity
from tfwizard.checkout.read import is_checkout, read_tree
from tfwizard.keys import Key
from tfwizard.results import places
from tfwizard.results.record import UNKNOWN_SOURCE
from tfwizard.system import read_json_table, read_optional, write_atomic
from tfwizard.worker.context import Context
from tfwizard.workflow.source import may_move


def recorded_answers(context: Context) -> dict[str, Any]:
    """Return the run's answers as its record gives them."""
    return dict(json.loads(json.dumps(files.load(context.run.resolved_path).flat())))


def pin_source(context: Context, source: SourceIdentity) -> None:
    """Name in resolved.toml the source that the run builds or takes. A release's tag stays a tag."""
    path = context.run.resolved_path
    answers = files.load(path).put("source.clone_ref", None)
    if source == UNKNOWN_SOURCE:
        write_atomic(path, files.dumps(answers) + "\n# It is not known what source the result was built from.\n", 0o600)
        return
    ref = answers.source.ref
    if source.commit and (not ref or may_move(ref) or git.commit_of_ref(context.source, ref) != source.commit):
        answers = answers.put("source.ref", source.commit)
    script = read_tree(context.source).script if is_checkout(context.source) else None
    # The oldest scripts edit the source themselves, so a checkout that is yet to be configured would always differ.
    is_comparable = not (script and (script.edits_tracked or script.adds_import))
    answers = answers.put(
        "source.local_changes", (source.local_changes or identity.NO_LOCAL_CHANGES) if is_comparable else None
    )
    is_tag = source.commit and answers.source.ref != source.commit
    note = f"\n# {answers.source.ref} was the commit {source.commit}.\n" if is_tag else ""
    write_atomic(path, files.dumps(answers) + note, 0o600)


def claim_place(context: Context, key: Key, planned: str) -> Path:
    """Claim the folder for an answer. A default one is this run's alone, and the same on every attempt."""
    if not places.is_default(Path(planned)):
        return Path(planned)
    file = context.run.path / "places.json"
    claimed = read_json_table(file)
    if planned not in claimed or not Path(claimed[planned]).is_dir():
        claimed[planned] = str(places.claim(Path(planned)))
        write_atomic(file, json.dumps(claimed), 0o600)
    resolved = files.load(context.run.resolved_path)
    if resolved.get(key) == planned != claimed[planned]:
        revise_resolved(context, key, claimed[planned])
    return Path(claimed[planned])


def revise_resolved(context: Context, key: Key, value: object) -> None:
    path = context.run.resolved_path
    notes = re.findall(r"\n# .*\n", read_optional(path))
    write_atomic(path, files.dumps(files.load(path).put(key, value)) + "".join(notes), 0o600)


def release_place(context: Context, place: Path) -> None:
    """Give back a default folder that stayed empty."""
    if places.is_default(place) and not any(place.iterdir()):
        (context.run.path / "places.json").unlink(missing_ok=True)
        place.rmdir()
