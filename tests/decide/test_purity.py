"""Deciding looks at no file, process or variable, and each answer follows from its declaration."""

import builtins
import io
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.machines import described, planned
from tests.support.serving import serving_tree
from tests.support.trees import tensorflow_tree
from tfwizard.answers.model import SETTINGS
from tfwizard.answers.questions import VARIABLES
from tfwizard.decide import resolve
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


def test_an_answer_that_is_left_to_a_rule_has_one():
    rules = "".join(file.read_text() for file in Path(resolve.__file__).parent.glob("*.py"))
    forgotten = [key for key, setting in SETTINGS.items() if setting.applies == "rule" and f'"{key}"' not in rules]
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
