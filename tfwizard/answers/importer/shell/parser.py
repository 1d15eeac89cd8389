"""Reading a script line by line, while following its variables, its folder and its open conditions."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePath

from tfwizard.answers.importer.collected import UNKNOWN, How
from tfwizard.answers.importer.shell.script import Assignment, ShellCommand, ShellLine, ShellScript, WrittenRcLine
from tfwizard.answers.importer.shell.words import ASSIGNMENT, Scope, ShellWords

BATCH = re.compile(r'(if\s.{0,200}\s)?set\s+(")?(\w+)=(.*)(?(2)")', re.IGNORECASE | re.ASCII)
#: The rest of a command that YAML folds, with no backslash.
_FOLDED = re.compile(r"\s+(?:--|//)\w")
#: A quoted list with one item on each line, as conda recipes write TF_SYSTEM_LIBS.
_LIST = re.compile(r'^([ \t]*(?:export )?\w+=")((?:\n[\w \t,.=/+-]*){1,200})"$', re.MULTILINE)
_QUOTED_SCRIPT = re.compile(r"""\b(?:ba|z|da)?sh(?: -\w+){0,4} -\w*c (?:'([^']*+)'|"((?:[^"\\]|\\.)*+)")""", re.DOTALL)


def logical_lines(text: str) -> Iterator[ShellLine]:
    text = _LIST.sub(lambda found: f'{found[1]}{" ".join(found[2].split())}"' + "\n" * found[2].count("\n"), text)
    text = _QUOTED_SCRIPT.sub(_unquoted, text)
    parts: dict[int, str] = {}
    for number, (line, following) in enumerate(pairwise([*text.split("\n"), "", ""]), 1):
        is_comment = line.lstrip().startswith("#")
        if line.rstrip().endswith("\\") and not is_comment and not BATCH.match(line.lstrip()):
            parts[number] = line.rstrip()[:-1]
        elif _FOLDED.match(following) and not is_comment and "bazel " in next(iter(parts.values()), line):
            parts[number] = line + " "
        elif not (parts and is_comment):
            yield _joined(parts | {number: line})
            parts = {}


def _unquoted(found: re.Match[str]) -> str:
    """Unquote a script of several lines that is given to `bash -c`, so that it is read where it stands."""
    body = found[1] or re.sub(r'\\(["$`])', r"\1", found[2] or "")
    return f"true; {body}" if re.search(r"(?<!\\)\n", body) else found[0]


def _joined(parts: dict[int, str]) -> ShellLine:
    text = "".join(parts.values()).rstrip()
    starts = []
    remaining = len(text)
    for number, part in parts.items():
        starts.append((number, remaining))
        remaining -= len(part)
    return ShellLine(starts[0][0], text.lstrip(), tuple(starts))


@dataclass
class Branch:
    text: str
    #: None if the file does not decide it.
    holds: bool | None
    #: Whether one of the earlier branches of the same `if` holds.
    earlier_holds: bool | None = False
    assigned: set[str] = field(default_factory=set)

    def join(self, operator: str, holds: bool | None) -> None:
        """Combine the condition with one more test, after `&&`, `||` or `|`."""
        outcomes = (self.holds, holds)
        if operator == "||" and True in outcomes:
            self.holds = True
        elif operator == "&&" and False in outcomes:
            self.holds = False
        elif operator == "|" or holds is None:
            self.holds = None

    def move_on(self, text: str, holds: bool | None) -> None:
        """Move to the next `elif` or `else`."""
        if self.holds is not False:
            self.earlier_holds = self.holds
        self.text = text
        if self.earlier_holds or holds is False:
            self.holds = False
        else:
            self.holds = None if self.earlier_holds is None else holds


def evaluate_test(words: list[str]) -> bool | None:
    """Return the outcome of one comparison, or None unless its values are known."""
    if any(UNKNOWN in word or "*" in word for word in words):
        return None
    match [word for word in words if word not in ("]", "]]")]:
        case ["true" | "false" as word]:
            return word == "true"
        case ["[" | "[[" | "test", left, "=" | "==" | "-eq", right]:
            return left == right
        case ["[" | "[[" | "test", left, "!=" | "-ne", right]:
            return left != right
        case ["[" | "[[" | "test", "-n" | "-z" as test, value]:
            return bool(value) == (test == "-n")
    return None


