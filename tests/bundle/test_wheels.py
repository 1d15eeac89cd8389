"""Real pip, against a loopback index."""

import os
import sys
from dataclasses import replace

import pytest

from tests.support.downloading import add_to_index, serving_folder
from tfwizard.answers.model import Answers
from tfwizard.bundle.making.folder import BundleFolder
from tfwizard.bundle.making.private_run import PrivateRun
from tfwizard.bundle.making.wheels import Wheelhouse
from tfwizard.decide.actions import Plan
from tfwizard.machine.detect import detect
from tfwizard.machine.target import Target

pytestmark = pytest.mark.full


def test_a_machine_with_an_older_glibc_gets_wheels_that_it_can_install_and_only_once(tmp_path, monkeypatch):
    target = replace(Target.of(detect()), glibc="2.17", file="node.json")
    old, new = (f"py3-none-{name}_{target.architecture}" for name in ("manylinux2014", "manylinux_2_28"))
    run = PrivateRun(tmp_path / "run", Answers().put("source.path", str(tmp_path)), print, last="fetch", force=False)
    run.plan = Plan(title="", source="", env={}, pinned={}, unset=[], tool_versions={}, steps={})
    folder = BundleFolder(tmp_path / "bundle")
    folder.begin()
    wheelhouse = Wheelhouse(run, folder, "wheels", python=sys.executable, work=tmp_path)
    with serving_folder(tmp_path / "served") as server:
        add_to_index(server, "compiled", "1.0", old)
        add_to_index(server, "compiled", "2.0", new)
        for name, value in {"INDEX_URL": f"{server.url}/simple", "CONFIG_FILE": os.devnull, "FIND_LINKS": ""}.items():
            monkeypatch.setenv(f"PIP_{name}", value)
        wheelhouse.gather(["compiled"], target)
        server.requests.clear()
        wheelhouse.gather(["compiled"], target)
        assert server.requests == []
    assert {file.name for file in wheelhouse.path.iterdir()} == {f"compiled-1.0-{old}.whl", f"compiled-2.0-{new}.whl"}
