"""`tfwizard serve`."""

import json
import os
from pathlib import Path
from typing import Any

import click

from tfwizard.cli.options import command
from tfwizard.cli.output import print_findings, print_json, print_table, say
from tfwizard.errors import BlockedError, CancelledError, TfwizardError, UsageError
from tfwizard.findings import Finding, by_importance
from tfwizard.model_server.command import address
from tfwizard.model_server.launch import Launch, prepare, profile_steps
from tfwizard.model_server.layout import model_folder
from tfwizard.model_server.options import ENGINES, Options, choose_gpus, choose_host, choose_name, choose_target
from tfwizard.model_server.process import running
from tfwizard.model_server.rest import predict, read_request
from tfwizard.model_server.watch import Log, check_gpu, death, wait_until_available

PORT = click.IntRange(1, 65535)


class ServerReport:
    """What `serve` prints: text as it comes, or one JSON object, after which the rest goes to standard error."""

    def __init__(self, as_json: bool, print_only: bool) -> None:
        self.as_json = as_json
        self.as_text = not (as_json or print_only)
        self.facts: dict[str, Any] = {}
        self._findings: list[Finding] = []

    def add(self, findings: list[Finding]) -> None:
        self._findings += findings
        if self.as_text:
            print_findings(by_importance(findings))
        elif not self.as_json:
            for finding in by_importance(findings):
                parts = (f"{finding.severity.title()}: {finding.message}", finding.evidence, finding.remedy)
                say("\n".join(filter(None, parts)), err=True)

    def close(self, status: str) -> None:
        if self.as_json:
            findings = by_importance(self._findings)
            self.as_json = False  # First, because a reader may answer the object at once with a signal.
            print_json({"status": status, **self.facts, "findings": findings}, one_line=True)


@command(
    "serve",
    "tfwizard serve models/resnet                 the latest build",
    "tfwizard serve models/resnet --image my/serving:gpu --gpus 0 --xla",
    "tfwizard serve models/resnet --predict request.json --once --json",
    "tfwizard serve models/resnet --binary ./tensorflow_model_server --print",
)
@click.argument("model_dir", type=click.Path())
@click.option("--binary", metavar="FILE", type=click.Path(), help="The server to run. Default: the latest build.")
@click.option("--image", metavar="TAG", help="A local image to run instead.")
@click.option("--engine", type=click.Choice(ENGINES), help="What runs the image.")
@click.option("--name", metavar="NAME", help="The model's name in URLs. Default: from the folder.")
@click.option("--rest-port", metavar="PORT", type=PORT, default=8501, help="Default: 8501.")
@click.option("--grpc-port", metavar="PORT", type=PORT, default=8500, help="Default: 8500.")
@click.option(
    "--host",
    metavar="ADDRESS",
    help="Where an image's ports are published. Default: 127.0.0.1. A binary always listens on every interface.",
)
@click.option("--gpus", metavar="all|none|IDS", help="The NVIDIA GPUs to use, as in 0,1. Default: all for a GPU build.")
@click.option("--xla/--no-xla", default=None, help="Allow XLA compilation. Default: on for a build with XLA GPU JIT.")
@click.option("--logdir", metavar="DIR", type=click.Path(file_okay=False), help="TensorBoard's folder, for profiles.")
@click.option("--predict", "request_file", metavar="FILE.json", type=click.Path(), help="Send this request once ready.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    default=300,
    help="How long to wait for the model, and for the prediction. Default: 300.",
)
@click.option("--once", is_flag=True, help="Stop the server once it is proven.")
@click.option("--print", "print_only", is_flag=True, help="Only print the command.")
def serve_command(request_file: str | None, once: bool, print_only: bool, as_json: bool, **asked: Any) -> int:
    """Start a built model server and prove that it answers.

    MODEL_DIR holds numbered versions, as in MODEL_DIR/1/saved_model.pb. The server runs until Ctrl-C.
    """
    options = _options(asked)
    request = None if request_file is None else read_request(Path(os.path.expanduser(request_file)))
    report = ServerReport(as_json, print_only)
    try:
        launch = prepare(options, print_only=print_only, predicts=request is not None)
        report.add(launch.findings)
        if launch.command is None:
            report.close("blocked")
            return BlockedError.exit_code
        report.facts |= {"model": options.name, "command": str(launch.command), "argv": launch.command.argv}
        if not as_json:
            say(str(launch.command), bold=True)
        if print_only:
            report.close("printed")
        else:
            _serve(options, launch, request, report, once)
    except UsageError:
        raise
    except CancelledError as error:
        report.close("cancelled")
        say("Stopped.", err=True)
        return error.exit_code
    except TfwizardError as error:
        report.add([error.as_finding()])
        report.close("failed")
        return error.exit_code
    return 0


def _options(asked: dict[str, Any]) -> Options:
    if asked["rest_port"] == asked["grpc_port"]:
        raise UsageError(f"REST and gRPC cannot share port {asked['rest_port']}.", "Change --rest-port or --grpc-port.")
    if not 0 < asked["timeout"] <= 86400:
        raise UsageError(f"--timeout {asked['timeout']:g} is out of range.", "Give seconds above 0, up to 86400.")
    folder = model_folder(asked["model_dir"])
    target = choose_target(asked["binary"], asked["image"], asked["engine"])
    return Options(
        target=target,
        folder=folder,
        name=choose_name(asked["name"], asked["model_dir"]),
        host=choose_host(asked["host"], target),
        rest_port=asked["rest_port"],
        grpc_port=asked["grpc_port"],
        gpus=choose_gpus(asked["gpus"], target),
        xla=target.xla_gpu_jit if asked["xla"] is None else asked["xla"],
        logdir=Path(os.path.abspath(os.path.expanduser(asked["logdir"]))) if asked["logdir"] else None,
        timeout=asked["timeout"],
    )


def _serve(options: Options, launch: Launch, request: bytes | None, report: ServerReport, once: bool) -> None:
    assert launch.command
    if options.logdir:
        options.logdir.mkdir(parents=True, exist_ok=True)
    log = Log(lambda line: say(line, err=True, dim=True))
    with running(launch.command, log.read) as process:
        version = wait_until_available(options, process, log, rest=launch.rest)
        report.add(check_gpu(options, log))
        url = f"http://{address(options.reach, options.rest_port)}/v1/models/{options.name}"
        report.facts |= {
            "version": version or None,
            "rest": url if launch.rest else None,
            "grpc": address(options.reach, options.grpc_port),
            "prediction": None if request is None else predict(options, request),
            "profile": profile_steps(options, launch),
        }
        if report.as_text:
            _print_ready(report.facts, once)
        if not once:
            report.close("available")
            raise death(process, process.wait(None) or 0)
    report.close("available")


def _print_ready(facts: dict[str, Any], once: bool) -> None:
    version = f" version {facts['version']}" if facts["version"] else ""
    say(f"✓ {facts['model']}{version} is available", fg="green", bold=True)
    answer = json.dumps(facts["prediction"], ensure_ascii=False) if facts["prediction"] else "not tried; see --predict"
    if len(answer) > 1000:
        answer = f"{answer[:1000]} … (--json has it all)"
    rows = [("REST", facts["rest"] or "none"), ("gRPC", facts["grpc"]), ("Prediction", answer)]
    print_table(rows, indent="  ", header=False)
    say("To capture a profile:")
    for number, step in enumerate(facts["profile"], 1):
        say(f"  {number}. {step}")
    say("Stopping the server, as --once asks." if once else "Ctrl-C stops the server.")
