"""Run Bazel, and go on after a killed compiler or a failed download.

Flags that hold secrets reach Bazel through files, because anyone on the machine can read a command line.
"""

import contextlib
import os
import re
import shlex
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from tfwizard.answers import secrets
from tfwizard.bundle.manifest import MAKE_AGAIN
from tfwizard.bundle.using import BazelDownloads
from tfwizard.checkout.bazelrc import options_in
from tfwizard.codes import Code
from tfwizard.decide.actions import BazelBuild
from tfwizard.folders import BARE_PATH
from tfwizard.machine import host
from tfwizard.runs import events
from tfwizard.system import probe
from tfwizard.text import plain
from tfwizard.tools import connection
from tfwizard.versions import within
from tfwizard.worker.context import Context, FindingsError
from tfwizard.worker.process import failure, stream
from tfwizard.workflow.shell import bazel_command

#: An older Bazel may run on Java 8, which reads no file of options.
_OPTIONS_FILE_FROM = "5"
_JVM_FLAG = "--host_jvm_args"
#: The names change with each attempt, so a server that holds an earlier password is restarted.
_PREFIX = f"private-{os.urandom(4).hex()}"


@dataclass
class PrivateFlags:
    """The words that are safe on a command line, and the files that they name."""

    startup: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict, repr=False)

    def remove_files(self) -> None:
        for path in self.files:
            path.unlink(missing_ok=True)


@contextmanager
def private_flags(context: Context, action: BazelBuild) -> Iterator[PrivateFlags]:
    written = {"bazel.flags": action.flags, "bazel.startup_flags": action.startup}
    # The plan of a run that 1.0 began has its secrets written out.
    changes, variables = secrets.lift(written)
    written = written | changes
    environ = context.environ | variables
    for key, words in written.items():
        secrets.require(key, words, environ)
    private = PrivateFlags()
    stem = context.run.path / _PREFIX
    bazel_version = context.plan.tool_versions.get("bazel", "")
    options_file = stem.with_suffix(".jvm") if within(bazel_version, _OPTIONS_FILE_FROM) else None
    _add_flags(private, written["bazel.flags"], environ, stem.with_suffix(".bazelrc"))
    _add_startup(private, written["bazel.startup_flags"], environ, options_file)
    # A power cut leaves these behind.
    for stale in context.run.path.glob("private-*"):
        stale.unlink(missing_ok=True)
    with _removed_at_exit(list(private.files)) if private.files else nullcontext():
        for path, text in private.files.items():
            path.touch(0o600)
            path.write_bytes(os.fsencode(text))
        yield private


def _add_flags(private: PrivateFlags, flags: Sequence[str], environ: Mapping[str, str], rc_file: Path) -> None:
    """Add flags to the command line. One with a secret becomes a config, which keeps its place among the others."""
    lines = []
    for position, flag in enumerate(flags):
        if not secrets.REFERENCE.search(flag):
            private.flags.append(flag)
            continue
        # `--flag VALUE` is one option in two words.
        words = [*([] if flag.startswith("-") else [private.flags.pop()]), secrets.expand(flag, environ)]
        quoted = shlex.join(word.replace("\\", "\\\\") for word in words)
        lines.append(f"build:private_{position} {quoted}\n")
        private.flags.append(f"--config=private_{position}")
    if lines:
        private.files[rc_file] = "".join(lines)
        private.flags.append("--noannounce_rc")
        # First, because Bazel ignores every rc file after a --bazelrc=/dev/null.
        private.startup.insert(0, f"--bazelrc={rc_file}")


def _add_startup(private: PrivateFlags, flags: Sequence[str], environ: Mapping[str, str], file: Path | None) -> None:
    options = []
    for before, flag in zip(["", *flags], flags, strict=False):
        expanded = secrets.expand(flag, environ)
        if file and expanded != flag and (before == _JVM_FLAG or flag.startswith(f"{_JVM_FLAG}=")):
            if before == _JVM_FLAG:
                private.startup.pop()
            options.append(expanded.removeprefix(f"{_JVM_FLAG}="))
        else:
            private.startup.append(expanded)
    if file and options:
        private.files[file] = shlex.join(options) + "\n"
        private.startup.append(f"{_JVM_FLAG}=-XX:VMOptionsFile={file}")


def _removed_at_exit(paths: Sequence[Path]) -> AbstractContextManager[object]:
    """Have a child remove the files when its input ends, which also happens if this process is killed."""
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; rm -f -- "$@"', "tfwizard-clean-up", *paths],
        stdin=subprocess.PIPE,
        cwd="/",
        env={"PATH": f"{BARE_PATH}:{os.environ.get('PATH', '')}"},
        start_new_session=True,
    )


MOST_RETRIES = 3
_OUT_OF_MEMORY = (Code.COMPILER_OOM_KILLED, Code.BAZEL_SERVER_TERMINATED)
_RESULT = re.compile(r"^  (\S.{0,900}/.{0,255}?)\s*$", re.MULTILINE)
_FOR_A_PIPE = ("--curses=no", "--color=yes", "--progress_report_interval=5")


@dataclass(frozen=True)
class Result:
    """How the last try ended."""

    #: The end of its output. The whole is in the log.
    output: str
    #: Why it failed, ready to be raised.
    error: FindingsError | None = None

    @property
    def names(self) -> list[str]:
        """List the files that Bazel names as its results, from the checkout's root."""
        return list(dict.fromkeys(_RESULT.findall(plain(self.output))))

    def files(self, checkout: Path) -> list[Path]:
        return [checkout / name for name in self.names if os.path.isfile(checkout / name)]


