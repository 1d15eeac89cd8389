"""The conversation with a configure script. Prompts are matched by their text, and nothing is guessed.

The kernel tells when the script is waiting for someone to type, even at a prompt that tfwizard does not know.
"""

import contextlib
import json
import os
import platform
import re
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pexpect

from tfwizard.answers import secrets, values
from tfwizard.answers.questions import QUESTIONS, REJECTION, Question
from tfwizard.codes import Code
from tfwizard.decide.actions import Configure
from tfwizard.errors import TfwizardError
from tfwizard.system import signal_group
from tfwizard.text import plain

#: The numbers of read, and of select and pselect6, in which readline waits.
_CALLS = {"x86_64": ("0", ("23", "270")), "aarch64": ("63", ("72",))}


def _threads(pid: str) -> Iterator[Path]:
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        yield thread
        for child in (thread / "children").read_text().split():
            yield from _threads(child)


def is_waiting(pid: int) -> bool | None:
    """Say whether this process, or one under it, is blocked reading the terminal. Return None if the kernel will not
    say.
    """
    if platform.machine() not in _CALLS:
        return None
    read, selects = _CALLS[platform.machine()]
    try:
        terminal = os.readlink(f"/proc/{pid}/fd/0")
        for thread in _threads(str(pid)):
            call, first, *_ = [*(thread / "syscall").read_text().split(), "0"]
            if call == read:
                descriptor = int(first, 16)
            elif call in selects and first == "0x1":
                descriptor = 0
            else:
                continue
            if os.readlink(thread / f"fd/{descriptor}") in (terminal, "/dev/tty"):
                return True
    except (OSError, ValueError):
        return None
    return False


_SHORTEST_TICK = 0.002
_LONGEST_TICK = 0.25
#: How long a script may be silent before a prompt is taken on its looks, where the kernel cannot confirm it.
_KNOWN_PROMPT_SECONDS = 0.3
_UNKNOWN_PROMPT_SECONDS = 20
_SILENT_MINUTES = 15
_WINDOW = 3000
_YES_NO = re.compile(r"\[y/n\]:?\Z", re.IGNORECASE)
_AT_END = [(question, re.compile(rf"(?:{question.pattern.pattern})\s*\Z", re.IGNORECASE)) for question in QUESTIONS]


