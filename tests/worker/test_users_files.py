"""No stale marker or backup is taken as licence to destroy a file, and a full disk or a lost folder is told truly."""

import base64
import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import tfwizard, wait_for
from tests.support.project import is_running, worker_pid
from tests.support.real import need
from tests.support.stand_in import StandIn, reported, resumed, succeeded
from tests.worker.dialogue.harness import Harness
from tfwizard.decide.actions import MakeVenv, WriteFile
from tfwizard.errors import TfwizardError
from tfwizard.results import rescue
from tfwizard.runs import configure_backup, events, store
from tfwizard.runs.pruning import prune
from tfwizard.system import as_user_error, write_atomic
from tfwizard.worker import install, small_actions
from tfwizard.workflow import demo
from tfwizard.workflow.start import cancel


@pytest.fixture
def project(tmp_path):
    return StandIn(tmp_path)


@pytest.fixture
def harness(tmp_path):
    return Harness(tmp_path)


def rescued():
    return [file.read_text() for file in rescue.rescued_dir().glob("*/*")]


def backup_of_first_release(run, path, text):
    saved = {str(path): {"content": base64.b64encode(text.encode()).decode(), "mode": 0o644}}
    (run.path / "backup.json").write_text(json.dumps(saved))


@pytest.mark.parametrize("then", ["cancel", "resume"])
def test_edits_after_a_killed_configure_stay(project, then):
    project.rc.write_text("# working\n")
    run = project.killed_in_configure()
    for name in (".bazelrc", "WORKSPACE", project.rc.name):
        with (project.path / name).open("a") as file:
            file.write("# my edit\n")
    if then == "cancel":
        assert "file-not-restored" in tfwizard("cancel").stdout
        assert "# my edit" in project.rc.read_text()
    else:
        assert {"file-not-restored", "file-copy-kept"} <= set(reported(succeeded(resumed(run))))
        assert any("# my edit" in text for text in rescued())
    assert all("# my edit" in (project.path / name).read_text() for name in (".bazelrc", "WORKSPACE"))
    assert "# working\n" in rescued()


def test_cancelling_an_old_run_leaves_a_newer_runs_configuration(project):
    project.rc.write_text("# working\n")
    old = project.killed_in_configure("-O2")
    project.build("-O3", until="configure")
    cancel(old)
    assert "-O3" in project.rc.read_text()
    assert "# working\n" in rescued()


def test_prune_restores_before_it_deletes_and_keeps_edited_answers(project):
    project.rc.write_text("# working\n")
    run = project.killed_in_configure()
    run.answers_path.write_text("# edited\n")
    assert prune(0).runs == [run.id]
    assert project.rc.read_text() == "# working\n"
    assert "# edited\n" in rescued()


def test_only_a_configuration_that_tfwizard_did_not_write_is_copied(harness):
    def configure(text):
        harness.configure("-c", f"open('{harness.rc.name}', 'w').write('{text}')")

    configure("one")
    configure("two")
    assert rescued() == [harness.earlier]
    harness.rc.write_text("two, and mine")
    configure("three")
    assert sorted(rescued()) == [harness.earlier, "two, and mine"]
    assert reported(harness.run) == ["file-copy-kept"] * 2


def test_an_edit_while_configure_waits_for_a_reply_stays(harness, monkeypatch):
    def edit(*_):
        (harness.folder / ".bazelrc").write_text("mine")

    monkeypatch.setattr(harness.context, "ask", edit)
    with pytest.raises(TfwizardError):
        harness.configure("-c", "input('Which colour? ')")
    assert ((harness.folder / ".bazelrc").read_text(), harness.rc.read_text()) == ("mine", harness.earlier)


@pytest.mark.parametrize(("left", "restored"), [("", True), ("build --define=later=1\n", False)])
def test_a_backup_of_the_first_release_loses_neither_version(harness, left, restored):
    backup_of_first_release(harness.run, harness.rc, harness.earlier)
    harness.rc.write_text(left)
    cancel(harness.run)
    assert (harness.rc.read_text(), rescued()) == ((harness.earlier, []) if restored else (left, [harness.earlier]))


@pytest.mark.parametrize("text", ["", "[]", '{"/x": 1}', '{"/x": {"content": "YQ=="}}', '{"/x": {"cont'])
def test_a_damaged_backup_is_reported_and_changes_nothing(harness, text):
    (harness.run.path / "backup.json").write_text(text)
    assert [finding.code for finding in cancel(harness.run)[1]] == ["backup-damaged"]
    assert harness.rc.read_text() == harness.earlier
    assert not configure_backup.is_pending(harness.run)


