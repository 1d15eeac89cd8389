"""What was asked, completed from the latest build."""

import os
import re
import shutil
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.system import is_program

Address = IPv4Address | IPv6Address
ENGINES = ("docker", "podman")
_GPU = r"(?:[0-9]+|(?:GPU|MIG)-[0-9a-fA-F-]+)"


@dataclass(frozen=True)
class ServerProgram:
    """A binary, or an image with its engine."""

    path: str
    engine: str = ""
    #: What the build recorded. Nothing is known of a server that the user names.
    gpu: bool = False
    xla_gpu_jit: bool = False


@dataclass(frozen=True)
class Options:
    target: ServerProgram
    folder: Path
    name: str
    host: Address
    rest_port: int
    grpc_port: int
    #: "all", "none", ids with commas between, or "" for the runtime's own default.
    gpus: str
    xla: bool
    logdir: Path | None
    timeout: float

    @property
    def wants_gpu(self) -> bool:
        return self.gpus not in ("", "none")

    @property
    def reach(self) -> str:
        """Return the address at which this machine reaches the server."""
        if self.host.is_unspecified:
            return "127.0.0.1" if self.host.version == 4 else "::1"
        return str(self.host)


def choose_target(binary: str | None, image: str | None, engine: str | None) -> ServerProgram:
    if binary is not None and image is not None:
        raise UsageError("--binary and --image each name the server.", "Give only one of them.")
    if binary is not None:
        target = ServerProgram(_program(binary))
    elif image is not None:
        target = ServerProgram(image, engine or next(filter(shutil.which, ENGINES), ENGINES[0]))
    else:
        target = _latest(engine)
    if engine and not target.engine:
        raise UsageError(f"--engine runs an image, and {target.path} is a binary.", "Drop --engine, or add --image.")
    # The engine would take a leading dash for an option of its own.
    if target.engine and not re.fullmatch(r"\w[\w./:@\[\]-]*", target.path, re.ASCII):
        raise UsageError(f"{target.path!r} is not the name of an image.", f"See `{target.engine} images`.")
    return target


def _program(text: str) -> str:
    path = os.path.expanduser(text)
    found = path if is_program(path) else shutil.which(path)
    if not found:
        if os.path.isfile(path):
            raise UsageError(f"{path} is not executable.", "Run `chmod +x` on it.")
        raise UsageError(f"There is no program at {path!r}.", "Name a tensorflow_model_server file with --binary.")
    return str(Path(found).absolute())


def _latest(engine: str | None) -> ServerProgram:
    from tfwizard.runs.store import latest_output  # A named server needs nothing of the runs.

    built = latest_output("server", "image")
    if built is None:
        raise UsageError(
            "No build has delivered a model server yet.",
            "Build TensorFlow Serving with tfwizard, or name a server with --binary or --image.",
            code=Code.NO_SERVER,
        )
    gpu = bool(built["gpu"])
    xla = bool(built["xla_gpu_jit"])
    if built["kind"] == "server":
        return ServerProgram(_program(built["path"]), "", gpu, xla)
    # Buildah and Podman share one store of images.
    return ServerProgram(built["path"], engine or ("docker" if built["engine"] == "docker" else "podman"), gpu, xla)


def choose_host(text: str | None, target: ServerProgram) -> Address:
    try:
        host = ip_address("127.0.0.1" if text in (None, "localhost") else str(text).strip("[]"))
    except ValueError:
        raise UsageError(f"--host {text!r} is not an IP address.", "Give one such as 127.0.0.1 or 0.0.0.0.") from None
    if target.engine:
        return host
    if text is not None and not host.is_unspecified:
        raise UsageError(
            f"A binary cannot be limited to {text}: tensorflow_model_server listens on every interface.",
            "Serve an image with --image, or drop --host and rely on a firewall.",
        )
    return ip_address("0.0.0.0")


def choose_gpus(text: str | None, target: ServerProgram) -> str:
    if text is None:
        return "all" if target.gpu else ""
    gpus = text.replace(" ", "")
    if not re.fullmatch(rf"all|none|{_GPU}(?:,{_GPU})*", gpus):
        raise UsageError(f"--gpus {text!r} names no GPUs.", "Give all, none, or ids from `nvidia-smi -L`, as in 0,1.")
    return gpus


def choose_name(text: str | None, folder: str) -> str:
    """Choose the model's name. It goes into URLs, which old servers do not decode."""
    if text is None:
        return re.sub(r"[^A-Za-z0-9_.-]+", "_", os.path.basename(os.path.abspath(folder))).strip("._-") or "model"
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", text) or not text.strip("."):
        raise UsageError(f"--name {text!r} cannot be part of a URL.", "Use ASCII letters, digits, `_`, `.` and `-`.")
    return text
