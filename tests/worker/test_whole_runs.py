"""From an empty folder to a proven install of the sample, with real git, Bazel and pip."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pexpect
import pytest

from tests.support.commands import TFWIZARD, tfwizard
from tests.support.project import project_in, with_path
from tests.support.real import bazel_bin, need, nvcc_13
from tests.support.repositories import commit_all, git
from tests.support.sample import sample_with, shut_down
from tfwizard.runs import store
from tfwizard.system import cache_dir


def steps_of(result):
    events = map(json.loads, result.stdout.splitlines())
    return [event["step"] for event in events if event["event"] == "step" and event["status"] == "running"]


@pytest.mark.full
def test_a_git_url_and_an_empty_folder_become_a_verified_install(tmp_path):
    upstream, venv, output = sample_with(tmp_path / "upstream"), tmp_path / "my venv é", tmp_path / "wheels"
    commit = commit_all(upstream, "v1.0")
    with project_in(tmp_path, copy=False) as project:
        project.path.mkdir()
        settings = {
            "source.url": upstream.as_uri(),
            "source.ref": "v1.0",
            "install.venv": venv,
            "package.output": output,
        }
        replay = ["replay", project.answers, "--json", *(f"--set={key}={value}" for key, value in settings.items())]
        result = tfwizard(*replay)
        assert result.returncode == 0, result.stdout
        assert steps_of(result) == [
            "source",
            "check",
            "tools",
            "configure",
            "fetch",
            "rehearse",
            "build",
            "package",
            "install",
            "verify",
        ]
        (wheel,) = output.glob("*.whl")
        record = json.loads(Path(f"{wheel}.build.json").read_text())
        assert (record["commit"], record["local_changes"]) == (commit, None)
        assert record["sha256"] == hashlib.sha256(wheel.read_bytes()).hexdigest()
        assert record["answers"]["compiler.opt_flags"] in {row["effective"] for row in record["effective"]}
        assert record["verify"]["outcome"] == "proven"
        assert record["verify"]["build"]["compiler"] == record["tools"]["compiler"]
        assert record["verify"]["build"]["file"].startswith(str(venv))
        assert git(project.path, "status", "--porcelain") == ""
        assert store.find().path.stat().st_mode & 0o077 == 0

        # `verify` finds the latest venv, and holds it against a file.
        assert tfwizard("verify").returncode == 0
        asks_for_cuda = tfwizard("verify", "cuda-nvcc", "--json")
        assert (asks_for_cuda.returncode, json.loads(asks_for_cuda.stdout)["findings"][0]["code"]) == (
            1,
            "build-differs",
        )

        # A stale wheel for another Python is passed over, and a failed install leaves the venv usable.
        house = project.path / "bazel-bin/wheel_house"
        (house / "tfwizard_sample-1.0-cp27-none-any.whl").write_text("stale")
        failed = tfwizard(*replay, "--from", "package", "--set", "env.PIP_CONSTRAINT=" + str(tmp_path / "limits.txt"))
        assert (failed.returncode, steps_of(failed)) == (1, ["check", "package", "install"])
        subprocess.run([venv / "bin/python", "-c", "import tfwizard_sample"], check=True)
        (tmp_path / "limits.txt").touch()
        resumed = tfwizard("resume", "--json")
        assert (resumed.returncode, steps_of(resumed)) == (0, ["install", "verify"])
        assert "--force-reinstall" in store.find().log_path.read_text()
        assert list(output.glob("*.whl")) == [wheel]

        # Bazel finds its wheel up to date, so a stale one that fits the same pattern is the newer.
        (house / wheel.name.replace("-1.0", "-1.0rc0")).write_text("stale")
        assert tfwizard(*replay, "--until", "package").returncode == 0
        assert list(output.glob("*.whl")) == [wheel]


def test_the_installed_command_builds_the_demo_in_a_real_terminal():
    terminal = pexpect.spawn(TFWIZARD, ["demo"], env=with_path(bazel_bin()) | {"TERM": "xterm-256color"}, timeout=240)
    try:
        for page in ("Found Sample", "Install into", "GPU support", "Optimise for", "Parallel jobs", "Enter saves"):
            terminal.expect(page)
            terminal.send("\r")
        terminal.expect("Proven")
        terminal.send("q")
        terminal.expect("tfwizard replay")
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0
        assert "Build completed successfully" in store.find().log_path.read_text()
    finally:
        terminal.close(force=True)
        shut_down(cache_dir() / "sample")


def built_with(project, *settings):
    result = tfwizard("replay", project.answers, *(f"--set={setting}" for setting in settings))
    assert result.returncode == 0, result.stdout
    return store.find().state().proof


@pytest.mark.full
@pytest.mark.parametrize("version", ["6.5.0", "7.7.1"])
def test_the_sample_reports_what_it_was_really_built_with(tmp_path, version):
    clang, toolkit = need(shutil.which("clang-16"), "clang-16"), need(nvcc_13(), "CUDA 13")
    with project_in(tmp_path, version) as project:
        venv = f"install.venv={tmp_path}/venv"
        build = built_with(project, venv, f"compiler.path={clang}", "compiler.opt_flags=-mavx")["build"]
        assert build["compiler"].startswith("clang 16")
        assert build["cpu_features"] == ["SSE4.2", "AVX"]
        proof = built_with(project, venv, "gpu.platform=cuda", "gpu.capabilities=7.5 9.0", f"cuda.path={toolkit}")
        assert (proof["build"]["cuda"], proof["build"]["capabilities"]) == ("13.0", ["sm_75", "sm_90", "compute_90"])
        assert proof["outcome"] == ("proven" if len(proof["devices"]) > 1 else "unproven")
