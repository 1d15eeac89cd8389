import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.commands import TFWIZARD, program, tfwizard

HERE = Path(__file__).parent


class Harness:
    """A model, two free ports, and the stand-ins alone on PATH, so that no real engine can be reached."""

    def __init__(self, root):
        self.root = root
        for name, source in (("tensorflow_model_server", "server"), ("docker", "engine"), ("podman", "engine")):
            program(root / "bin" / name, f"#!{sys.executable}\n{(HERE / f'stand_in_{source}.py').read_text()}")
        self.binary = ("--binary", root / "bin/tensorflow_model_server")
        self.model = self.save(root / "half")
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.rest_port, self.grpc_port = one.getsockname()[1], other.getsockname()[1]
        self.children = []

    @staticmethod
    def save(folder, version="1"):
        (folder / version / "variables").mkdir(parents=True)
        (folder / version / "variables/variables.index").write_text("index")
        (folder / version / "saved_model.pb").write_text("graph")
        return folder

    def arguments(self, args, model):
        server = () if {"--binary", "--image"} & set(args) else self.binary
        ports = ("--rest-port", self.rest_port, "--grpc-port", self.grpc_port)
        return [*map(str, ("serve", *ports, *server, *args, "--", model or self.model))]

    def serve(self, *args, model=None, **options):
        return tfwizard(*self.arguments(args, model), **options)

    def prove(self, *args, model=None, **options):
        result = self.serve("--once", "--json", *args, model=model, **options)
        report = json.loads(result.stdout)
        return result.returncode, report, {finding["code"]: finding for finding in report["findings"]}

    def start(self, *args):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.children.append(subprocess.Popen([TFWIZARD, *self.arguments(args, None)], **pipes))
        return self.children[-1]

    def trace(self, name):
        path = self.root / name
        return path.read_text().splitlines() if path.exists() else []

    def started(self):
        return json.loads(self.trace("started")[0])

    def servers(self):
        """The stand-in servers that still run."""
        alive = []
        for pid in self.trace("pids"):
            with contextlib.suppress(psutil.Error):
                if str(self.binary[1]) in psutil.Process(int(pid)).cmdline():
                    alive.append(psutil.Process(int(pid)))
        return alive


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("STAND_IN_DIR", str(tmp_path))
    monkeypatch.setenv(
        "STAND_IN_FLAGS", "rest_api_port enable_profiler xla_cpu_compilation_enabled xla_gpu_compilation_enabled"
    )
    made = Harness(tmp_path)
    yield made
    left = made.servers()
    for process in (*made.children, *left):
        process.kill()
    assert not left, "a server was left running"
    assert not list(tmp_path.glob("container-*")), "a container was left"


@pytest.fixture
def mode(monkeypatch):
    return lambda name: monkeypatch.setenv("STAND_IN_MODE", name)


@pytest.fixture(params=["binary", "docker", "podman"])
def runtime(request, harness):
    return harness.binary if request.param == "binary" else ("--image", "mine:1", "--engine", request.param)
