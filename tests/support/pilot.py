"""Drive the wizard in-process."""

import asyncio
import time

from textual import events

from tfwizard.tui.app import WizardApp
from tfwizard.workflow.asked import gather


def wizard(source=None, file=None, settings=None):
    return WizardApp(lambda: gather(file, source, settings))


def screen_text(app):
    return "\n".join(strip.text.rstrip() for strip in app.screen._compositor.render_strips())


def words(app):
    """The screen as one line, so that a test need not know where text wraps."""
    return " ".join(screen_text(app).replace("▌", " ").replace("│", " ").split())


async def until(pilot, condition, seconds=60):
    """Wait for a text on the screen, or for a function to be true."""
    deadline = time.monotonic() + seconds
    while not (condition in words(pilot.app) if isinstance(condition, str) else condition()):
        assert time.monotonic() < deadline, f"{condition} never came:\n{screen_text(pilot.app)}"
        await asyncio.sleep(0.03)
    await pilot.pause()


async def type_into(pilot, key, text):
    """Replace what a field holds."""
    await until(pilot, lambda: any(field.key == key for field in pilot.app.screen.form.shown))
    control = pilot.app.screen.form.fields[key].control
    control.focus()
    await pilot.pause()
    control.value = text
    await pilot.pause()


def burst(app, *keys):
    """Keys that arrive together, as over a slow connection."""
    for key in keys:
        app.post_message(events.Key(key, key if len(key) == 1 else None))


async def click_on(pilot, text):
    await until(pilot, lambda: text in screen_text(pilot.app))
    rows = enumerate(screen_text(pilot.app).splitlines())
    await pilot.click(offset=next((line.index(text), row) for row, line in rows if text in line))