_PROMPT = r"(?:\(\S+\) )?(?:\[?[\w.-]+@[^$#]{1,200}|[\w.-]+:\S{1,200} \w+|~\S{0,200})[$#] |\(\S+\) [$#] "
#: What stands before a command in a guide, a notebook, a CI file or a pasted terminal.
_LEAD = re.compile(rf"\s*(?:{_PROMPT}|(?:[-*>$%]|\++|\d+[.)]|run:)\s+|[!%@])*")
_RC_LINE = re.compile(r"((?:build|common|test|run|startup)(?::[\w-]+)?)\s+(-.*|[$\0].*--.*|[$\0]\S+)")
_HEREDOC = re.compile(r"""(?<!<)<<-? ?["']?(\w+)""")
#: A here-document for one of these holds no commands.
_SOURCE_TEXT = re.compile(r"\bpatch\b|\bgit apply\b|\.(?:diff|bzl|cc|h|tpl)\b|\b(?:BUILD|WORKSPACE)\b(?!_)")
_DOCKER = re.compile(r"(ENV|ARG)\s+(\w+)(?:\s+(.*))?", re.ASCII)
_OTHER_SHELL = re.compile(r"(?:setenv|set\s+-[gU]*x[gU]*)\s+(\w+)\s+(.*)", re.ASCII)
_DECLARES = {"export", "ENV", "ARG", "declare", "typeset", "readonly", "local"}
_WRAPPERS = {"RUN", "CMD", "do", "{", "env", "sudo", "time", "nohup", "exec"}
_DEEPEST = 50


def parse(text: str, name: str) -> ShellScript:
    """Parse a script. The ending of `name` tells .env and batch files from shell."""
    reader = _Reader(name)
    for line in logical_lines(text):
        if line.text and not line.text.endswith("# tfwizard"):
            reader.read(line)
    return reader.script


