"""The checks before a start, and the command that they lead to."""

from dataclasses import dataclass

from tfwizard.codes import Code
from tfwizard.errors import CancelledError, TfwizardError
from tfwizard.findings import Finding, has_errors
from tfwizard.model_server.command import Command, address, quote, server_command
from tfwizard.model_server.flags import PROFILER, REST, ask_flags, choose_flags
from tfwizard.model_server.layout import check_layout
from tfwizard.model_server.options import Options
from tfwizard.model_server.ports import check_ports


@dataclass(frozen=True)
class Launch:
    findings: list[Finding]
    #: None if a finding stops the start.
    command: Command | None = None
    rest: bool = True
    profiler: bool = False


def prepare(options: Options, *, print_only: bool, predicts: bool) -> Launch:
    findings = check_layout(options.folder, mounted=bool(options.target.engine))
    if not print_only:
        findings += check_ports(options)
    if has_errors(findings):
        return Launch(findings)
    try:
        known = ask_flags(options)
    except TfwizardError as error:
        # A printed command may be meant for another machine, and only XLA's flag cannot be left out.
        if not print_only or options.xla or isinstance(error, CancelledError):
            raise
        known = {REST}
        findings.append(Code.FLAGS_UNCHECKED.warning(f"The flags are unchecked. {error.message}", error.remedy))
    flags, about_flags = choose_flags(options, known)
    findings += about_flags + _exposure(options)
    if REST not in known:
        message = "This server has no REST API, so an open gRPC port is all that can be proven."
        remedy = "Build Serving 1.8 or newer."
        findings.append(Code.NO_REST_API.finding("error" if predicts else "warning", message, remedy))
    command = None if has_errors(findings) else server_command(options, flags, rest=REST in known)
    return Launch(findings, command, REST in known, PROFILER in known)


def _exposure(options: Options) -> list[Finding]:
    if options.host.is_loopback:
        return []
    if options.target.engine:
        message, remedy = f"The ports are published on {options.host}.", "Drop --host to keep them on loopback."
    else:
        message = "tensorflow_model_server listens on every interface, and has no flag for loopback alone."
        remedy = "Use a firewall, or serve an image with --image."
    return [Code.PORTS_EXPOSED.warning(f"{message} Whoever reaches them needs no password.", remedy)]


def profile_steps(options: Options, launch: Launch) -> list[str]:
    logdir = quote(str(options.logdir)) if options.logdir else "DIR"
    steps = [
        f"With tensorboard-plugin-profile installed, run: tensorboard --logdir {logdir}",
        f"On its Profile tab choose Capture Profile, and enter {address(options.reach, options.grpc_port)}.",
        "Send predictions while it captures.",
    ]
    if options.target.engine and not options.logdir:
        steps.insert(0, "Serve again with --logdir DIR, so that the container can write the profile there.")
    if not launch.profiler:
        steps.insert(0, "Check that this is Serving 2.1 or newer: its --help names no profiler.")
    return steps
