"""The first usable page, detection and a full check."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pexpect

from tests.support.commands import TFWIZARD
from tests.support.real import nvcc_13
from tests.support.trees import tensorflow_tree
from tfwizard.machine import detect
from tfwizard.prove.trials.scratch import SOURCES

BARE_APP = """from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self):
        yield Static("first frame")
Bare().run()"""


def medians(*actions, times=7):
    """They take turns, so that a slow spell of the machine falls on all of them."""

    def timed(action):
        began = time.perf_counter()
        ended = action() or time.perf_counter()
        return ended - began

    rounds = [[timed(action) for action in actions] for _ in range(times)]
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def until_shown(text, *argv, cwd=None):
    terminal = pexpect.spawn(argv[0], list(argv[1:]), cwd=cwd, dimensions=(24, 80))
    terminal.expect(text)
    shown = time.perf_counter()
    terminal.close(force=True)
    return shown


def run(*argv):
    subprocess.run(list(map(str, argv)), capture_output=True, check=False)


def one_by_one():
    for probe in detect._PROBES.values():
        probe()


def measure():
    with tempfile.TemporaryDirectory() as folder:
        tree = str(tensorflow_tree(Path(folder), "2.17"))
        bare, page, facts = medians(
            lambda: until_shown("first frame", sys.executable, "-c", BARE_APP),
            lambda: until_shown("Found TensorFlow", TFWIZARD, cwd=tree),
            lambda: until_shown("This machine", TFWIZARD, cwd=tree),
            times=11,
        )
        yield (
            "First usable page",
            f"{page:.2f} s, {page / bare:.2f}x",
            f"{bare:.2f} s, a bare Textual app",
            "at most 2.5x",
            page <= 2.5 * bare,
        )
        yield "That page, with the machine's facts filled in", f"{facts:.2f} s, {facts / bare:.2f}x", "", "", None
        whole, in_turn = medians(lambda: run(TFWIZARD, "detect"), one_by_one)
        yield (
            "`tfwizard detect`",
            f"{whole:.2f} s",
            f"{in_turn:.2f} s, its probes alone, in turn",
            "within 1 s",
            whole <= 1,
        )
        toolkit = nvcc_13()
        cuda = (
            ["gpu.platform=cuda", "gpu.capabilities=9.0", "cuda.compiler=nvcc", f"cuda.path={toolkit}"]
            if toolkit
            else []
        )
        compile_one = (
            [f"{toolkit}/bin/nvcc", "-c", SOURCES / "kernel.cu"] if toolkit else ["g++", "-c", SOURCES / "host.cc"]
        )
        check, alone = medians(
            lambda: run(TFWIZARD, "check", "--source", tree, *(f"--set={setting}" for setting in cuda)),
            lambda: run(*compile_one, "-o", f"{folder}/out"),
            times=3,
        )
        what = f"`tfwizard check`, compiling C++{' and CUDA' if toolkit else ''}"
        yield what, f"{check:.1f} s", f"{alone:.1f} s, one of its compiles", "within 10 s", check <= 10
