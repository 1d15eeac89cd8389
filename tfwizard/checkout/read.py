"""Tell what kind of checkout a folder is, and read it."""

import os
from pathlib import Path

from tfwizard.checkout import bazelrc, common, serving, tensorflow
from tfwizard.checkout.configure_script import read_script
from tfwizard.checkout.features import Checkout, ConfigureScript
from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.system import read_optional

SAMPLE_MARK = "tfwizard_sample"


def is_checkout(path: Path) -> bool:
    has_workspace = any((path / name).is_file() for name in ("WORKSPACE", "WORKSPACE.bazel", "MODULE.bazel"))
    has_script = (path / "configure.py").is_file() or (path / "configure").is_file()
    has_sources = (path / "tensorflow").is_dir() or (path / SAMPLE_MARK).is_dir()
    return (has_workspace and (path / "tensorflow_serving").is_dir()) or (has_script and has_sources)


def enclosing_checkout(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if is_checkout(folder)), None)


def read_tree(path: Path) -> Checkout:
    if os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK):
        raise UsageError(f"{path} cannot be read.", "Name a checkout that you may read.", code=Code.NOT_A_CHECKOUT)
    if not is_checkout(path):
        above = enclosing_checkout(path)
        problem = "is not a checkout of TensorFlow or Serving" if path.exists() else "does not exist"
        remedy = "Name a checkout with --source DIR, or set source.ref to have one cloned."
        raise UsageError(f"{path} {problem}.", f"Use --source {above}." if above else remedy, code=Code.NOT_A_CHECKOUT)
    script = read_script(path)
    if not script or (path / "tensorflow_serving").is_dir():
        return serving.read(path)
    if (path / SAMPLE_MARK).is_dir():
        return _read_sample(path, script)
    version = tensorflow.read_version(path)
    if not version and "PYTHON_BIN_PATH" not in script.variables:
        message = f"{path} has a configure script, but it is not TensorFlow's."
        raise UsageError(message, "Check that the clone is complete, with `git status`.", code=Code.NOT_A_CHECKOUT)
    return tensorflow.read(path, script, version)


def _read_sample(path: Path, script: ConfigureScript) -> Checkout:
    rc_files = (path / ".bazelrc",)
    lines = common.own_lines(path, rc_files)
    return Checkout(
        path=path,
        project="sample",
        title="Sample (not TensorFlow)",
        version="",
        tensorflow="",
        target="//:wheel",
        script=script,
        bazel=common.bazel_need(path, read_optional(script.file)),
        rc_files=rc_files,
        configs=frozenset(bazelrc.defined_configs(lines)),
        config_cpus=common.config_cpus(lines),
        rules=common.rules(path, ""),
        kernel_probe="sample_cuda",
        platforms=("cuda", "none"),
        cuda="asked",
        uses_cudnn=False,
        result_dir="bazel-bin/wheel_house",
        gb_per_job=0.5,
        disk_gb=1,
    )
