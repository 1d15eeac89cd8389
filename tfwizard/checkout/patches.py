"""Reading patch files, and applying them with `git apply` to copies of a checkout's files.

`ledger.py` writes the result into the checkout.
"""

import functools
import hashlib
import os
import re
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfwizard.checkout import files, git
from tfwizard.checkout.files import File, FilesByName
from tfwizard.codes import Code
from tfwizard.errors import BlockedError
from tfwizard.findings import Finding
from tfwizard.system import ProbeResult
from tfwizard.text import plain

LIMIT_MB = 32
_REMAKE = "Make it with `git diff --no-color --binary --output=FILE` in the top folder of the checkout."
_HUNK = re.compile(rb"@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@")
#: git passes over these lines without a word, or misreads them, and would apply the rest of the patch.
_MISREAD = (
    (re.compile(rb"(?:diff |\+\+\+ ).*\r$"), "has a Windows line end"),
    (re.compile(rb"(?:diff --git |\+\+\+ )[^\t]* $"), "ends in a space"),
    (re.compile(rb"[ \t]+(?:diff --git |@@ -\d+\S* \+\d+\S* @@)"), "is indented"),
    (re.compile(rb"Binary files .* differ|Only in .*: |File .* while file "), "names a file without its content"),
    (re.compile(rb"@@ -[1-9]\d*,0 "), "begins a hunk with no context, which git would put at the end of the file"),
)
#: What may follow a hunk: the next file, a mail's signature, or the next commit and its message.
_ENDS_HUNKS = re.compile(rb"--- |-- ?$|diff |From |commit |Index: ")


class PatchError(BlockedError):
    code = Code.PATCH_UNUSABLE
    key = "source.patches"
    #: The list of patches that cures this, if there is one.
    remaining: list[str] | None = None

    def as_finding(self) -> Finding:
        fix = {} if self.remaining is None else {self.key: self.remaining or None}
        return replace(super().as_finding(), fix=fix)


@dataclass(frozen=True)
class Hunk:
    #: The names in the `---` and `+++` lines above it.
    old_name: bytes
    new_name: bytes
    #: Its first line in the old file.
    start: int


@dataclass(frozen=True)
class Patch:
    path: Path
    #: The hash of the file as it was saved.
    sha256: str
    #: The file's bytes, with a line end at the end.
    content: bytes
    hunks: tuple[Hunk, ...]

    @property
    def name(self) -> str:
        return self.path.name

    @functools.cached_property
    def strip_option(self) -> str:
        """Return -p1 if the old and new names begin with different folders, such as a/ and b/, and else -p0."""
        pairs = {(hunk.old_name, hunk.new_name) for hunk in self.hunks}
        pairs = pairs or set(re.findall(rb'^diff --git ("?[^/\s]+/).* ("?[^/\s]+/)', self.content, re.MULTILINE))
        for pair in pairs:
            folders = {name.lstrip(b'"').partition(b"/")[0] for name in pair if b"/" in name and name != b"/dev/null"}
            if len(folders) == 2 or folders & {b"a", b"b"}:
                return "-p1"
        return "-p0"


