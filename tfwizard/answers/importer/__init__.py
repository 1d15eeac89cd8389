"""Turn a script, an rc file, a transcript or notes into answers. The input is never executed."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from tfwizard.answers.importer import notes, shell, transcript
from tfwizard.answers.importer.collected import UNKNOWN, Collected, How, brief, shown
from tfwizard.answers.importer.convert import to_answers
from tfwizard.answers.importer.flags import LOG_LINE, BazelInvocation, builds_of, take_builds, take_rc
from tfwizard.answers.importer.left_out import report_left_out
from tfwizard.answers.importer.secret_references import note_secret_variables
from tfwizard.answers.importer.source import NamedCheckout, take_source
from tfwizard.answers.importer.trimming import is_script, keep_one_build, without_prefixes
from tfwizard.answers.importer.variables import take_assignments
from tfwizard.answers.model import Answers
from tfwizard.answers.secrets import masked
from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.findings import Finding, by_importance
from tfwizard.system import read_user_file
from tfwizard.text import plain

__all__ = ["LARGEST", "Imported", "import_file", "import_text"]

LARGEST = 1024 * 1024
_MOST_FINDINGS = 100
_COMPLETE = re.compile(r"^unset .*\bTF_NEED_CUDA\b|  # tfwizard$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"(?=<\w[\w .-]{0,60}>)")
_INVISIBLE = str.maketrans("\xa0", " ", "\ufeff\u200b")


@dataclass(frozen=True)
class Imported:
    answers: Answers
    #: configure's variables, as the file spells their values.
    variables: dict[str, str]
    #: Variables to which the file gives no one plain value.
    unresolved: list[str]
    findings: list[Finding]
    #: For each variable, and each answer that came from elsewhere: its line, and how it was found.
    origins: dict[str, tuple[int, How]]

    @property
    def is_empty(self) -> bool:
        return not (self.variables or self.unresolved or self.answers.flat())


def import_file(path: Path) -> Imported:
    return import_text(read_user_file(path, LARGEST, errors="replace"), str(path))


def import_text(text: str, name: str) -> Imported:
    """Import a text, or raise UsageError. `name` shows in messages, and its ending tells which syntax to expect."""
    if len(text) > LARGEST:
        raise UsageError(f"{name} is larger than the limit of {LARGEST // 1024} KB.", "Cut it down to the answers.")
    text = plain(re.sub(r"\r\n?", "\n", text))
    collected = Collected(is_complete=bool(_COMPLETE.search(text)))
    if not collected.is_complete:
        # Copying from a web page leaves these behind.
        text = without_prefixes(text.translate(_INVISIBLE))
    if re.search(r"^format ?= ?[0-9]", text, re.MULTILINE) and re.search(r"^\[\w+\]", text, re.MULTILINE):
        raise UsageError(f"{name} is already an answer file.", "Open it with `tfwizard edit`.")
    _read(collected, text, name)
    answers = to_answers(collected)
    unresolved = sorted(name for name, entry in collected.variables.items() if UNKNOWN in entry.value)
    for variable in unresolved:
        entry = collected.variables[variable]
        at_home = entry.value.count(UNKNOWN) == entry.value.count(UNKNOWN + "${HOME}/")
        message = f"{variable} is {brief(entry.value.replace('·', ' '))}: the file alone does not tell its value."
        remedy = "$HOME was read as ~." if at_home else "tfwizard will detect it, or you can add it to the answers."
        collected.note(entry.line, Code.IMPORT_UNRESOLVED, message, remedy)
    if not (collected.variables or collected.answers):
        remedy = "It reads configure's variables, rc files, configure's questions and `bazel build` commands."
        collected.note(None, Code.IMPORT_NOTHING, f"No answers were found in {name}.", remedy, severity="error")
    findings = by_importance(sorted(collected.findings, key=lambda finding: finding.line or 0))
    if (more := len(findings) - _MOST_FINDINGS) > 0:
        findings[_MOST_FINDINGS:] = [Code.IMPORT_MORE.info(f"{more:,} more findings are not shown.")]
    known = collected.secret_variables.values()
    findings = [replace(finding, message=masked(finding.message, known)) for finding in findings]
    origins = {key: (entry.line, entry.how) for key, entry in (collected.variables | collected.answers).items()}
    variables = {variable: shown(value) for variable, value in collected.known().items()}
    return Imported(answers, variables, unresolved, findings, origins)


def _read(collected: Collected, text: str, name: str) -> None:
    """Run every reader on the text, since people mix the forms. The exact readers go first."""
    entire = shell.parse(text, name)
    kept = keep_one_build(collected, entire, text, name)
    script = entire if kept == text else shell.parse(kept, name)
    builds = builds_of(script)
    note_secret_variables(collected, script)
    understood = take_assignments(collected, script, text) | {build.command.within.number for build in builds}
    take_rc(collected, script, configs={flag.removeprefix("--config=") for build in builds for flag in build.flags})
    prompt_lines, run = transcript.read(collected, kept, build_lines=[build.line for build in builds])
    preferred = builds if is_script(text, name) else _builds_matching_answers(collected, builds, run)
    build = take_builds(collected, builds, preferred)
    lines = [(line.number, line.text) for line in script.lines if not LOG_LINE.search(line.text)]
    loose = [(number, line) for number, line in lines if number not in understood]
    done = prompt_lines | notes.read_mentions(collected, loose)
    questions = [(number, line) for number, line in loose if number not in done or line.startswith("echo")]
    notes.read_questions(collected, questions, expand=script.expand)
    checkout = NamedCheckout(script, build)
    taken = take_source(collected, script, checkout, beside=Path(name).parent)
    report_left_out(collected, script, entire=entire, checkout=checkout, taken=taken)
    if not collected.is_complete:
        # A guide's /home/<user>/bin has the shape of a path, but names nothing.
        for variable, entry in collected.variables.items():
            collected.variables[variable] = replace(entry, value=_PLACEHOLDER.sub(UNKNOWN, entry.value))


def _builds_matching_answers(collected: Collected, builds: list[BazelInvocation], run: range) -> list[BazelInvocation]:
    """Return those of a guide's commands that follow the imported run of configure, and suit its platform."""
    following = [build for build in builds if build.line in run] or builds
    cuda = collected.known().get("TF_NEED_CUDA")
    if cuda not in ("0", "1"):
        return following
    wants_cuda = cuda == "1"
    return [build for build in following if build.uses_cuda == wants_cuda] or following
