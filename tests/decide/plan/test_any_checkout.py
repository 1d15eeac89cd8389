"""Each answer reaches real Bazel through a checkout's own configure script and rc files.

TFWIZARD_CHECKOUTS names real checkouts, parted by colons. Without it, stand-in trees are taken. A checkout is only
read: configure runs in a folder of links to it, and Bazel in a workspace that holds nothing but its rc files.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import program, tfwizard
from tests.support.real import bazel_bin, need
from tests.support.trees import tensorflow_tree, write_files
from tfwizard.checkout import bazelrc
from tfwizard.checkout.read import read_tree
from tfwizard.decide.actions import Plan
from tfwizard.decide.plan.effective import READERS
from tfwizard.decide.release import with_tables
from tfwizard.runs import store

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("any-checkout")]

CHECKOUTS = [path for path in os.environ.get("TFWIZARD_CHECKOUTS", "").split(":") if path] or ["2.15", "2.21"]
CUDA = ["gpu.platform=cuda", "gpu.capabilities=8.6", "cuda.path={toolkit}", "cuda.cudnn_path={toolkit}"]
BUILDS = {
    "cpu": ["gpu.platform=none", "compiler.path={gcc}"],
    "clang": [*CUDA, "cuda.compiler=clang", "compiler.path={clang}"],
    "nvcc": [*CUDA, "cuda.compiler=nvcc"],
    "rocm": ["gpu.platform=rocm", "gpu.capabilities=gfx90a", "rocm.path={toolkit}"],
}
# The rule fails, so Bazel runs it anew each time and needs no other repository.
WORKSPACE = {
    "WORKSPACE": 'load("//:show.bzl", "show")\nshow(name = "show")\nload("@show//:x.bzl", "x")\n',
    "BUILD": "",
    "show.bzl": 'def _show(ctx):\n    fail("SEEN" + json.encode(ctx.os.environ))\nshow = repository_rule(_show)\n',
}
#: Flags that a repository defines. Bazel cannot parse them without it, so the evaluator alone reads those.
STARLARK_FLAG = re.compile(r"--(?:no)?(?:@|//|flag_alias=|define_ml)\S*")


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory):
    """What configure looks for in CUDA 12.2, cuDNN 8.9 and ROCm."""
    folder = tmp_path_factory.mktemp("toolkit")
    files = {
        "include/cuda.h": "#define CUDA_VERSION 12020\n",
        "nvvm/libdevice/libdevice.10.bc": "",
        "include/nvml.h": "",
        ".info/version": "6.1.0",
    }
    files["include/cudnn_version.h"] = "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 9\n#define CUDNN_PATCHLEVEL 4\n"
    for header in ("cublas_api", "cusolver_common", "curand", "cufft", "cusparse", "cupti"):
        name = header.partition("_")[0].upper()
        files[f"include/{header}.h"] = "".join(
            f"#define {name}_VER_{part} 12\n" for part in ("MAJOR", "MINOR", "PATCH")
        )
    for name in ("cudart", "cublas", "cusolver", "curand", "cufft", "cusparse", "cupti", "cudnn"):
        files |= {f"lib64/lib{name}.so{version}": "" for version in ("", ".12", ".12.2", ".8")}
    program(folder / "bin/nvcc", "echo Cuda compilation tools, release 12.2, V12.2.140")
    return write_files(folder, files)


@pytest.fixture(scope="module")
def bazel(tmp_path_factory):
    workspace = write_files(tmp_path_factory.mktemp("workspace"), WORKSPACE)
    argv = [bazel_bin("7.7.1") / "bazel", f"--output_base={workspace}-base", "--nosystem_rc", "--nohome_rc"]
    yield workspace, argv
    subprocess.run([*argv, "--ignore_all_rc_files", "shutdown"], cwd=workspace, capture_output=True)


def linked_copy(checkout, folder):
    """Links to the checkout's folders, and copies of all that configure may write."""
    folder.mkdir()
    for entry in checkout.iterdir():
        if entry.name == "tools":
            shutil.copytree(entry, folder / entry.name, symlinks=True)
        elif entry.is_file():
            shutil.copyfile(entry, folder / entry.name)
        elif entry.name != ".git" and not entry.name.startswith("bazel-"):
            (folder / entry.name).symlink_to(entry)
    return folder


def seen_by_bazel(bazel, tree, plan):
    workspace, argv = bazel
    for name in (".bazelrc", ".tf_configure.bazelrc"):
        (workspace / name).write_text(STARLARK_FLAG.sub("--define=left=out", (tree / name).read_text()))
    flags = [flag for flag in plan.steps["build"][-1].flags if not STARLARK_FLAG.match(flag)]
    events = workspace / "events.json"
    command = [*argv, "build", "--noenable_bzlmod", f"--build_event_json_file={events}", *flags, "//:all"]
    done = subprocess.run(
        command, cwd=workspace, env=plan.environment({"HOME": str(workspace)}), capture_output=True, text=True
    )
    seen = re.search(r"SEEN(\{.*\})", done.stderr)
    assert seen, done.stderr
    parsed = next(event for event in map(json.loads, events.read_text().splitlines()) if "optionsParsed" in event)
    options = list(bazelrc.options_in(parsed["optionsParsed"]["cmdLine"]))
    configs = [option.value for option in options if option.name == "config"]
    # Without the options that set variables, so that only what the rule saw can count.
    options = [option for option in options if not option.name.endswith("_env")]
    return bazelrc.Effective(options, configs, client_env=json.loads(seen[1]))


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("checkout", CHECKOUTS, ids=os.path.basename)
def test_every_answer_reaches_bazel(checkout, build, toolkit, bazel, tmp_path, record_property):
    source = Path(checkout) if "/" in checkout else tensorflow_tree(tmp_path / "stand-in", checkout)
    tree = with_tables(read_tree(source))
    assert not tree.script.wipes_cache and tree.script.file.suffix == ".py", "its script would write in the checkout"
    copy = linked_copy(source, tmp_path / "copy")
    version = program(tmp_path / "bazel", f"echo bazel {tree.bazel.wanted}; echo Build label: {tree.bazel.wanted}")
    places = {"toolkit": toolkit, "gcc": shutil.which("gcc"), "clang": need(shutil.which("clang-16"), "clang 16")}
    settings = [f"bazel.path={version}", f"python.path={sys.executable}", "tools.source=installed", *BUILDS[build]]
    arguments = [f"--set={setting.format(**places)}" for setting in settings]
    result = tfwizard("replay", "cpu-native", "--source", copy, "--until=configure", "--force", *arguments)
    assert result.returncode == 0, result.stdout
    plan = Plan.model_validate_json(store.find().plan_path.read_bytes())
    seen = seen_by_bazel(bazel, copy, plan)
    expectations = plan.steps["configure"][-1].expectations
    expectations = [item for item in expectations if item.reader != "cuda-compiler" and not item.name.startswith("@")]
    lost = []
    for expectation in expectations:
        read, same = READERS[expectation.reader]
        value = (read(seen, expectation) or bazelrc.Option("", "", "")).value
        asked = os.path.realpath(expectation.asked) if expectation.key == "compiler.path" else expectation.asked
        lost += [] if same(asked, value) else [(expectation.label, asked, value)]
    record_property("answers", len(expectations))
    assert (lost, len(expectations) >= 4) == ([], True)