def perform(context: Context, action: BazelBuild) -> None:
    result = run(context, action)
    if result.error:
        raise result.error
    if not action.analyse_only:
        built = [name for name in result.names if name.startswith("bazel-bin/")]
        context.emit("actions", counts=_action_counts(plain(result.output[-16000:])), files=built)


def run(context: Context, action: BazelBuild) -> Result:
    """Run one action, with retries. A failed build is a result, not an exception."""
    for retry in range(1, MOST_RETRIES + 2):
        start = context.log_size
        with context.bazel_downloads() as downloads:
            status, output = _run_once(context, _as_run(context, action, downloads), downloads.env)
        error = _failure(context, start, status, downloads.missed) if status else None
        if not error or retry > MOST_RETRIES:
            break
        if error.code in _OUT_OF_MEMORY:
            jobs = max(_jobs(context, action) // 2, 1)
            _announce(context, retry, error.code, f"Killed, most likely for memory. Going on with --jobs={jobs}", jobs)
        elif error.code == Code.DOWNLOAD_TLS_UNTRUSTED and "trustStore" not in " ".join(_java_flags(context)):
            _announce(context, retry, error.code, "Bazel's Java does not trust a server. Giving it the system's CAs")
        elif error.code == Code.DOWNLOAD_UNREACHABLE and not context.bundle:
            _announce(context, retry, error.code, f"A download failed. Trying again in {2**retry} s")
            time.sleep(2**retry)
        else:
            break
    return Result(output, error)


def _failure(context: Context, start: int, status: int, missed: list[str]) -> FindingsError:
    error = failure(context, start, "Bazel", status)
    if not missed or not (error.code.startswith("download-") or error.code == Code.UNKNOWN_FAILURE):
        return error
    message = f"The build asks for {missed[-1]}, which is not in the bundle."
    return FindingsError([Code.BUNDLE_INCOMPLETE.error(message, MAKE_AGAIN, key="downloads.bundle")])


def _announce(context: Context, retry: int, code: str, what: str, jobs: int | None = None) -> None:
    message = f"{what} (retry {retry} of {MOST_RETRIES})."
    context.emit("retry", code=code, message=message, jobs=jobs)
    context.log(f"tfwizard: {message}")


def _jobs(context: Context, action: BazelBuild) -> int:
    given = [option.value for option in options_in(action.flags) if option.name == "jobs" and option.value.isdigit()]
    return context.state.jobs or int(given[-1] if given else action.jobs)


def _java_flags(context: Context) -> list[str]:
    if context.bundle:
        return []
    history, _ = events.read(context.run.events_path)
    was_refused = any(event["event"] == "retry" and event["code"] == Code.DOWNLOAD_TLS_UNTRUSTED for event in history)
    return connection.java_flags(context.build_env, with_system_certificates=was_refused)


def _as_run(context: Context, action: BazelBuild, downloads: BazelDownloads) -> BazelBuild:
    """Add to an action what only this attempt knows."""
    jobs = context.state.jobs
    # A run may be resumed in a cluster's job that has fewer cores than the one that planned it.
    if (cores := host.allocated_cores()) and not (context.answers.bazel.jobs or context.answers.bazel.remote_executor):
        jobs = cores[0] if cores[0] < _jobs(context, action) else jobs
    flags = [*downloads.defaults, *action.flags, *downloads.flags, *([f"--jobs={jobs}"] if jobs else [])]
    return action.model_copy(update={"startup": [*_java_flags(context), *action.startup], "flags": flags})


def _run_once(context: Context, action: BazelBuild, env: dict[str, str]) -> tuple[int, str]:
    with private_flags(context, action) as private:
        bazel = [action.launcher, *private.startup]
        bases = [option.value for option in options_in(private.startup) if option.name == "output_base"]
        output_base = bases[-1] if bases else ""
        if context.secrets.values:
            _close_to_others(context, output_base or _ask_output_base(context, bazel))
        command = ["build", *(["--nobuild"] if action.analyse_only else []), *_FOR_A_PIPE, *private.flags]
        return stream(
            context,
            [*bazel, *command, "--", *action.targets],
            context.source,
            context.build_env | env,
            shown=bazel_command(action),
            output_base=output_base,
            # Bazel and its server have read their files by the time it reports on the build.
            on_output=lambda data: private.remove_files() if b"Loading" in data else None,
        )


def _ask_output_base(context: Context, bazel: list[str]) -> str:
    """Ask Bazel for its output base, which an rc file can move."""
    return probe(*bazel, "info", "output_base", timeout=300, env=context.build_env, cwd=context.source).stdout.strip()


def _close_to_others(context: Context, output_base: str) -> None:
    """Close the output base to other users, because Bazel writes its flags and environment to java.log there."""
    if output_base:
        folder = context.source / Path(os.path.expanduser(output_base))
        # Bazel itself reports a folder that it cannot use.
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(folder.stat().st_mode & 0o7700)


def _action_counts(output: str) -> dict[str, int]:
    summaries = re.findall(r"^INFO: \d+ process(?:es)?: (.*)\.\r?$", output, re.MULTILINE)
    return {how: int(number) for number, how in re.findall(r"(\d+) ([^,]+)", summaries[-1])} if summaries else {}
