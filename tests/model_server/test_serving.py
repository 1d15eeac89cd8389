"""From the start of a server to its stop. The `harness` fixture fails a test that leaves anything running."""

import json
import signal
import socket

import pytest

from tests.support.commands import program, wait_for


@pytest.fixture
def request_file(tmp_path):
    path = tmp_path / "request.json"
    path.write_text('{"instances": [1.0, 2.0, 5.0]}')
    return path


def test_proves_and_predicts(harness, runtime, request_file):
    harness.save(harness.model, "010")
    code, report, findings = harness.prove(*runtime, "--predict", request_file)
    assert (code, report["status"], report["version"]) == (0, "available", "10")
    assert report["prediction"] == {"predictions": [2.5, 3.0, 4.5]}
    assert set(findings) == ({"ports-exposed"} if runtime == harness.binary else set())


def test_text_says_what_was_proven_and_how_to_profile(harness):
    result = harness.serve("--once")
    for words in (
        "half version 1 is available",
        "not tried",
        "every interface",
        f"enter 127.0.0.1:{harness.grpc_port}",
    ):
        assert words in result.stdout


def test_container_shares_the_folder_for_profiles(harness):
    assert "--logdir DIR, so that" in harness.prove("--image", "mine")[1]["profile"][0]
    logs = harness.root / "logs"
    assert (
        f"--mount=type=bind,source={logs},target={logs}" in harness.prove("--image", "a", "--logdir", logs)[1]["argv"]
    )


def test_waits_through_slow_loading(harness, mode):
    mode("slow")
    assert harness.prove()[0] == 0
    assert harness.trace("states") == ["unknown", "START", "LOADING", "LOADING", "AVAILABLE"]


@pytest.mark.parametrize("name", ["late-port", "no-status-call"])
def test_an_open_port_may_be_the_first_sign(harness, mode, name):
    mode(name)
    assert harness.prove()[1]["status"] == "available"


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("ends", "model-failed", "the graph is cut short"),
        ("retries", "model-failed", "Op type not registered 'Mine'"),
        ("dies", "server-died", "out of luck"),
        ("illegal-instruction", "server-died", "newer CPU"),
        ("loses-port", "port-busy", "Failed to start HTTP Server"),
    ],
)
@pytest.mark.parametrize("server", [(), ("--image", "mine")])
def test_failure_comes_with_its_cause(harness, mode, server, name, code, words):
    mode(name)
    status, report, findings = harness.prove(*server)
    assert (status, report["status"]) == (1, "failed")
    assert words in findings[code]["evidence"] + findings[code]["remedy"]


def test_the_log_cannot_steer_the_terminal(harness, mode):
    mode("dies")
    result = harness.serve()
    assert "out of luck" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


def test_gives_up_on_a_model_that_never_loads(harness, mode):
    mode("stuck")
    code, _, findings = harness.prove("--timeout", 5)
    assert code == 1
    assert "--timeout" in findings["model-timeout"]["remedy"]


@pytest.mark.parametrize("option", ["--rest-port", "--grpc-port"])
@pytest.mark.parametrize("server", [(), ("--image", "mine")])
def test_busy_port_stops_the_start(harness, server, option):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        code, report, findings = harness.prove(*server, option, holder.getsockname()[1])
    assert (code, report["status"], harness.trace("pids")) == (3, "blocked", [])
    assert option in findings["port-busy"]["remedy"]


def test_no_request_goes_through_a_proxy(harness, request_file, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert harness.prove("--predict", request_file)[0] == 0


def test_refused_prediction(harness, request_file):
    request_file.write_text('{"inputs": ["café"]}', encoding="utf-16")
    code, _, findings = harness.prove("--predict", request_file)
    assert (code, findings["predict-failed"]["evidence"]) == (1, "café is not of the expected type: float")


def test_death_in_a_prediction(harness, mode, request_file):
    mode("dies-predicting")
    code, _, findings = harness.prove("--predict", request_file)
    assert code == 1
    assert "broke off" in findings["predict-failed"]["message"]


def test_nan_leaves_the_json_valid(harness, request_file):
    request_file.write_text('{"inputs": [NaN]}')
    assert harness.prove("--predict", request_file)[1]["prediction"] == {"outputs": ["NaN"]}


def test_server_without_rest(harness, request_file, monkeypatch):
    monkeypatch.setenv("STAND_IN_FLAGS", "")
    code, report, findings = harness.prove()
    assert (code, report["rest"], findings["no-rest-api"]["severity"]) == (0, None, "warning")
    assert harness.prove("--predict", request_file)[0] == 3


def test_gpu_is_confirmed_only_by_the_log(harness, mode):
    assert "gpu-unconfirmed" in harness.prove("--gpus", "0,1")[2]
    assert harness.started()["gpus"] == "0,1"
    mode("gpu")
    assert "gpu-unconfirmed" not in harness.prove("--gpus", "0,1")[2]


def test_what_cannot_run_says_why(harness):
    assert "pull the image" in harness.prove("--image", "absent")[2]["server-not-runnable"]["remedy"]
    broken = program(harness.root / "broken", "echo 'error while loading shared libraries: libcuda.so.1' >&2; exit 127")
    assert "libcuda" in harness.prove("--binary", broken)[2]["server-not-runnable"]["evidence"]
    (harness.root / "bin/docker").unlink()
    assert harness.prove("--image", "mine")[1]["argv"][0] == "podman"
    assert "Install" in harness.prove("--image", "mine", "--engine", "docker")[2]["server-not-runnable"]["remedy"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_stops_a_serving_server(harness, runtime, number):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    child = harness.start(*runtime, "--json")
    signal.signal(signal.SIGHUP, inherited)
    assert json.loads(child.stdout.readline())["status"] == "available"
    assert harness.servers()
    child.send_signal(number)
    assert child.communicate(timeout=120)[0] == ""
    assert child.returncode == 130


@pytest.mark.parametrize("name", ["closed", "hangs-in-help"])
def test_signal_stops_a_starting_server(harness, runtime, mode, name):
    mode(name)
    child = harness.start(*runtime, "--json")
    wait_for((harness.root / "waiting").exists)
    child.terminate()
    assert json.loads(child.communicate(timeout=120)[0])["status"] == "cancelled"
    assert child.returncode == 130


def test_later_death_is_reported(harness):
    child = harness.start("--json")
    child.stdout.readline()
    harness.servers()[0].kill()
    stdout, stderr = child.communicate(timeout=120)
    assert (child.returncode, stdout) == (1, "")
    assert "signal 9" in stderr


def test_a_container_that_stays_is_named(harness, mode):
    mode("cannot-remove")
    code, _, findings = harness.prove("--image", "mine")
    [record] = harness.root.glob("container-*")
    record.unlink()
    assert code == 1
    assert record.name.removeprefix("container-") in findings["container-left"]["remedy"]
