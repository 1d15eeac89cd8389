"""The command line that runs a binary or an image."""

import os
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from tfwizard.model_server.options import Options


@dataclass(frozen=True)
class ServerCommand:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    #: The container that this starts, if `argv[0]` is an engine.
    container: str = ""

    def __str__(self) -> str:
        return " ".join([*(f"{name}={quote(value)}" for name, value in self.env.items()), *map(quote, self.argv)])


def quote(word: str) -> str:
    """Quote one shell word. What a terminal cannot show is escaped, so the printed text is the real one."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\{byte:03o}" for byte in os.fsencode(word))
    return f"$'{''.join(escaped)}'"


def address(host: object, port: int) -> str:
    return f"[{host}]:{port}" if ":" in str(host) else f"{host}:{port}"


def server_command(options: Options, flags: Sequence[str], *, rest: bool) -> ServerCommand:
    if options.target.engine:
        base = f"/models/{options.name}"
        grpc_port = 8500
        rest_port = 8501
    else:
        base = str(options.folder)
        grpc_port = options.grpc_port
        rest_port = options.rest_port
    engine_options = [
        f"--publish={address(options.host, options.grpc_port)}:{grpc_port}",
        f"--publish={address(options.host, options.rest_port)}:{rest_port}",
        _mount(options.folder, base) + ",readonly",
        # The server, not TensorBoard, writes the profile, at the path that TensorBoard names.
        *([_mount(options.logdir, options.logdir)] if options.logdir else []),
    ]
    ports = [f"--port={grpc_port}", *([f"--rest_api_port={rest_port}"] if rest else [])]
    model = [f"--model_name={options.name}", f"--model_base_path={base}"]
    return invocation(options, [*ports, *model, *flags], engine_options)


def invocation(options: Options, flags: list[str], engine_options: Sequence[str] = ()) -> ServerCommand:
    target = options.target
    if not target.engine:
        return ServerCommand([target.path, *flags], _gpu_variables(options.gpus))
    name = f"tfwizard-serve-{secrets.token_hex(4)}"
    run = [target.engine, "run", "--rm", "--pull=never", f"--name={name}", *_gpu_options(options), *engine_options]
    # Images' own entry points differ: some drop their arguments, and a devel image starts a shell.
    return ServerCommand([*run, "--entrypoint=tensorflow_model_server", target.path, *flags], container=name)


def _mount(source: object, target: object) -> str:
    """Write the option that mounts a folder. --volume cannot take a colon, but --mount is a CSV record and can."""
    fields = ["type=bind", f"source={source}", f"target={target}"]
    return "--mount=" + ",".join(map(_csv, fields))


def _csv(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text


def _gpu_variables(gpus: str) -> dict[str, str]:
    if gpus in ("", "all"):
        return {}
    if gpus == "none":
        return {"CUDA_VISIBLE_DEVICES": "-1"}
    # Left alone, CUDA numbers the fastest card first, unlike nvidia-smi.
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": gpus}


def _gpu_options(options: Options) -> list[str]:
    if not options.wants_gpu:
        # Where NVIDIA's runtime is the default one, a CUDA image gets every GPU unasked.
        return ["--env=NVIDIA_VISIBLE_DEVICES=void"] if options.gpus else []
    if options.target.engine == "podman":
        # Some Podman releases accept --gpus and ignore it. SELinux labels would keep the devices closed.
        return [*(f"--device=nvidia.com/gpu={gpu}" for gpu in options.gpus.split(",")), "--security-opt=label=disable"]
    return ["--gpus=" + ("all" if options.gpus == "all" else _csv(f"device={options.gpus}"))]
