"""Follow a starting server until its model is available, or it is clear that it never will be."""

import re
import signal
import socket
import time
from collections.abc import Callable

from tfwizard.codes import Code
from tfwizard.errors import TfwizardError
from tfwizard.findings import Finding
from tfwizard.model_server.failures import failure
from tfwizard.model_server.options import Options
from tfwizard.model_server.process import Process
from tfwizard.model_server.rest import load_failure, model_state

#: The server retries these for minutes with its ports closed, so only its log shows them.
_LOAD_FAILED = re.compile(r"Loading servable: .* failed: |No versions of servable|encountered a file-?system access")
_GPU_MADE = re.compile(r"Creat(?:ed|ing) (?:TensorFlow )?device .*gpu:\d", re.IGNORECASE)
_SIGNAL_REMEDIES: dict[int, str] = {
    signal.SIGILL: "It was built for a newer CPU. Build it here, or without native optimisation.",
    signal.SIGKILL: "It was killed, perhaps for want of memory. See `dmesg`.",
}


class Log:
    """What the server's log has shown so far."""

    def __init__(self, echo: Callable[[str], None]) -> None:
        self._echo = echo
        self.load_error = self.port_error = ""
        self.has_gpu = False

    def read(self, line: str) -> None:
        if not self.load_error and _LOAD_FAILED.search(line):
            self.load_error = line
        if "Failed to start HTTP Server" in line:
            self.port_error = line
        self.has_gpu |= bool(_GPU_MADE.search(line))
        self._echo(line)


def wait_until_available(options: Options, process: Process, log: Log, *, rest: bool) -> str:
    """Wait for the model, and return the version that is served, or "" if the server cannot tell."""
    deadline = time.monotonic() + options.timeout
    while True:
        state, version = model_state(options) if rest else (_grpc_state(options), "")
        code = process.wait(0.1)
        if log.load_error:
            raise load_failure(options, log.load_error)
        if code is not None:
            raise death(process, code)
        if log.port_error:
            message = f"The server could not open port {options.rest_port}."
            raise failure(Code.PORT_BUSY, message, log.port_error, "Choose another with --rest-port.")
        if state == "AVAILABLE":
            return version
        if time.monotonic() > deadline:
            seen = f"its state is {state}" if state else "the server has not reported on it"
            message = f"{options.name} is not available after {options.timeout:g} s: {seen}."
            raise failure(Code.MODEL_TIMEOUT, message, process.last_words(), "If it is still loading, raise --timeout.")


def _grpc_state(options: Options) -> str:
    """Take the model's state from the gRPC port, which a server opens only once the model is available."""
    try:
        socket.create_connection((options.reach, options.grpc_port), 5).close()
    except OSError:
        return ""
    return "AVAILABLE"


def death(process: Process, code: int) -> TfwizardError:
    # An engine reports a signal as a shell does.
    number = code - 128 if process.command.container and code > 128 else -code
    how = f"signal {number} ({signal.strsignal(number)})" if 0 < number < 32 else f"exit code {code}"
    remedy = _SIGNAL_REMEDIES.get(number, "See the server's log for the cause.")
    return failure(Code.SERVER_DIED, f"The server ended with {how}.", process.last_words(), remedy)


def check_gpu(options: Options, log: Log) -> list[Finding]:
    if log.has_gpu or not options.wants_gpu:
        return []
    message = "The server's log names no GPU, so the model may be running on the CPU."
    return [Code.GPU_UNCONFIRMED.warning(message, "Check that it is a GPU build, and see `nvidia-smi`.")]
