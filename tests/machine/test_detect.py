"""The host's limits, the probes together, and the command."""

import json
import os
import threading

import pytest

from tests.support.commands import program, tfwizard
from tests.support.machines import workstation
from tests.support.trees import write_files
from tfwizard.machine import bazel, detect, host, pythons, search
from tfwizard.machine.facts import at

GB = 2**30
V1 = "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n1:name=systemd:/\n"


@pytest.mark.parametrize(
    ("groups", "files", "cores", "memory"),
    [
        ("0::/\n", {"cpu.max": "250000 100000\n", "memory.max": f"{8 * GB}\n"}, 3, 8),
        ("0::/a/b\n", {"a/memory.max": f"{4 * GB}\n", "a/b/memory.max": "max\n", "a/cpu.max": "max 100000\n"}, 64, 4),
        (V1, {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1, 256),
        (V1, {"memory/docker/a/memory.limit_in_bytes": f"{6 * GB}\n"}, 64, 6),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "memory/memory.limit_in_bytes": "9223372036854771712\n"}, 64, 256),
        ("", {}, 64, 256),
    ],
)
def test_container_limits(tmp_path, monkeypatch, groups, files, cores, memory):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "sysconf", {"SC_PAGE_SIZE": GB, "SC_PHYS_PAGES": 256}.get)
    write_files(tmp_path, {"proc/self/cgroup": groups})
    write_files(tmp_path / "sys/fs/cgroup", files)
    found = host.describe(tmp_path)
    assert (found.cores, found.memory_gb) == (cores, memory)
    assert (found.evidence == "container limits") == ((cores, memory) != (64, 256))


@pytest.mark.parametrize(
    ("setting", "group", "kills"),
    [("KillUserProcesses=yes", "session-2", True), ("#KillUserProcesses=yes", "session-2", False)],
)
def test_logind(tmp_path, setting, group, kills):
    write_files(tmp_path, {"etc/systemd/logind.conf": setting, "proc/self/cgroup": f"0::/user.slice/{group}.scope"})
    assert host.describe(tmp_path).kills_at_logout is kills


@pytest.mark.parametrize(("kind", "version", "flag"), [("gcc", "13", "-march=znver4"), ("gcc", "9", "-mavx2")])
def test_native_is_spelt_as_the_compiler_knows_it(kind, version, flag):
    assert flag in host.concrete_flags("zen4", kind, version).split()


def test_the_disk_of_a_path_that_is_not_there_yet(tmp_path):
    write_files(tmp_path, {"file": ""})
    (tmp_path / "empty").mkdir()
    disks = [host.disk(str(tmp_path / name)) for name in ("new/deep", "empty", ".", "file/below")]
    assert [(one.writable, one.occupied) for one in disks] == [(True, False), (True, False), (True, True), (False,) * 2]
    assert disks[0].free_gb > 0 and disks[0].file_system


def test_a_probe_that_hangs_or_crashes_fails_alone(monkeypatch):
    never = threading.Event()
    monkeypatch.setattr(detect, "DEADLINE_SECONDS", 1.5)
    monkeypatch.setitem(detect._PROBES, "nvidia_gpus", never.wait)
    monkeypatch.setitem(detect._PROBES, "cuda", lambda: 1 / 0)
    monkeypatch.setattr(pythons, "behind_pip", never.wait)
    machine = detect.detect()
    never.set()
    assert (machine.nvidia_gpus.status, machine.cuda.status, machine.disks.status) == ("failed", "failed", "found")
    assert "no answer" in machine.nvidia_gpus.error and "ZeroDivisionError" in machine.cuda.error


def test_a_named_path_joins_what_was_found(install):
    named = str(install("my-bazel", "echo bazel 6.5.0"))
    machine = detect.including(workstation(), [("bazels", named), ("bazels", named), ("pythons", "/none")])
    assert [one.version for one in machine.bazels] == ["", "6.5.0"]
    assert machine.pythons == workstation().pythons


def test_the_command(install):
    install("nvidia-smi", r"""[ $# = 0 ] && exit 9; printf '0, Big\033[2J GPU, 9.0, 81920, 580.1\n'""")
    facts = json.loads(tfwizard("detect", "--json").stdout)
    assert facts["nvidia_gpus"]["status"] == "found" and facts["nvidia_gpus"]["items"][0]["capability"] == "9.0"
    assert facts["bazels"] == {"status": "absent", "items": [], "error": ""}
    text = tfwizard("detect").stdout
    assert "9.0, 80 GB" in text and "not working" in text and "\033" not in text


@pytest.mark.parametrize(
    ("by_flags", "by_gcc", "expected"),
    [
        ("icelake", "sapphirerapids", "sapphirerapids"),
        ("icelake", "haswell", "icelake-client"),
        ("x86_64_v4", "znver3", "znver3"),
        ("x86_64_v4", "x86-64", "x86-64-v4"),
    ],
)
def test_native_is_the_later_of_what_gcc_and_the_cpu_flags_say(tmp_path, monkeypatch, by_flags, by_gcc, expected):
    monkeypatch.setenv("PATH", str(program(tmp_path / "gcc", f"echo 'cc1 -E \"-march={by_gcc}\" -mmmx' >&2").parent))
    assert host.native_name(by_flags) == expected


@pytest.mark.usefixtures("impatient")
def test_a_program_that_is_slow_to_answer_is_waited_for_if_it_is_named_or_the_machine_is_busy(install, monkeypatch):
    slow = str(install("slow-bazel", "/bin/sleep 1.5; echo bazel 6.5.0"))
    assert "no answer within 1 s" in search.describe_all(bazel.describe, [slow]).error
    assert at(detect.including(workstation(), [("bazels", slow)]).bazels, slow).version == "6.5.0"
    monkeypatch.setattr(os, "getloadavg", lambda: (10 * os.cpu_count(), 0, 0))
    assert search.describe_all(bazel.describe, [slow]).first.version == "6.5.0"
