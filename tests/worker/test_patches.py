"""Patches in whole runs: what `check` says of them, and what a run keeps."""

import tfwizard
from tests.support.repositories import commit_all, git
from tests.support.serving import serving_tree
from tests.support.trees import tensorflow_tree, write_files
from tfwizard.answers import files
from tfwizard.checkout import identity, ledger, patch_checks
from tfwizard.decide.plan import xla
from tfwizard.workflow.start import resume
from tfwizard.workflow.undo import undo

PATCH = "--- a/code\n+++ b/code\n@@ -1,2 +1,2 @@\n-a\n+A\n b\n"


def checkout_and_settings(tmp_path):
    folder = write_files(tensorflow_tree(tmp_path / "tree"), {"code": "a\nb\n"})
    commit_all(folder)
    (tmp_path / "fix.patch").write_text(PATCH)
    return folder, {"gpu.platform": "none", "source.patches": [str(tmp_path / "fix.patch")]}


def test_check_tries_the_patches_and_mentions_other_changes(tmp_path):
    folder, settings = checkout_and_settings(tmp_path)

    def codes():
        findings = tfwizard.check(source=folder, settings=settings)
        return [finding.code for finding in findings if finding.key.startswith("source.")]

    assert codes() == []
    assert git(folder, "status", "--porcelain") == ""
    (folder / "code").write_text("mine\nb\n")
    assert codes() == ["patch-does-not-apply", "local-changes"]


def test_a_resumed_run_gets_its_patches_back_after_another_run_and_without_the_originals(tmp_path):
    folder, settings = checkout_and_settings(tmp_path)
    settings["bazel.path"] = "/bin/false"
    run = tfwizard.start(source=folder, settings=settings, until="build", force=True)
    assert run.wait() == 1
    (tmp_path / "fix.patch").unlink()
    (copy,) = files.load(run.resolved_path).source.patches
    assert copy.startswith(str(run.path))
    other = tfwizard.start(source=folder, until="source")
    assert (other.wait(), [finding.code for finding in other.state().findings]) == (0, ["patches-taken-out"])
    assert (folder / "code").read_text() == "a\nb\n"
    resume(run).wait()
    assert (folder / "code").read_text() == "A\nb\n"


def test_the_xla_line_next_to_a_patch_is_no_local_change_and_undo_takes_out_both(tmp_path):
    folder = serving_tree(tmp_path / "tree", "2.15")
    commit_all(folder)
    build, patch = folder / xla.BUILD_FILE, tmp_path / "fix.patch"
    build.write_text(xla.with_line(build.read_text(), xla.AFTER, '"//mine",'))
    git(folder, "diff", f"--output={patch}")
    git(folder, "checkout", ".")
    ledger.carry_out(folder, patch_checks.work_out(folder, [str(patch)]))
    build.write_text(xla.with_line(build.read_text(), xla.AFTER, xla.LINE))
    assert identity.local_changes(folder).names == []
    again = patch_checks.work_out(folder, [str(patch)])
    assert (again.writes, again.edited) == ({}, [])
    assert undo(folder).restored == [build]
    assert git(folder, "status", "--porcelain") == ""