@dataclass
class Dialogue:
    action: Configure
    log: Callable[[str], None]
    #: Given an unknown question and its bare words, returns the user's reply or None.
    ask: Callable[[str, str], str | None]
    _answered: dict[str, str] = field(default_factory=dict)
    _used_keys: set[str] = field(default_factory=set)
    _complaint: str = ""

    def hold(self, env: Mapping[str, str]) -> tuple[int, str]:
        """Answer until the script ends. Return its exit status and its last words."""
        program, *arguments = self.action.argv
        for topic, reply in (self.action.replies | self.action.other_replies).items():
            secrets.require(f"replies.{topic}", reply, env)
        env = {**env, **secrets.expanded_table("configure", self.action.env, env)}
        try:
            child = pexpect.spawn(
                program, arguments, cwd=self.action.cwd, env=env, echo=False, encoding="utf-8", codec_errors="replace"
            )
        except (pexpect.ExceptionPexpect, OSError) as error:
            raise TfwizardError(f"Cannot run {program}: {error}", "Check python.path.") from None
        child.delaybeforesend = None
        child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        try:
            while True:
                output, ended = self._listen(child)
                if ended:
                    self._heed(output)
                    child.wait()
                    return child.exitstatus if child.exitstatus is not None else -(child.signalstatus or 0), output
                child.sendline(secrets.expand(self._reply(output), env))
        finally:
            if child.pid and child.isalive():
                signal_group(child.pid, signal.SIGKILL)
                # It must be dead before its files are restored.
                child.wait()
            child.close(force=True)

    def _listen(self, child: "pexpect.spawn[str]") -> tuple[str, bool]:
        """Read until the script waits for a reply or ends."""
        output = ""
        unlogged = ""
        heard = time.monotonic()
        # What the kernel said at each look since the last output.
        looks: list[bool | None] = []
        try:
            while True:
                silence = time.monotonic() - heard
                tick = min(max(silence / 2, _SHORTEST_TICK), _LONGEST_TICK)
                try:
                    text = child.read_nonblocking(65536, tick).replace("\r", "")
                except pexpect.TIMEOUT:
                    looks.append(is_waiting(child.pid or 0))
                    if _is_prompt(output, silence, set(looks[-3:]) if len(looks) >= 3 else {False}):
                        return output, False
                    continue
                except pexpect.EOF:
                    return output, True
                output = (output + text)[-20 * _WINDOW :]
                heard = time.monotonic()
                looks = []
                lines, newline, unlogged = (unlogged + text).rpartition("\n")
                if newline:
                    self.log(lines)
        finally:
            if unlogged:
                self.log(unlogged)

    def _heed(self, output: str) -> None:
        # From 2.21 the script goes on with its default after this line, so it must be the end.
        if rejection := REJECTION.search(plain(output)):
            self._reject(rejection[0])

    def _reject(self, reason: str) -> None:
        last = next(reversed(self._answered.items()), None)
        after = f" The last reply was {last[1]!r}, to {last[0]}." if last else ""
        raise TfwizardError(
            f"configure turned an answer down: {reason.strip().rstrip(':.')}.{after}",
            "Fix that answer. The checkout's earlier configuration was kept.",
            code=Code.CONFIGURE_REJECTED,
        )

    def _reply(self, output: str) -> str:
        self._heed(output)
        if complaint := re.search(r"^Could not find any .*", output, re.MULTILINE):
            self._complaint = complaint[0]
        question = _known(output)
        text = re.split(r"\n\s*\n", plain(output[-_WINDOW:]).strip())[-1][-600:]
        words = _bare_words(text)
        topic = question.variable if question else words
        if topic in self._answered and self._complaint:
            # The script went through several questions before it gave up, so the last reply is not to blame.
            remedy = "Install that part of CUDA, or name its folder. The checkout's earlier configuration was kept."
            raise TfwizardError(
                f"configure stopped: {self._complaint.rstrip(':.')}.", remedy, code=Code.CONFIGURE_REJECTED
            )
        if topic in self._answered:
            self._reject(f"it asked for {topic or 'a reply'} again")
        reply = self._known_reply(question, text, words) if question else self._other_reply(text, words)
        try:
            reply = values.text(reply)
        except ValueError as error:
            raise TfwizardError(f"The reply to {topic} {error}.", code=Code.CONFIGURE_REJECTED) from None
        if _YES_NO.search(text):
            # From 1.4 the scripts refuse the words "yes" and "no".
            with contextlib.suppress(ValueError):
                reply = "y" if values.boolean(reply) else "n"
        # A reply that was typed just now is in no answer, so the log does not know to mask it.
        self._answered[topic] = secrets.hidden(f"replies.{topic}", reply)
        self.log(f"> {self._answered[topic] or '(the default)'}")
        return reply

    def _known_reply(self, question: Question, text: str, words: str) -> str:
        names = (question.variable, question.variable.replace("TF_CUDA_COMP", "HERMETIC_CUDA_COMP"))
        given = [self.action.replies[name] for name in names if name in self.action.replies]
        return given[0] if given else self._saved_reply(text, words) or ""

    def _saved_reply(self, text: str, words: str) -> str | None:
        """Find the entry of [replies] that fits best."""
        saved = self.action.other_replies
        keys = [key for key in saved if _holds(text[text.rfind("\n") + 1 :], key) or _holds(words, key)]
        # The lines above may only confirm the question before, whose entry must not answer this one too.
        keys = keys or [key for key in saved if key not in self._used_keys and _holds(text, key)]
        self._used_keys.update(keys)
        return saved[max(keys, key=len)] if keys else None

    def _other_reply(self, text: str, words: str) -> str:
        reply = self._saved_reply(text, words)
        if reply is None and (reply := self.ask(text or words, words)) is None:
            key = json.dumps(words, ensure_ascii=False)
            raise TfwizardError(
                f"configure asks something that tfwizard does not know: {' '.join(text.split()) or words}",
                f'Add your reply to the answer file ("" takes the default):\n[replies]\n{key} = ""',
                code=Code.UNKNOWN_QUESTION,
            )
        return reply


def _is_prompt(output: str, silence: float, looks: set[bool | None]) -> bool:
    """Say whether the script is at a prompt. Look twice, because just after a reply it can still seem blocked."""
    if silence > _SILENT_MINUTES * 60:
        raise TfwizardError(f"configure has been silent for {_SILENT_MINUTES} minutes.", "Run it by hand to see why.")
    if looks == {True}:
        return bool(output.strip()) or silence > 1
    if silence > _UNKNOWN_PROMPT_SECONDS:
        # It may wait in a way that the kernel does not show. A line left open after a question is then the sign.
        ending = r"[:?\].>] ?\Z" if looks == {None} else r"[:?\]] \Z"
        return bool(_known(output) or re.search(ending, output[-2:]))
    return looks == {None} and silence > _KNOWN_PROMPT_SECONDS and bool(_known(output))


def _known(output: str) -> Question | None:
    tail = plain(output[-_WINDOW:])
    return next((question for question, pattern in _AT_END if pattern.search(tail)), None)


def _bare_words(text: str) -> str:
    """Return the question without its default, which differs between machines and may have a line of its own."""
    lines = [" ".join(line.partition("[")[0].split()).strip(" :>") for line in text.split("\n")]
    return next((line for line in reversed(lines) if line), " ".join(text.split()) or "(no prompt)")[:200]


def _holds(text: str, key: str) -> bool:
    wanted = " ".join(key.lower().split())
    return bool(wanted) and wanted in " ".join(text.lower().split())
