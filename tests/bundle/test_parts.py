"""The parts of a bundle that need no Bazel."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.commands import tfwizard
from tfwizard.bundle.making import wheels
from tfwizard.bundle.making.wheels import read_setup
from tfwizard.machine.detect import detect
from tfwizard.machine.target import Target
from tfwizard.tools import shared_cache
from tfwizard.workflow.demo import copy_sample

SETUP = """
import sys
from setuptools import Command, find_namespace_packages, setup
from setuptools.dist import Distribution

REQUIRED = ["numpy >= 1.23" if sys.version_info >= (3,) else "enum34", None, ["keras ~= 3.0"], []]
setup(packages=find_namespace_packages(), install_requires=REQUIRED, extras_require={"and_cuda": ["nvidia-nccl-cu12"]})
"""


def test_the_requirements_of_a_wheel_are_read_before_it_is_built(tmp_path):
    (tmp_path / "setup.py").write_text(SETUP)
    assert read_setup(tmp_path / "setup.py", sys.executable, "") == ["numpy >= 1.23", "keras ~= 3.0"]
    assert read_setup(tmp_path / "setup.py", sys.executable, "and-cuda")[-1] == "nvidia-nccl-cu12"


def test_a_wheel_fits_a_machine_whose_glibc_is_new_enough():
    target = replace(Target.of(detect()), architecture="x86_64", glibc="2.17")
    tags = {"any": True, "manylinux2014_x86_64": True, "manylinux_2_28_x86_64": False, "manylinux2014_aarch64": False}
    assert {tag: wheels.is_installable_on(Path(f"numpy-2.0-py3-none-{tag}.whl"), target) for tag in tags} == tags


def test_a_shared_caches_folders_are_as_open_as_the_cache(tmp_path):
    tmp_path.chmod(0o2775)
    shared_cache.prepare(tmp_path)
    assert {folder.stat().st_mode & 0o7777 for folder in tmp_path.rglob("*")} == {0o2775}


@pytest.mark.parametrize(("output", "words"), [("mine", "neither empty nor a bundle"), ("sample/in", "inside the")])
def test_a_folder_of_the_users_is_never_filled(tmp_path, output, words):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/answers.toml").write_text("# mine")
    sample = copy_sample(tmp_path / "sample")
    result = tfwizard("bundle", tmp_path / "mine/answers.toml", "--source", sample, "-o", tmp_path / output)
    assert result.returncode == 2 and words in result.stderr
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["# mine"]
