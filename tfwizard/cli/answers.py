"""`tfwizard answers`."""

import click

from tfwizard.cli.options import command
from tfwizard.cli.output import print_json, print_table
from tfwizard.text import tilde


@command("answers", "tfwizard answers", "tfwizard answers --schema > tfwizard.schema.json")
@click.option("--keys", is_flag=True, help="List every answer that a file or --set can give.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of answer files, for editors.")
def answers_command(keys: bool, schema: bool, as_json: bool) -> None:
    """List the saved and bundled answer files."""
    from tfwizard.answers.model import SETTINGS, json_schema

    if schema:
        print_json(json_schema())
    elif keys and as_json:
        listed = [
            {"key": key, "label": setting.title, "help": setting.description} for key, setting in SETTINGS.items()
        ]
        print_json({"keys": listed})
    elif keys:
        print_table([[key, setting.description] for key, setting in SETTINGS.items()], header=False)
    else:
        _list_files(as_json)


def _list_files(as_json: bool) -> None:
    from tfwizard.answers import files

    found, rows = [], [["Name", "Kind", "About"]]
    for name, path in files.named_files().items():
        is_bundled, summary = path.parent == files.bundled_dir(), files.summary(path)
        found.append({"name": name, "path": str(path), "bundled": is_bundled, "summary": summary})
        rows.append([name, "bundled" if is_bundled else "saved", summary or tilde(path)])
    if as_json:
        print_json({"answers": found})
    else:
        print_table(rows)
