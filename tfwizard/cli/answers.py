"""`tfwizard answers` and `import`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tfwizard.cli.options import command
from tfwizard.cli.output import print_findings, print_json, print_table, say
from tfwizard.errors import UsageError
from tfwizard.system import user_text
from tfwizard.text import count, tilde

if TYPE_CHECKING:
    from tfwizard.answers.importer import Imported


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

    found = []
    rows = [["Name", "Kind", "About"]]
    for name, path in files.named_files().items():
        is_bundled = path.parent == files.bundled_dir()
        summary = files.summary(path)
        found.append({"name": name, "path": str(path), "bundled": is_bundled, "summary": summary})
        rows.append([name, "bundled" if is_bundled else "saved", summary or tilde(path)])
    if as_json:
        print_json({"answers": found})
    else:
        print_table(rows)


@command("import", "tfwizard import build.sh -o workstation", "tfwizard import .tf_configure.bazelrc > my.toml")
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("-o", "--output", metavar="OUT", type=click.Path(), help="Save the answers under this path or name.")
@click.option("--force", is_flag=True, help="Replace the answers that OUT already holds.")
def import_command(file: str, output: str | None, force: bool, as_json: bool) -> int:
    """Turn a script, rc file or transcript into answers.

    FILE may be - for standard input, and is never executed. Without -o the answers go to standard output and the
    report to standard error.
    """
    from tfwizard.answers import files

    imported = _imported(file)
    saved = files.destination(output) if output and not imported.is_empty else None
    if saved:
        # Loading first also stops a script, or a file of a newer format, from being replaced.
        if saved.exists() and files.load(saved).flat() not in ({}, imported.answers.flat()) and not force:
            remedy = "Name another file, or add --force to replace them."
            raise UsageError(f"{saved} already holds other answers.", remedy)
        files.save(imported.answers, saved)
    if as_json:
        print_json(
            {
                "variables": imported.variables,
                "unresolved": imported.unresolved,
                "answers": imported.answers.flat(),
                "origins": {name: {"line": line, "how": how} for name, (line, how) in imported.origins.items()},
                "findings": imported.findings,
                "output": saved,
            }
        )
    elif saved:
        _report(imported)
        say(f"Saved {count(len(imported.answers.flat()), 'answer')} to {tilde(saved)}. Open it with `tfwizard edit`.")
    else:
        with contextlib.redirect_stdout(sys.stderr):
            _report(imported)
        click.echo("" if imported.is_empty else files.dumps(imported.answers), nl=False)
    return UsageError.exit_code if imported.is_empty else 0


def _imported(file: str) -> "Imported":
    from tfwizard.answers.importer import LARGEST, import_file, import_text

    if file != "-":
        return import_file(Path(file))
    if sys.stdin is None:
        raise UsageError("Standard input is closed.", "Pipe a script in, or name a file.")
    data = sys.stdin.buffer.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise UsageError(f"The input is larger than the limit of {LARGEST // 1024} KB.", "Cut it down.")
    return import_text(user_text(data, "standard input", errors="replace"), "standard input")


def _report(imported: "Imported") -> None:
    from tfwizard.answers.validate import as_text

    values = {key: as_text(value) for key, value in imported.answers.flat().items()} | imported.variables
    origins = sorted(imported.origins.items(), key=lambda item: item[1][0])
    rows = [
        [str(line), name, values[name], "" if how == "set" else how] for name, (line, how) in origins if name in values
    ]
    if rows:
        print_table([["Line", "Taken", "Value", ""], *rows])
        say()
    print_findings(imported.findings)
    if imported.findings:
        say()
