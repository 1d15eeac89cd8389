"""`tfwizard undo`."""

from tfwizard.cli.options import asked_from, command, source_option
from tfwizard.cli.output import print_json, say


@command("undo", "tfwizard undo --source ~/src/serving")
@source_option
def undo_command(source: str | None, as_json: bool) -> None:
    """Take out source.patches, and the line that serving.xla_gpu_jit added."""
    from tfwizard.workflow.undo import undo

    undone = undo(asked_from(None, source, ()).source)
    if as_json:
        print_json({"restored": [str(path) for path in undone.restored]})
    else:
        say("\n".join(undone.summary) or "tfwizard has added nothing to this checkout.")
