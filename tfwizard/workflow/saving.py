"""What is saved of a session and under which name, and how another file is opened in its place."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from tfwizard.answers import files, secrets
from tfwizard.answers.importer import import_file
from tfwizard.answers.model import Answers
from tfwizard.answers.validate import changed
from tfwizard.decide.resolve import gpu
from tfwizard.findings import Finding
from tfwizard.keys import Key
from tfwizard.system import read_optional
from tfwizard.workflow import history, source
from tfwizard.workflow.asked import Asked, load, with_ref_to_clone
from tfwizard.workflow.session import Session


def intent(session: Session) -> Answers:
    """Return the answers to save: what the user chose, and the GPU, so that a failed probe cannot change it."""
    answers = session.asked.answers
    resolved = session.decision.resolution.answers
    kept: list[Key] = ["gpu.platform"]
    if not session.asked.file:
        kept += ["compiler.native_cpu", "source.path"] if session.can_build else ["compiler.native_cpu"]
        answers = answers.put("gpu.saved_capabilities", gpu.to_remember(session.decision.resolution))
    for key in kept:
        answers = answers.put(key, answers.get(key) or resolved.get(key))
    if "source.ref" in session.edited and answers.source.ref:
        return answers.put("source.clone_ref", None)
    if answers.source.ref == answers.source.clone_ref:
        return answers.put("source.ref", None)
    return answers


def pinned(session: Session) -> Answers:
    """Return every answer as it is resolved here, with the checkout's commit."""
    answers = secrets.restored(session.decision.resolution.answers, secrets.lift(session.asked.answers.flat())[1])
    return source.pinned(answers, session.decision.build.tree.path)


def default_file(session: Session) -> Path:
    """Choose where to save: the open file, the checkout's own, or a name under which nothing else is lost."""
    file = session.asked.file
    tree = session.decision.build.tree
    if file and file.parent != files.bundled_dir():
        return file
    platform = session.decision.resolution.answers.gpu.platform
    stem = file.stem if file else "-".join(filter(None, [tree.project, tree.version, platform]))
    stem = stem.replace("-none", "-cpu")
    # A checkout has one file, unless the user has made that one their own.
    if (last := history.replaceable_file(tree.path)) and last.stem.partition("-")[0] == stem.partition("-")[0]:
        return last
    answers = _with_release(session, intent(session))
    numbers = count(2)
    path = files.saved_dir() / f"{stem}.toml"
    while path.exists() and read_optional(path) != files.dumps(answers, path):
        path = path.with_name(f"{stem}-{next(numbers)}.toml")
    return path


def _with_release(session: Session, answers: Answers) -> Answers:
    tree = session.decision.build.tree
    is_this_checkout = tree.present and answers.source.path in (None, session.asked.answers.source.path, str(tree.path))
    if answers.source.ref or not is_this_checkout:
        return answers
    noted = source.with_release(answers, tree.path, tree.project)
    # The user did not choose this ref, so it is only for cloning elsewhere.
    return noted.put("source.clone_ref", noted.source.ref or answers.source.clone_ref).put("source.ref", None)


def save(session: Session, path: Path) -> Session:
    """Save, and go on from what the file now holds. Options of this one command stay out of an existing file."""
    asked = session.asked
    answers = intent(session)
    options = asked.overridden if asked.file else ()
    before = files.load(asked.file) if asked.file and options else Answers()
    for key in options:
        answers = answers.put(key, before.get(key))
    # A file of the user's that names no release means "the checkout as it is", and keeps that meaning.
    if path != asked.file or "source.path" in session.edited:
        answers = _with_release(session, answers)
    withheld = tuple(files.save(answers, path, like=asked.file))
    reloaded = changed(files.load(path), {key: asked.answers.get(key) for key in (*options, *withheld)})
    reloaded = with_ref_to_clone(reloaded)
    return replace(session, asked=Asked(reloaded, path, options), edited=frozenset(), withheld=withheld)


def open_file(session: Session, path: Path) -> tuple[Session, list[Finding]]:
    """Open a session on an answer file, or on what can be imported from any other, with the importer's warnings."""
    if path.suffix == ".toml":
        asked = Asked(with_ref_to_clone(load(path)), path)
        warnings = []
    else:
        imported = import_file(path)
        asked = Asked(imported.answers)
        warnings = [finding for finding in imported.findings if finding.severity != "info"]
    tree = session.decision.build.tree
    if tree.present and not asked.answers.source.path:
        asked = replace(asked, answers=asked.answers.put("source.path", str(tree.path)), overridden=("source.path",))
    # Imported answers are in no answer file yet.
    unsaved = () if asked.file else asked.answers.flat()
    return replace(Session.open(asked, session.machine), edited=frozenset(unsaved)), warnings
