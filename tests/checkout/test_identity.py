"""The identity of a source changes with all that is compiled, and with nothing else."""

import os
import shutil

import pytest

from tests.support.repositories import commit_all, git
from tests.support.trees import write_files
from tfwizard.checkout.identity import change_times, identify


@pytest.fixture(params=["git", "archive"])
def root(tmp_path, request):
    folder = write_files(tmp_path / "tree", {"BUILD": "", "core/ops.cc": "ops\n", ".gitignore": "*.o\n"})
    if request.param == "git":
        commit_all(folder)
    return folder


@pytest.mark.parametrize(
    "change",
    [
        lambda root: (root / "core/ops.cc").write_text("OPS\n"),
        lambda root: (root / "core/ops.cc").unlink(),
        lambda root: (root / "core/ops.cc").chmod(0o755),
        lambda root: (root / "core/link.h").symlink_to("ops.cc"),
        lambda root: write_files(root, {"my_op.cc": ""}),
        lambda root: write_files(root, {"new/deep/table.txt": ""}),
        lambda root: write_files(root, {os.fsdecode(b"core/caf\xe9.cc"): ""}),
    ],
    ids=["edited", "deleted", "mode", "link", "added", "new folder", "not UTF-8"],
)
def test_a_change_to_the_source_changes_it(root, change):
    before = identify(root)
    change(root)
    assert not identify(root).is_same(before)


def test_logs_results_venvs_and_caches_do_not(root, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(root / "cache"))
    before = identify(root), change_times(root)
    names = ["out.txt", "answers.toml", "core/build.log", "core/.ops.cc.swp", ".tf_configure.bazelrc", ".idea/a.xml"]
    names += ["venv/pyvenv.cfg", "venv/lib/a.py", "cache/tfwizard/a.h", "cache/bazel/a.h", "actions/cas/00/a"]
    names += ["dist/a.whl", "dist/earlier/1/a.whl", "dist/libtensorflow/c.h", "dist/libtensorflow.build.json"]
    write_files(root, dict.fromkeys(names, "text"))
    (root / "bazel-out").symlink_to("/")
    assert (identify(root), change_times(root)) == before


def test_a_copy_elsewhere_has_the_same_one(root, tmp_path):
    write_files(root, {"core/ops.cc": "edited", "core/new.cc": "new"})
    assert identify(shutil.copytree(root, tmp_path / "copy")) == identify(root)


@pytest.mark.parametrize("root", ["git"], indirect=True)
class TestWithGit:
    def test_staging_changes_nothing_and_the_index_is_not_written(self, root):
        write_files(root, {"core/ops.cc": "edited", "core/new.cc": "new", "new/ignored.o": ""})
        index = (root / ".git/index").read_bytes()
        before = identify(root)
        assert (root / ".git/index").read_bytes() == index
        git(root, "add", "--all")
        assert identify(root) == before

    @pytest.mark.parametrize("hiding", ["--assume-unchanged", "--skip-worktree"])
    def test_an_edit_that_git_status_hides_counts(self, root, hiding):
        git(root, "update-index", hiding, "core/ops.cc")
        assert identify(root).local_changes is None
        (root / "core/ops.cc").write_text("edited")
        assert identify(root).local_changes

    def test_a_file_in_a_submodule_counts(self, root, tmp_path):
        commit_all(write_files(tmp_path / "library", {"code.cc": "1"}))
        git(root, "submodule", "add", str(tmp_path / "library"), "lib")
        commit_all(root)
        seen = [identify(root).local_changes]
        for files in ({"code.cc": "2"}, {"new.cc": ""}):
            write_files(root / "lib", files)
            seen.append(identify(root).local_changes)
        assert seen[0] is None
        assert len(set(seen)) == 3
