"""The source step, with real git."""

import json
import os

import pytest

import tfwizard
from tests.support.commands import tfwizard as command
from tests.support.machines import fact, workstation
from tests.support.repositories import commit_all, git
from tests.support.trees import tensorflow_tree, write_files
from tfwizard.answers import files
from tfwizard.checkout.git import cloning_mark
from tfwizard.machine.facts import Driver, Python
from tfwizard.results.rescue import rescued_dir
from tfwizard.runs import locks, store
from tfwizard.workflow import releases
from tfwizard.workflow.asked import Asked
from tfwizard.workflow.session import Session


@pytest.fixture
def upstream(tmp_path):
    folder = tensorflow_tree(tmp_path / "upstream", "2.19")
    commit_all(folder, "v2.19.0")
    commit_all(folder, "v2.19.1")
    commit_all(tensorflow_tree(folder, "2.21"), "v2.21.0")
    git(folder, "tag", "v2.22.0-rc0")
    return folder


def fetch(folder, upstream, ref, *patches, force=False):
    settings = {"source.url": upstream.as_uri(), "source.ref": ref, "source.patches": list(map(str, patches))}
    run = tfwizard.start(source=folder, settings=settings, until="source", force=force)
    run.wait()
    return run.state()


def codes(state):
    return [finding.code for finding in state.findings]


def test_a_clone_is_shallow_and_a_clean_one_can_be_switched(tmp_path, upstream):
    folder = tmp_path / "new folder"
    assert fetch(folder, upstream, "v2.19.1").status == "succeeded"
    assert git(folder, "rev-list", "--count", "HEAD") == "1"
    assert not fetch(folder, upstream, "v2.19.1").steps
    assert fetch(folder, upstream, "v2.21.0").status == "succeeded"
    assert git(folder, "rev-parse", "HEAD") == git(upstream, "rev-parse", "v2.21.0")


def test_a_checkout_with_changes_is_never_switched(tmp_path, upstream):
    folder = tmp_path / "mine"
    git(tmp_path, "clone", "--quiet", upstream, folder)
    (folder / ".bazelrc").write_text("# mine\n")
    state = fetch(folder, upstream, "v2.19.0")
    assert (state.exit_code, state.failure[0].code) == (3, "checkout-has-changes")
    assert (folder / ".bazelrc").read_text() == "# mine\n"


def test_check_foresees_what_the_source_step_would_do(tmp_path, upstream):
    def first_code(folder, ref):
        findings = tfwizard.check(source=folder, settings={"source.ref": ref, "gpu.platform": "none"})
        return next(finding.code for finding in findings if finding.key.startswith("source."))

    git(tmp_path, "clone", "--quiet", upstream, "clone")
    assert first_code(tmp_path / "clone", "v2.19.0") == "checkout-will-switch"
    assert first_code(upstream, "v2.19.0") == "checkout-has-commits"
    assert first_code(tensorflow_tree(tmp_path / "tarball"), "v2.19.0") == "not-a-checkout"
    assert first_code(tmp_path / "new", "2.19") == "release-misspelt"
    (upstream / ".bazelrc").write_text("# mine\n")
    assert first_code(upstream, "v2.19.0") == "checkout-has-changes"


def test_a_branch_stays_and_is_pinned_but_another_url_is_fetched(tmp_path, upstream):
    folder, fork = tmp_path / "checkout", tmp_path / "fork"
    git(upstream, "checkout", "--quiet", "-b", "r2.21")
    git(tmp_path, "clone", "--quiet", upstream, fork)
    first, forked = git(upstream, "rev-parse", "HEAD"), commit_all(write_files(fork, {"patch": ""}))
    fetch(folder, upstream, "r2.21")
    latest = commit_all(upstream)
    run = tfwizard.start(source=folder, settings={"source.ref": "r2.21"}, until="check", force=True)
    assert (run.wait(), files.load(run.resolved_path).source.ref) == (0, first)
    (stays,) = [finding for finding in run.state().findings if finding.code == "branch-stays"]
    git(folder, *stays.remedy.split("`")[1].split()[1:])
    for place, commit in ((upstream, latest), (fork, forked)):
        fetch(folder, place, "r2.21")
        assert git(folder, "rev-parse", "HEAD") == commit


