"""Serving's plans, on stand-in trees of each era."""

import pytest

from tests.support.machines import planned
from tests.support.serving import DOCKER, SERVERS, serving_tree
from tests.support.trees import write_files
from tfwizard.decide.plan import xla
from tfwizard.errors import UsageError


def plan(tmp_path, version, **answers):
    return planned(serving_tree(tmp_path, version), answers={key.replace("__", "."): it for key, it in answers.items()})


def flags(prepared):
    return prepared.draft.plan.steps["build"][-1].flags


@pytest.mark.parametrize("version", ["1.4", "1.15", "2.8", "2.15", "2.20"])
def test_every_answer_wins_over_the_rc_file(tmp_path, version):
    prepared = plan(tmp_path, version)
    rows = {row.key: row for row in prepared.draft.rows}
    assert {row.status for row in rows.values()} == {"same"}
    assert rows["gpu.capabilities"].effective == ("8.6" if version.startswith("1") else "sm_86,compute_86")
    assert rows["compiler.opt_flags"].effective == "-march=native"
    assert not prepared.draft.predicted
    assert list(prepared.draft.plan.steps) == ["tools", "configure", "fetch", "rehearse", "build", "package"]


def test_fixed_paths_and_tensorrt_are_overruled(tmp_path):
    settings = plan(tmp_path, "2.15").draft.effective
    assert settings.variable("TF_NEED_TENSORRT").value == "0"
    assert settings.assigned("action_env", "CUDA_TOOLKIT_PATH").value == "/usr/local/cuda-12.2"
    assert settings.variable("CLANG_CUDA_COMPILER_PATH").value.endswith("llvm-17/bin/clang")


def test_the_stale_crosstool_is_corrected_by_flag(tmp_path):
    prepared = plan(tmp_path, "1.4", bazel__targets="tensorflow_serving/...")
    assert prepared.draft.effective.last("crosstool_top").value == "@local_config_cuda//crosstool:toolchain"
    assert prepared.draft.plan.steps["build"][-1].targets == ["tensorflow_serving/..."]
    assert "package" in prepared.draft.plan.steps
    assert not [flag for flag in flags(plan(tmp_path / "later", "1.15")) if "crosstool" in flag]


def with_submodule(tmp_path, script):
    write_files(tmp_path, {".gitmodules": "path = tensorflow\n", "tensorflow/configure": script})


def test_the_chosen_python_replaces_each_one_that_the_rc_file_fixes(tmp_path):
    prepared = plan(tmp_path, "1.4", python__build_env=False)
    settings, python = prepared.draft.effective, prepared.resolution.answers.python.path
    assert settings.last("python2_path").value == settings.assigned("define", "PYTHON_BIN_PATH").value == python


def test_the_oldest_bazel_that_reads_variables_from_an_rc_file_gets_them_as_flags(tmp_path):
    write_files(serving_tree(tmp_path, "1.4"), {f"{DOCKER}/Dockerfile.devel": "ENV BAZEL_VERSION 0.4.5\n"})
    assert {row.status for row in planned(tmp_path).draft.rows} == {"same"}


@pytest.mark.parametrize("wanted", [True, False])
def test_a_feature_that_configure_would_leave_in_the_submodule_reaches_the_build(tmp_path, wanted):
    with_submodule(tmp_path, 'echo "$TF_NEED_GCP" > .tf_configure.bazelrc\n')
    prepared = plan(tmp_path, "1.4", configure__TF_NEED_GCP=wanted)
    assert f"--define=with_gcp_support={str(wanted).lower()}" in flags(prepared)
    assert {row.key: row.status for row in prepared.draft.rows}["configure.TF_NEED_GCP"] == "same"


def test_swig_is_needed_where_the_submodule_looks_for_it(tmp_path):
    with_submodule(tmp_path, 'echo "$SWIG_PATH"\n')
    assert "swig" in plan(tmp_path, "1.4").build.tree.programs
    assert "swig" not in plan(tmp_path / "later", "1.15").build.tree.programs


