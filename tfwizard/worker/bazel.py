"""Run a build, and go on after a killed compiler or a failed download."""

import contextlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from tfwizard.checkout.bazelrc import options_in
from tfwizard.codes import Code
from tfwizard.decide.actions import Bazel
from tfwizard.facts.bundle import MAKE_AGAIN
from tfwizard.facts.machine import allocation
from tfwizard.runs import events
from tfwizard.system import probe
from tfwizard.text import plain
from tfwizard.worker.context import Context, FindingsError
from tfwizard.worker.private_flags import private_flags
from tfwizard.worker.process import failure, stream
from tfwizard.worker.provision import connection
from tfwizard.worker.provision.from_bundle import BazelDownloads
from tfwizard.workflow.shell import bazel_command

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
        """The files that Bazel lists as its results, from the checkout's root."""
        return list(dict.fromkeys(_RESULT.findall(plain(self.output))))

    def files(self, checkout: Path) -> list[Path]:
        return [checkout / name for name in self.names if os.path.isfile(checkout / name)]


def perform(context: Context, action: Bazel) -> None:
    result = run(context, action)
    if result.error:
        raise result.error
    if not action.analyse_only:
        built = [name for name in result.names if name.startswith("bazel-bin/")]
        context.emit("actions", counts=_action_counts(plain(result.output[-16000:])), files=built)


def run(context: Context, action: Bazel) -> Result:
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


def _jobs(context: Context, action: Bazel) -> int:
    given = [option.value for option in options_in(action.flags) if option.name == "jobs" and option.value.isdigit()]
    return context.state.jobs or int(given[-1] if given else action.jobs)


def _java_flags(context: Context) -> list[str]:
    if context.bundle:
        return []
    history, _ = events.read(context.run.events_path)
    was_refused = any(event["event"] == "retry" and event["code"] == Code.DOWNLOAD_TLS_UNTRUSTED for event in history)
    return connection.java_flags(context.build_env, with_system_certificates=was_refused)


def _as_run(context: Context, action: Bazel, downloads: BazelDownloads) -> Bazel:
    """With what only this attempt knows."""
    jobs = context.state.jobs
    # A run may be resumed in a cluster's job that has fewer cores than the one that planned it.
    if (cores := allocation.cores()) and not (context.answers.bazel.jobs or context.answers.bazel.remote_executor):
        jobs = cores[0] if cores[0] < _jobs(context, action) else jobs
    flags = [*downloads.defaults, *action.flags, *downloads.flags, *([f"--jobs={jobs}"] if jobs else [])]
    return action.model_copy(update={"startup": [*_java_flags(context), *action.startup], "flags": flags})


def _run_once(context: Context, action: Bazel, env: dict[str, str]) -> tuple[int, str]:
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
    """An rc file can move it, so only Bazel knows."""
    return probe(*bazel, "info", "output_base", timeout=300, env=context.build_env, cwd=context.source).stdout.strip()


def _close_to_others(context: Context, output_base: str) -> None:
    """Bazel writes its flags and its whole environment to java.log there."""
    if output_base:
        folder = context.source / Path(os.path.expanduser(output_base))
        # Bazel itself reports a folder that it cannot use.
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(folder.stat().st_mode & 0o7700)


def _action_counts(output: str) -> dict[str, int]:
    summaries = re.findall(r"^INFO: \d+ process(?:es)?: (.*)\.\r?$", output, re.MULTILINE)
    return {how: int(number) for number, how in re.findall(r"(\d+) ([^,]+)", summaries[-1])} if summaries else {}
