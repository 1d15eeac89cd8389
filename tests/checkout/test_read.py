from dataclasses import replace

import pytest

from tests.checkout.old_trees import SHELL, old_tree
from tests.support.machines import planned
from tests.support.trees import tensorflow_tree, write_files
from tfwizard.checkout.read import read_tree
from tfwizard.decide.release import with_tables
from tfwizard.errors import UsageError


@pytest.mark.parametrize(
    ("version", "bazel", "cuda", "tensorrt", "python", "own_compiler", "target"),
    [
        ("2.9", "4.2.2 to 5.x", "searched", True, "", False, "build_pip_package"),
        ("2.15", "6.1.0", "searched", True, "TF_PYTHON_VERSION", False, "build_pip_package"),
        ("2.17", "6.5.0", "searched", True, "TF_PYTHON_VERSION", False, "wheel"),
        ("2.19", "6.5.0", "hermetic", False, "HERMETIC_PYTHON_VERSION", False, "wheel"),
        ("2.21", "7.4.1", "hermetic", False, "HERMETIC_PYTHON_VERSION", True, "wheel"),
    ],
)
def test_each_era(tmp_path, version, bazel, cuda, tensorrt, python, own_compiler, target):
    tree = read_tree(tensorflow_tree(tmp_path, version))
    assert (tree.version, str(tree.bazel), tree.cuda, tree.tensorrt) == (f"{version}.0", bazel, cuda, tensorrt)
    assert (tree.python_variable, tree.hermetic_compiler) == (python, own_compiler)
    assert tree.target.endswith(f":{target}") and bool(tree.packer) == (target != "wheel")


def test_the_rules_of_each_part_are_read_so_that_a_new_library_needs_no_new_fact(tmp_path):
    write_files(tensorflow_tree(tmp_path), {"tensorflow/java/BUILD": 'cc_binary(\n    name = "jni",\n)\n'})
    assert "//tensorflow/java:jni" in read_tree(tmp_path).rules


def test_the_shell_script_of_0_11_wipes_and_edits(tmp_path):
    tree = read_tree(old_tree(tmp_path, "0.11"))
    assert (tree.cuda, tree.platforms, tree.cuda_compilers) == ("asked", ("cuda", "none"), ("nvcc",))
    assert tree.script.wipes_cache and tree.script.result == tmp_path / "tools/bazel.rc"
    assert [tmp_path / name in tree.script.touches for name in tree.script.edits_tracked] == [True]


@pytest.mark.parametrize("files", [{}, {".bazelversion": "0.4.2\n"}], ids=["no-pin", "stale-pin"])
def test_the_wanted_bazel_is_one_that_the_script_accepts(tmp_path, files):
    write_files(old_tree(tmp_path, "0.11"), {"configure": SHELL + "MIN_BAZEL_VERSION=0.4.5\n"} | files)
    assert with_tables(read_tree(tmp_path)).bazel.wanted == "0.4.5"


def test_only_questions_that_the_script_can_reach_on_linux_count(tmp_path):
    variables = read_tree(old_tree(tmp_path, "1.12")).script.variables
    assert "TF_NEED_AWS" in variables and not {"TF_NEED_KAFKA", "TF_OVERRIDE_EIGEN_STRONG_INLINE"} & variables


@pytest.mark.parametrize("version", ["2.9", "2.21"])
def test_crlf_and_no_execute_bits_change_nothing(tmp_path, version):
    before = read_tree(tensorflow_tree(tmp_path, version))
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
        path.chmod(0o644)
    assert read_tree(tmp_path) == before
    assert planned(tmp_path).draft.plan.steps["configure"][0].argv == ["/usr/bin/python3", "configure.py"]


def test_a_fork_is_read_by_its_files_and_not_by_its_number(tmp_path):
    upstream = read_tree(tensorflow_tree(tmp_path, "2.21"))
    write_files(tmp_path, {"tensorflow/tf_version.bzl": 'TF_VERSION = "2.9.0-musa"\n'})
    assert read_tree(tmp_path) == replace(upstream, version="2.9.0", tensorflow="2.9.0")


def test_a_script_that_this_python_cannot_parse_is_still_read(tmp_path):
    tree = read_tree(tensorflow_tree(tmp_path, "2.9", extra_script="print 'TF_NEED_MUSA'\n"))
    assert {"TF_NEED_MUSA", "TF_NEED_CUDA"} <= tree.script.variables


def test_what_an_earlier_configure_wrote_is_not_taken_for_the_trees_own(tmp_path):
    before = read_tree(tensorflow_tree(tmp_path, "2.21"))
    stale = "build:cuda --repo_env HERMETIC_CUDA_VERSION=11.8.0\nbuild --config=clang_local\n"
    assert read_tree(write_files(tmp_path, {".tf_configure.bazelrc": stale, ".bazelrc.user": stale})) == before


@pytest.mark.parametrize("version", ["2.30", "3.0"])
def test_a_release_newer_than_the_tables_gets_a_warning_and_a_plan(tmp_path, version):
    prepared = planned(tensorflow_tree(tmp_path, version))
    severities = {finding.code: finding.severity for finding in prepared.findings}
    assert severities["release-unknown"] == "warning" and "error" not in severities.values()
    assert {row.status for row in prepared.draft.rows} == {"same"}


@pytest.mark.parametrize(
    ("folder", "words"),
    [("absent", "does not exist"), (".", "is not a checkout"), ("tf/WORKSPACE", "--source"), ("tf/tensorflow", "/tf.")],
)
def test_what_is_no_checkout_says_so(tmp_path, folder, words):
    tensorflow_tree(tmp_path / "tf")
    with pytest.raises(UsageError, match=words) as error:
        read_tree(tmp_path / folder)
    assert error.value.code == "not-a-checkout"


def test_another_projects_configure_is_not_taken_for_tensorflows(tmp_path):
    write_files(tmp_path, {"configure": "echo checking for gcc\n", "tensorflow/notes": ""})
    with pytest.raises(UsageError, match="not TensorFlow's"):
        read_tree(tmp_path)
