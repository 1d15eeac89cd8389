"""The verdicts on stand-in packages, and the proof of a real TensorFlow."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import tfwizard
from tests.support.real import TENSORFLOW, need
from tests.support.trees import write_files
from tfwizard.decide.expected import Expected
from tfwizard.prove import wheel
from tfwizard.prove.proof import judge

BUILD = {
    "name": "TensorFlow 2.20.0",
    "platform": "cuda",
    "compiler": "clang 18.1.8",
    "cuda": "12.5.1",
    "capabilities": ["sm_75", "compute_86"],
}
ASKED = {"platform": "cuda", "compiler": "clang", "cuda": "12.5", "capabilities": ["8.6"]}
ASKED["opt_flags"] = "-O3 -march=native"
LACKS = "To enable the following instructions: {}, in other operations, rebuild TensorFlow"
#: Each check, and a function whose result it must notice.
CHECKS = {
    "matmul": "tf.matmul",
    "convolution": "tf.nn.conv2d",
    "arithmetic": "tf.Tensor.__mul__",
    "cast": "tf.cast",
    "run-time kernel": "tf.exp",
    "XLA": "tf.tanh",
    "XLA with libdevice": "tf.sin",
    "gradients": "tf.GradientTape.gradient",
    "Keras": "tf.keras.Model.predict",
}
#: Runs each check of the proof with its function made to give 5% too much, and one more for integers.
MISCOMPUTE = """
import json, runpy, sys
import numpy as np, tensorflow as tf
script, functions = sys.argv[1], json.loads(sys.argv[2])
proof = runpy.run_path(script)
for name, method, multiplies in proof["CHECKS"]:
    owner, _, attribute = functions[name].rpartition(".")
    right = getattr(eval(owner), attribute)
    def wrong(*arguments, **named):
        result = right(*arguments, **named)
        return tf.add(result, 1) if result.dtype == tf.int64 else tf.multiply(result, tf.constant(1.05, result.dtype))
    setattr(eval(owner), attribute, wrong)
    checks = proof["Checks"](tf, np, proof["Eager"](tf), "/CPU:0")
    on_a_gpu = proof["TF32_TOLERANCE" if multiplies else "TOLERANCE"]
    print(json.dumps([name, proof["outcome"](checks, method, on_a_gpu)]))
    setattr(eval(owner), attribute, right)
"""


def verdict(devices=("CPU", "GPU:0"), status="passed", log="", gpu_here=True, **asked):
    checks = [{"name": "matmul", "device": device, "status": status, "detail": ""} for device in devices]
    report = {"build": BUILD, "devices": list(devices), "checks": checks, "finished": True}
    proof = judge(report, Expected(**ASKED | asked), log, explained=[], has_gpu=gpu_here, cpu_here={"AVX2", "FMA"})
    return proof.outcome, [finding.key or finding.code for finding in proof.findings][:1]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({}, ("proven", [])),
        ({"log": LACKS.format("AVX512_FP16 AMX_TILE")}, ("proven", [])),
        ({"devices": ["CPU"], "gpu_here": False}, ("unproven", ["no-gpu-to-prove"])),
        ({"devices": ["CPU"]}, ("failed", ["gpu-not-visible"])),
        ({"status": "failed"}, ("failed", ["computation-failed"])),
        ({"version": "2.20"}, ("proven", [])),
        ({"version": "2.2"}, ("failed", ["source.ref"])),
        ({"platform": "rocm"}, ("failed", ["gpu.platform"])),
        ({"capabilities": ["9.0"]}, ("failed", ["gpu.capabilities"])),
        ({"cuda": "12.8.1"}, ("failed", ["cuda.version"])),
        ({"compiler": "clang 17.0.6"}, ("failed", ["compiler.path"])),
        ({"compiler": "gcc"}, ("failed", ["compiler.path"])),
        ({"log": LACKS.format("AVX2 FMA")}, ("failed", ["compiler.opt_flags"])),
        ({"log": LACKS.format("AVX2 FMA"), "opt_flags": "-mavx"}, ("proven", [])),
        ({"log": LACKS.format("AVX512F FMA"), "opt_flags": "-mavx2 -mfma"}, ("failed", ["compiler.opt_flags"])),
    ],
)
def test_the_three_outcomes(case, expected):
    assert verdict(**case) == expected


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({}, "not-installed"),
        (
            {"numpy.py": "", "tensorflow.py": "import os, signal\nos.kill(os.getpid(), signal.SIGILL)\n"},
            "illegal-instruction",
        ),
    ],
)
def test_a_python_that_cannot_import_it_is_explained(tmp_path, files, code):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    write_files(next(tmp_path.glob("lib/*/site-packages")), files)
    result = tfwizard("verify", "--python", tmp_path, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["outcome"], report["findings"][0]["code"]) == (1, "failed", code)


@pytest.mark.full
def test_the_real_cpu_wheel_is_proven_and_is_no_cuda_build(tmp_path, monkeypatch):
    need((TENSORFLOW / "ready").exists(), "tensorflow-cpu; run `make test-full`")
    source_tree = write_files(tmp_path, {"tensorflow/__init__.py": "raise ImportError('the source tree')\n"})
    monkeypatch.setenv("PYTHONPATH", str(source_tree))
    result = tfwizard("verify", "--python", TENSORFLOW / "bin/python", "--json", cwd=source_tree)
    report = json.loads(result.stdout)
    assert (result.returncode, report["outcome"], report["build"]["name"]) == (0, "proven", "TensorFlow 2.21.0")
    assert {check["name"]: check["status"] for check in report["checks"]} == dict.fromkeys(CHECKS, "passed")
    assert "asked" not in report["headline"]
    assert report["timings"][0]["gflops"] > 0
    result = tfwizard("verify", "cuda-clang", "--python", TENSORFLOW / "bin/python")
    assert result.returncode == 1
    assert "ask for GPU support cuda" in result.stdout


@pytest.mark.full
def test_each_check_fails_when_its_operation_computes_wrongly(tmp_path):
    need((TENSORFLOW / "ready").exists(), "tensorflow-cpu; run `make test-full`")
    script = Path(wheel.__file__).parent / "scripts/prove_tensorflow.py"
    argv = [TENSORFLOW / "bin/python", "-c", MISCOMPUTE, script, json.dumps(CHECKS)]
    lines = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()
    verdicts = {name: (outcome["status"], outcome["computed"]) for name, outcome in map(json.loads, lines)}
    assert verdicts == dict.fromkeys(CHECKS, ("failed", True))


@pytest.mark.parametrize("unreported", ["capabilities", "cuda", "compiler"])
def test_as_asked_is_said_only_of_what_was_compared(unreported):
    def headline(build):
        checks = [{"name": "matmul", "device": "CPU", "status": "passed", "detail": ""}]
        report = {"build": build, "devices": ["CPU"], "checks": checks, "finished": True}
        return judge(report, Expected(**ASKED), "", explained=[], has_gpu=False, cpu_here={"AVX2"}).headline

    assert headline(BUILD).startswith("Built as asked, and correct on the CPU.")
    assert headline(BUILD | {unreported: ""}).startswith("Correct on the CPU.")
