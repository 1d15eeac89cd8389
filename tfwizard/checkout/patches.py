"""Read patch files, and work out with `git apply` what they make of a checkout. Only copies are written."""

import functools
import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tfwizard.checkout import files, git
from tfwizard.checkout.files import File, Files
from tfwizard.codes import Code
from tfwizard.errors import BlockedError
from tfwizard.system import Output
from tfwizard.text import decode, plain

LIMIT_MB = 32
#: As lenient as `patch` is by default, which needs one line of context on each side.
_LENIENT = ("-C1", "--ignore-whitespace")
_REMAKE = "Make it with `git diff --output=FILE` in the top folder of the checkout."


class PatchError(BlockedError):
    code = Code.PATCH_UNUSABLE
    key = "source.patches"


@dataclass(frozen=True)
class Patch:
    path: Path
    #: Of the file as it was saved.
    sha256: str
    #: As git reads it.
    text: bytes
    #: The options with which `git apply` takes it.
    options: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def adds_lines(self) -> bool:
        return bool(re.search(rb"^\+(?!\+\+ )", self.text, re.MULTILINE))

    @property
    def lacks_context(self) -> bool:
        """Whether it was made with -U0. A mail's summary has indented lines too, but before the hunks."""
        return b"\n@@ " in self.text and not re.search(rb"^@@ .*\n(?:[-+\\].*\n)* ", self.text, re.MULTILINE)

    def parts(self) -> list["Patch"]:
        """A patch for each file."""
        start = rb"^(?=diff --git )" if b"\ndiff --git " in b"\n" + self.text else rb"^(?=--- .*\n\+\+\+ )"
        preamble, *texts = re.split(start, self.text, flags=re.MULTILINE)
        return [replace(self, text=text) for text in ([preamble, *texts] if b"\n@@ -" in preamble else texts)]

    def using(self, *options: str) -> "Patch":
        return replace(self, options=(*self.options, *options))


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
    saved = read_bytes(path)
    # Bytes that are not UTF-8 must stay as they are, because they have to match the source's.
    text = decode(saved, "surrogateescape").encode(errors="surrogateescape")
    # git colours a diff even on its way to a file if color.ui is set to always.
    if re.search(rb"^\x1b\[[\d;]*m\+\+\+ ", text, re.MULTILINE):
        text = re.sub(rb"\x1b\[[\d;]*m", b"", text)
    # A patch to a CRLF file has carriage returns too, but not in its headers.
    if re.search(rb"^(?:diff|\+\+\+) .*\r$", text, re.MULTILINE):
        text = text.replace(b"\r\n", b"\n")
    if not text.strip():
        raise PatchError(f"The patch {path.name} is empty.", f"{_REMAKE} Changes that are staged need --cached.")
    patch = Patch(path, hashlib.sha256(saved).hexdigest(), text.removesuffix(b"\n") + b"\n")
    return patch.using("--unidiff-zero") if patch.lacks_context else patch


def _git_apply(patch: Patch, given: Files) -> tuple[Output, Files]:
    """What git says, and what the given files have become."""
    return _apply_to_copies(patch, tuple(given.items()))


# The wizard checks the same patches again at each key.
@functools.lru_cache(maxsize=256)
def _apply_to_copies(patch: Patch, given: tuple[tuple[str, File | None], ...]) -> tuple[Output, Files]:
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as scratch:
        tree, copy = Path(scratch, "tree"), Path(scratch, "patch")
        tree.mkdir()
        copy.write_bytes(patch.text)
        for name, file in given:
            if file:
                files.write(tree, name, file)
        settings = ("-c", "core.autocrlf=false", "-c", "apply.ignoreWhitespace=no", "-c", "core.quotePath=false")
        output = git.git(tree, *settings, "apply", "--verbose", "--whitespace=nowarn", *patch.options, str(copy))
        if output.code is None:
            raise PatchError(f"Patches are applied with git. {output.stderr}.", "Install git.")
        return output, {name: _with_mode_of(file, files.read(tree / name)) for name, file in given}


