"""What goes into the venv beside the wheel, and how the wheel is made."""

import pytest

from tests.checkout.old_trees import old_tree
from tests.decide.plan.helpers import CPU, WITH_NVCC, context_for, plan
from tests.support.commands import program
from tests.support.trees import PIP, tensorflow_tree, write_files
from tfwizard.answers import files
from tfwizard.checkout.read import read_tree
from tfwizard.decide.release import with_tables
from tfwizard.worker import package

CUDNN, RUNTIME = "nvidia-cudnn-cu12", "nvidia-cuda-runtime-cu12"


def no_older(cuda):
    return [
        f"nvidia-{name}-cu12>={cuda}" for name in ("cuda-runtime", "cuda-nvcc", "cuda-nvrtc", "nvjitlink", "cublas")
    ]


@pytest.mark.parametrize(
    ("version", "answers", "extra", "beside"),
    [
        ("2.19", {}, "and-cuda", [f"{CUDNN}>=9.3,<10"]),
        ("2.19", {"cuda.cudnn_version": "9.5.1"}, "", [RUNTIME, f"{CUDNN}>=9.5,<10"]),
        ("2.19", {"cuda.version": "12.6.3"}, "", [RUNTIME, *no_older("12.6"), f"{CUDNN}>=9.3,<10"]),
        ("2.21", {"gpu.capabilities": "12.0"}, "and-cuda", [*no_older("12.8"), f"{CUDNN}>=9.7,<10"]),
        ("2.21", {"cuda.cudnn_version": "8.9.7.29"}, "", [RUNTIME, f"{CUDNN}>=8.9,<9"]),
        ("2.21", {"cuda.version": "13.0.0"}, "", []),
        (
            "2.22",
            {"cuda.version": "13.0.0", "cuda.cudnn_version": "9.12.0"},
            "and-cuda",
            ["nvidia-cudnn-cu13>=9.12,<10"],
        ),
        ("2.15", {}, "", ["numpy<2"]),
        ("2.9", {}, "", ["numpy<2", "protobuf<3.21"]),
    ],
)
def test_the_install_brings_libraries_that_the_wheel_can_load(tmp_path, version, answers, extra, beside):
    (install,) = plan(tensorflow_tree(tmp_path, version), WITH_NVCC | answers).draft.plan.steps["install"]
    assert (install.extra, install.limits) == (extra, beside)


@pytest.mark.parametrize(
    ("declared", "wanted"),
    [(">= 1.13.3", ">=1.13.3,<1.19"), (">= 1.16.0, < 2.0", ">=1.16.0,<2.0,<1.19"), ("~= 1.18.2", "~=1.18.2")],
)
def test_an_old_release_builds_against_a_numpy_that_it_can_compile(tmp_path, declared, wanted):
    write_files(old_tree(tmp_path, "1.12"), {f"{PIP}/setup.py": f"_VERSION = '1.12.0'\n    'numpy {declared}',\n"})
    assert with_tables(read_tree(tmp_path)).requirements[0] == f"numpy{wanted}"


@pytest.mark.parametrize(("command", "needed"), [("xxd -i", True), ("$(location @xxd//:xxd) -i", False)])
def test_xxd_is_needed_unless_the_tree_builds_its_own(tmp_path, command, needed):
    write_files(tensorflow_tree(tmp_path), {"third_party/xla/xla/util/build_defs.bzl": command})
    assert ("xxd" in read_tree(tmp_path).programs) == needed


def test_a_packer_that_splits_its_argument_still_fills_a_folder_with_a_space(tmp_path):
    tree, output = tensorflow_tree(tmp_path / "tf", "2.15"), tmp_path / "my wheels"
    program(tree / f"bazel-bin/{PIP}/build_pip_package", 'set -- $1; mkdir -p "$1"; touch "$1/new.whl"')
    prepared = plan(tree, CPU | {"package.output": str(output)})
    context = context_for(prepared)
    files.save(prepared.resolution.answers, context.run.resolved_path)
    package.collect(context, *context.plan.steps["package"])
    assert sorted(path.name for path in output.iterdir()) == ["new.whl", "new.whl.build.json"]
