"""From Review to a running build."""

import asyncio
from collections.abc import Sequence

from textual.app import App

from tfwizard.findings import Finding
from tfwizard.runs.run import Run
from tfwizard.text import count
from tfwizard.tui import files, show
from tfwizard.tui.dialogs import Confirm
from tfwizard.workflow import saving
from tfwizard.workflow.session import Session
from tfwizard.workflow.start import start


async def build(app: App[None], session: Session, findings: Sequence[Finding]) -> tuple[Session, Run | None]:
    """Ask about each obstacle, save the answers, and start."""
    if not session.can_build:
        return await files.save_as(app, session) or session, None
    errors, consents = session.obstacles(findings)
    questions = [Confirm("Go on?", finding.message, "Go back", "Allow it") for finding in consents]
    if errors:
        message = f"{count(len(errors), 'finding')} would make this build fail. The first:\n\n{errors[0].message}"
        questions.insert(0, Confirm("Build anyway?", message, "Go back", "Build anyway"))
    for question in questions:
        if not await app.push_screen_wait(question):
            return session, None
    # With nowhere to save, the run directory still keeps the answers.
    session = files.save(app, session, saving.default_file(session)) or session
    accepted = [finding.code for finding in (*errors, *consents)]
    with show.reporting(app):
        return session, await asyncio.to_thread(start, session.asked, accepted=accepted, attended=True)
    return session, None