def test_another_users_checkout_gets_gits_own_remedy(upstream, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(tfwizard.TfwizardError, match=r"safe\.directory"):
        fetch(upstream, upstream, "v2.21.0")


def test_a_folder_with_other_files_is_left_alone(tmp_path, upstream):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/todo").write_text("keep")
    assert fetch(tmp_path / "notes", upstream, "v2.19.0").exit_code == 3
    assert [path.name for path in (tmp_path / "notes").iterdir()] == ["todo"]


def test_an_interrupted_clone_can_be_run_again(tmp_path, upstream):
    folder = tmp_path / "clone"
    state = fetch(folder, upstream, "2.19.0")
    assert state.exit_code == 1
    assert "tags start with v" in state.failure[0].remedy
    (folder / ".git/shallow.lock").touch()
    (folder / "configure.py").write_text("half a file")
    state = fetch(folder, upstream, "v2.19.0")
    assert (state.status, codes(state)) == ("succeeded", ["clone-file-replaced"])
    assert git(folder, "status", "--porcelain") == ""
    assert [copy.read_text() for copy in rescued_dir().glob("*/*")] == ["half a file"]


def test_a_clone_that_was_cut_off_can_become_another_release(tmp_path, upstream):
    folder = tmp_path / "clone"
    fetch(folder, upstream, "v2.21.0")
    cloning_mark(folder).write_text(git(folder, "rev-parse", "HEAD"))
    (folder / ".git/HEAD").write_text("ref: refs/heads/master\n")
    (folder / "notes").write_text("mine")
    state = fetch(folder, upstream, "v2.19.0")
    assert (state.status, codes(state)) == ("succeeded", [])
    assert git(folder, "status", "--porcelain") == "?? notes"


@pytest.mark.parametrize(("ref", "exit_code"), [("v2.19.0", 0), ("v2.21.0", 3)])
def test_a_clone_finished_by_hand_keeps_its_edits(tmp_path, upstream, ref, exit_code):
    folder = tmp_path / "clone"
    assert fetch(folder, tmp_path / "out of reach", ref).exit_code == 1
    git(folder, "fetch", "--tags", upstream)
    git(folder, "checkout", "v2.19.0")
    (folder / ".bazelrc").write_text("# mine\n")
    assert fetch(folder, upstream, ref).exit_code == exit_code
    assert (folder / ".bazelrc").read_text() == "# mine\n"


def test_a_commit_on_no_branch_is_put_on_one_before_a_switch(tmp_path, upstream):
    folder = tmp_path / "clone"
    fetch(folder, upstream, "v2.19.0")
    assert codes(fetch(folder, upstream, "v2.19.1")) == ["checkout-switched"]
    mine = commit_all(write_files(folder, {"mine": "work"}))
    assert codes(fetch(folder, upstream, "v2.21.0", force=True)) == ["commit-kept", "checkout-switched"]
    assert git(folder, "branch", "--points-at", mine).startswith("tfwizard-kept-")


def test_a_switch_never_overwrites_an_ignored_file(tmp_path, upstream):
    folder = tmp_path / "clone"
    commit_all(write_files(upstream, {"notes": "upstream's"}), "v2.21.1")
    fetch(folder, upstream, "v2.21.0")
    write_files(folder, {"notes": "mine", ".git/info/exclude": "notes\n"})
    assert fetch(folder, upstream, "v2.21.1").exit_code == 1
    assert (folder / "notes").read_text() == "mine"


def test_a_submodule_loses_neither_a_commit_nor_an_ignored_file(tmp_path, upstream, private_home):
    (private_home / ".gitconfig").write_text('[protocol "file"]\nallow = always\n[submodule]\nrecurse = true\n')
    library, folder = write_files(tmp_path / "library", {".gitignore": "notes\n", "code": "1\n"}), tmp_path / "clone"
    commit_all(library)
    git(upstream, "submodule", "add", library.as_uri(), "lib")
    commit_all(upstream, "v2.21.1")
    git(write_files(library, {"notes": "upstream's"}), "add", "--force", "notes")
    newer = commit_all(library)
    git(upstream / "lib", "pull", "--quiet")
    commit_all(upstream, "v2.21.2")
    patch = write_files(tmp_path, {"fix": "--- a/lib/code\n+++ b/lib/code\n@@ -1 +1 @@\n-1\n+2\n"}) / "fix"
    assert fetch(folder, upstream, "v2.21.1", patch).status == "succeeded"
    git(write_files(folder / "lib", {"work": "mine", "notes": "mine"}), "add", "work")
    git(folder / "lib", "commit", "--message=mine")
    mine = git(folder / "lib", "rev-parse", "HEAD")
    commit_all(folder)
    assert fetch(folder, upstream, "v2.21.2", patch, force=True).exit_code == 1
    assert (folder / "lib/notes").read_text() == "mine"
    (folder / "lib/notes").unlink()
    assert fetch(folder, upstream, "v2.21.2", patch).status == "succeeded"
    assert (git(folder / "lib", "rev-parse", "HEAD"), (folder / "lib/code").read_text()) == (newer, "2\n")
    assert git(folder / "lib", "branch", "--points-at", mine).startswith("tfwizard-kept-")


def test_patches_follow_a_switch_and_undo_takes_them_out(tmp_path, upstream):
    folder, patch = tmp_path / "clone", tmp_path / "fix.patch"
    commit_all(write_files(upstream, {"code": "a\nb\n"}), "v2.21.1")
    commit_all(write_files(upstream, {"code": "a\nb\nc\nd\n"}), "v2.21.2")
    patch.write_text("--- a/code\n+++ b/code\n@@ -1,2 +1,2 @@\n-a\n+A\n b\n")
    assert fetch(folder, upstream, "v2.21.1", patch).status == "succeeded"
    assert not fetch(folder, upstream, "v2.21.1", patch).steps
    assert fetch(folder, upstream, "v2.21.2", patch).status == "succeeded"
    assert (folder / "code").read_text() == "A\nb\nc\nd\n"
    held = locks.take(store.checkout_lock(folder))
    assert command("undo", "--source", folder).returncode == 3
    os.close(held)
    assert json.loads(command("undo", "--source", folder, "--json").stdout) == {"restored": [str(folder / "code")]}
    assert git(folder, "status", "--porcelain") == ""
    state = fetch(folder, upstream, "v2.19.0", patch)
    assert (state.exit_code, state.failure[0].code) == (3, "patch-does-not-apply")


def test_a_missing_patch_stops_the_run_before_anything_is_fetched(tmp_path, upstream):
    state = fetch(tmp_path / "clone", upstream, "v2.19.0", tmp_path / "absent.patch")
    assert (state.exit_code, state.failure[0].code) == (3, "patch-unusable")
    assert not (tmp_path / "clone").exists()


def test_releases_come_from_the_repository_and_offline_from_the_table(tmp_path, upstream):
    assert releases.published("tensorflow", upstream.as_uri()) == ["v2.21.0", "v2.19.1"]
    assert releases.published("tensorflow", str(tmp_path / "nowhere")) == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "v2.22.1"),
        # An old Python holds nothing back, since another can be supplied.
        ({"pythons": fact(Python("/usr/bin/python3", "3.9.2"))}, "v2.22.1"),
        (
            {"pythons": fact(Python("/usr/bin/python3", "3.8.10")), "driver": fact(Driver("470.82.01", "11.4"))},
            "v2.14.1",
        ),
    ],
)
def test_the_newest_release_that_suits_the_machine_is_recommended(changes, expected):
    assert Session.open(Asked(), workstation(**changes)).recommended == expected
