"""`check` and `replay` on this machine, with its real compilers."""

import json
import os
import shutil
import sys

import pytest

from tests.support.commands import program, tfwizard
from tests.support.real import need, nvcc_13
from tfwizard.workflow.demo import copy_sample


@pytest.fixture
def run(tmp_path):
    """Run a command on the sample, with a stand-in Bazel."""
    need(shutil.which("g++"), "g++")
    sample = copy_sample(tmp_path / "sample")
    bazel = program(tmp_path / "bin/bazel", f"echo bazel {(sample / '.bazelversion').read_text()}")
    (tmp_path / "a.toml").write_text(
        f'[source]\npath = "{sample}"\n[bazel]\npath = "{bazel}"\n[python]\npath = "{sys.executable}"\n'
    )

    def run(command, *arguments, **answers):
        answers = {"gpu_platform": "none", "compiler_path": "gcc", **answers}
        settings = [f"--set={key.replace('_', '.', 1)}={value}" for key, value in answers.items()]
        return tfwizard(command, tmp_path / "a.toml", *arguments, *settings)

    return run


def for_cuda(capability):
    toolkit = need(nvcc_13(), "nvcc 13")
    return {"gpu_platform": "cuda", "gpu_capabilities": capability, "cuda_compiler": "nvcc", "cuda_path": toolkit}


def with_gcc_11(flags):
    return {"compiler_path": need(shutil.which("gcc-11"), "gcc 11"), "compiler_opt_flags": flags}


@pytest.mark.parametrize(
    ("answers", "code"),
    [
        (lambda: {"compiler_opt_flags": "-march=natve"}, "cpu-flag-breaks-compile"),
        pytest.param(lambda: with_gcc_11("-march=znver4"), "cpu-flag-breaks-compile", marks=pytest.mark.full),
        pytest.param(lambda: for_cuda("6.0"), "gpu-arch-unsupported-by-compiler", marks=pytest.mark.full),
    ],
)
@pytest.mark.worker
def test_a_certain_failure_stops_replay_before_configure(run, tmp_path, answers, code):
    before = set(os.listdir(tmp_path / "sample"))
    result = run("replay", "--until", "configure", **answers())
    assert result.returncode == 3 and code in result.stdout + result.stderr
    assert set(os.listdir(tmp_path / "sample")) == before


@pytest.mark.parametrize(
    ("answers", "says"),
    [
        (dict, "compiled, linked and ran"),
        pytest.param(
            lambda: {"compiler_path": need(shutil.which("clang-16"), "clang 16")}, "clang 16", marks=pytest.mark.full
        ),
        pytest.param(lambda: for_cuda("7.5,8.0,9.0,12.0"), "compiled with CUDA 13", marks=pytest.mark.full),
    ],
)
def test_sound_answers_pass(run, answers, says):
    result = run("check", "--json", **answers())
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (0, True)
    assert any(says in one["message"] for one in report["findings"])
    assert report["unchecked"] == [one["message"] for one in report["findings"] if one["code"] == "unchecked"]


def test_check_prints_the_error_first_with_the_option_that_cures_it(run):
    result = run("check", compiler_opt_flags="-march=natve")
    assert result.returncode == 3 and result.stdout.startswith("✗ error  cpu-flag-breaks-compile")
    assert "--set compiler.opt_flags=" in result.stdout


def test_the_home_folder_is_not_taken_for_a_checkout(private_home):
    report = json.loads(tfwizard("check", "--json", cwd=private_home).stdout)
    assert "output-unusable" not in {one["code"] for one in report["findings"]}
    assert any("not here yet" in line for line in report["unchecked"])
