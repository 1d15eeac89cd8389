"""`tfwizard resume`."""

import click

from tfwizard.cli.follow import follow, own
from tfwizard.cli.options import command, run_argument
from tfwizard.cli.output import has_terminal, say
from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.runs import store
from tfwizard.runs.run import Run
from tfwizard.text import tilde


@command("resume", "tfwizard resume --detach", "tfwizard resume --fix --save")
@run_argument
@click.option("--fix", is_flag=True, help="Apply the fix of the finding that ended the run, and go on in a new run.")
@click.option("--save/--no-save", default=None, help="With --fix, put it in the answer file too. Default: ask.")
@click.option("--force", is_flag=True, help="Go past blocking findings.")
@click.option("--detach", is_flag=True, help="Start the build and return at once.")
def resume_command(name: str | None, fix: bool, save: bool | None, force: bool, detach: bool, as_json: bool) -> int:
    """Go on with a build, repeating no finished work.

    It keeps the answers and the environment that it began with, unless --fix changes an answer.
    """
    from tfwizard.workflow.start import resume

    if save and not fix:
        raise UsageError("--save saves a fix.", "Add --fix.")
    run = store.find(name)
    if run.status == "succeeded":
        say(f"The run {run.id} has nothing left to do.", err=True)
        return follow(run, as_json=as_json)
    if fix and run.status == "failed":
        return _fix(run, save=save, force=force, detach=detach, as_json=as_json)
    return own(lambda: resume(run, force=force), as_json=as_json, detach=detach)


def _fix(run: Run, *, save: bool | None, force: bool, detach: bool, as_json: bool) -> int:
    from tfwizard.workflow import fixing

    if not (proposal := fixing.proposal(run)):
        remedy = next((finding.remedy for finding in run.state().failure), "")
        report = f"A report for an issue tracker is in {tilde(fixing.write_report(run))}."
        message = f"No answer is known to cure what ended the run {run.id}."
        raise UsageError(message, f"{remedy}\n{report}".strip(), code=Code.NO_FIX)
    say("\n".join(proposal.summary), err=as_json)
    if proposal.file and save is None and has_terminal() and not as_json:
        save = click.confirm(f"Save this to {tilde(proposal.file)} too?", default=True)
    elif proposal.file and not save:
        say(f"{tilde(proposal.file)} is left as it is. --save would put the fix there too.", err=as_json)
    elif save and not proposal.file:
        say("This run has no answer file of yours to save the fix to.", err=True)
    if save and proposal.file and (kept := sorted(proposal.changes.keys() - fixing.file_changes(run, proposal).keys())):
        say(f"{tilde(proposal.file)} keeps its own {' and '.join(kept)}, which this run did not use.", err=as_json)
    return own(lambda: fixing.apply(run, proposal, save=bool(save), force=force), as_json=as_json, detach=detach)
