"""Patches as people make and save them, and the ledger that takes them out again. With real git."""

import contextlib
import os
import shutil
import subprocess
import time

import pytest

from tests.support.repositories import commit_all, git
from tests.support.trees import write_files
from tfwizard.checkout import files, identity, ledger, patch_checks
from tfwizard.checkout.patches import PatchError

LINES = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "check out"
    write_files(folder, {"BUILD": LINES, "core/BUILD": LINES, "core/old é.cc": "moved\n" * 5, "core/gone.h": "gone\n"})
    commit_all(folder)
    return folder


def edit(path, old, new):
    assert f"{old}\n".encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(f"{old}\n".encode(), f"{new}\n".encode()))


def snapshot(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(root)): files.read(path) for path in paths}


def change_everything(root):
    edit(root / "core/BUILD", "line 5", "five")
    edit(root / "core/BUILD", "line 30", "thirty é")
    write_files(root, {"new/deep/file[1].h": "new\n"})
    (root / "core/old é.cc").rename(root / "core/new é.cc")
    (root / "core/gone.h").unlink()
    (root / "BUILD").chmod(0o755)
    (root / "core/link").symlink_to("BUILD")


def change_lines(root):
    edit(root / "core/BUILD", "line 5", "five")
    edit(root / "core/BUILD", "line 30", "thirty é")


def make_patch(root, change, *command, name="fix.patch"):
    """The patch, and the files as it should leave them."""
    copy = shutil.copytree(root, root.parent / f"copy for {name}", symlinks=True)
    change(copy)
    commit_all(copy)
    patch = root.parent / name
    git(copy, *(command or ["diff"]), f"--output={patch}", "HEAD~")
    return patch, snapshot(copy)


def stacked(root):
    """Two patches, of which the second changes a line that the first made."""
    first, _ = make_patch(root, change_lines)
    second = root.parent / "second.patch"
    second.write_text("--- a/core/BUILD\n+++ b/core/BUILD\n@@ -4,3 +4,3 @@\n line 4\n-five\n+FIVE\n line 6\n")
    return first, second


def apply(root, *patches):
    update = patch_checks.work_out(root, list(map(str, patches)))
    ledger.carry_out(root, update)
    return update


@pytest.mark.parametrize("command", [["diff"], ["diff", "--no-prefix"], ["format-patch"]], ids=str)
@pytest.mark.parametrize("has_git", [True, False])
def test_a_patch_applies_once_and_comes_out_again(root, command, has_git):
    patch, expected = make_patch(root, change_everything, *command)
    if not has_git:
        shutil.rmtree(root / ".git")
    before = snapshot(root)
    apply(root, patch)
    assert snapshot(root) == expected
    assert identity.local_changes(root).names == []
    written = [path.stat().st_mtime_ns for path in (root / "core/BUILD", ledger.location(root))]
    assert not apply(root, patch).writes
    assert [path.stat().st_mtime_ns for path in (root / "core/BUILD", ledger.location(root))] == written
    apply(root)
    assert snapshot(root) == before
    assert not ledger.location(root).exists()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text[text.index("--- ") :].replace(" a/", " ").replace(" b/", " ").encode(),
    ],
    ids=["bom", "no last newline", "p0 with a namesake at the top"],
)
def test_a_patch_is_read_as_people_save_it(root, save):
    patch, expected = make_patch(root, change_lines)
    patch.write_bytes(save(patch.read_text()))
    apply(root, patch)
    assert snapshot(root) == expected


@pytest.mark.parametrize("content", [b"a\r\nb\r\nc\r\n", b"caf\xe9\nb\nc"])
def test_a_files_own_line_ends_encoding_and_mode_are_kept(root, content):
    (root / "BUILD").write_bytes(content)
    (root / "BUILD").chmod(0o660)
    commit_all(root)
    patch, expected = make_patch(root, lambda copy: (copy / "BUILD").write_bytes(content.replace(b"b", b"B")))
    apply(root, patch)
    assert snapshot(root) == expected


