"""Pictures of the running app, as SVG. The snapshots that tests compare with are the files in screenshots/."""

import re
from pathlib import Path

from syrupy.data import SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode
from textual.widgets import Input

from tests.support.pilot import screen_text

FOLDER = Path(__file__).parents[2] / "screenshots"
SMALL, LARGE = (80, 24), (160, 50)


def picture(app):
    return without_fonts(app.export_screenshot(title="tfwizard", simplify=True))


def without_fonts(svg, prefix=""):
    """Without the fonts that a browser would fetch, and without the hash in every class name."""
    return re.sub(r"terminal-\d+-", prefix, re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL))


class Screenshot(SingleFileSnapshotExtension):
    file_extension = "svg"
    _write_mode = WriteMode.TEXT

    @classmethod
    def dirname(cls, *, test_location):
        return str(FOLDER)

    @classmethod
    def get_snapshot_name(cls, *, test_location, index=0):
        return index

    def discover_snapshots(self, **arguments):
        """No test makes the recording, and syrupy would count it as a snapshot that was left behind."""
        pictures = SnapshotCollections()
        for found in super().discover_snapshots(**arguments):
            if Path(found.location).name != "recording.svg":
                pictures.add(found)
        return pictures

    def diff_lines(self, serialized_data, snapshot_data):
        yield "The screen differs from its picture. If it should, run `make screenshots`."


class Camera:
    def __init__(self, pilot, snapshot):
        self._pilot, self._snapshot = pilot, snapshot.use_extension(Screenshot)

    async def take(self, name, *, sizes=(SMALL,), light=False):
        """A picture at each size in the dark theme and, if asked, in the light one too."""
        app = self._pilot.app
        for theme in ("dark", "light")[: 1 + light]:
            for size in sizes:
                await self._show(size, theme)
                file_name = name + ("-wide" if size == LARGE else "") + ("-light" if theme == "light" else "")
                assert Path.home().name not in screen_text(app), screen_text(app)
                assert picture(app) == self._snapshot(name=file_name), screen_text(app)
        app.theme = "tfwizard-dark"

    async def _show(self, size, theme):
        app = self._pilot.app
        app.theme = f"tfwizard-{theme}"
        if app.size != size:
            await self._pilot.resize_terminal(*size)
        for field in app.screen.query(Input):
            field.cursor_blink = False
        # A change of size takes several rounds of layout.
        before = None
        while (now := screen_text(app)) != before:
            before = now
            await self._pilot.pause(0.05)