def read_bytes(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise PatchError(f"The patch {path} is not a file.", "Name each patch file in source.patches.")
    try:
        if path.stat().st_size > LIMIT_MB << 20:
            raise PatchError(f"The patch {path} is over the limit of {LIMIT_MB} MB.", "Check that it is a patch.")
        return path.read_bytes()
    except OSError as error:
        remedy = "Correct source.patches. In an answer file, a relative path starts from that file's folder."
        raise PatchError(f"Cannot read the patch {path}: {error.strerror}.", remedy) from None


def read_patch(path: Path) -> Patch:
    return _parse(path, read_bytes(path))


# The wizard checks the same patches again at each key.
@functools.lru_cache(maxsize=64)
def _parse(path: Path, saved: bytes) -> Patch:
    if not saved.strip():
        raise PatchError(f"The patch {path.name} is empty.", f"{_REMAKE} Changes that are staged need --cached.")
    content = saved.removesuffix(b"\n") + b"\n"
    return Patch(path, hashlib.sha256(saved).hexdigest(), content, _hunks(path, content))


def _hunks(path: Path, content: bytes) -> tuple[Hunk, ...]:
    """List a patch's hunks, and raise PatchError for any line that git would skip or misread."""
    hunks = []
    old_name = new_name = b""
    old_lines = new_lines = 0
    follows_hunk = False
    for number, line in enumerate(content.split(b"\n"), 1):
        if old_lines > 0 or new_lines > 0:
            if not line.startswith((b"+", b"\\")):
                old_lines -= 1
            if not line.startswith((b"-", b"\\")):
                new_lines -= 1
            continue
        problem = next((problem for pattern, problem in _MISREAD if pattern.match(line)), "")
        if _ENDS_HUNKS.match(line):
            follows_hunk = False
        elif follows_hunk and line.startswith((b"+", b"-")):
            problem = "is outside any hunk, because the @@ line above it counts fewer lines"
        if problem:
            message = f"The patch {path.name} cannot be applied as it is written: line {number} {problem}."
            raise PatchError(message, _REMAKE, evidence=plain(line[:200].decode(errors="replace")))
        if line.startswith(b"--- "):
            old_name = line[4:].partition(b"\t")[0]
        elif line.startswith(b"+++ "):
            new_name = line[4:].partition(b"\t")[0]
        elif header := _HUNK.match(line):
            hunks.append(Hunk(old_name, new_name, int(header[1])))
            old_lines = int(header[2] or 1)
            new_lines = int(header[3] or 1)
            follows_hunk = True
    return tuple(hunks)


@functools.lru_cache(maxsize=64)
def _git_apply(
    patch: Patch, given: tuple[tuple[str, File | None], ...], *options: str
) -> tuple[ProbeResult, FilesByName]:
    """Run `git apply` on copies of the given files, and return its output and the resulting files."""
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as scratch:
        tree = Path(scratch, "tree")
        tree.mkdir()
        copy = Path(scratch, "patch")
        copy.write_bytes(patch.content)
        for name, file in given:
            if file:
                _write_copy(tree / name, file)
        settings = ("-c", "core.autocrlf=false", "-c", "apply.ignoreWhitespace=no", "-c", "core.quotePath=false")
        arguments = ("apply", "--verbose", "--whitespace=nowarn", patch.strip_option, *options, str(copy))
        output = git.git(tree, *settings, *arguments)
        if output.code is None:
            raise PatchError(f"Patches are applied with git. {output.stderr}.", "Install git.")
        return output, {name: _with_mode_of(file, files.read(tree / name)) for name, file in given}


def _write_copy(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if file.is_link:
        path.symlink_to(os.fsdecode(file.content))
    else:
        path.write_bytes(file.content)
        path.chmod(stat.S_IMODE(file.mode))


def _with_mode_of(old: File | None, new: File | None) -> File | None:
    """Give the new file the old one's permissions, of which git keeps only whether a file is executable."""
    return replace(new, mode=old.mode) if old and new and old.git_mode == new.git_mode else new


def touched_files(patch: Patch) -> list[str]:
    """List the files that a patch names. Raise PatchError if git cannot read the patch."""
    forward, _ = _git_apply(patch, (), "--numstat", "-z")
    if not forward.stdout:
        complaint = plain(forward.stderr.strip())
        line = re.search(r"line (\d+)|patch:(\d+)", complaint)
        problem = f"is damaged at line {line[1] or line[2]}" if line else "holds no unified diff as plain text"
        raise PatchError(f"The patch {patch.name} {problem}.", _REMAKE, evidence=complaint)
    # Only the reversed listing has the old name of a renamed file.
    backward, _ = _git_apply(patch, (), "--numstat", "-z", "-R")
    entries = (forward.stdout + backward.stdout).split("\0")[:-1]
    names = list(dict.fromkeys(entry.split("\t", 2)[2] for entry in entries))
    for name in names:
        if os.path.isabs(name) or {"..", ".git"} & set(Path(name).parts):
            raise _outside(patch, name)
    return names


def _outside(patch: Patch, name: str) -> PatchError:
    return PatchError(f"The patch {patch.name} changes {name}, which is outside the checkout's files.", _REMAKE)


def patched(root: Path, start: FilesByName, patches: Sequence[Patch]) -> FilesByName:
    """Return the files as they would be with the patches. Those in `start` stand in for the checkout's own."""
    result = dict(start)
    for patch in patches:
        given = tuple((name, _before_patch(root, result, patch, name)) for name in touched_files(patch))
        output, changed = _git_apply(patch, given)
        if output.ok:
            result |= changed
        elif _git_apply(patch, given, "-R", "--check")[0].ok:
            raise _already_applied(patch, patches)
        else:
            raise _does_not_apply(patch, output.stderr)
    return result


def _before_patch(root: Path, known: FilesByName, patch: Patch, name: str) -> File | None:
    path = root / name
    under_new_link = any((file := known.get(str(folder))) and file.is_link for folder in Path(name).parents)
    if under_new_link or not path.parent.resolve().is_relative_to(root.resolve()):
        raise _outside(patch, name)
    if path.is_dir() and not path.is_symlink():
        message = f"The patch {patch.name} changes {name}, which is a folder or a submodule here."
        raise PatchError(message, "Leave that part out.", code=Code.PATCH_DOES_NOT_APPLY)
    return known[name] if name in known else files.read(path)


def _already_applied(patch: Patch, patches: Sequence[Patch]) -> PatchError:
    error = PatchError(
        f"The checkout has the changes of {patch.name} already, or the patch is reversed.",
        "If the checkout is as you want it, take this patch out of source.patches.",
        code=Code.PATCH_ALREADY_APPLIED,
    )
    paths = [str(each.path) for each in patches]
    # Of a patch that is named twice, the first stays.
    del paths[max(number for number, each in enumerate(patches) if each is patch)]
    error.remaining = paths
    return error


def _does_not_apply(patch: Patch, complaint: str) -> PatchError:
    if failed := re.search(r"^error: patch failed: (.*):(\d+)$", complaint, re.MULTILINE):
        name, line = failed.groups()
        problem = f"hunk {_hunk_number(patch, name, int(line))} of {name}, at line {line}, does not match"
    else:
        first_error = re.search(r"^error: (.+)", complaint, re.MULTILINE)
        problem = first_error[1].replace(" in working directory", "") if first_error else "git refuses it"
    sought = re.search(r"while searching for:\n(.*?)\nerror: ", complaint, re.DOTALL)
    return PatchError(
        f"The patch {patch.name} does not apply: {problem}.",
        "Use a patch that was made for this release, or take it out of source.patches.",
        code=Code.PATCH_DOES_NOT_APPLY,
        evidence=plain("\n".join(sought[1].splitlines()[:12])) if sought else "",
    )


def _hunk_number(patch: Patch, name: str, line: int) -> int:
    """Return the number, within its file, of the hunk that git names by its first line."""
    starts = [hunk.start for hunk in patch.hunks if name in _plain_names(patch, hunk)]
    return starts.index(line) + 1 if line in starts else 1


def _plain_names(patch: Patch, hunk: Hunk) -> list[str]:
    # git quotes a name that is not ASCII as C would.
    unquoted = [
        name.strip(b'"').decode("unicode_escape", "replace").encode("latin-1", "replace")
        for name in (hunk.old_name, hunk.new_name)
    ]
    return [os.fsdecode(name.partition(b"/")[2] if patch.strip_option == "-p1" else name) for name in unquoted]
