"""Pruning and repairing supplied tools loses nothing of the user's, and shows no secret of a mirror."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.commands import program
from tests.support.mirror import sha256
from tfwizard.errors import TfwizardError
from tfwizard.system import as_user_error, cache_dir
from tfwizard.tools import conda, layouts, prune
from tfwizard.tools.downloads import Download
from tfwizard.tools.install import provide

LIBRARY = "lib/python3.12"


@pytest.fixture
def python(mirror, downloads, supplier):
    mirror.add_package("python", "3.12.1", {"bin/python3.12": "real", f"{LIBRARY}/encodings/utf_8.py": "codec"})
    mirror.add_package("pip", "24.0", {f"{LIBRARY}/site-packages/pip/old.py": ""})
    provide(supply := supplier.python("3.12"), downloads)
    return supply


@pytest.fixture
def tool(mirror, downloads, supplier):
    mirror.add_package("zip", "3.0", {"bin/zip": "real"})
    provide(supply := supplier.program("zip"), downloads)
    return Path(supply.folder)


def as_of_release_1_1(folder):
    Path(folder, "contents.json").unlink(missing_ok=True)


@pytest.mark.parametrize("name", ["package/lib/mine.so", "package/bin/zip", "mine.pyc"])
def test_a_tool_with_a_file_of_the_users_stays_whatever_its_date(tool, name):
    os.utime(program(tool / name, "mine"), (0, 0))
    assert tool not in prune.free(needed=[])
    assert (tool / name).exists()


def test_a_tool_that_was_only_touched_is_freed(tool):
    os.utime(tool / "package/bin/zip", (2**32, 2**32))
    assert tool in prune.free(needed=[])


def test_a_tool_without_hashes_stays(tool):
    as_of_release_1_1(tool)
    assert tool not in prune.free(needed=[])


def test_a_python_stays_because_any_venv_may_be_made_of_it(python):
    assert Path(python.folder) not in prune.free(needed=[])


@pytest.mark.parametrize("has_hashes", [True, False])
def test_a_partly_deleted_tool_is_repaired_around_the_users_files(python, downloads, has_hashes):
    folder = Path(python.folder)
    if not has_hashes:
        as_of_release_1_1(folder)
    (folder / LIBRARY / "site-packages/pip/old.py").rename(folder / LIBRARY / "site-packages/pip/new.py")
    (folder / "bin/python3.12").write_text("edited")
    (folder / "notes").write_text("mine")
    shutil.rmtree(folder / LIBRARY / "encodings")
    provide(python, downloads)
    names = (f"{LIBRARY}/encodings/utf_8.py", "bin/python3.12", "notes")
    assert [(folder / name).read_text() for name in names] == ["codec", "edited", "mine"]
    assert os.listdir(folder / LIBRARY / "site-packages/pip") == ["new.py"]
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


@pytest.mark.parametrize("has_hashes", [True, False])
def test_other_packages_replace_the_tools_files_and_none_of_the_users(tool, mirror, downloads, supplier, has_hashes):
    if not has_hashes:
        as_of_release_1_1(tool)
    (tool / "notes").write_text("mine")
    path = mirror.add_package("zip", "3.1", {"bin/zip": "newer"})
    supply = supplier.program("zip")
    file = Download("conda-forge", path.removeprefix("/conda-forge/"), sha256(mirror.files[path]))
    provide(replace(supply, lock=(f"[{supply.id}]", str(file))), downloads)
    assert Path(supply.path).read_text() == "newer"
    assert [notes.read_text() for notes in tool.parent.glob("*/notes")] == ["mine"]


def test_a_repair_that_was_cut_off_loses_nothing(python, downloads, monkeypatch):
    (notes := Path(python.folder, "notes")).write_text("mine")
    Path(python.path).unlink()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(layouts, "arrange", lambda _: 1 / 0)
        provide(python, downloads)
    provide(python, downloads)
    assert (notes.read_text(), Path(python.path).read_text()) == ("mine", "real")


@pytest.mark.parametrize("login", ["me:hunter2@", "me:hun/t@er2@"])
def test_a_mirrors_secrets_reach_no_message_and_no_file_that_others_can_read(
    mirror, downloads, supplier, monkeypatch, login
):
    mirror.add_package("zip", "3.0", {"bin/zip": "real"})
    mirror.files = {f"/t/hunter3{path}": content for path, content in mirror.files.items()}
    monkeypatch.setenv("TFWIZARD_CONDA_MIRROR", mirror.url.replace("//", f"//{login}") + "/t/hunter3/conda-forge")
    conda.index_folder().mkdir(mode=0o755, parents=True)
    provide(supplier.program("zip"), downloads)
    holders = [path for path in cache_dir().rglob("*") if path.is_file() and b"hun" in path.read_bytes()]
    assert all(path.is_relative_to(conda.index_folder()) for path in holders)
    assert conda.index_folder().stat().st_mode & 0o077 == 0
    mirror.status = 403
    with pytest.raises(TfwizardError) as caught:
        downloads.read("conda-forge", "noarch/repodata.json")
    assert "hun" not in f"{caught.value} {downloads.reporter.lines}"


def test_nothing_is_downloaded_for_a_disk_that_runs_no_programs(mirror, downloads, supplier, monkeypatch):
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=os.ST_NOEXEC))
    with pytest.raises(TfwizardError, match=r"(?s)noexec.*XDG_DATA_HOME"):
        provide(supplier.python("3.12"), downloads)
    assert not mirror.requests


def test_a_full_disk_under_the_index_is_not_blamed_on_the_network(mirror, downloads, supplier, monkeypatch):
    mirror.files["/conda-forge/linux-64/repodata.json"] = b"{}"
    monkeypatch.setattr(conda, "_ask", lambda _: {"failed": "No space left on device (os error 28)"})
    with pytest.raises(TfwizardError) as caught:
        provide(supplier.program("zip"), downloads)
    assert caught.value.code == "disk-full"


def test_a_cache_that_was_deleted_during_a_run_needs_only_a_resume():
    error = as_user_error(OSError(errno.ENOENT, "No such file or directory", str(cache_dir() / "downloads/x.part")))
    assert "resume" in error.remedy and "XDG" not in error.remedy