def test_an_unfinished_venv_is_made_again_around_the_users_files(harness, tmp_path):
    venv = tmp_path / "venv"
    with pytest.raises(TfwizardError):
        install.make_venv(harness.context, MakeVenv(python="/bin/false", path=str(venv)))
    (venv / "notes.txt").write_text("mine")
    (venv / "pyvenv.cfg").write_text("mine too")
    python = tmp_path / "python"
    write_atomic(python, f'#!/bin/sh\nexec {sys.executable} "$@" --without-pip\n', 0o755)
    install.make_venv(harness.context, MakeVenv(python=str(python), path=str(venv)))
    assert ((venv / "notes.txt").read_text(), rescued()) == ("mine", ["mine too"])
    subprocess.run([venv / "bin/python", "-c", ""], check=True)


def test_an_edited_file_of_the_sample_or_of_a_plan_is_kept(harness, tmp_path):
    sample = demo.copy_sample(tmp_path / "sample")
    (sample / "cpu.cc").write_text("mine")
    demo.copy_sample(sample)
    assert [finding.code for finding in demo.take_notices(sample)] == ["file-copy-kept"]
    assert demo.take_notices(sample) == []
    for text in ("one", "two"):
        small_actions.write_file(harness.context, WriteFile(path=str(tmp_path / "script"), text=text))
    (tmp_path / "script").write_text("mine too")
    small_actions.write_file(harness.context, WriteFile(path=str(tmp_path / "script"), text="three"))
    assert sorted(rescued()) == ["mine", "mine too"]


def test_a_worker_stops_when_its_folder_is_deleted_and_cancel_still_knows_it(project, tmp_path):
    (tmp_path / "bazel-waits").touch()
    run = project.start()
    pid_file = tmp_path / "bazel-pid"
    bazel, worker = int(wait_for(lambda: pid_file.exists() and pid_file.read_text())), worker_pid(run)
    shutil.rmtree(run.path)
    assert tfwizard("cancel", run.id).returncode == 0
    assert not is_running(bazel)
    wait_for(lambda: not is_running(worker))
    assert not run.path.exists()
    assert tfwizard("cancel", "no-such-run").returncode == 2


def test_a_full_disk_names_the_file_being_written(tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_room)
    for path, write in ((tmp_path / "file", write_atomic), (Path("/dev/full"), events.append)):
        with pytest.raises(OSError, match="No space") as raised:
            write(path, "text")
        assert as_user_error(raised.value).message.startswith(f"{path}: ")
    assert list(tmp_path.iterdir()) == []


def test_a_restore_that_fails_says_so_and_keeps_the_backup(project, tmp_path):
    private_mounts = ["unshare", "--mount", *([] if os.getuid() == 0 else ["--map-root-user"])]
    disk = tmp_path / "disk"
    disk.mkdir()
    need(not subprocess.run([*private_mounts, "mount", "-t", "tmpfs", "none", disk]).returncode, "a private tmpfs")
    project.rc.write_text("# working\n" * 1000)
    (project.path / "configure.py").write_text("open('filler', 'wb').write(bytes(9_000_000))\n")
    script = """mount -t tmpfs -o size=2m none "$1"; cp -a "$2/." "$1"
        "$3" -m tfwizard replay "$4" --source "$1" --force --json | tail -1
        rm "$1/filler"; "$3" -m tfwizard cancel >&2; wc -l < "$1/.tf_configure.bazelrc" """
    command = [*private_mounts, "bash", "-c", script, "-", disk, project.path, sys.executable, project.answers]
    ended, lines = map(json.loads, subprocess.run(command, capture_output=True, text=True).stdout.splitlines())
    (finding,) = [finding for finding in ended["findings"] if finding["code"] == "restore-failed"]
    assert f"{disk / project.rc.name}: No space left" in finding["message"]
    assert lines == 1000
    assert not configure_backup.is_pending(store.find())


def test_new_files_follow_the_umask(project, tmp_path):
    (tmp_path / "old").touch(0o644)
    before = os.umask(0o077)
    try:
        project.build(output=tmp_path / "out", until="package")
        write_atomic(tmp_path / "old", "text")
    finally:
        os.umask(before)
    assert [stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "out").iterdir()] == [0o600] * 2
    assert stat.S_IMODE((tmp_path / "old").stat().st_mode) == 0o644
