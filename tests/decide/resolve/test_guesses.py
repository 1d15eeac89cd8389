"""What cannot be detected is remembered or said, and never guessed in silence."""

from dataclasses import replace

import pytest

from tests.support.machines import fact, planned, workstation
from tfwizard.answers.validate import build
from tfwizard.machine import facts as f
from tfwizard.system import folders
from tfwizard.workflow import saving
from tfwizard.workflow.asked import Asked
from tfwizard.workflow.session import Session

RUNNER = workstation(nvidia_gpus=fact(), driver=fact())


def problems(decision):
    return {finding.code: finding for finding in decision.findings if finding.severity != "info"}


@pytest.fixture
def saved_on_a_1080(tree):
    machine = workstation(nvidia_gpus=fact(f.Gpu("NVIDIA GeForce GTX 1080", "6.1")))
    return saving.intent(Session.open(Asked(build({"source.path": str(tree("2.21"))})), machine)).flat()


def test_a_machine_with_no_gpu_builds_for_the_card_that_the_answers_were_saved_on(tree, saved_on_a_1080):
    decision = planned(tree("2.21"), RUNNER, saved_on_a_1080)
    assert decision.resolution.answers.gpu.capabilities == ("6.1",)
    assert "saved" in decision.resolution.origins["gpu.capabilities"].reason
    assert "capabilities-unknown" not in problems(decision)


def test_a_machine_with_another_gpu_builds_for_its_own_and_says_so(tree, saved_on_a_1080):
    decision = planned(tree("2.21"), workstation(), saved_on_a_1080)
    assert decision.resolution.answers.gpu.capabilities == ("8.6",)
    assert "6.1" in problems(decision)["gpu-not-covered-by-build"].message


def test_named_capabilities_win_over_the_saved_card(tree, saved_on_a_1080):
    decision = planned(tree("2.21"), RUNNER, saved_on_a_1080 | {"gpu.capabilities": "9.0"})
    assert decision.resolution.answers.gpu.capabilities == ("9.0",)
    assert not problems(decision).keys() & {"gpu-not-covered-by-build", "capabilities-unknown"}


@pytest.mark.parametrize("platform", ["cuda", "rocm"])
def test_guessed_capabilities_are_a_warning_whose_fix_accepts_them(tree, platform):
    decision = planned(tree("2.21"), RUNNER, {"gpu.platform": platform})
    fix = problems(decision)["capabilities-unknown"].fix
    assert fix == {"gpu.capabilities": decision.resolution.answers.gpu.capabilities}
    assert "capabilities-unknown" not in problems(planned(tree("2.21"), RUNNER, {"gpu.platform": platform} | fix))


@pytest.mark.parametrize("version", ["3.1", "2.7", "3.99"])
def test_a_python_that_cannot_be_had_is_named(tree, version):
    decision = planned(tree("2.15"), answers={"python.versions": ["3.10", version], "tools.source": "auto"})
    assert f"Python {version} " in problems(decision)["python-missing"].message


@pytest.mark.parametrize(("folder", "variable"), [("cache", "XDG_CACHE_HOME"), ("venvs", "XDG_DATA_HOME")])
def test_a_disk_that_runs_no_programs_is_seen_by_the_checks(tree, folder, variable):
    disk = f.Disk(str(getattr(folders(), folder)), 800, "ext4", runs_programs=False)
    machine = replace(workstation(), disks=fact(*workstation().disks, disk))
    assert variable in problems(planned(tree("2.21"), machine))["output-unusable"].remedy
