"""Full, hidden and other GPUs. A mock driver answers for them, and a stand-in package computes on it."""

import json
import subprocess
import sys

import pytest

from tests.support.commands import tfwizard
from tests.support.trees import write_files

#: MOCK_GPUS has a word for each card: its capability, a colon, and its free gigabytes.
DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int count, major[8], minor[8], gigabytes[8], current;
int cuInit(unsigned flags) {
  int cards[8][3], all = 0;
  for (char* word = strtok(strdup(getenv("MOCK_GPUS")), " "); word; word = strtok(0, " "), ++all)
    sscanf(word, "%d.%d:%d", &cards[all][0], &cards[all][1], &cards[all][2]);
  char* visible = strdup(getenv("CUDA_VISIBLE_DEVICES") ?: "0,1,2,3");
  count = 0;
  for (char* word = strtok(visible, ","); word && atoi(word) >= 0 && atoi(word) < all; word = strtok(0, ",")) {
    int* card = cards[atoi(word)];
    major[count] = card[0], minor[count] = card[1], gigabytes[count++] = card[2];
  }
  return count ? 0 : 100;
}
int cuDeviceGetCount(int* result) { *result = count; return 0; }
int cuDeviceGet(int* device, int number) { *device = number; return 0; }
int cuDeviceGetAttribute(int* value, int which, int gpu) { *value = (which == 75 ? major : minor)[gpu]; return 0; }
int cuCtxCreate_v2(void** context, unsigned flags, int device) { current = device; return gigabytes[device] ? 0 : 2; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { *free = (size_t)gigabytes[current] << 30; return 0; }
int cuCtxDestroy_v2(void* context) { return 0; }
"""
#: As TensorFlow does, it sets up every GPU that it sees before it computes on any device.
PACKAGE = """
import ctypes, os
driver = ctypes.CDLL("libcuda.so.1")
count = ctypes.c_int()
driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
def build_info():
    return {"platform": "cuda", "compiler": "gcc 12", "cuda": "12.5", "capabilities": ["sm_86"]}
def devices():
    return ["CPU"] + [f"GPU:{number}" for number in range(count.value)]
def square(numbers, size, device, repeat=1):
    if any(driver.cuCtxCreate_v2(None, 0, number) for number in range(count.value)):
        raise RuntimeError(os.environ.get("FULL_ERROR", "out of memory"))
    if device != "CPU" and os.environ.get("GPU_ERROR"):
        raise RuntimeError(os.environ["GPU_ERROR"])
    error = device != "CPU" and "WRONG" in os.environ
    return [sum(numbers[k] * numbers[k * size + column] for k in range(size)) + error for column in range(size)]
"""
SMI = """#!/bin/sh
number=0
for card in $MOCK_GPUS; do echo "$number, Mock GPU, ${card%:*}, 24576, 580.1"; number=$((number + 1)); done
"""


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mock")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    package = {"tfwizard_sample/__init__.py": PACKAGE, "tfwizard_sample-1.0.dist-info/METADATA": ""}
    write_files(next(folder.glob("lib/*/site-packages")), package)
    write_files(folder, {"driver/driver.c": DRIVER, "driver/nvidia-smi": SMI})
    (folder / "driver/nvidia-smi").chmod(0o755)
    subprocess.run(["gcc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], cwd=folder / "driver", check=True)
    return folder


@pytest.fixture
def verify(venv, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(venv / "driver"))
    monkeypatch.setenv("PATH", str(venv / "driver"), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def run(gpus, **variables):
        for name, value in {"MOCK_GPUS": gpus, **variables}.items():
            monkeypatch.setenv(name, value)
        result = tfwizard("verify", "--python", venv, "--json", "--set=gpu.platform=cuda", "--set=gpu.capabilities=8.6")
        proof = json.loads(result.stdout)
        assert result.returncode == (1 if proof["outcome"] == "failed" else 0)
        assert [check["status"] for check in proof["checks"] if check["device"] == "CPU"] == ["passed"]
        return proof

    return run


@pytest.mark.parametrize(
    ("gpus", "variables", "reason"),
    [
        ("8.6:0", {}, "GPU:0 is full"),
        ("8.6:0", {"FULL_ERROR": "CUBLAS_STATUS_NOT_INITIALIZED"}, "GPU:0 is full"),
        ("8.6:20", {"GPU_ERROR": "CUDA-capable device(s) is/are busy or unavailable"}, "another process holds it"),
        ("8.6:20", {"CUDA_VISIBLE_DEVICES": ""}, 'CUDA_VISIBLE_DEVICES="" hides every GPU'),
        ("8.6:20", {"CUDA_VISIBLE_DEVICES": "3"}, 'CUDA_VISIBLE_DEVICES="3" hides every GPU'),
        ("6.1:20", {}, "GPU:0 has capability 6.1, which this build is not for"),
        ("9.0:20", {"GPU_ERROR": "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}, "9.0, which this build is not for"),
        ("6.1:20 8.6:0", {}, "GPU:1 is full"),
    ],
)
def test_a_gpu_that_cannot_be_used_now_leaves_the_build_unproven(verify, venv, gpus, variables, reason):
    proof = verify(gpus, **variables)
    assert (proof["outcome"], proof["devices"]) == ("unproven", ["CPU"])
    assert reason in proof["headline"]
    assert f"`tfwizard verify --python {venv}/bin/python`" in proof["findings"][0]["remedy"]


@pytest.mark.parametrize(
    ("gpus", "variables", "devices"),
    [
        ("8.6:20 8.6:20", {}, ["GPU:0", "GPU:1"]),
        ("6.1:20 8.6:20", {}, ["GPU:1"]),
        ("8.6:0 8.6:20", {}, ["GPU:1"]),
        ("8.6:0 8.6:20", {"CUDA_VISIBLE_DEVICES": "1"}, ["GPU:0"]),
    ],
)
def test_a_free_gpu_proves_the_build_beside_a_full_one_or_a_display_card(verify, gpus, variables, devices):
    proof = verify(gpus, **variables)
    assert (proof["outcome"], proof["devices"]) == ("proven", ["CPU", *devices])


@pytest.mark.parametrize("variables", [{"WRONG": "1"}, {"GPU_ERROR": "no kernel image is available for execution"}])
def test_a_free_gpu_that_fails_is_a_failure(verify, variables):
    assert verify("8.6:20", **variables)["headline"] == "Not proven: matmul failed on GPU:0."