class _Reader:
    def __init__(self, name: str) -> None:
        self._scope = Scope()
        self.script = ShellScript(expand=self._scope.text, split=self._scope.split)
        self._is_env_file = bool(re.search(r"(?:^|\.)env(?:\.(?!sh$)\w+)?$", PurePath(name).name))
        self._is_batch = name.lower().endswith((".bat", ".cmd"))
        self._branches: list[Branch] = []
        #: An `if` that waits for its `then`. Prose has "if" too.
        self._pending: Branch | None = None
        self._in_subshell = False
        self._workdir = self._folder = ""
        self._earlier_folders: list[str] = []
        #: The word that ends the open here-document, and the line that opened it.
        self._heredoc_end = self._heredoc_opening = ""
        self._line = ShellLine(0, "", ())
        self._number = 0
        self._text = ""

    def read(self, line: ShellLine) -> None:
        self._line = line
        self._number = line.number
        if self._is_data(line.text):
            return
        self.script.lines.append(line)
        text = _LEAD.sub("", line.text, count=1)
        self._text = text = text.strip("`") if re.fullmatch(r"`+[^`]*`+", text) else text
        self._in_subshell = text == "(" or (self._in_subshell and text != ")")
        if not self._heredoc_end and re.match(r"(?:RUN|COPY|ADD|WORKDIR)\s", text):
            self._folder = self._workdir
        if (found := _DOCKER.fullmatch(text)) and found[1] == "ARG":
            self._assign(found[2], self._scope.lookup(found[2]))
        elif found:
            self._assign(found[2], self._scope.text(found[3] or ""), is_exported=True)
        elif found := _OTHER_SHELL.fullmatch(text):
            self._assign(found[1], " ".join(self._scope.split(found[2])), is_exported=True)
        elif self._is_env_file and (found := ASSIGNMENT.fullmatch(text)):
            self._assign(found[1], self._scope.text(re.split(r"\s#", found[3])[0].strip()), is_exported=True)
        elif not self._batch(text):
            self._shell(text)
        if not text.startswith("#") and (found := _HEREDOC.search(text)):
            self._heredoc_end = found[1]
            self._heredoc_opening = text[:1000]

    def _is_data(self, text: str) -> bool:
        """Say whether a line is no command. Record it if it is an rc line, and skip source code in here-documents."""
        if text == self._heredoc_end:
            self._heredoc_end = self._heredoc_opening = ""
            return True
        in_rc = "bazelrc" in self._heredoc_opening
        if not in_rc and _SOURCE_TEXT.search(self._heredoc_opening):
            return True
        is_variable = bool(re.match(r"\$[{(\w]", text))
        expanded = self._scope.text(text) if is_variable else text
        found = _RC_LINE.fullmatch(expanded.replace(UNKNOWN + "$", "$"))
        if (found or in_rc) and self._is_skipped(text):
            return True
        if found:
            words = self._scope.split(found[2])
            self.script.rc_lines.append(
                WrittenRcLine(self._number, found[1], words, in_heredoc=bool(self._heredoc_end))
            )
        elif in_rc and is_variable and UNKNOWN in expanded:
            self.script.rc_lines.append(WrittenRcLine(self._number, "build", [UNKNOWN + text], in_heredoc=True))
        return bool(found) or (in_rc and is_variable)

    def _batch(self, text: str) -> bool:
        if self._is_batch and re.fullmatch(r"if\s.*\(", text, re.IGNORECASE):
            self._open(Branch(text, None))
        elif self._is_batch and text == ")":
            self._close()
        found = BATCH.fullmatch(text)
        if not found or not (self._is_batch or "SET" in text or (not found[1] and " " not in found[4])):
            return False
        value = re.sub(r"%(\w+)%|%", lambda name: self._scope.lookup(name[1]) if name[1] else UNKNOWN + "%", found[4])
        self._assign(found[3], value.strip('"'), is_exported=True, condition=found[1] or "")
        return True

    def _shell(self, text: str, *, from_end: int = 0, depth: int = 0) -> None:
        condition = ""
        previous: list[str] = []
        for parsed in self._scope.commands(text):
            self._number = self._line.number_at(from_end + len(text) - parsed.start)
            written = re.sub(r"^(?:(?:RUN|then|else|do)\s+)+", "", text[parsed.start : parsed.end])
            if "then" in parsed.words[:1] and self._pending:
                condition = ""
            words = self._after_keywords(parsed, text[parsed.start : parsed.start + 400])
            if not words or self._is_skipped(written):
                continue
            if parsed.after == "||" or words[0] in ("[", "[[", "test"):
                condition = text[:400] if len(self._line.starts) == 1 else written
            is_declared = words[0] in _DECLARES
            pairs, arguments = _leading_assignments(words[1:] if is_declared else words)
            command = ShellCommand(
                words=arguments,
                text=written,
                line=self._number,
                within=self._line,
                folder=self._folder,
                condition=condition or self._undecided(),
                piped_from=previous if parsed.after == "|" else None,
                inputs=parsed.inputs,
                outputs=parsed.outputs,
            )
            previous = arguments
            inner = _inner_script(arguments) if depth < 3 else ""
            for name, plus, value in pairs:
                if words[0] != "ARG" or name not in self._scope.values:
                    self._assign(
                        name,
                        self._scope.lookup(name) + value if plus else value,
                        is_exported=words[0] in ("export", "ENV", "ARG") or bool(arguments),
                        condition=condition,
                        command=command if arguments and not (is_declared or inner) else None,
                    )
            if inner:
                self._shell(inner, from_end=from_end + len(text) - parsed.end + 1, depth=depth + 1)
            elif arguments and not is_declared:
                self._run(command)

    def _after_keywords(self, parsed: ShellWords, text: str) -> list[str]:
        """Open and close branches at the shell's keywords, and return the words from the program on."""
        if self._pending and parsed.after in ("&&", "||", "|"):
            self._pending.join(parsed.after, evaluate_test(parsed.words[:10]))
        for at, word in enumerate(parsed.words):
            rest = parsed.words[at + 1 : at + 10]
            if word in ("if", "elif"):
                self._pending = Branch(
                    re.sub(r"(?<=then)\s.*", "", text[max(text.find(word), 0) :]), evaluate_test(rest)
                )
            elif word == "then" and self._pending:
                if self._pending.text.startswith("elif") and self._branches:
                    self._branches[-1].move_on(self._pending.text, self._pending.holds)
                else:
                    self._open(self._pending)
                self._pending = None
            elif word == "else" and self._branches:
                self._branches[-1].move_on(f"else of {self._branches[-1].text[:400]}", True)
            elif word in ("fi", "esac") and not rest:
                self._close()
            elif word == "case" and rest[1:2] == ["in"]:
                self._open(Branch(text, None))
            elif word not in (*_WRAPPERS, "then", "else", "") and not word.startswith("-"):
                return parsed.words[at:]
            if word in ("if", "elif") and rest[:1] in (["["], ["[["], ["test"]):
                return []
        return []

    def _run(self, command: ShellCommand) -> None:
        """Record a command, and follow it if it changes the variables or the folder."""
        self.script.commands.append(command)
        verb = command.words[0]
        operands = command.operands
        if verb == ":":
            for name, default in re.findall(r"\$\{(\w+):?=([^{}]*)\}", command.text[:4000]):
                self._assign(name, self._scope.values.get(name) or self._scope.text(default))
        elif verb in ("for", "read"):
            self._scope.forget(operands[:1] if verb == "for" else operands)
        elif verb == "unset" and not command.condition:
            self._scope.values |= dict.fromkeys(operands, "")
            self.script.assignments += [
                Assignment(name=name, value=None, line=self._number, within=self._line) for name in operands
            ]
        elif (verb == "popd" or command.words == ["cd", "-"]) and self._earlier_folders:
            self._folder = self._earlier_folders.pop()
        elif verb in ("cd", "pushd", "WORKDIR"):
            if verb == "pushd" or not self._earlier_folders:
                self._earlier_folders.append(self._folder)
            target = operands[-1] if operands else "~"
            start = "" if target.startswith(("~", UNKNOWN)) else self._folder
            self._folder = posixpath.normpath(posixpath.join(start, target))[-1000:]
            if verb == "WORKDIR":
                self._workdir = self._folder
        elif verb == "FROM":
            self._branches.clear()

    def _open(self, branch: Branch) -> None:
        self._branches = [*self._branches[-_DEEPEST:], branch]

    def _close(self) -> None:
        if self._branches:
            self._scope.forget(self._branches.pop().assigned)

    def _undecided(self) -> str:
        return next((branch.text for branch in reversed(self._branches) if branch.holds is None), "")

    def _is_skipped(self, text: str) -> bool:
        failed = next((branch for branch in self._branches if branch.holds is False), None)
        if failed:
            self.script.skipped.append((self._number, text, failed.text))
        return bool(failed)

    def _assign(
        self,
        name: str,
        value: str,
        *,
        is_exported: bool = False,
        condition: str = "",
        command: ShellCommand | None = None,
    ) -> None:
        how: How = "default" if re.search(r"^ARG |\$\{\w+:?[-=]", self._text[:4000]) else "set"
        condition = condition or self._undecided()
        if name in re.findall(r'(?:-z\s+"?\$\{?|(?i:not defined)\s+)(\w+)', condition[:400]):
            if self._scope.values.get(name):
                return
            condition = ""
            how = "default"
        assignment = Assignment(
            name=name,
            value=value,
            line=self._number,
            within=self._line,
            how=how,
            is_exported=is_exported,
            in_subshell=self._in_subshell,
            condition=condition,
            command=command,
        )
        self.script.assignments.append(assignment)
        if command:
            return
        self._scope.values[name] = value
        undecided = [branch for branch in self._branches if branch.holds is None]
        if condition and undecided:
            undecided[-1].assigned.add(name)
        elif condition:
            self._scope.forget([name])


