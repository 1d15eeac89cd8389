"""The checks before a server starts, and the command that they lead to.

A server carries on past a flag that it does not know, so it is asked which flags it has. It also carries on when its
REST port is taken, and another program then answers for it, so the ports are tried first.
"""

import errno
import re
import socket
from collections.abc import Iterator, Set
from dataclasses import dataclass

from tfwizard.codes import Code
from tfwizard.errors import CancelledError, TfwizardError, UsageError
from tfwizard.findings import Finding, has_errors
from tfwizard.model_server.command import ServerCommand, address, invocation, quote, server_command
from tfwizard.model_server.failures import failure
from tfwizard.model_server.layout import check_layout
from tfwizard.model_server.options import Options
from tfwizard.model_server.process import running

REST = "rest_api_port"
PROFILER = "enable_profiler"
XLA_CPU = "xla_cpu_compilation_enabled"
XLA_GPU = "xla_gpu_compilation_enabled"


def ask_flags(options: Options) -> set[str]:
    with running(invocation(options, ["--help"])) as process:
        # The status says nothing: a healthy server leaves --help with 255.
        ended = process.wait(options.timeout) is not None
    flags = set(re.findall(r"^\s*--(\w+)", "\n".join(process.lines), re.MULTILINE))
    if "model_base_path" not in flags:
        how = "with a model server's flags" if ended else f"within {options.timeout:g} s"
        message = f"{options.target.path} did not answer --help {how}."
        remedy = "Check that it is a tensorflow_model_server that runs on this machine."
        raise failure(Code.SERVER_NOT_RUNNABLE, message, process.last_words(), remedy)
    return flags


def choose_flags(options: Options, known: Set[str]) -> tuple[list[str], list[Finding]]:
    chosen = [PROFILER] if PROFILER in known else []
    findings = []
    if options.xla and XLA_GPU in known and options.gpus != "none":
        chosen.append(XLA_GPU)
    elif options.xla and XLA_CPU in known:
        # Before the GPU flag existed, this one switched on every JIT that was linked in.
        chosen.append(XLA_CPU)
        if options.wants_gpu and not options.target.xla_gpu_jit:
            message = "This server has no XLA flag for the GPU. It compiles for the GPU only if it was built to."
            remedy = "If predictions fail, build it with serving.xla_gpu_jit = true."
            findings.append(Code.XLA_GPU_UNCONFIRMED.warning(message, remedy))
    elif options.xla:
        remedy = "Pass --no-xla, or build Serving 2.5.1 or newer."
        findings.append(Code.XLA_UNSUPPORTED.error("This server has no flag for XLA.", remedy))
    return [f"--{flag}=true" for flag in chosen], findings


def check_ports(options: Options) -> Iterator[Finding]:
    for option, port in (("--rest-port", options.rest_port), ("--grpc-port", options.grpc_port)):
        code = _bind(str(options.host), port)
        if not code and not options.target.engine and _bind("::", port) == errno.EADDRINUSE:
            code = errno.EADDRINUSE
        if code == errno.EADDRINUSE:
            remedy = f"Choose another with {option}, or stop what holds it: see `ss -ltnp sport = :{port}`."
            yield Code.PORT_BUSY.error(f"Port {port} is in use.", remedy)
        elif code == errno.EACCES:
            # Docker's daemon binds the port, with rights of its own.
            if options.target.engine != "docker":
                yield Code.PORT_DENIED.error(f"You may not open port {port}.", f"Raise {option} above 1023.")
        elif code:
            raise UsageError(f"{options.host} is not an address of this machine.", "Give --host one from `ip address`.")


def _bind(host: str, port: int) -> int | None:
    """Try a port, and return the error number if it cannot be had."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            # As the server does, so that the last run's closed connections do not count.
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind((host, port))
    except OSError as error:
        return error.errno
    return None


@dataclass(frozen=True)
class Launch:
    findings: list[Finding]
    #: None if a finding stops the start.
    command: ServerCommand | None = None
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
        message = f"The ports are published on {options.host}."
        remedy = "Drop --host to keep them on loopback."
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
