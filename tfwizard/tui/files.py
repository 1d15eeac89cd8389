"""The dialogs that save, open and import answers. Each returns the session to go on with, or None."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from textual.app import App

from tfwizard.answers import files
from tfwizard.text import plain, tilde
from tfwizard.tui import show
from tfwizard.tui.dialogs import Confirm, Picker, Prompt
from tfwizard.tui.messages import Saved
from tfwizard.workflow import saving
from tfwizard.workflow.outline import earlier_configuration
from tfwizard.workflow.session import Session

_INTENT = "What I chose"
_PINNED = "A copy with everything pinned"
_OTHER = "other"
_MOST_WARNINGS = 3


def save(app: App[None], session: Session, path: Path) -> Session | None:
    with show.reporting(app):
        saved = saving.save(session, path)
        app.post_message(Saved(path))
        _warn_of_secrets(app, saved.withheld)
        return saved
    return None


def _warn_of_secrets(app: App[None], keys: Sequence[str]) -> None:
    if keys:
        message = f"The file has a ${{NAME}} in place of the secret in {', '.join(keys)}. Export it before you replay."
        show.report(app, message, "warning")


async def save_as(app: App[None], session: Session) -> Session | None:
    usual = saving.default_file(session)
    offered = usual.stem if usual.parent == files.saved_dir() else tilde(usual)
    message = "A name to keep it among your saved answers, or a path."
    reply = await app.push_screen_wait(Prompt("Save", message, offered, [_INTENT, _PINNED]))
    if not reply or not reply[0]:
        return None
    with show.reporting(app):
        path = files.destination(reply[0])
        is_copy = reply[1] == _PINNED
        if path.exists() and (is_copy or path != usual):
            question = Confirm("Replace", f"{path} exists. Its answers would be replaced.", "Keep it", "Replace them")
            if not await app.push_screen_wait(question):
                return None
        if is_copy:
            _warn_of_secrets(app, files.save(saving.pinned(session), path))
        saved = session if is_copy else save(app, session, path)
        if saved:
            app.notify(plain(f"Saved {tilde(path)}"), markup=False)
            return saved
    return None


async def may_leave(app: App[None], session: Session) -> bool:
    if not session.edited:
        return True
    path = saving.default_file(session)
    options = {"stay": ("Stay", ""), "save": ("Save and leave", tilde(path)), "quit": ("Leave without saving", "")}
    choice = await app.push_screen_wait(Picker("Your changes are not saved", options))
    return choice == "quit" or (choice == "save" and save(app, session, path) is not None)


async def open_file(app: App[None], session: Session) -> Session | None:
    path = await _choose_file(app, session)
    question = Confirm("Open", "Your changes are not saved.", "Stay", "Open without saving")
    if not path or (session.edited and not await app.push_screen_wait(question)):
        return None
    with show.reporting(app):
        opened, warnings = await asyncio.to_thread(saving.open_file, session, path)
        for finding in warnings[:_MOST_WARNINGS]:
            show.report(app, finding.message, "warning")
        return opened
    return None


async def _choose_file(app: App[None], session: Session) -> Path | None:
    options: dict[object, tuple[str, str]] = {}
    if rc_file := earlier_configuration(session.asked, session.tree):
        options[rc_file] = (rc_file.name, "Import this checkout's settings")
    options |= {path: (name, files.summary(path) or "Saved by you") for name, path in files.named_files().items()}
    options[_OTHER] = ("Another file…", "Answers, or a script or notes to import")
    choice = await app.push_screen_wait(Picker("Open", options))
    if choice != _OTHER:
        return choice
    reply = await app.push_screen_wait(Prompt("Open", "The path of an answer file, a script or notes."))
    return Path(os.path.expanduser(reply[0])).absolute() if reply and reply[0] else None
