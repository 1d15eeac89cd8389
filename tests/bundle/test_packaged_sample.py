"""Bundles of the sample as it is packaged, for which real Bazel downloads nothing."""

import os
import shutil
from types import SimpleNamespace

import pytest

from tests.support.commands import tfwizard
from tests.support.real import bazel_bin
from tfwizard.bundle import checks
from tfwizard.bundle.manifest import read_bundle
from tfwizard.workflow.demo import copy_sample

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("sample bundles")]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("sample-bundle")
    env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    env |= {"HOME": str(root / "home"), "TFWIZARD_TOOLS_SOURCE": "installed"}
    (root / "answers.toml").write_text(f'[gpu]\nplatform = "none"\n[bazel]\npath = "{bazel_bin("7.7.1")}/bazel"\n')

    def bundle(source, folder, *options):
        return tfwizard("bundle", root / "answers.toml", "--source", source, "-o", folder, *options, env=env)

    result = bundle(copy_sample(root / "sample"), root / "bundle")
    assert result.returncode == 0, result.stdout + result.stderr
    return SimpleNamespace(bundle=bundle, folder=root / "bundle")


def test_a_build_that_downloads_nothing_is_bundled(made):
    bundle = read_bundle(made.folder)
    assert (bundle.entries("bazel"), list(checks.damage(bundle))) == ([], [])


def test_a_second_bundle_that_fails_leaves_the_first_whole(made, tmp_path):
    folder, source = shutil.copytree(made.folder, tmp_path / "bundle"), copy_sample(tmp_path / "sample")
    (source / "BUILD").write_text("broken(")
    assert made.bundle(source, folder).returncode == 1
    assert read_bundle(folder).manifest == read_bundle(made.folder).manifest
    assert list(checks.damage(read_bundle(folder))) == []


def test_a_bundle_of_another_project_is_not_replaced_unasked(made, tmp_path):
    folder = shutil.copytree(made.folder, tmp_path / "bundle")
    manifest, title = folder / "manifest.json", read_bundle(folder).manifest.source.title
    manifest.write_text(other := manifest.read_text().replace(title, "TensorFlow 2.19.0"))
    result = made.bundle(copy_sample(tmp_path / "sample"), folder)
    assert (result.returncode, "--force" in result.stderr, manifest.read_text()) == (2, True, other)