def _with_mode_of(old: File | None, new: File | None) -> File | None:
    """git knows only whether a file is executable, and would lose the rest of its mode."""
    return replace(new, mode=old.mode) if old and new and old.git_mode == new.git_mode else new


def _listed(patch: Patch) -> list[str]:
    listing, _ = _git_apply(patch.using("--numstat", "-z"), {})
    return list(dict.fromkeys(entry.split("\t", 2)[2] for entry in listing.stdout.split("\0")[:-1]))


def readings(patch: Patch) -> dict[Patch, list[str]]:
    """The patch as -p1 and as -p0, each with the files that it would touch."""
    found = {}
    for reading in (patch.using("-p1"), patch.using("-p0")):
        # Only the reversed listing has the old name of a renamed file.
        if names := _listed(reading):
            found[reading] = list(dict.fromkeys(names + _listed(reading.using("-R"))))
    if not found:
        complaint = plain(_git_apply(patch.using("--numstat"), {})[0].stderr.strip())
        line = re.search(r"line (\d+)|patch:(\d+)", complaint)
        problem = f"is damaged at line {line[1] or line[2]}" if line else "holds no unified diff"
        raise PatchError(f"The patch {patch.name} {problem}.", _REMAKE, evidence=complaint)
    for name in (name for names in found.values() for name in names):
        if os.path.isabs(name) or {"..", ".git"} & set(Path(name).parts):
            raise _outside(patch, name)
    return found


def _outside(patch: Patch, name: str) -> PatchError:
    return PatchError(f"The patch {patch.name} changes {name}, which is outside the checkout's files.", _REMAKE)


@dataclass
class Patcher:
    """A checkout as it would be with some patches."""

    root: Path
    #: The files that are not, or may not be, as on the disk.
    files: Files
    #: The patches so far, each with the options that it needed.
    applied: list[Patch] = field(default_factory=list)
    #: The names of those that the checkout had already, and of those that did not fit exactly.
    present: list[str] = field(default_factory=list)
    inexact: list[str] = field(default_factory=list)

    def apply_all(self, patches: Sequence[Patch]) -> None:
        start = dict(self.files)
        try:
            for patch in patches:
                self._apply(patch)
        except PatchError:
            # A patch that was applied by hand cannot be recognised under a later one that changes the same lines.
            for number in range(len(patches), 1, -1):
                if stack := Patcher(self.root, dict(start))._peel(patches[:number]):
                    self.files, self.applied, self.inexact = start, stack, []
                    self.present = [patch.name for patch in stack]
                    for patch in patches[number:]:
                        self._apply(patch)
                    return
            raise

    def _peel(self, patches: Sequence[Patch]) -> list[Patch]:
        """The patches, if all of them can be taken out, the last one first."""
        peeled: list[Patch] = []
        for patch in reversed(patches):
            reading, names = self._likely_readings(patch)[0]
            output, result = _git_apply(reading.using("-R"), self._get(patch, names))
            if not output.ok:
                return []
            self.files |= result
            peeled.insert(0, reading)
        return peeled

    def _get(self, patch: Patch, names: Sequence[str]) -> Files:
        for name in names:
            path = self.root / name
            under_new_link = any((file := self.files.get(str(up))) and file.is_link for up in Path(name).parents)
            if under_new_link or not path.parent.resolve().is_relative_to(self.root.resolve()):
                raise _outside(patch, name)
            if path.is_dir() and not path.is_symlink():
                message = f"The patch {patch.name} changes {name}, which is a folder or a submodule here."
                raise PatchError(message, "Leave that part out.", code=Code.PATCH_DOES_NOT_APPLY)
        return {name: self.files[name] if name in self.files else files.read(self.root / name) for name in names}

    def _likely_readings(self, patch: Patch) -> list[tuple[Patch, list[str]]]:
        """The best first. A reading that finds fewer of its files than another is left out."""

        def existing(names: list[str]) -> int:
            return sum(bool(self.files.get(name, os.path.lexists(self.root / name))) for name in names)

        def in_known_folders(names: list[str]) -> int:
            return sum("/" in name and (self.root / name.partition("/")[0]).is_dir() for name in names)

        found = readings(patch)
        most = max(map(existing, found.values()))
        likely = [(reading, names) for reading, names in found.items() if existing(names) == most]
        return sorted(likely, key=lambda pair: -in_known_folders(pair[1]))[: None if most else 1]

    def _apply(self, patch: Patch) -> None:
        errors = []
        for reading, names in self._likely_readings(patch):
            given = self._get(patch, names)
            try:
                result, is_exact = _patched_file_by_file(reading, given)
            except PatchError as error:
                errors.append(error)
                continue
            self.files |= result
            self.applied.append(reading if is_exact else reading.using(*_LENIENT))
            if result == given:
                self.present.append(patch.name)
            elif not is_exact:
                self.inexact.append(patch.name)
            return
        raise errors[0]


