"""The command line that is run or printed."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from tfwizard.errors import UsageError
from tfwizard.model_server.command import quote
from tfwizard.model_server.options import ServerProgram, choose_gpus, choose_target

BASH = shutil.which("bash")
CPU, GPU = "xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled"
AWKWARD = """-a b,c:d "e" 'f' $(g)=é"""


def printed(harness, *args):
    result = harness.serve("--print", *args)
    assert result.returncode == 0, result.stderr
    assert not harness.trace("started")
    return shlex.split(result.stdout)


@pytest.mark.parametrize(
    ("known", "args", "passed"),
    [
        (f"enable_profiler {CPU} {GPU}", ["--xla"], ["enable_profiler", GPU]),
        (f"enable_profiler {CPU} {GPU}", ["--xla", "--gpus", "none"], ["enable_profiler", CPU]),
        (f"enable_profiler {CPU} {GPU}", [], ["enable_profiler"]),
        (f"enable_profiler {CPU}", ["--xla"], ["enable_profiler", CPU]),
        ("", [], []),
    ],
)
def test_only_flags_that_the_server_has(harness, monkeypatch, known, args, passed):
    monkeypatch.setenv("STAND_IN_FLAGS", f"rest_api_port {known}")
    assert [word for word in printed(harness, *args) if word.endswith("=true")] == [f"--{flag}=true" for flag in passed]


def test_xla_that_may_be_missing(harness, monkeypatch):
    monkeypatch.setenv("STAND_IN_FLAGS", f"rest_api_port {CPU}")
    assert "xla-gpu-unconfirmed" in harness.prove("--print", "--xla", "--gpus", "all")[2]
    monkeypatch.setenv("STAND_IN_FLAGS", "rest_api_port")
    code, _, findings = harness.prove("--xla")
    assert (code, findings["xla-unsupported"]["severity"]) == (3, "error")


@pytest.mark.parametrize(
    ("engine", "gpus", "words"),
    [
        ("docker", "all", {"--gpus=all"}),
        ("docker", "1", {"--gpus=device=1"}),
        ("docker", "0, 1", {'--gpus="device=0,1"'}),
        ("podman", "0,1", {"--device=nvidia.com/gpu=0", "--device=nvidia.com/gpu=1"}),
    ],
)
def test_gpus(harness, engine, gpus, words):
    assert words <= set(printed(harness, "--image", "mine", "--engine", engine, "--gpus", gpus))


@pytest.mark.parametrize(("args", "host"), [((), "127.0.0.1"), (("--host", "::1"), "[::1]")])
def test_ports_are_published_on_loopback(harness, args, host):
    words = {f"--publish={host}:{harness.rest_port}:8501", f"--publish={host}:{harness.grpc_port}:8500"}
    assert words <= set(printed(harness, "--image", "mine", *args))


def test_wider_host_is_warned_of(harness):
    assert "ports-exposed" in harness.prove("--print", "--image", "mine", "--host", "0.0.0.0")[2]


def test_prints_for_an_image_that_is_not_here(harness):
    code, report, findings = harness.prove("--print", "--image", "absent")
    assert (code, report["status"], list(findings)) == (0, "printed", ["flags-unchecked"])
    assert harness.prove("--print", "--image", "absent", "--xla")[0] == 1


def test_awkward_path_stays_text(harness, runtime):
    folder = harness.save(harness.root / AWKWARD)
    code, report, _ = harness.prove(*runtime, model=AWKWARD, cwd=harness.root)
    assert (code, report["model"]) == (0, "a_b_c_d_e_f_g")
    assert json.loads(harness.trace("started")[0])["flags"]["model_base_path"] == str(folder)
    assert shlex.split(report["command"]) == report["argv"]


@pytest.mark.parametrize("word", [AWKWARD, "a\nb'\\n", "\x1b[2J1", os.fsdecode(b"\xff"), ""])
def test_a_shell_reads_back_what_is_quoted(word):
    assert quote(word).isprintable()
    assert subprocess.check_output([BASH, "-c", f"printf %s {quote(word)}"]) == os.fsencode(word)


@pytest.mark.parametrize(("built", "runs"), [("docker", "docker"), ("podman", "podman"), ("buildah", "podman")])
def test_latest_image(monkeypatch, built, runs):
    output = {"kind": "image", "path": "mine:1", "engine": built, "gpu": True, "xla_gpu_jit": True}
    monkeypatch.setattr("tfwizard.runs.store.latest_output", lambda *_: output)
    target = choose_target(None, None, None)
    assert target == ServerProgram("mine:1", runs, gpu=True, xla_gpu_jit=True)
    assert choose_gpus(None, target) == "all"


def test_latest_binary(harness, monkeypatch):
    output = {"kind": "server", "path": str(harness.binary[1]), "engine": "", "gpu": False, "xla_gpu_jit": False}
    monkeypatch.setattr("tfwizard.runs.store.latest_output", lambda *_: output)
    assert choose_target(None, None, None) == ServerProgram(output["path"])


def test_nothing_built_yet():
    with pytest.raises(UsageError, match="--binary or --image"):
        choose_target(None, None, None)
