"""The log, the progress and the result's keys, over described runs."""

import shlex
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual import events

from tests.support.pilot import click_on, until, words
from tests.support.runs import UPB_ERROR, DescribedRun
from tfwizard.tui import show
from tfwizard.tui.app import WizardApp
from tfwizard.tui.command import wrapped
from tfwizard.tui.gauges import chart
from tfwizard.tui.logview import LogView


@pytest.fixture
def described():
    run = DescribedRun()
    yield run
    run.close()


@given(st.text("ab /,-漢", max_size=200), st.integers(6, 60))
def test_rows_fit_and_lose_nothing(line, width):
    rows = [line[start:end] for start, end in pairwise([0, *show.row_starts(line, width), len(line)])]
    assert "".join(rows) == line
    assert max(map(cell_len, rows)) <= width


def test_a_wrapped_command_is_still_that_command():
    command = "bazel build --config=opt '--copt=-DNAME=two words' --repo_env=CC=/usr/bin/clang -- //tensorflow:wheel"
    for width in range(40, 110):
        rows = wrapped(command, width)
        assert max(map(len, rows)) <= width
        assert shlex.split("\n".join(rows).replace("\\\n", ""))[1:] == shlex.split(command)


def test_a_path_that_no_row_holds_breaks_after_a_slash():
    assert wrapped("source /opt/environments/tensorflow/bin/activate", 32) == [
        "$ source \\",
        "  /opt/environments/tensorflow/",
        "  bin/activate",
    ]


def test_code_spans_lose_their_backticks_and_a_compilers_quote_stays():
    assert show.prose("Run `a [b]`, then `c`.").plain == "Run a [b], then c."
    assert show.prose("undefined reference to `main'").plain == "undefined reference to `main'"


def test_a_chart_averages_what_does_not_fit():
    assert chart([0, 0.5, 1], 10, 2) == ["  █", "▁██"]
    assert chart([0, 1, 1, 1], 2, 1) == ["▄█"]


async def test_every_row_of_a_line_taller_than_the_pane_can_be_read(described):
    described.reach("build").log("first", " ".join(f"w{number}" for number in range(600)), "last")
    async with WizardApp(described.run).run_test(size=(80, 24)) as pilot:
        await until(pilot, "w599")
        await pilot.press("home")
        await until(pilot, "not following")
        seen = set(words(pilot.app).split())
        while not pilot.app.screen.query_one(LogView).following:
            await pilot.press("pagedown")
            await pilot.pause()
            seen |= set(words(pilot.app).split())
        assert {f"w{number}" for number in range(600)} <= seen
        await click_on(pilot, "Wrap")
        await until(pilot, lambda: "w599" not in words(pilot.app) and "w0 w1" in words(pilot.app))


async def test_the_wheel_moves_the_log_by_three_rows(described):
    described.reach("build").log(*(f"line {number}" for number in range(100)))
    async with WizardApp(described.run).run_test(size=(80, 24)) as pilot:
        await until(pilot, "line 99")
        view = pilot.app.screen.query_one(LogView)
        await pilot.press("home")
        for turn, line in ((events.MouseScrollDown, 3), (events.MouseScrollDown, 6), (events.MouseScrollUp, 3)):
            view.post_message(turn(view, 0, 0, 0, 0, 0, shift=False, meta=False, ctrl=False))
            await pilot.pause()
            assert view.first_line == line


async def test_the_count_of_matches_follows_the_log(described):
    described.reach("build").log(*["quiet", "a Needle, a needle"] * 3)
    async with WizardApp(described.run).run_test(size=(80, 24)) as pilot:
        await click_on(pilot, "Search")
        await pilot.press(*"needle")
        await until(pilot, "1 of 3")
        await click_on(pilot, "Previous")
        await until(pilot, "3 of 3")
        described.log("one more needle")
        await until(pilot, "3 of 4")
        await pilot.press("slash", "x")
        await until(pilot, "No match")


async def test_commands_are_copied_whole_by_key_and_by_click(described):
    described.deliver().finish()
    async with WizardApp(described.run).run_test(size=(80, 24)) as pilot:
        await until(pilot, "Activate")
        assert "`" not in words(pilot.app)
        await pilot.press("y")
        assert pilot.app.clipboard == described.run.state().outputs["venv"]["activate"][0]
        await click_on(pilot, "tfwizard replay")
        assert pilot.app.clipboard == "tfwizard replay ~/answers.toml"


async def test_a_failure_shows_its_line_and_writes_a_report(described):
    described.compile(1_530).fail(*UPB_ERROR, *["later"] * 40)
    async with WizardApp(described.run).run_test(size=(80, 24)) as pilot:
        await click_on(pilot, "Write a report")
        await until(pilot, "report.md")
        assert "offsetof" in (described.run.path / "report.md").read_text()
        await pilot.press("l")
        await until(pilot, "not following")
        assert "upb.c:192:10: error" in words(pilot.app)
