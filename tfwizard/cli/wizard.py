"""The commands that open a screen, `tfwizard`, `edit` and `demo`, and `completion` for the shell."""

import gc
from collections.abc import Callable
from typing import TYPE_CHECKING

import click
from click.shell_completion import get_completion_class

from tfwizard.cli.follow import Printer, own
from tfwizard.cli.options import answer_options, asked_from, command, set_option
from tfwizard.cli.output import has_terminal, say
from tfwizard.errors import UsageError
from tfwizard.runs.run import Run

if TYPE_CHECKING:
    from tfwizard.workflow.asked import Asked


def show(opening: "Callable[[], Asked] | Run", *, remembers: bool = True) -> int:
    # Starting makes objects that all stay, and searching them for garbage takes a tenth of its time.
    gc.set_threshold(50_000)
    from tfwizard.tui.app import WizardApp

    app = WizardApp(opening, remembers=remembers)
    app.run()
    if app.error:
        raise app.error
    if app.saved_to:
        say(f"The answers are in {app.saved_to}")
    if not app.watched:
        return app.return_code or 0
    state = app.watched.state()
    if state.status == "running":
        say(f"The build goes on. Watch it with `tfwizard attach {app.watched.id}`.")
        return 0
    Printer(app.watched).close(state)
    return state.exit_code


def open_wizard(file: str | None, source: str | None, settings: tuple[str, ...]) -> int:
    if not has_terminal():
        raise UsageError(
            "The wizard needs a terminal.", "Without one, use `tfwizard replay FILE`. See `tfwizard --help`."
        )
    return show(lambda: asked_from(file, source, settings))


@click.command("edit", epilog="Example: tfwizard edit cuda-clang --source ~/src/tensorflow")
@answer_options(needs_file=True)
def edit_command(file: str, source: str | None, settings: tuple[str, ...]) -> int:
    """Open the wizard on an answer file."""
    return open_wizard(file, source, settings)


@command("demo", "tfwizard demo", "tfwizard demo --headless --set gpu.platform=cuda --set gpu.capabilities=8.6")
@click.option("--headless", is_flag=True, help="Take the suggested answers, and show no screens.")
@set_option
def demo_command(headless: bool, settings: tuple[str, ...], as_json: bool) -> int:
    """Try the whole flow on a small sample, in about a minute.

    The sample is not TensorFlow. It is configured, built with Bazel, installed and proven by the same code.
    """

    def sample() -> "Asked":
        from tfwizard.workflow.asked import parse_settings
        from tfwizard.workflow.demo import demo

        return demo(parse_settings(settings))

    if has_terminal() and not (headless or as_json):
        return show(sample, remembers=False)
    from tfwizard.workflow.start import start

    say("This builds tfwizard's sample project, which is not TensorFlow.", err=as_json)
    return own(lambda: start(sample()), as_json=as_json, detach=False)


@click.command("completion", epilog='Example, for ~/.bashrc: eval "$(tfwizard completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, keys and runs."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "tfwizard", "_TFWIZARD_COMPLETE").source())