def _leading_assignments(words: list[str]) -> tuple[list[list[str]], list[str]]:
    """Split a command's words into its leading NAME=value assignments and the rest."""
    pairs: list[list[str]] = []
    for at, word in enumerate(words):
        if found := ASSIGNMENT.fullmatch(word):
            pairs.append(list(found.groups()))
        elif word in ("env", "-x", "-r", ""):
            continue
        elif pairs and at < 200 and re.match(r"-|[0-9]+\.[0-9]|sm_|compute_", word):
            # No program is called -mfma or 8.6: the value had spaces and no quotes.
            pairs[-1][2] += " " + word
        else:
            return pairs, words[at:]
    return pairs, []


def _inner_script(words: list[str]) -> str:
    """Return the text that `eval`, `bash -c` or `su -c` is given, also in a Dockerfile's ["bash", "-c", …]."""
    if words[:1] in (["echo"], ["printf"], ["SHELL"]):
        return ""
    if words and words[0].startswith("[") and words[0].endswith(","):
        words = [word.strip("[],") for word in words]
    inner = " ".join(words[1:]) if words[:1] == ["eval"] and not words[-1].startswith(UNKNOWN + "$(") else ""
    shell = next((at for at, word in enumerate(words) if re.fullmatch(r"(?:\S*/)?(?:(?:ba|z|da)?sh|su)", word)), None)
    if shell is not None:
        options = words[shell + 1 : shell + 8]
        inner = next((text for flag, text in pairwise(options) if re.fullmatch(r"-[a-z]*c", flag)), "")
    return inner.replace(UNKNOWN + "$", "$")
