"""`tfwizard bundle`."""

import os
import shlex
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tfwizard.cli.options import answer_options, asked_from, command
from tfwizard.cli.output import print_findings, print_json, say
from tfwizard.errors import TfwizardError
from tfwizard.findings import Finding
from tfwizard.text import count

if TYPE_CHECKING:
    from tfwizard.bundle.manifest import Bundle


@command(
    "bundle",
    "tfwizard bundle my.toml -o /shared/tf-bundle",
    "tfwizard bundle my.toml -o tf-bundle --set target.machine=gpu-node.json",
)
@click.option("-o", "--output", required=True, metavar="DIR", help="A new folder, or an earlier bundle to complete.")
@answer_options(needs_file=True)
@click.option("--force", is_flag=True, help="Go past blocking findings, and replace a bundle of another release.")
def bundle_command(
    file: str, output: str, source: str | None, settings: tuple[str, ...], force: bool, as_json: bool
) -> int:
    """Gather all that these answers download, for a machine with no network.

    It ends by analysing the build from the bundle alone. Run again, it fetches only what is missing.
    """
    from tfwizard.bundle.making.make import make_bundle
    from tfwizard.worker.context import FindingsError

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = _Report(quiet=as_json)
    folder = Path(os.path.expanduser(output)).resolve()
    try:
        bundle = make_bundle(asked_from(file, source, settings), folder, report.show, force=force)
    except FindingsError as error:
        report.show_failure(error.findings, error.exit_code)
        return error.exit_code
    except TfwizardError:
        report.show_log()
        raise
    if as_json:
        print_json(_about(bundle) | {"findings": report.findings})
    else:
        _print_summary(bundle)
    return 0


class _Report:
    def __init__(self, *, quiet: bool) -> None:
        self.findings: list[Finding] = []
        self._quiet = quiet
        self._log = ""

    def show(self, event: dict[str, Any]) -> None:
        if event["event"] == "log":
            self._log = event["path"]
        elif event["event"] == "finding" and event["severity"] == "warning":
            # The proof meets the same ones again.
            if (finding := Finding.from_json(event)) not in self.findings:
                self.findings.append(finding)
                print_findings([] if self._quiet else [finding])
        elif self._quiet:
            return
        elif event["event"] == "stage":
            say(f"▸ {event['text']}", bold=True)
        elif event["event"] == "step" and event["status"] == "running":
            say(f"  {event['step']}", dim=True)
        elif event["event"] == "retry":
            say(f"  ! {event['message']}", fg="yellow")

    def show_log(self) -> None:
        if self._log:
            say(f"The log is {self._log}", err=True, dim=True)

    def show_failure(self, findings: list[Finding], exit_code: int) -> None:
        if self._quiet:
            print_json({"event": "error", "exit_code": exit_code, "findings": findings}, one_line=True)
        else:
            print_findings(findings)
            say("\nThe new bundle is not finished. What was gathered is kept for the next try.", bold=True, fg="red")
        self.show_log()


def _about(bundle: "Bundle") -> dict[str, Any]:
    files = bundle.manifest.files
    return {
        "path": str(bundle.folder),
        "manifest": str(bundle.folder / "manifest.json"),
        "answers": str(bundle.folder / "answers.toml"),
        "files": len(files),
        "bytes": sum(entry.size for entry in files),
    }


def _print_summary(bundle: "Bundle") -> None:
    about = _about(bundle)
    manifest = bundle.manifest
    folder = shlex.quote(str(bundle.folder))
    size = f"{count(about['files'], 'file')}, {about['bytes'] / 1e6:,.0f} MB"
    say(f"\nThe bundle is proven: {size}.", bold=True, fg="green")
    say(f"  For       {manifest.source.title}, with GPU support {manifest.made_for['gpu.platform'][0]}")
    if manifest.left_out:
        say(f"  Not in it {', '.join(manifest.left_out)}. The other machine needs its own")
    say(f"  Install   sh {folder}/install.sh")
    say(f"  Build     ~/tfwizard-venv/bin/tfwizard replay {folder}/answers.toml")
