"""What tfwizard adds to a build that keeps every core busy, and what it costs while a build is silent."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pexpect
import psutil

from tests.support.commands import TFWIZARD
from tests.support.project import events, project_in, worker_pid
from tests.support.trees import write_files
from tfwizard.decide.actions import Plan

SECONDS = 120
IDLE_SECONDS = 30
TARGETS = {
    "A build, with the TUI attached": 1.03,
    "With start-up, checks and configure": 1.03,
    "With the rehearsal too": 1.05,
}
#: Each action warns, then spins for two CPU seconds. A compile's time would drift with the machine's other tenants.
ACTION = "seq -f 'a.cc:%g: warning: unused' 5; (ulimit -t 2; while :; do :; done) || touch $@"


@contextmanager
def attached(run):
    """The real build screen, on a terminal that is being read."""
    terminal = pexpect.spawn(TFWIZARD, ["attach", run.id], dimensions=(40, 140), timeout=None, searchwindowsize=100)
    reader = threading.Thread(target=terminal.expect, args=(pexpect.EOF,))
    reader.start()
    try:
        yield terminal.pid
    finally:
        os.write(terminal.child_fd, b"q")
        reader.join()


def workload(project, actions):
    rules = [f'genrule(name = "o{n}", srcs = ["input"], outs = ["{n}.o"], cmd = "{ACTION}")' for n in range(actions)]
    write_files(project.path, {"heavy/BUILD": "\n".join(rules)})


def invalidate(project):
    (project.path / "heavy/input").write_text(str(time.time()))


def stolen():
    """The seconds that a virtual machine's host has taken from each core."""
    return psutil.cpu_times().steal / psutil.cpu_count()


def through_tfwizard(project, jobs):
    """The seconds of its Bazel steps, of the whole replay but its rehearsal, and of all of it, and then the run."""
    invalidate(project)
    began, before = time.time(), stolen()
    run = project.start("//heavy:all", "--set", f"bazel.jobs={jobs}")
    with attached(run):
        assert run.wait() == 0
        lost, steps = stolen() - before, run.state().steps
    whole = events(run, "finished")[0]["time"] - began - lost
    return steps["fetch"].seconds + steps["build"].seconds - lost, whole - steps["rehearse"].seconds, whole, run


def bare(project, run):
    plan = Plan.model_validate_json(run.plan_path.read_text())
    build = plan.steps["build"][-1]
    invalidate(project)
    began = time.time() - stolen()
    command = [build.launcher, *build.startup, "build", *build.flags, *build.targets]
    subprocess.run(command, cwd=project.path, env=plan.environment(dict(os.environ)), capture_output=True, check=True)
    return time.time() - stolen() - began


def idle_share(project):
    gate = project.gate()
    run = project.start(gate.target)
    gate.reached()
    with attached(run) as viewer:
        time.sleep(5)
        processes = [psutil.Process(worker_pid(run)), psutil.Process(viewer)]
        before = sum(sum(process.cpu_times()[:4]) for process in processes)
        time.sleep(IDLE_SECONDS)
        used = sum(sum(process.cpu_times()[:4]) for process in processes) - before
        gate.open()
        run.wait()
    return 100 * used / IDLE_SECONDS


def measure():
    jobs = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, project_in(Path(folder)) as project:
        workload(project, jobs)
        *_, run = through_tfwizard(project, jobs)
        workload(project, jobs * SECONDS // 2)
        # In turns, so that a drift in the machine's speed falls on both.
        first, *replays = bare(project, run), through_tfwizard(project, jobs), through_tfwizard(project, jobs)
        baseline = (first + bare(project, run)) / 2
        for at, (what, most) in enumerate(TARGETS.items()):
            seconds = sum(replay[at] for replay in replays) / 2
            measured, against = f"{seconds:.1f} s, {seconds / baseline:.3f}x", f"{baseline:.1f} s, bare Bazel"
            yield what, measured, against, f"at most {most}x", seconds <= most * baseline
        share = idle_share(project)
        yield "Worker and viewer while the build is silent", f"{share:.1f}% of a core", "", "under 3%", share < 3
