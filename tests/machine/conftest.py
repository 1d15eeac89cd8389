import os

import pytest

from tests.support.commands import program
from tfwizard.machine import amd, compilers, cuda, nvidia, programs, search


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """A machine with nothing on it, and a way to put a stand-in program on its PATH."""
    for name in list(os.environ):
        if name.startswith(("CUDA", "CUDNN", "NCCL", "TENSORRT", "TF_", "ROCM", "CONDA", "VIRTUAL_ENV", "LD_LIB")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(cuda, "_USUAL", (f"{tmp_path}/usr/local/cuda", f"{tmp_path}/usr/local/cuda-*"))
    monkeypatch.setattr(cuda, "_SYSTEM", f"{tmp_path}/usr")
    monkeypatch.setattr(amd, "_USUAL", (f"{tmp_path}/opt/rocm*",))
    monkeypatch.setattr(compilers, "_OFF_PATH", (f"{tmp_path}/usr/lib/llvm-*/bin/clang",))
    monkeypatch.setattr(programs, "BARE_PATH", f"{tmp_path}/usr/local/bin:{tmp_path}/usr/bin")
    monkeypatch.setattr(os, "defpath", f"{tmp_path}/usr/bin")
    monkeypatch.setattr(nvidia, "_WSL_SMI", f"{tmp_path}/wsl/nvidia-smi")
    monkeypatch.setattr(nvidia, "loader_dirs", tuple)
    return lambda name, body: program(tmp_path / "bin" / name, body)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(search, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(os, "getloadavg", lambda: (0, 0, 0))