def _patched_file_by_file(patch: Patch, given: Files) -> tuple[Files, bool]:
    """The checkout may have a part of the patch already, as when a later release took in the change to one file."""
    try:
        return _patched(patch, given)
    except PatchError:
        if len(patch.parts()) < 2:
            raise
    result, is_exact = given, True
    for part in patch.parts():
        result, fits = _patched(part, result)
        is_exact &= fits
    return result, is_exact


def _patched(patch: Patch, given: Files) -> tuple[Files, bool]:
    """The files with the patch, which they may have had already, and whether it fitted exactly."""
    forward, result = _git_apply(patch, given)
    backward, unpatched = _git_apply(patch.using("-R"), given)
    # With no context, lines that were only to be removed can be put back anywhere.
    fits_anything = patch.lacks_context and not patch.adds_lines and b"\n+++ /dev/null" not in patch.text
    is_reversible = backward.ok and unpatched != given and not fits_anything
    # Where both directions fit, the new lines at the very place that the patch names show that it is in.
    if is_reversible and (not forward.ok or (patch.adds_lines and "(offset" not in backward.stderr)):
        return given, True
    if forward.ok:
        return result, True
    if patch.adds_lines:
        backward, unpatched = _git_apply(patch.using("-R", "-C1"), given)
        if backward.ok and _lost_lines(given, unpatched):
            return given, False
    lenient, result = _git_apply(patch.using(*_LENIENT), given)
    if not lenient.ok:
        raise _misfit(patch, lenient.stderr)
    return result, False


def _lost_lines(old: Files, new: Files) -> bool:
    """One line of context is found in many places, so a match counts only if it had lines of the patch's own."""

    def lines(given: Files) -> Counter[bytes]:
        return Counter(line for file in given.values() if file for line in file.content.splitlines())

    return bool(lines(old) - lines(new))


def _misfit(patch: Patch, complaint: str) -> PatchError:
    if failed := re.search(r"^error: patch failed: (.*):(\d+)$", complaint, re.MULTILINE):
        name, line = failed.groups()
        problem = f"hunk {_hunk_number(patch, name, line)} of {name}, at line {line}, does not match"
    else:
        problem = "; ".join(re.findall(r"^error: (.*)", complaint, re.MULTILINE)[:1]) or "git refuses it"
        problem = problem.replace(" in working directory", "")
    sought = re.search(r"while searching for:\n(.*?)\nerror: ", complaint, re.DOTALL)
    return PatchError(
        f"The patch {patch.name} does not apply: {problem}.",
        "Use a patch that was made for this release, or take it out of source.patches.",
        code=Code.PATCH_DOES_NOT_APPLY,
        evidence=plain("\n".join(sought[1].splitlines()[:12])) if sought else "",
    )


def _hunk_number(patch: Patch, name: str, line: str) -> int:
    """git names the line at which a hunk starts, where people count a file's hunks."""
    for part in patch.parts():
        starts = re.findall(rb"^@@ -(\d+)", part.text, re.MULTILINE)
        if line.encode() in starts and name in _listed(part):
            return starts.index(line.encode()) + 1
    return 1
