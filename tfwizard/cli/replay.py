"""`tfwizard replay`."""

import click

from tfwizard.cli.follow import own
from tfwizard.cli.options import answer_options, asked_from, command
from tfwizard.steps import STEPS

_STEP = click.Choice(STEPS, case_sensitive=False)


@command(
    "replay",
    "tfwizard replay cuda-clang --source ~/src/tensorflow",
    "tfwizard replay my.toml --set gpu.capabilities=8.6 --until configure",
    "tfwizard replay my.toml --from package",
    "tfwizard replay my.toml --detach",
)
@answer_options(needs_file=True)
@click.option("--from", "first", type=_STEP, metavar="STEP", default=STEPS[0], help=f"One of {', '.join(STEPS)}.")
@click.option("--until", "last", type=_STEP, metavar="STEP", default=STEPS[-1], help="The last step to run.")
@click.option("--force", is_flag=True, help="Go past blocking findings.")
@click.option("--detach", is_flag=True, help="Start the build and return at once.")
def replay_command(
    file: str,
    source: str | None,
    settings: tuple[str, ...],
    first: str,
    last: str,
    force: bool,
    detach: bool,
    as_json: bool,
) -> int:
    """Run saved answers, with no questions.

    FILE is a path, or a name from `tfwizard answers`. Ctrl-C and SIGTERM cancel the build. A closed terminal does not.
    """
    from tfwizard.workflow.start import start

    asked = asked_from(file, source, settings)
    return own(lambda: start(asked, first=first, last=last, force=force), as_json=as_json, detach=detach)
