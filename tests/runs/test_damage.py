"""One damaged file costs its own run or build, and nothing else."""

import json

import pytest

from tests.support.commands import tfwizard
from tests.support.history import kept_build
from tests.support.runs import DescribedRun
from tfwizard.errors import UsageError
from tfwizard.runs import store, summary


def two_runs():
    return [DescribedRun(f"2026052{day}-202640-5f3a").deliver().finish().run for day in (7, 8)]


@pytest.mark.parametrize(
    "damage", [{"created": "today"}, {"created": None}, {"source": 3}, {"first": "bild"}, None], ids=str
)
def test_a_damaged_request_is_listed_and_is_never_taken_for_the_run_before(damage):
    older, newer = two_runs()
    file = newer.path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | damage) if damage else "")
    assert [run.id for run in store.all_runs()] == [older.id]
    for name in (None, "20260528"):
        with pytest.raises(UsageError, match=f"{newer.id} is damaged"):
            store.find(name)


def test_the_commands_go_on_past_a_damaged_run_and_name_it():
    older, newer = two_runs()
    file = newer.path / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"created": "today"}))
    listed = json.loads(tfwizard("runs", "--json").stdout)
    assert ([run["id"] for run in listed["runs"]], listed["damaged"]) == ([older.id], [newer.id])
    assert f"{newer.id} is damaged" in tfwizard("runs").stderr
    assert tfwizard("prune", "--keep", "0").returncode == 0


def test_any_flipped_letter_in_the_events_leaves_the_run_readable():
    run = DescribedRun().deliver().finish().run
    whole = run.events_path.read_text()
    for position in (at + 1 for at, letter in enumerate(whole) if letter == '"' and whole[at + 1].isalpha()):
        run.events_path.write_text(whole[:position] + "x" + whole[position + 1 :])
        state = run.state(check_outputs=False)
        assert state.to_json()["outcome"] in ("proven", None)
        assert summary.headline(state)
        assert "Log" in dict(summary.facts(run, state))


def test_a_record_with_a_null_answer_is_listed():
    kept_build("2.19.1", {"gpu.platform": "cuda", "gpu.capabilities": None})
    result = tfwizard("builds")
    assert (result.returncode, "2.19.1" in result.stdout) == (0, True)


def test_a_run_is_listed_with_the_python_that_failed():
    described = DescribedRun()
    plan = {"title": "TensorFlow 2.21.0", "tool_versions": {"python": "3.10.4"}}
    described.run.plan_path.write_text(json.dumps(plan))
    described.turn_to("3.10", ["3.10", "3.11"]).deliver("3.10").turn_to("3.11", ["3.10", "3.11"]).finish("failed", 1)
    assert described.run.to_json()["python"] == "3.11"
