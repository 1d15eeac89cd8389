"""The source that a bundle carries is the one that a build here would compile, without secrets."""

import pytest

from tests.support.repositories import commit_all, git
from tests.support.trees import write_files
from tfwizard.bundle import source_pack
from tfwizard.bundle.making import source
from tfwizard.checkout import ledger, patch_checks
from tfwizard.errors import BlockedError


def unpacked(checkout, tmp_path, name="copy"):
    """The commit, its pack, and the files that another machine gets from that."""
    commit, copy, pack = source.commit_of(checkout, tmp_path / "scratch"), tmp_path / name, tmp_path / f"{name}.pack"
    with pack.open("wb") as file:
        source_pack.write(commit.repository, commit.id, file)
    copy.mkdir()
    git(copy, "init", "--quiet")
    source_pack.read(pack, commit.id, copy)
    git(copy, "checkout", "--quiet", commit.id)
    git(copy, "fsck")
    return commit.id, pack.read_bytes(), {name: (copy / name).read_text() for name in git(copy, "ls-files").split()}


@pytest.fixture
def checkout(tmp_path):
    (folder := tmp_path / "checkout").mkdir()
    (folder / "kept.cc").write_text("first")
    (folder / "gone.cc").write_text("first")
    return folder


def test_a_clean_checkout_keeps_its_commit_without_its_history_however_git_stores_it(checkout, tmp_path):
    commit_all(checkout)
    (checkout / "gone.cc").unlink()
    head = commit_all(checkout)
    loose = unpacked(checkout, tmp_path)
    git(checkout, "gc", "--quiet", "--aggressive")
    assert unpacked(checkout, tmp_path, "again") == loose == (head, loose[1], {"kept.cc": "first"})


def test_changes_and_submodules_are_bundled_and_untracked_files_are_named(checkout, tmp_path):
    (library := tmp_path / "library").mkdir()
    (library / "code").write_text("library")
    commit_all(library)
    commit_all(checkout)
    git(checkout, "submodule", "add", "--quiet", str(library), "library")
    (checkout / "kept.cc").write_text("edited")
    (checkout / "gone.cc").unlink()
    (checkout / "token").write_text("mine")
    status = git(checkout, "status", "--porcelain")
    _, _, files = unpacked(checkout, tmp_path)
    assert files.keys() == {".gitmodules", "kept.cc", "library/code"} and files["kept.cc"] == "edited"
    assert source.left_out(checkout) == ["token"]
    assert git(checkout, "status", "--porcelain") == status


def test_a_folder_without_git_always_gives_the_same_commit_and_leaves_out_what_builds_wrote(checkout, tmp_path):
    (checkout / ".gitignore").write_text("kept.cc\n")
    first = unpacked(checkout, tmp_path)
    (checkout / ".tf_configure.bazelrc").write_text("build --action_env TOKEN=secret")
    (checkout / "bazel-bin").symlink_to(tmp_path)
    assert unpacked(checkout, tmp_path, "again") == first
    assert first[2].keys() == {".gitignore", "kept.cc", "gone.cc"}


@pytest.mark.parametrize("has_git", [True, False])
def test_an_earlier_runs_patches_are_out_and_untracked_source_is_in(checkout, tmp_path, has_git):
    write_files(checkout, {"core/ops.cc": "a\nb\n"})
    if has_git:
        commit_all(checkout)
    patch = tmp_path / "old.patch"
    changed = "--- a/core/ops.cc\n+++ b/core/ops.cc\n@@ -1,2 +1,2 @@\n-a\n+A\n b\n"
    patch.write_text(changed + "--- /dev/null\n+++ b/core/new.cc\n@@ -0,0 +1 @@\n+new\n")
    ledger.carry_out(checkout, patch_checks.work_out(checkout, [str(patch)]))
    own = {"kept.cc": "edited", "core/my_op.cc": "call(pad_token=word)"}
    write_files(checkout, own)
    expected = own | {"gone.cc": "first", "core/ops.cc": "a\nb\n"}
    assert unpacked(checkout, tmp_path)[2] == expected


@pytest.mark.parametrize("has_git", [True, False])
def test_credentials_and_answer_files_are_left_out_and_named(checkout, tmp_path, has_git):
    if has_git:
        commit_all(checkout)
    private = {".env": "A=1", "core/.netrc": "machine m password p", "mine.toml": 'url = "https://me:hunter2@host/"'}
    write_files(checkout, private)
    assert unpacked(checkout, tmp_path)[2].keys() == {"kept.cc", "gone.cc"}
    assert sorted(source.left_out(checkout)) == sorted(private)


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize(
    ("name", "line"),
    [
        (".bazelrc", "build --remote_header='Authorization=Bearer hunter2'"),
        ("WORKSPACE", 'http_archive(urls = ["https://me:hunter2@host/a.zip"])'),
        ("tools/mine.toml", 'MY_TOKEN = "hunter2"'),
    ],
)
def test_a_secret_in_a_source_file_is_refused_and_not_shown(checkout, tmp_path, has_git, name, line):
    write_files(checkout, {".bazelrc": "# first\n", "WORKSPACE": "# first\n"})
    if has_git:
        commit_all(checkout)
    write_files(checkout, {name: f"# first\n{line}\n"})
    with pytest.raises(BlockedError, match=f"Line 2 of .*{name} holds a secret") as raised:
        source.commit_of(checkout, tmp_path / "scratch")
    assert "hunter2" not in str(raised.value)


def test_a_file_that_a_partial_clone_lacks_is_taken_from_the_disk(checkout, tmp_path):
    (checkout / "kept.cc").write_text("large")
    commit_all(checkout)
    blob = git(checkout, "rev-parse", "HEAD:kept.cc")
    (checkout / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert unpacked(checkout, tmp_path)[2] == {"kept.cc": "large", "gone.cc": "first"}