@pytest.mark.parametrize(("release", "capability"), [("2.15", "8.6"), ("2.20", "12.0")])
def test_master_calls_itself_0_0_0_and_is_planned_like_its_last_release(tmp_path, release, capability):
    released = plan(tmp_path, release, gpu__capabilities=capability)
    notes = f"<!-- notes -->\n# Release {release}.0\n# Release 1.12.0\n"
    write_files(tmp_path, {"tensorflow_serving/tools/pip_package/setup.py": "_VERSION = '0.0.0'", "RELEASE.md": notes})
    master = planned(tmp_path, answers={"gpu.capabilities": capability})
    assert master.build.tree.name == "TensorFlow Serving"
    assert flags(master) == flags(released)
    assert [one.code for one in master.findings] == [one.code for one in released.findings]


def test_nvcc_with_downloaded_cuda_goes_through_the_wrapper(tmp_path):
    assert "--action_env=TF_NVCC_CLANG=1" in flags(plan(tmp_path, "2.20", cuda__compiler="nvcc"))


@pytest.mark.parametrize(("version", "edits", "refused"), [("1.15", 0, True), ("2.8", 1, False), ("2.20", 0, False)])
def test_xla_is_added_present_or_refused(tmp_path, version, edits, refused):
    prepared = plan(tmp_path, version, serving__xla_gpu_jit=True)
    diffs = [action.diff for action in prepared.draft.plan.steps["configure"] if action.kind == "edit"]
    assert [f"+        {xla.LINE}" in diff for diff in diffs] == [True] * edits
    assert ("answer-unsupported" in {finding.code for finding in prepared.findings}) == refused
    assert prepared.resolution.answers.serving.xla_gpu_jit != refused


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_xla_edit_can_be_repeated_and_undone(tmp_path, newline):
    before = (serving_tree(tmp_path, "2.8") / SERVERS / "BUILD").read_text().replace("\n", newline)
    after = xla.with_line(before, xla.AFTER, xla.LINE)
    assert after.count(newline) == before.count(newline) + 1
    assert xla.with_line(after, xla.AFTER, xla.LINE) == after
    assert xla.without_line(after, xla.LINE) == before


@pytest.mark.parametrize(("version", "engine"), [("1.15", "docker"), ("2.15", "podman"), ("2.20", "buildah")])
def test_a_container_builds_the_local_tree_and_then_the_runtime_image_from_that(tmp_path, version, engine):
    prepared = plan(tmp_path, version, serving__container=engine, serving__image="my/serving:1")
    steps = prepared.draft.plan.steps
    dockerfile, _, ignored = (action.text for action in steps["tools"])
    assert "WORKDIR /tensorflow-serving\n# The local tree, in place of a download.\nCOPY . .\nARG" in dockerfile
    assert "github" not in dockerfile
    assert "bazel-*" in ignored.split()
    (options,) = (word for word in steps["build"][0].argv if word.startswith("TF_SERVING_BUILD_OPTIONS="))
    assert "--copt=-march=native" in options
    assert "/usr/" not in options
    local = "" if engine == "docker" else "localhost/"
    assert f"TF_SERVING_BUILD_IMAGE={local}my/serving:1-devel" in steps["package"][0].argv
    assert {row.status for row in prepared.draft.rows} == {"same"}


@pytest.mark.parametrize("flag", ["--copt=-DA=$(reboot)", "--copt=-DA=a b", "--copt=*"])
def test_a_flag_that_a_dockerfile_would_split_or_expand_is_refused(tmp_path, flag):
    with pytest.raises(UsageError, match="cannot pass through the Dockerfile"):
        plan(tmp_path, "2.15", serving__container="docker", bazel__flags=[flag])


def test_a_release_without_a_runtime_dockerfile_says_so(tmp_path):
    assert plan(tmp_path, "1.4", serving__container="docker").findings[0].code == "answer-unsupported"
