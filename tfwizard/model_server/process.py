"""A server as a child process, which never outlives the block that started it."""

import contextlib
import os
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from types import FrameType

from tfwizard.codes import Code
from tfwizard.errors import CancelledError, TfwizardError
from tfwizard.model_server.command import ServerCommand
from tfwizard.system import probe, signal_group

_GRACE = 10


class Process:
    def __init__(self, command: ServerCommand, on_line: Callable[[str], None]) -> None:
        self.command = command
        self.lines: deque[str] = deque(maxlen=500)
        self._on_line = on_line
        try:
            self._child = subprocess.Popen(
                command.argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=os.environ | command.env,
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            remedy = "Check that it was built for this machine."
            if command.container:
                remedy = "Install it, or choose the other with --engine."
            message = f"Cannot run {command.argv[0]}: {error.strerror}."
            raise TfwizardError(message, remedy, code=Code.SERVER_NOT_RUNNABLE) from None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as output:
            for line in output:
                self.lines.append(line.rstrip())
                # With the terminal gone the pipe must still be drained, or the server blocks.
                with contextlib.suppress(OSError):
                    self._on_line(line.rstrip())

    def wait(self, seconds: float | None) -> int | None:
        """Return the exit status once the last words are read, or None if the server still runs."""
        try:
            code = self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self._reader.join(2)
        return code

    def last_words(self) -> str:
        return "\n".join([line[:1000] for line in self.lines.copy() if line][-10:])

    def stop(self) -> None:
        engine = self.command.argv[0]
        container = self.command.container
        if container and self._child.poll() is None:
            # The server has no handler for SIGTERM, and as process 1 it therefore ignores it.
            probe(engine, "kill", container, timeout=30)
        signal_group(self._child.pid, signal.SIGTERM)
        self.wait(_GRACE)
        signal_group(self._child.pid, signal.SIGKILL)
        self.wait(_GRACE)
        if container:
            # --rm misses a container that never started, or whose client died.
            probe(engine, "rm", "--force", container, timeout=30)
            if probe(engine, "container", "inspect", "--format={{.State.Running}}", container).text == "true":
                remedy = f"Run `{engine} rm --force {container}`."
                raise TfwizardError(f"The container {container} still runs.", remedy, code=Code.CONTAINER_LEFT)


@contextlib.contextmanager
def running(command: ServerCommand, on_line: Callable[[str], None] = lambda _: None) -> Iterator[Process]:
    """Run a server for the block. Ctrl-C, SIGTERM and SIGHUP cancel the block, but not the start or the stop."""
    armed = pending = False

    def cancel(number: int, frame: FrameType | None) -> None:
        nonlocal armed, pending
        pending = True
        if armed:
            armed = False
            raise CancelledError

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    with contextlib.ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, cancel))
        process = Process(command, on_line)
        stack.callback(process.stop)
        try:
            armed = True
            if pending:
                raise CancelledError
            yield process
        finally:
            armed = False
    if pending:
        raise CancelledError
