"""A build is made of the source that was meant, and its record, its answers and its proof all say so."""

import json
import shutil
from pathlib import Path

import pytest

import tfwizard
from tests.support.commands import tfwizard as command
from tests.support.repositories import commit_all, git
from tests.support.stand_in import (
    StandIn,
    code_in,
    output_of,
    record_of,
    refusal,
    reported,
    resumed,
    succeeded,
)
from tfwizard.answers import files
from tfwizard.runs import store, summary
from tfwizard.workflow.prove_again import prove_again

PATCH = "--- /dev/null\n+++ b/patched.cc\n@@ -0,0 +1 @@\n+// code patched\n"
ONLY_PACKAGE = {"first": "package", "until": "package"}


@pytest.fixture
def project(tmp_path):
    return StandIn(tmp_path)


def kept(run):
    return next(build for build in store.all_builds() if build.run == run.id)


def clean_then_experiment(project, **steps):
    clean = project.build(**steps)
    project.add_code("experiment")
    return clean, project.build(**steps)


def test_from_install_takes_the_build_that_was_named_or_that_the_checkout_holds(project, tmp_path):
    clean, experiment = clean_then_experiment(project, until="package")
    install = {"first": "install", "until": "install"}
    run = succeeded(tfwizard.start(clean.resolved_path, settings={"install.venv": str(tmp_path / "v")}, **install))
    assert code_in(tmp_path / "v") == []
    assert output_of(clean, "wheel").parent.name + "/" in dict(summary.facts(run, run.state()))["Build"]
    git(project.path, "checkout", ".")
    assert code_in(output_of(project.build(**install), "venv")) == []
    copy = shutil.copy(experiment.resolved_path, tmp_path / "copy.toml")
    assert code_in(output_of(succeeded(tfwizard.start(copy, **install)), "venv")) == ["experiment"]
    project.add_code("never-built")
    assert refusal(project.start(**install)) == (3, ["result-of-other-build"])


def test_prove_again_refuses_a_venv_whose_files_are_not_the_wheels(project):
    clean, experiment = clean_then_experiment(project)
    git(project.path, "checkout", ".")
    own, other = (next(output_of(run, "venv").rglob("tfwizard_sample/__init__.py")) for run in (clean, experiment))
    shutil.copy(other, own)
    assert refusal(prove_again(kept(clean))) == (3, ["result-of-other-build"])
    for named in (output_of(clean, "wheel"), kept(clean).record_path):
        result = command("verify", named, "--python", output_of(clean, "venv"))
        assert (result.returncode, "Proven" in result.stdout) == (2, False)


def test_a_build_keeps_its_patches_and_is_proven_again_without_its_run_or_checkout(project, tmp_path):
    (tmp_path / "fix.patch").write_text(PATCH)
    run = project.build(more={"source.patches": [str(tmp_path / "fix.patch")]}, until="install")
    wheel, build = output_of(run, "wheel"), kept(run)
    (tmp_path / "fix.patch").unlink()
    assert command("prune", "--keep", "0").returncode == 0
    assert [Path(path).read_text() for path in record_of(wheel)["answers"]["source.patches"]] == [PATCH]
    shutil.rmtree(project.path)
    succeeded(prove_again(build))
    assert record_of(wheel)["verify"]["outcome"] == "proven"


def test_a_build_of_the_first_release_is_proven_again_after_a_commit(project):
    run = project.build(until="install")
    record = record_of(output_of(run, "wheel")) | {"dirty": False}
    for newer in ("patches", "local_changes", "to_prove", "needs", "built_by_this_run"):
        del record[newer]
    del record["answers"]["package.product"]
    kept(run).record_path.write_text(json.dumps(record))
    project.add_code("later")
    commit_all(project.path)
    succeeded(prove_again(kept(run)))
    succeeded(tfwizard.start(run.resolved_path, first="verify"))
    assert record_of(output_of(run, "wheel"))["verify"]["outcome"] == "proven"


def test_a_stash_during_the_build_stops_the_run_and_a_resume_records_what_it_builds(project):
    project.add_code("experiment")
    with project.compiling(until="package") as run:
        git(project.path, "stash")
    assert refusal(run) == (3, ["checkout-changed"])
    assert "cpu.cc" in run.state().failure[0].message
    wheel = output_of(succeeded(resumed(run)), "wheel")
    assert (code_in(wheel), record_of(wheel)["local_changes"]) == ([], None)


def test_an_edit_that_is_taken_back_during_the_build_makes_bazel_run_again(project):
    with project.compiling(until="package") as run:
        project.add_code("for-a-moment")
        git(project.path, "checkout", ".")
    assert succeeded(run).log_path.read_text().count("Running Bazel again") == 1