def test_a_hunk_that_does_not_fit_is_named_and_nothing_is_written(root):
    good, _ = make_patch(root, lambda copy: edit(copy / "BUILD", "line 1", "one"), name="good.patch")
    bad, _ = make_patch(root, change_everything)
    edit(root / "core/BUILD", "line 30", "mine")
    before = snapshot(root)
    with pytest.raises(PatchError, match=r"fix\.patch does not apply: hunk 2 of core/BUILD, at line 27,") as raised:
        apply(root, good, bad)
    assert "line 30" in raised.value.evidence
    assert snapshot(root) == before


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "No such file"),
        ("\n", "is empty"),
        ("<html>Not found</html>", "holds no unified diff"),
        ("--- a/BUILD\n+++ b/BUILD\n@@ -1,3 +1,3 @@\n line 1\n-line 2\n", "damaged at line 6"),
        ("--- a/absent\n+++ b/absent\n@@ -1 +1 @@\n-a\n+b\n", "absent: No such file"),
        ("--- /dev/null\n+++ b/BUILD\n@@ -0,0 +1 @@\n+new\n", "BUILD: already exists"),
        *(
            (f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+new\n", "outside the checkout")
            for name in ("../beside", ".git/note", "bazel-out/file")
        ),
    ],
)
def test_a_bad_patch_is_refused_with_its_cause(root, text, complaint):
    (root.parent / "output").mkdir()
    (root / "bazel-out").symlink_to(root.parent / "output")
    patch = root.parent / "bad.patch"
    if text:
        patch.write_text(text)
    with pytest.raises(PatchError, match=complaint):
        apply(root, patch)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text.replace(" line 2\n", " another release\n"), "hunk 1 of core/BUILD"),
        (lambda text: text.replace(" line 4\n", " line  4\n"), "hunk 1 of core/BUILD"),
        (lambda text: text + "+added by hand\n", "line 23 is outside any hunk"),
        (lambda text: text + "".join(f"    {line}\n" for line in text.splitlines()), "line 23 is indented"),
        (lambda text: "Binary files a/x.bin and b/x.bin differ\n" + text, "line 1 names a file without its content"),
        (lambda text: "Only in b: new.cc\n" + text, "line 1 names a file without its content"),
        (lambda text: text.replace("\n", " \n"), "line 1 ends in a space"),
        (lambda text: text.replace("\n", "\r\n"), "line 1 has a Windows line end"),
        (
            lambda text: "--- a/BUILD\n+++ b/BUILD\n@@ -5,0 +6 @@\n+after the fifth\n",
            "line 3 begins a hunk with no context",
        ),
    ],
    ids=["context", "spaces", "added line", "indented", "binary", "only in", "trailing spaces", "crlf", "-U0"],
)
def test_a_patch_applies_as_written_or_not_at_all(root, spoil, complaint):
    patch, _ = make_patch(root, change_lines)
    patch.write_bytes(spoil(patch.read_text()).encode())
    before = snapshot(root)
    with pytest.raises(PatchError, match=complaint):
        apply(root, patch)
    assert snapshot(root) == before


def test_lines_that_another_target_has_are_not_taken_for_the_patch(root):
    (root / "BUILD").write_text("a\n[\ncore\nlog\nutil\n]\n\nb\n[\ncore\nutil\n]\n)\n")
    commit_all(root)
    patch, _ = make_patch(root, lambda copy: edit(copy / "BUILD", "core\nutil", "core\nlog\nutil"))
    edit(root / "BUILD", "core\nutil", "core\nmore\nutil")
    with pytest.raises(PatchError, match="hunk 1 of BUILD"):
        apply(root, patch)


def test_a_reversed_patch_is_refused_and_the_fix_drops_only_that_one(root):
    good, _ = make_patch(root, lambda copy: edit(copy / "BUILD", "line 1", "one"), name="good.patch")
    reverse, _ = make_patch(root, change_lines, "diff", "-R")
    with pytest.raises(PatchError, match="or the patch is reversed") as raised:
        apply(root, good, reverse)
    assert raised.value.as_finding().fix == {"source.patches": [str(good)]}


def test_a_misfit_in_the_last_of_300_files_takes_a_few_runs_of_git(root, monkeypatch):
    write_files(root, {f"many/{number:03}": LINES for number in range(300)})
    patch = root.parent / "many.patch"
    patch.write_text(
        "".join(f"--- a/many/{n:03}\n+++ b/many/{n:03}\n@@ -1,2 +1,2 @@\n-line 1\n+one\n line 2\n" for n in range(300))
    )
    edit(root / "many/299", "line 2", "mine")
    started, start = [], subprocess.Popen

    def counted(*arguments, **options):
        started.append(arguments)
        assert len(started) < 10
        return start(*arguments, **options)

    monkeypatch.setattr(subprocess, "Popen", counted)
    with pytest.raises(PatchError, match="hunk 1 of many/299"):
        apply(root, patch)


def test_a_patch_that_was_applied_again_by_hand_is_not_taken_out_unasked(root):
    patch, _ = make_patch(root, change_lines)
    apply(root, patch)
    git(root, "checkout", ".")
    time.sleep(0.02)
    git(root, "apply", patch)
    assert patch_checks.taken_out(root, [str(patch)]) == []
    with pytest.raises(PatchError, match="core/BUILD was written again"):
        patch_checks.taken_out(root, [])


