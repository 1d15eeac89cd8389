"""Serving through the worker: real git, a stand-in Bazel, and real buildah."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import program, tfwizard
from tests.support.real import need
from tests.support.repositories import commit_all, git
from tests.support.serving import DOCKER, SERVERS, serving_tree
from tests.support.trees import write_files
from tfwizard.runs import store

BAZEL = f"""case "$*" in *--version*) echo "bazel VERSION"; exit;; *--nobuild*) exit;; esac
mkdir -p bazel-bin/{SERVERS}; cat {SERVERS}/BUILD > bazel-bin/{SERVERS}/tensorflow_model_server"""
OLD_CONFIGURE = """read -p "Please specify the location of python. [Default is none]: " PYTHON_BIN_PATH
[ -n "$TF_NEED_CUDA" ] || read -p "Do you wish to build TensorFlow with GPU support? [y/N] " TF_NEED_CUDA
mkdir -p tools; echo "$PYTHON_BIN_PATH $TF_NEED_CUDA $TF_CUDA_VERSION $CUDA_TOOLKIT_PATH" > tools/bazel.rc
"""


def replay(tmp_path, name, bazel_version, *settings):
    bazel = program(tmp_path / "bazel", BAZEL.replace("VERSION", bazel_version))
    settings = [f"bazel.path={bazel}", f"python.path={sys.executable}", "gpu.capabilities=5.2", *settings]
    result = tfwizard("replay", name, "--source", tmp_path / "tree", "--force", *(f"--set={one}" for one in settings))
    assert result.returncode == 0, result.stdout
    return store.find().state()


def test_a_native_build_delivers_the_edited_server_and_undo_restores_the_tree(tmp_path):
    tree = serving_tree(tmp_path / "tree", "2.15")
    commit_all(tree)
    for _ in range(2):
        state = replay(tmp_path, "serving-gpu-xla-container", "6.4.0", "serving.container=none")
    server = store.latest_output("server", "image")
    assert Path(server["path"]).read_text().count("xla_gpu_jit") == 1
    assert os.access(server["path"], os.X_OK)
    assert (server["gpu"], server["xla_gpu_jit"], server["engine"]) == (True, True, "")
    assert json.loads(Path(state.outputs["server"]["record"]).read_text())["answers"]["serving.xla_gpu_jit"] is True
    assert "Took the line out" in tfwizard("undo", "--source", tree).stdout
    assert git(tree, "status", "--porcelain", "--untracked-files=no") == ""


def test_the_submodule_is_fetched_and_its_configure_sees_the_cuda_variables(tmp_path, monkeypatch):
    commit_all(write_files(tmp_path / "tensorflow", {"configure": OLD_CONFIGURE}))
    upstream = serving_tree(tmp_path / "upstream", "1.4")
    commit_all(upstream)
    git(upstream, "submodule", "add", tmp_path / "tensorflow", "tensorflow")
    commit_all(upstream)
    git(tmp_path, "clone", upstream, "tree")
    (Path.home() / ".gitconfig").write_text('[protocol "file"]\nallow = always\n')
    state = replay(tmp_path, "serving-0.5-cuda7.5", "0.5.4", "cuda.path=/opt/cuda-7.5")
    assert next(iter(state.steps)) == "source"
    assert (tmp_path / "tree/tensorflow/tools/bazel.rc").read_text().split() == [
        sys.executable,
        "1",
        "7.5",
        "/opt/cuda-7.5",
    ]


@pytest.mark.full
def test_the_local_edit_reaches_an_image_built_by_real_buildah(tmp_path, monkeypatch):
    buildah = need(os.getuid() == 0 and shutil.which("buildah"), "buildah, as root")
    storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{tmp_path}/images"\nrunroot = "{tmp_path}/run"\n'
    monkeypatch.setenv(
        "CONTAINERS_STORAGE_CONF", str(write_files(tmp_path, {"storage.conf": storage}) / "storage.conf")
    )
    monkeypatch.setenv("BUILDAH_ISOLATION", "chroot")
    tree = serving_tree(tmp_path / "tree", "2.15")
    # The image has no base, so the shell that RUN needs comes from this machine.
    shell = os.path.realpath("/bin/sh")
    for library in re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", shell], text=True)):
        shutil.copy(library, write_files(tree, {f"base{library}": ""}) / f"base{library}")
    shutil.copy(shell, write_files(tree, {"base/bin/sh": ""}) / "base/bin/sh")
    (tree / "bazel-out").symlink_to("/usr")
    devel = tree / DOCKER / "Dockerfile.devel-gpu"
    devel.write_text(devel.read_text().replace("FROM base", "FROM scratch\nCOPY base /"))
    program(tree / "base/bin/bazel", 'echo "#9 1.2 [3 / 8] Compiling"; echo "$@" > /tensorflow-serving/arguments')
    with (tree / DOCKER / "Dockerfile.gpu").open("a") as runtime:
        runtime.write("FROM scratch\nCOPY --from=build_image /tensorflow-serving /built\n")
    replay(tmp_path, "serving-gpu-xla-container", "6.4.0", "serving.container=buildah")
    container = subprocess.check_output(
        [buildah, "from", "--pull-never", "localhost/my/serving:gpu-xla"], text=True
    ).strip()
    built = Path(subprocess.check_output([buildah, "mount", container], text=True).strip()) / "built"
    assert "xla_gpu_jit" in (built / SERVERS / "BUILD").read_text()
    assert "--repo_env=TF_CUDA_COMPUTE_CAPABILITIES=sm_52,compute_52" in (built / "arguments").read_text()
    assert not (built / "bazel-out").is_symlink()
    assert '"done": 3, "total": 8' in store.find().events_path.read_text()
    assert store.latest_output("image")["engine"] == "buildah"