def test_a_commit_or_a_log_during_the_build_changes_nothing_that_is_recorded(project):
    project.add_code("experiment")
    with project.compiling(until="package") as run:
        git(project.path, "commit", "--all", "--message=mine")
        (project.path / "output.txt").write_text("what the terminal showed")
    record = record_of(output_of(succeeded(run), "wheel"))
    assert (record["commit"], bool(record["local_changes"])) == (project.commit, True)


def test_from_package_refuses_a_tree_whose_edit_was_taken_back(project):
    project.add_code("experiment")
    project.build(until="build")
    git(project.path, "checkout", ".")
    assert refusal(project.start(**ONLY_PACKAGE)) == (3, ["result-of-other-build"])
    wheel = output_of(project.build(force=True, **ONLY_PACKAGE), "wheel")
    assert (code_in(wheel), bool(record_of(wheel)["local_changes"])) == (["experiment"], True)


def test_an_untracked_source_file_is_recorded_and_its_resolved_answers_need_it(project):
    project.add_code("my-op", "my_op.cc")
    run = project.build(until="package")
    assert record_of(output_of(run, "wheel"))["local_changes"]
    assert "local-changes" in reported(run)
    (project.path / "my_op.cc").unlink()
    assert refusal(tfwizard.start(run.resolved_path, until="package")) == (3, ["source-differs"])


def test_after_a_commit_and_a_resume_everything_names_the_new_commit(project, tmp_path):
    (tmp_path / "bazel-fails").touch()
    run = project.start(until="package")
    assert run.wait() == 1
    (tmp_path / "bazel-fails").unlink()
    project.add_code("fix")
    commit = commit_all(project.path)
    record = record_of(output_of(succeeded(resumed(run)), "wheel"))
    assert {record["commit"], record["answers"]["source.ref"], files.load(run.resolved_path).source.ref} == {commit}


def test_a_build_that_fails_its_proof_gives_the_named_places_back(project, tmp_path):
    named = {"output": tmp_path / "out", "venv": tmp_path / "venv"}
    wheel = output_of(project.build(**named), "wheel")
    project.add_code("wrong")
    with (tmp_path / "module.py").open("a") as module:
        module.write(
            f"import os\nif os.path.exists('{tmp_path}/fails'):\n    square = lambda n, size, *_, **__: [0] * size\n"
        )
    (tmp_path / "fails").touch()
    run = project.start(**named)
    assert run.wait() == 1
    assert (code_in(wheel), code_in(tmp_path / "venv"), record_of(wheel)["verify"]["outcome"]) == ([], [], "proven")
    assert code_in(output_of(run, "wheel")) == ["wrong"]
    assert "Activate" not in dict(summary.facts(run, run.state()))
    (tmp_path / "fails").unlink()
    succeeded(resumed(run))
    assert code_in(wheel) == code_in(tmp_path / "venv") == ["wrong"]


def test_the_wheels_of_several_pythons_are_of_one_source(project, tmp_path):
    (tmp_path / "bazel-fails").touch()
    run = project.start(until="package", output=tmp_path / "first")
    assert run.wait() == 1
    (tmp_path / "bazel-fails").unlink()
    # The tests have one Python, so the plan for a second is made from the first one's.
    plan = json.loads(run.plan_path.read_text())
    second = json.loads(json.dumps(plan).replace(str(tmp_path / "first"), str(tmp_path / "second")))
    second["tool_versions"]["python"] = "3.99.0"
    second["steps"]["build"].insert(0, {"kind": "command", "argv": ["test", "-e", "fixed"], "cwd": str(tmp_path)})
    run.plan_path.write_text(json.dumps(plan | {"further": [second]}))
    assert resumed(run).wait() == 1
    project.add_code("fix")
    commit = commit_all(project.path)
    (tmp_path / "fixed").touch()
    wheels = [Path(python.outputs["wheel"]["path"]) for python in succeeded(resumed(run)).state().pythons.values()]
    assert [(code_in(wheel), record_of(wheel)["commit"]) for wheel in wheels] == [(["fix"], commit)] * 2


def test_a_library_that_is_not_the_recorded_one_is_not_proven(tmp_path):
    folder = tmp_path / "libsample"
    for name in ("lib/libsample.so", "lib/pkgconfig/sample.pc"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("another build")
    record = {"format": 1, "run": "1", "answers": {}, "tools": {}, "verify": None, "sha256": "0" * 64}
    (folder / "libsample.build.json").write_text(json.dumps(record))
    result = command("verify", folder)
    assert (result.returncode, "not the library that its record describes" in result.stderr) == (2, True)


def test_a_wheel_that_no_venv_holds_is_proven_again_in_a_new_one(project, tmp_path):
    first = project.build("-O1", venv=tmp_path / "venv", until="install")
    project.add_code("second")
    project.build("-O2", venv=tmp_path / "venv", until="install")
    again = succeeded(prove_again(kept(first)))
    assert (code_in(output_of(again, "venv")), code_in(tmp_path / "venv")) == ([], ["second"])
    assert record_of(output_of(first, "wheel"))["verify"]["outcome"] == "proven"