def test_a_changed_list_replaces_the_old_patches(root):
    first, second = stacked(root)
    apply(root, first, second)
    assert "FIVE" in (root / "core/BUILD").read_text()
    (finding,) = patch_checks.taken_out(root, [str(first)])
    assert finding.message.endswith("taken out: second.patch.")
    apply(root, first)
    assert (root / "core/BUILD").read_text() == LINES.replace("line 5\n", "five\n").replace("line 30", "thirty é")


def test_edits_before_and_after_patching_survive_and_have_a_hash_of_their_own(root):
    patch, _ = make_patch(root, change_lines)
    edit(root / "core/BUILD", "line 15", "earlier")
    unpatched = identity.identify(root).local_changes
    apply(root, patch)
    assert identity.identify(root).local_changes == unpatched is not None
    edit(root / "core/BUILD", "line 20", "later")
    assert identity.identify(root).local_changes not in (None, unpatched)
    assert not apply(root, patch).writes
    apply(root)
    assert (root / "core/BUILD").read_text() == LINES.replace("line 15", "earlier").replace("line 20", "later")


@pytest.mark.parametrize(("name", "line"), [("core/BUILD", "five"), ("new/deep/file[1].h", "new")])
def test_an_edit_to_patched_lines_is_built_and_never_taken_out(root, name, line):
    patch, _ = make_patch(root, change_everything)
    apply(root, patch)
    edit(root / name, line, "mine")
    before = snapshot(root)
    assert apply(root, patch).edited == [name]
    assert identity.local_changes(root).names == [name]
    with pytest.raises(PatchError, match="you have edited"):
        apply(root)
    assert snapshot(root) == before


@pytest.mark.parametrize("command", [["checkout", "."], ["stash"]], ids=str)
def test_a_patch_is_whole_again_after_the_user_has_used_git(root, command):
    patch, expected = make_patch(root, change_everything)
    apply(root, patch)
    git(root, *command)
    apply(root, patch)
    assert snapshot(root) == expected
    apply(root)
    assert git(root, "status", "--porcelain") == ""


def test_a_patch_that_the_user_has_committed_is_theirs(root):
    patch, expected = make_patch(root, change_everything)
    apply(root, patch)
    git(root, "commit", "--all", "--message=mine")
    with pytest.raises(PatchError, match=r"has the changes of fix\.patch already"):
        apply(root, patch)
    apply(root)
    assert snapshot(root) == expected


def test_a_patch_of_which_a_release_has_a_part_is_refused(root):
    patch, _ = make_patch(root, change_everything)
    change_lines(root)
    commit_all(root)
    with pytest.raises(PatchError, match="hunk 1 of core/BUILD"):
        apply(root, patch)


@pytest.mark.parametrize("writes", range(5))
@pytest.mark.parametrize("goes_on", [True, False])
def test_a_kill_between_any_two_writes_is_recovered_from(root, writes, goes_on):
    earlier, _ = make_patch(root, lambda copy: edit(copy / "core/BUILD", "line 5", "5"), name="earlier.patch")
    patch, expected = make_patch(root, change_everything)
    before = snapshot(root)
    apply(root, earlier)
    update = patch_checks.work_out(root, [str(patch)])
    if not (child := os.fork()):
        write, left = files.write, iter(range(writes))
        files.write = lambda *arguments: os._exit(0) if next(left, None) is None else write(*arguments)
        with contextlib.suppress(BaseException):
            ledger.carry_out(root, update)
        os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    apply(root, *([patch] if goes_on else []))
    assert snapshot(root) == (expected if goes_on else before)


def test_a_failed_write_leaves_none_of_the_patch(root):
    patch, _ = make_patch(root, change_everything)
    update = patch_checks.work_out(root, [str(patch)])
    (root / "new").write_text("in the way of a folder")
    before = snapshot(root)
    with pytest.raises(NotADirectoryError):
        ledger.carry_out(root, update)
    assert snapshot(root) == before


def test_a_damaged_ledger_is_named(root):
    ledger.location(root).write_text("")
    with pytest.raises(PatchError, match=r"tfwizard-patches\.json.*is damaged"):
        apply(root)


def test_the_script_applies_the_patches_once(root):
    first, second = stacked(root)
    first.write_text(first.read_text().rstrip())
    script = "\n".join(patch_checks.script_lines(root, [str(first), str(second)]))
    for _ in range(2):
        subprocess.run(["bash", "-euc", script], cwd=root, check=True)
    assert (root / "core/BUILD").read_text() == LINES.replace("line 5\n", "FIVE\n").replace("line 30", "thirty é")
