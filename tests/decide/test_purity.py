"""Deciding looks at no file, process or variable, and each answer follows from its declaration."""

import builtins
import io
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.machines import described, driver_only, planned
from tests.support.serving import serving_tree
from tests.support.trees import tensorflow_tree
from tfwizard.answers.model import SETTINGS
from tfwizard.answers.questions import VARIABLES
from tfwizard.decide.decision import decide


@pytest.mark.parametrize(
    ("make", "version", "answers"),
    [
        (tensorflow_tree, "2.9", {"bazel.disk_cache": "/cache"}),
        (tensorflow_tree, "2.21", {"gpu.platform": "rocm", "cuda.path": "/opt/cuda"}),
        (tensorflow_tree, "2.21", {"package.product": "lite"}),
        (serving_tree, "2.15", {"serving.container": "docker", "serving.xla_gpu_jit": True}),
    ],
)
def test_a_decision_needs_nothing_but_its_facts(tmp_path, monkeypatch, make, version, answers):
    build = described(make(tmp_path, version), answers=answers)
    expected = decide(build)

    def refuse(*arguments, **_):
        raise AssertionError(f"deciding touched {arguments}")

    with monkeypatch.context() as patch:
        for module, names in (
            (os, "stat lstat readlink listdir scandir getcwd open"),
            (io, "open"),
            (builtins, "open"),
        ):
            for name in names.split():
                patch.setattr(module, name, refuse)
        patch.setattr(subprocess, "Popen", refuse)
        patch.setattr(os, "environ", None)
        decision = decide(build)
    assert (decision.draft.plan, decision.findings) == (expected.draft.plan, expected.findings)


@pytest.mark.parametrize("source", ["auto", "installed"])
def test_a_decision_is_the_same_after_the_disk_and_the_environment_change(tmp_path, monkeypatch, source):
    scratch = tmp_path / "scratch"
    answers = {"env.TMPDIR": "${SCRATCH}/t", "tools.source": source}
    build = described(tensorflow_tree(tmp_path / "tf", "2.9"), driver_only(), answers, {"SCRATCH": str(scratch)})
    before = decide(build)

    (scratch / "t").mkdir(parents=True)
    shutil.rmtree(build.tree.path)
    for folder in (before.build.answers.package.output, *(package.folder for package in before.supplies)):
        Path(folder).mkdir(parents=True)
        Path(folder, "ready").touch()
    monkeypatch.chdir(scratch)
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "SCRATCH", "PATH", "CC", "LD_LIBRARY_PATH"):
        monkeypatch.setenv(name, str(scratch / "t"))
    monkeypatch.setenv("TFWIZARD_TOOLS_SOURCE", "conda-forge")
    monkeypatch.setenv("TFWIZARD_BAZEL_SOURCE", "release")

    after = decide(build)
    assert after.draft.plan == before.draft.plan
    assert after.findings == before.findings
    assert after.resolution == before.resolution


def test_each_answer_that_is_left_to_a_rule_applies_to_some_build(tmp_path):
    old = tensorflow_tree(tmp_path / "old", "2.15")
    server = serving_tree(tmp_path / "serving", "2.15")
    everything = {
        "source.ref": "v2.15.0",
        "cuda.tensorrt": True,
        "gpu.saved_capabilities": "8.6",
        "bazel.remote_cache": "grpc://cache.invalid",
        "tools.lock": ["[none]"],
    }
    with_local_python = tensorflow_tree(tmp_path / "older", "2.9")
    builds = [
        (old, everything),
        (with_local_python, {"gpu.platform": "rocm"}),
        (server, {"serving.container": "docker"}),
    ]
    applied = {key for tree, answers in builds for key in planned(tree, answers=answers).resolution.origins}
    forgotten = [key for key, setting in SETTINGS.items() if setting.applies == "rule" and key not in applied]
    assert not forgotten, 'These would never apply. Write a rule, or declare applies="always".'


def test_each_variable_of_an_answer_is_one_that_configure_knows():
    assert {name for setting in SETTINGS.values() for name in (*setting.variables, *setting.switches)} <= set(VARIABLES)


def test_an_answer_that_needs_no_rule_is_kept_and_its_flag_is_passed(tmp_path):
    answers = {"bazel.disk_cache": "/cache", "bazel.remote_cache": "grpc://cache.invalid", "bazel.output_base": "/base"}
    decision = planned(tensorflow_tree(tmp_path), answers=answers)
    assert {key for key, setting in SETTINGS.items() if setting.applies != "rule"} <= set(decision.resolution.origins)
    assert {"--disk_cache=/cache", "--remote_cache=grpc://cache.invalid"} <= set(
        decision.draft.plan.steps["build"][-1].flags
    )


@pytest.mark.parametrize(
    ("version", "flag"), [("2.9", "--local_ram_resources=8192"), ("2.21", "--local_resources=memory=8192")]
)
def test_bazel_is_told_its_memory(tmp_path, version, flag):
    decision = planned(tensorflow_tree(tmp_path, version), answers={"bazel.memory_gb": 8})
    assert flag in decision.draft.plan.steps["build"][-1].flags
