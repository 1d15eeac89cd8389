"""A run does not depend on what it has no need of: pip's index, or the installed files of tfwizard."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tfwizard
from tests.support.commands import wait_for
from tests.support.machines import planned
from tests.support.stand_in import StandIn, resumed, succeeded
from tests.support.trees import tensorflow_tree
from tfwizard.decide.actions import Plan
from tfwizard.runs import store


@pytest.mark.parametrize(
    ("options", "exit_code"), [({"until": "build"}, 0), ({"force": True}, 0), ({}, 1)], ids=["build", "forced", "whole"]
)
def test_pip_is_asked_for_nvidias_packages_only_by_a_run_that_will_install_them(tmp_path, options, exit_code):
    cuda = planned(tensorflow_tree(tmp_path / "tf")).draft.plan
    asking = [action for action in cuda.steps["fetch"] if "--dry-run" in getattr(action, "argv", ())]
    project = StandIn(tmp_path)
    (tmp_path / "bazel-fails").touch()
    run = project.start(**options)
    assert run.wait() == 1
    (tmp_path / "bazel-fails").unlink()
    plan = Plan.model_validate_json(run.plan_path.read_text())
    plan.steps["build"].insert(0, asking[0].model_copy(update={"argv": ["false"]}))
    run.plan_path.write_text(plan.model_dump_json())
    assert resumed(run).wait() == exit_code


def test_a_run_ends_well_though_tfwizard_is_replaced_while_it_builds(tmp_path):
    installed = shutil.copytree(Path(tfwizard.__file__).parent, tmp_path / "site/tfwizard")
    project = StandIn(tmp_path)
    (tmp_path / "bazel-waits").touch()
    command = [sys.executable, "-P", "-m", "tfwizard", "replay", project.answers, "--detach"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(installed.parent)}, check=True)
    wait_for((tmp_path / "bazel-pid").exists)
    shutil.rmtree(installed)
    (tmp_path / "bazel-waits").unlink()
    succeeded(store.find())
