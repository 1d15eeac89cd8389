"""Files are UTF-8 unless a byte-order mark says otherwise, and no byte changes the meaning of another."""

import gzip
import os
import sys

import pytest

from tests.support.commands import tfwizard
from tests.support.stand_in import StandIn
from tfwizard.answers import files
from tfwizard.answers.importer import import_file
from tfwizard.answers.validate import changed
from tfwizard.errors import UsageError
from tfwizard.explain import explain_file
from tfwizard.machine import saved


def test_a_stray_byte_in_a_comment_changes_no_value(tmp_path):
    (file := tmp_path / "a.toml").write_bytes(b"# caf\xe9\n" + '[install]\nvenv = "/home/žofie/v"\n'.encode())
    assert files.load(file).install.venv == "/home/žofie/v"
    files.save(changed(files.load(file), {"package.output": "/srv/ž"}), file)
    assert file.read_bytes().startswith(b"# caf\xe9\n") and 'output = "/srv/ž"'.encode() in file.read_bytes()


@pytest.mark.parametrize("line", [b'venv = "/srv/caf\xe9"', b"venv = \x93/srv/v\x94", b"\xa0venv = '/srv/v'"])
def test_a_value_that_is_not_text_is_refused_with_its_line(tmp_path, line):
    (file := tmp_path / "a.toml").write_bytes(b"# mine\n[install]\n" + line)
    with pytest.raises(UsageError, match=r"a\.toml:3: .*not UTF-8"):
        files.load(file)


@pytest.mark.parametrize("read", [files.load, import_file, saved.load])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_an_encoding_that_would_have_to_be_guessed_is_refused(tmp_path, read, encoding):
    (file := tmp_path / "file").write_bytes("export PYTHON_BIN_PATH=/žofie/python\n".encode(encoding))
    with pytest.raises(UsageError, match=r"file:1: .*not UTF-8"):
        read(file)


def test_a_script_keeps_its_good_values_and_names_the_line_of_a_bad_one(tmp_path):
    good = "export PYTHON_BIN_PATH=/žofie/python\n".encode()
    (script := tmp_path / "build.sh").write_bytes(b"# caf\xe9\n" + good + b"export CUDA_TOOLKIT_PATH=/caf\xe9\n")
    imported = import_file(script)
    assert (imported.answers.python.path, imported.answers.cuda.path) == ("/žofie/python", None)
    assert [finding.line for finding in imported.findings if "not UTF-8" in finding.message] == [3]


def test_a_machine_file_that_is_not_text_is_refused_with_its_line(tmp_path):
    (file := tmp_path / "lab.json").write_bytes(b'{\n"system": "caf\xe9"\n}')
    with pytest.raises(UsageError, match=r"lab\.json:2: .*not UTF-8"):
        saved.load(file)


def test_saving_keeps_windows_line_ends(tmp_path):
    (file := tmp_path / "a.toml").write_bytes(b"# mine\r\n[bazel]\r\njobs = 4\r\n")
    files.save(changed(files.load(file), {"bazel.jobs": 8}), file)
    assert file.read_bytes() == b"# mine\r\n[bazel]\r\njobs = 8\r\n"


def test_a_packed_log_that_is_cut_off_is_read_as_far_as_it_goes(tmp_path):
    packed = gzip.compress(b"one\nNo space left on device\n" + b"".join(b"%d\n" % number for number in range(9000)))
    (log := tmp_path / "log.gz").write_bytes(packed[: len(packed) // 2])
    cause, notice = explain_file(log)
    assert (cause.code, cause.line, notice.severity, "cut off" in notice.message) == ("disk-full", 2, "warning", True)


def test_an_empty_log_is_not_said_to_hold_no_failure(tmp_path):
    (log := tmp_path / "build.log").touch()
    for result in (tfwizard("explain", log), tfwizard("explain", "-", input="")):
        assert (result.returncode, "is empty" in result.stderr) == (2, True)


@pytest.mark.worker
def test_a_value_beyond_ascii_reaches_the_build_in_a_locale_that_has_only_ascii(tmp_path):
    project = StandIn(tmp_path)
    with project.answers.open("a", encoding="utf-8") as file:
        file.write('GREETING = "žofie"\n')
    bazel = tmp_path / "bin/bazel"
    bazel.write_text(bazel.read_text().replace("mkdir -p", f'echo "$GREETING" > {tmp_path}/seen; mkdir -p'))
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = tfwizard("replay", project.answers, "--until", "build", env=env, encoding=sys.getdefaultencoding())
    assert result.returncode == 0, result.stdout
    assert (tmp_path / "seen").read_bytes() == "žofie\n".encode()
