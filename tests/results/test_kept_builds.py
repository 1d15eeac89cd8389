"""Every finished build is kept, listed truthfully, and deleted only on request."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tfwizard as api
from tests.support.commands import tfwizard
from tests.support.stand_in import StandIn, built_with, installed_in, output_of, record_of, sha256, succeeded
from tfwizard.answers import files
from tfwizard.results import builds, hashes, places, venvs
from tfwizard.results.record import BuildRecord, KeptBuild, record_path
from tfwizard.runs import store, summary
from tfwizard.runs.pruning import prune
from tfwizard.system import folders


@pytest.fixture
def project(tmp_path):
    return StandIn(tmp_path)


def listed():
    return json.loads(tfwizard("builds", "--json").stdout)["builds"]


def outcomes():
    return {build.run: build.to_json()["outcome"] for build in store.all_builds()}


def deliver(folder, run, content, name="tensorflow-2.19.0-cp311-cp311-linux_x86_64.whl"):
    """A proven build, with the record that 1.0 wrote."""
    result = folder / name
    folder.mkdir(parents=True, exist_ok=True)
    builds.make_room(result, run, "")
    for file, text in content.items() if isinstance(content, dict) else [("", content)]:
        (result / file).parent.mkdir(parents=True, exist_ok=True)
        (result / file).write_text(text)
    record = {"format": 1, "project": "TensorFlow 2.19.0", "made": f"2025-01-01T00:00:0{run}Z", "run": run}
    record |= {"answers": {"gpu.platform": "cuda", "gpu.capabilities": ["8.6"]}, "tools": {"python": "3.11.2"}}
    record |= {"verify": {"outcome": "proven"}, "result": str(result), "sha256": hashes.sha256(result)}
    builds.write(record_path(result), BuildRecord(**record))
    return result


def test_each_build_has_its_own_default_folder_and_venv_until_it_is_pruned(project):
    first = project.build("-O1")
    second = succeeded(api.start(first.resolved_path, settings={"compiler.opt_flags": "-O2"}))
    wheels, folders = ([output_of(run, kind) for run in (first, second)] for kind in ("wheel", "venv"))
    assert [wheel.parent.name for wheel in wheels] == ["sample-cpu", "sample-cpu-2"]
    assert folders[1].name == f"{folders[0].name}-2"
    assert files.load(second.resolved_path).package.output == str(wheels[1].parent)
    assert all("-O1" in text and "-O2" not in text for text in (built_with(wheels[0]), installed_in(folders[0])))

    before = json.loads(tfwizard("prune", "--keep", "1", "--builds", "--dry-run", "--json").stdout)
    assert (before["removed"], before["removed_builds"]) == ([first.id], [str(wheels[0]), str(folders[0])])
    assert first.path.exists()
    pruned = json.loads(tfwizard("prune", "--keep", "1", "--json").stdout)
    assert (pruned["removed"], pruned["removed_builds"]) == ([first.id], [])
    assert pruned["freed_bytes"] + pruned["could_free_bytes"] == before["freed_bytes"] > pruned["freed_bytes"]
    assert [(build["run"], build["outcome"]) for build in listed()] == [(second.id, "proven"), (first.id, "proven")]

    (folders[1] / "notes.txt").write_text("mine")
    (wheels[1].parent / "notes.txt").write_text("mine")
    assert prune(0, with_builds=True).changed == [folders[1]]
    assert [path.exists() for path in (wheels[0].parent, folders[0], wheels[1])] == [False, False, False]
    assert (folders[1] / "notes.txt").exists()
    assert (wheels[1].parent / "notes.txt").exists()


def test_in_a_named_folder_the_old_result_moves_and_its_run_follows(project, tmp_path):
    named = {"output": tmp_path / "out", "venv": tmp_path / "venv"}
    first = project.build("-O1", **named)
    usual = output_of(first, "wheel")
    second = project.build("-O2", **named)
    moved = output_of(first, "wheel")
    assert (output_of(second, "wheel"), moved) == (usual, usual.parent / "earlier" / first.id / usual.name)
    assert "-O1" in built_with(moved)
    assert [record_of(moved)[key] for key in ("run", "result", "sha256")] == [first.id, str(moved), sha256(moved)]
    facts = dict(summary.facts(first, first.state()))
    assert "Activate" not in facts
    assert "another build" in facts["Venv"]

    usual.write_text("another wheel")
    assert (second.to_json()["outcome"], list(second.state().outputs)) == ("unproven", ["venv"])
    prune(0)
    assert outcomes() == {first.id: "proven", second.id: "changed"}


def test_runs_shows_what_was_built_and_how_far(project):
    project.build(until="configure")
    (run,) = json.loads(tfwizard("runs", "--json").stdout)["runs"]
    assert (run["status"], run["reached"], run["platform"]) == ("succeeded", "configure", "none")
    assert run["python"].startswith("3.")
    table = tfwizard("runs").stdout
    assert "through configure" in table
    assert "succeeded" not in table


def test_builds_of_the_first_release_are_listed_and_only_whole_ones_are_proven():
    wheels = [deliver(folders().builds / f"tensorflow-2.1{run}.0-cuda", run, "wheel") for run in "123"]
    wheels[0].unlink()
    wheels[1].write_text("other")
    Path(f"{wheels[2].parent}/torn.whl.build.json").write_text('{"run": ')
    newest, *older = listed()
    expected = {"path": str(wheels[2]), "sha256": sha256(wheels[2]), "run": "3", "release": "2.19.0", "python": "3.11"}
    expected |= {"product": "wheel", "platform": "cuda", "capabilities": ["8.6"], "outcome": "proven"}
    assert expected.items() <= newest.items()
    assert [build["outcome"] for build in older] == ["changed", "missing"]
    assert "CUDA 8.6" in tfwizard("builds").stdout
    assert prune(1, with_builds=True).changed == [wheels[1]]
    assert outcomes() == {"3": "proven", "2": "changed"}


def test_a_folder_is_a_result_like_any_other(tmp_path):
    builds.register("1", tmp_path)
    deliver(tmp_path, "1", {"lib/libtensorflow.so": "one", "include/c_api.h": ""}, "libtensorflow")
    folder = deliver(tmp_path, "2", {"lib/libtensorflow.so": "two"}, "libtensorflow")
    assert (tmp_path / "earlier/1/libtensorflow/lib/libtensorflow.so").read_text() == "one"
    assert outcomes() == {"1": "proven", "2": "proven"}
    (folder / "lib/libtensorflow.so").rename(folder / "lib/renamed.so")
    prune(0, with_builds=True)
    assert outcomes() == {"2": "changed"}
    assert not (tmp_path / "earlier").exists()


def test_a_folder_with_a_file_that_cannot_be_read_is_not_pruned(tmp_path, monkeypatch):
    builds.register("1", tmp_path)
    folder = deliver(tmp_path, "1", {"lib/libtensorflow.so": "one"}, "libtensorflow")
    deliver(tmp_path, "1", "built", "server").unlink()
    (folder / "private.txt").write_text("mine")
    open_file = Path.open

    def refuse_private(path, *arguments, **options):
        # No mode keeps root from reading a file.
        if path.name == "private.txt":
            raise PermissionError
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", refuse_private)
    conditions = {build.path.name: build.condition for build in store.all_builds()}
    assert conditions == {"libtensorflow": "changed", "server": "missing"}
    assert prune(0, with_builds=True).changed == [folder]
    assert (folder / "private.txt").exists()


def test_a_file_with_no_record_is_moved_aside_and_another_persons_build_is_not_pruned(tmp_path):
    (tmp_path / "server").write_text("mine")
    builds.register("1", tmp_path)
    deliver(tmp_path, "1", "built", "server")
    theirs = deliver(tmp_path, "2", "theirs")
    prune(0, with_builds=True)
    assert (tmp_path / "earlier/before-1/server").read_text() == "mine"
    assert (theirs.exists(), (tmp_path / "server").exists()) == (True, False)


def test_runs_that_claim_at_once_get_different_folders():
    with ThreadPoolExecutor(8) as pool:
        claimed = set(pool.map(places.claim, [folders().builds / "tensorflow-2.19.0-cpu"] * 16))
    assert len(claimed) == 16
    assert claimed == set(places.siblings(folders().builds / "tensorflow-2.19.0-cpu-7"))


def test_a_large_file_is_hashed_again_though_its_size_and_date_are_the_same(tmp_path):
    wheel = tmp_path / "large.whl"
    wheel.write_bytes(bytes(9 << 20))
    before, status = hashes.sha256(wheel), wheel.stat()
    wheel.write_bytes(b"x" * (9 << 20))
    os.utime(wheel, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != hashes.sha256(wheel) == sha256(wheel)


def test_a_venv_stays_its_own_when_python_only_writes_bytecode():
    venv = folders().venvs / "sample-cpu-py3.11"
    (venv / "lib/__pycache__").mkdir(parents=True)
    (venv / "lib/module.py").write_text("one")
    assert not venvs.is_own(venv)
    venvs.mark_own(venv, "1")
    (venv / "lib/__pycache__/module.pyc").touch()
    assert venvs.is_own(venv)
    shutil.copy(venv / "lib/module.py", venv / "lib/mine.py")
    assert not venvs.is_own(venv)


def test_an_image_whose_record_has_no_name_is_listed_with_no_path(tmp_path):
    record = {"run": "1", "answers": {}, "sha256": None, "verify": None, "tools": {}}
    assert KeptBuild(tmp_path / "image.build.json", BuildRecord(**record)).to_json()["path"] is None


def test_the_patches_of_an_earlier_releases_build_outlast_its_run_and_go_with_the_build(project, tmp_path):
    patch = tmp_path / "fix.patch"
    patch.write_text("--- /dev/null\n+++ b/new.cc\n@@ -0,0 +1 @@\n+// new\n")
    run = project.build(more={"source.patches": [str(patch)]}, until="package")
    wheel = output_of(run, "wheel")
    record = record_of(wheel)
    # Version 1.1 kept only the run's copy.
    Path(record["answers"]["source.patches"][0]).unlink()
    record["answers"]["source.patches"] = files.load(run.resolved_path).source.patches
    record_path(wheel).write_text(json.dumps(record))
    prune(0)
    (copy,) = map(Path, record_of(wheel)["answers"]["source.patches"])
    assert (copy.read_text(), run.path.exists()) == (patch.read_text(), False)
    prune(0, with_builds=True)
    assert not copy.exists()
