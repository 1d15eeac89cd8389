"""`tfwizard runs`, `attach` and `cancel`."""

import time

import click

from tfwizard.cli.follow import follow
from tfwizard.cli.options import command, run_argument
from tfwizard.cli.output import has_terminal, print_findings, print_json, print_table, say
from tfwizard.errors import CancelledError, UsageError
from tfwizard.findings import has_errors
from tfwizard.runs import store
from tfwizard.runs.summary import platform_name
from tfwizard.steps import STEPS
from tfwizard.text import count, duration, tilde


@command("runs", "tfwizard runs --json")
def runs_command(as_json: bool) -> None:
    """List runs, newest first."""
    runs = store.all_runs()
    damaged = store.damaged_runs()
    if as_json:
        print_json({"runs": [run.to_json() for run in runs], "damaged": [run.id for run in damaged]})
        return
    for run in damaged:
        say(f"{run.damage.message} {run.damage.remedy}", err=True)
    rows = []
    for run in runs:
        state = run.state()
        in_steps = sum(step.seconds for step in state.steps.values())
        seconds = time.time() - state.began if state.status == "running" else in_steps
        about = run.describe(state)
        stopped_early = state.status == "succeeded" and run.request.last != STEPS[-1]
        rows.append(
            [
                run.id,
                "partial" if stopped_early else state.status,
                state.step or (state.reached and f"through {state.reached}"),
                about["release"] or "",
                platform_name(about["platform"]),
                about["python"] or "",
                duration(seconds) if state.began else "",
                tilde(run.request.source),
            ]
        )
    if rows:
        print_table([["Run", "Status", "Step", "Release", "Platform", "Python", "Time", "Checkout"], *rows])
    elif not damaged:
        say("No runs yet. Start one with `tfwizard` or `tfwizard demo`.")


@command("attach", "tfwizard attach --plain")
@run_argument
@click.option("--plain", is_flag=True, help="Print lines, even on a terminal.")
def attach_command(name: str | None, plain: bool, as_json: bool) -> int:
    """Watch a build. Leaving does not stop it.

    RUN defaults to the latest. If you stay to the end, the exit code is the run's.
    """
    run = store.find(name)
    if has_terminal() and not (plain or as_json):
        from tfwizard.cli.wizard import show

        return show(run)
    try:
        return follow(run, as_json=as_json)
    except KeyboardInterrupt:
        say(f"\nThe build goes on. `tfwizard cancel {run.id}` stops it.", err=True)
        return CancelledError.exit_code


@command("cancel", "tfwizard cancel")
@run_argument
def cancel_command(name: str | None, as_json: bool) -> int:
    """Stop a build, and wait until its compilers are gone."""
    from tfwizard.workflow.start import cancel, cancel_deleted

    try:
        run = store.find(name)
    except UsageError:
        if not (deleted := cancel_deleted(name)):
            raise
        if as_json:
            print_json({"id": deleted, "status": "cancelled", "exit_code": CancelledError.exit_code, "findings": []})
        else:
            say(f"The folder of the run {deleted} was deleted. Nothing of it is running now.")
        return 0
    was_running = run.alive
    stopped, findings = cancel(run)
    if not as_json:
        print_findings(findings)
    if as_json:
        about = run.to_json()
        print_json(about | {"findings": [*about["findings"], *findings]})
    elif was_running and run.status == "cancelled":
        say(f"Cancelled {run.id}. `tfwizard resume` goes on from there.")
    else:
        say(
            f"The run {run.id} had already ended: {run.status}."
            + (f" Stopped {count(stopped, 'program')} that it left." if stopped else "")
        )
        for other in store.all_runs():
            if other.alive:
                say(f"{other.id} is still running, in {tilde(other.request.source)}. Name it to cancel it.")
    return int(has_errors(findings))
