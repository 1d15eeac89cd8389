"""Film a tmux pane into the animated screenshots/recording.svg.

    python -m tests.generators.recording PANE

Start it once the wizard is open in an 80x24 pane, and then use the wizard. It ends when the result has been shown.
"""

import io
import re
import subprocess
import sys
import time

from rich.console import Console
from rich.text import Text

from tests.support.pictures import FOLDER, SMALL, without_fonts

#: How long each kind of frame is shown.
PAGE_SECONDS, BUILD_SECONDS, CLOSING_SECONDS = 1.6, 0.6, 4
BUILD_FRAMES = 12


def film(pane):
    """The pages that stayed for a second, the build's frames, and the result."""
    pages, build, before = [], [], ""
    while True:
        time.sleep(1)
        screen = subprocess.check_output(["tmux", "capture-pane", "-e", "-N", "-p", "-t", pane], text=True)
        if "Elapsed" in screen:
            build.append(screen)
        elif screen == before and build:
            return pages, build, screen
        elif screen == before and screen not in pages:
            pages.append(screen)
        before = screen


def drawn(screen, prefix):
    console = Console(width=SMALL[0], file=io.StringIO(), record=True, color_system="truecolor")
    console.print(Text.from_ansi(screen.removesuffix("\n")), no_wrap=True)
    svg = without_fonts(console.export_svg(title="tfwizard"), prefix)
    # Rich clips each row by itself, which takes a third of the file and shows no difference.
    svg = re.sub(r' clip-path="[^"]*"|<defs>.*?</defs>|(?<=\n)\s+', "", svg, flags=re.DOTALL)
    return svg.replace("&#160;", "\N{NO-BREAK SPACE}")


def animated(frames):
    """Each frame covers the one before it. Where nothing is animated, the last one shows."""
    total, start, rules, groups = sum(seconds for _, seconds in frames), 0, [], []
    for index, (screen, seconds) in enumerate(frames):
        shown_from = f"{100 * start / total:.2f}%"
        rules.append(f"@keyframes k{index} {{ 0% {{ visibility: hidden }} {shown_from} {{ visibility: visible }} }}")
        groups.append(f'<g style="animation: k{index} {total:g}s step-end infinite">{drawn(screen, f"f{index}-")}</g>')
        start += seconds
    opening = re.search(r"<svg[^>]*>", groups[0])[0]
    return f"{opening}<style>{' '.join(rules)}</style>{''.join(groups)}</svg>\n"


if __name__ == "__main__":
    pages, build, result = film(sys.argv[1])
    sampled = [build[(index + 1) * len(build) // (BUILD_FRAMES + 1)] for index in range(BUILD_FRAMES)]
    frames = [*((page, PAGE_SECONDS) for page in pages), *((frame, BUILD_SECONDS) for frame in sampled)]
    (FOLDER / "recording.svg").write_text(animated([*frames, (result, CLOSING_SECONDS)]))
