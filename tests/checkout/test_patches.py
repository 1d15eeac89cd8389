"""Patches as people make and save them, and the ledger that takes them out again. With real git."""

import contextlib
import os
import shutil
import subprocess

import pytest

from tests.support.repositories import commit_all, git
from tests.support.trees import write_files
from tfwizard.checkout import files, ledger
from tfwizard.checkout.patches import PatchError
from tfwizard.workflow import changes, patching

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
    update = patching.work_out(root, list(map(str, patches)))
    ledger.carry_out(root, update)
    return update


@pytest.mark.parametrize(
    "command", [["diff"], ["diff", "--no-prefix"], ["diff", "-U0"], ["diff", "--color"], ["format-patch"]], ids=str
)
@pytest.mark.parametrize("has_git", [True, False])
def test_a_patch_applies_once_and_comes_out_again(root, command, has_git):
    patch, expected = make_patch(root, change_everything, *command)
    if not has_git:
        shutil.rmtree(root / ".git")
    before = snapshot(root)
    apply(root, patch)
    assert snapshot(root) == expected
    assert changes.local_changes(root) == {}
    written = [path.stat().st_mtime_ns for path in (root / "core/BUILD", ledger.location(root))]
    assert not apply(root, patch).writes
    assert [path.stat().st_mtime_ns for path in (root / "core/BUILD", ledger.location(root))] == written
    apply(root)
    assert snapshot(root) == before
    assert not ledger.location(root).exists()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text[text.index("--- ") :].replace(" a/", " ").replace(" b/", " ").encode(),
        lambda text: text.replace(" line 2\n", " another release\n").encode(),
    ],
    ids=["crlf", "powershell", "bom", "no last newline", "p0 with a namesake at the top", "other context"],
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


def test_patches_applied_by_hand_are_skipped_and_stay(root):
    patches = stacked(root)
    for patch in patches:
        git(root, "apply", patch)
    before = snapshot(root)
    assert apply(root, *patches).patcher.present == ["fix.patch", "second.patch"]
    apply(root)
    assert snapshot(root) == before


def test_lines_added_by_hand_are_not_added_again_where_they_would_fit_twice(root):
    (root / "BUILD").write_text("a\nb\nc\nd\ne\nf\n" * 2)
    commit_all(root)
    patch, expected = make_patch(
        root, lambda copy: (copy / "BUILD").write_text("a\nb\nc\nnew\nd\ne\nf\na\nb\nc\nd\ne\nf\n"), "diff", "-U1"
    )
    git(root, "apply", patch)
    assert apply(root, patch).patcher.present == ["fix.patch"]
    assert snapshot(root) == expected


def test_a_changed_list_replaces_the_old_patches(root):
    first, second = stacked(root)
    apply(root, first, second)
    assert "FIVE" in (root / "core/BUILD").read_text()
    (finding,) = patching.taken_out(root, [str(first)])
    assert finding.message.endswith("taken out: second.patch.")
    apply(root, first)
    assert (root / "core/BUILD").read_text() == LINES.replace("line 5\n", "five\n").replace("line 30", "thirty é")


def test_edits_before_and_after_patching_survive_and_have_a_hash_of_their_own(root):
    patch, _ = make_patch(root, change_lines)
    edit(root / "core/BUILD", "line 15", "earlier")
    unpatched = changes.for_record(root)["local_changes"]
    apply(root, patch)
    assert changes.for_record(root)["local_changes"] == unpatched is not None
    edit(root / "core/BUILD", "line 20", "later")
    assert changes.for_record(root)["local_changes"] not in (None, unpatched)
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
    assert list(changes.local_changes(root)) == [name]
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
    assert apply(root, patch).patcher.present == ["fix.patch"]
    apply(root)
    assert snapshot(root) == expected


def test_the_part_of_a_patch_that_a_release_has_already_is_skipped(root):
    patch, expected = make_patch(root, change_everything)
    change_lines(root)
    commit_all(root)
    apply(root, patch)
    assert snapshot(root) == expected


@pytest.mark.parametrize("writes", range(5))
@pytest.mark.parametrize("goes_on", [True, False])
def test_a_kill_between_any_two_writes_is_recovered_from(root, writes, goes_on):
    earlier, _ = make_patch(root, lambda copy: edit(copy / "core/BUILD", "line 5", "5"), name="earlier.patch")
    patch, expected = make_patch(root, change_everything)
    before = snapshot(root)
    apply(root, earlier)
    update = patching.work_out(root, [str(patch)])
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
    update = patching.work_out(root, [str(patch)])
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
    first.write_bytes(first.read_text().encode("utf-16"))
    script = "\n".join(patching.script_lines(root, [str(first), str(second)]))
    for _ in range(2):
        subprocess.run(["bash", "-euc", script], cwd=root, check=True)
    assert (root / "core/BUILD").read_text() == LINES.replace("line 5\n", "FIVE\n").replace("line 30", "thirty é")
