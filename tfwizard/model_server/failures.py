"""What to do about the things that a server or an engine says when it fails."""

import re

from tfwizard.codes import Code
from tfwizard.errors import TfwizardError

_REMEDIES = {
    r"no such image|image not known|unable to find image": "Build or pull the image first, and check --engine.",
    r"connect to the docker (daemon|api)": "Start Docker, and check that your user may use it.",
    r"could not select device driver|CDI device": "Set up the NVIDIA Container Toolkit, or pass --gpus none.",
    r"already allocated|address already in use": "Choose other ports with --rest-port and --grpc-port.",
    r"loading shared libraries": "Install that library, or add its folder to LD_LIBRARY_PATH.",
    r"op type not registered": "Export with a TensorFlow no newer than the server, or link the custom op into it.",
    r"XLA compilation disabled": "Pass --xla.",
    r"could not find compiler for platform": "Build the server with serving.xla_gpu_jit = true.",
    r"permission denied": "Check that the server may read the model. SELinux can keep a container from it.",
}


def failure(code: Code, message: str, words: str, otherwise: str) -> TfwizardError:
    remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, words, re.IGNORECASE)), otherwise)
    return TfwizardError(message, remedy, code=code, evidence=words)
