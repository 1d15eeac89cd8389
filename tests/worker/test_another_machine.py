"""A result is built for a saved machine, copied to another home, and proven there by the summary's own command."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.commands import program, tfwizard
from tests.support.project import project_in
from tests.support.stand_in import StandIn, output_of, refusal, resumed, succeeded
from tests.support.trees import tensorflow_tree
from tfwizard.answers import files
from tfwizard.decide.actions import Unproven
from tfwizard.prove import other_machine
from tfwizard.results.record import BuildRecord, KeptBuild
from tfwizard.runs import store, summary

SMI = '[ $# = 0 ] && echo "Driver Version: 570.86 CUDA Version: 12.8" || echo "0, NVIDIA L4, 8.9, 23034, 570.86"'


@pytest.fixture
def lab(tmp_path):
    assert tfwizard("detect", "--save", tmp_path / "lab.json").returncode == 0
    return tmp_path / "lab.json"


def copied(run, folder):
    """The summary's command, once what it names is all that is left of the build."""
    folder.mkdir()
    command = dict(summary.facts(run, run.state()))["Prove it"]
    for path in run.state().proof["copy"]:
        shutil.move(path, folder)
    return shlex.split(command)[1:]


def there(folder, *arguments):
    result = tfwizard(*arguments, "--json", cwd=folder, env=os.environ | {"HOME": str(folder.parent / "other home")})
    return result.returncode, json.loads(result.stdout)


def refused(folder, *arguments):
    status, error = there(folder, *arguments)
    assert status == 2
    return error["findings"][0]["message"]


def test_a_machine_saved_there_is_planned_for_here_with_no_file(tmp_path, private_home):
    env = os.environ | {"PATH": f"{program(private_home / 'bin/nvidia-smi', SMI).parent}:{os.environ['PATH']}"}
    assert json.loads(tfwizard("detect", "--save=lab.json", "--json", cwd=tmp_path, env=env).stdout)["nvidia_gpus"]
    text = (tmp_path / "lab.json").read_text()
    assert json.loads(text)["format"] == 1 and str(private_home) not in text and f'"{os.uname().nodename}"' not in text
    checkout = tensorflow_tree(tmp_path / "tree")
    plan = json.loads(tfwizard("plan", "--set=target.machine=../lab.json", "--json", cwd=checkout).stdout)
    assert plan["answers"]["gpu.capabilities"]["value"] == ["8.9"]
    assert "install" not in [step["name"] for step in plan["steps"]]


def test_plan_needs_neither_a_file_nor_a_checkout(tmp_path):
    result = tfwizard("plan", "--set=gpu.capabilities=RTX 4090", "--json", cwd=tmp_path)
    assert (result.returncode, json.loads(result.stdout)["answers"]["gpu.capabilities"]["value"]) == (0, ["8.9"])
    assert "None" not in tfwizard("plan", cwd=tmp_path).stdout.partition("\nsource\n")[2].partition("\n")[0]


def test_a_wheel_is_unproven_here_and_proven_there(tmp_path, lab):
    run = StandIn(tmp_path).build(more={"target.machine": str(lab)})
    assert run.state().proof["outcome"] == "unproven" and "lab.json" in summary.headline(run.state())
    assert "venv" not in run.state().outputs
    command = copied(run, folder := tmp_path / "there")
    status, proof = there(folder, *command, "--venv", "kept", "--python", sys.executable)
    assert (status, proof["outcome"]) == (0, "proven") and "is what was asked for" in proof["headline"]
    assert proof["build"]["file"].startswith(str(folder / "kept"))
    (record,) = folder.glob("*.build.json")
    record.write_text(record.read_text().replace('"platform": "none"', '"platform": "cuda"'), "utf-8-sig")
    for named in (command[1], record.name):
        status, proof = there(folder, "verify", named, "--python", "kept")
        assert (status, proof["findings"][0]["code"]) == (1, "build-differs")
    (folder / command[1]).write_bytes(b"cut short")
    assert "is not the wheel that its record describes" in refused(folder, *command)
    record.write_text(record.read_text("utf-8-sig")[:300])
    assert "damaged" in refused(folder, *command)
    record.unlink()
    assert record.name in refused(folder, *command)


@pytest.mark.full
def test_a_library_built_by_bazel_is_proven_there_under_any_name(tmp_path, lab):
    with project_in(tmp_path) as project:
        result = tfwizard("replay", project.answers, "--set=package.product=c-library", f"--set=target.machine={lab}")
    assert (result.returncode, "tfwizard verify libsample" in result.stdout) == (0, True), result.stdout
    command = copied(store.find(), folder := tmp_path / "there")
    status, proof = there(folder, *command)
    assert (status, proof["outcome"]) == (0, "proven")
    # A C library gives no account of its instruction sets.
    assert [finding["code"] for finding in proof["findings"]] == ["unchecked"]
    renamed = (folder / "libsample").rename(folder / "mine")
    assert there(folder, "verify", "mine/libsample.build.json")[1]["findings"] == proof["findings"]
    (renamed / "notes").touch()
    assert "is not the library that its record describes" in refused(folder, "verify", "mine/")
    (renamed / "libsample.build.json").unlink()
    assert there(folder, "verify", "mine")[1]["outcome"] == "proven"


def test_a_run_keeps_the_machine_after_the_file_has_gone(tmp_path, lab):
    project = StandIn(tmp_path)
    run = project.start(more={"target.machine": str(lab), "bazel.configs": "nope"}, until="configure")
    assert run.wait() == 3
    text = lab.read_text()
    lab.unlink()
    succeeded(resumed(run, force=True))
    assert Path(files.load(run.resolved_path).target.machine).read_text() == text
    result = tfwizard("replay", run.resolved_path, "--set=bazel.configs=")
    assert result.returncode == 0 and "the machine in lab.json" in result.stdout, result.stdout
    assert output_of(store.find(), "wheel").exists()
    assert refusal(project.start(more={"target.machine": str(lab)}, force=True)) == (2, ["bad-input"])


def test_a_result_that_needs_newer_libraries_than_the_target_has_fails():
    build = KeptBuild(
        Path("/out/a b.whl.build.json"),
        BuildRecord(
            run="1", answers={}, tools={}, verify=None, sha256="0", needs={"glibc": "2.34", "libstdcxx": "3.4.21"}
        ),
    )
    enough, too_old = (Unproven(reason="", floor={"GLIBC": glibc, "GLIBCXX": "3.4.28"}) for glibc in ("2.34", "2.31"))
    assert other_machine.left_unproven(build, enough).report["command"] == "tfwizard verify 'a b.whl'"
    proof = other_machine.left_unproven(build, too_old)
    assert (proof.outcome, [finding.code for finding in proof.findings]) == ("failed", ["target-libraries-too-old"])


def test_a_record_with_only_answers_still_says_what_to_expect_and_native_counts_only_on_that_cpu():
    answers = {"gpu.platform": "cuda", "compiler.opt_flags": "-march=native", "compiler.native_cpu": "znver3"}
    record = {"project": "TensorFlow 2.20.0", "answers": answers}
    told = other_machine.of_record(record, "znver3")
    assert (told.expected.version, told.expected.opt_flags, told.extra) == ("2.20", "-march=native", "and-cuda")
    assert other_machine.of_record(record, "haswell").expected.opt_flags is None


@pytest.mark.parametrize("limit", ["--no-deps", "./here", "name @ file:///here"])
def test_a_record_can_name_only_packages_to_pip(limit):
    with pytest.raises(ValueError, match="limits"):
        other_machine.of_record({"answers": {}, "to_prove": {"expected": {}, "limits": [limit]}}, "")
