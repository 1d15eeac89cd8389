"""Supplying tools from a loopback mirror, with the real py-rattler and packages that are stand-ins."""

import json
import os
import shutil
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from tests.support.commands import program, tfwizard
from tests.support.mirror import Reports, private_ca, serving, sha256
from tests.worker.dialogue.harness import Harness
from tfwizard.answers.connection import is_about_connection
from tfwizard.decide.compat.tool_packages import digest, pinned
from tfwizard.errors import TfwizardError
from tfwizard.machine.bazel import launcher
from tfwizard.tools import conda, prune
from tfwizard.tools.downloads import DownloadFolder
from tfwizard.tools.install import gather, is_ready, provide, provide_bazel
from tfwizard.tools.outside_runs import supply_python
from tfwizard.worker import tools

RELEASE = b'#!/bin/sh\necho "bazel 7.4.1"\n'


def publish_zip(mirror, version):
    files = {"bin/zip": f"#!/bin/sh\necho {version} /placeholder\n", "bin/.zip-post-link.sh": "touch $PREFIX/ran"}
    mirror.add_package("libzip", "1", {"bin/openssl": "other"})
    shutil.rmtree(conda.index_folder(), ignore_errors=True)
    return mirror.add_package("zip", version, files, depends=["libzip"])


def output(*argv):
    return subprocess.check_output(argv, text=True).split()


def test_a_program_is_installed_alone_without_scripts_and_only_once(mirror, downloads, supplier):
    publish_zip(mirror, "3.0")
    supply = supplier.program("zip")
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: provide(supply, downloads), range(2))
    assert output(supply.path) == ["3.0", f"{supply.folder}/package"]
    assert os.listdir(supply.bin) == ["zip"]
    assert not list(Path(supply.folder).rglob("ran"))
    assert len(mirror.asked_for("/zip-3.0-0.tar.bz2")) == 1
    mirror.requests.clear()
    assert provide(supply, downloads) == first == second
    assert not mirror.requests


def test_a_lock_gives_the_same_packages_after_newer_ones_appear(mirror, downloads, supplier):
    publish_zip(mirror, "3.0")
    supply = supplier.program("zip")
    old = provide(supply, downloads)
    prune.free(needed=[])
    publish_zip(mirror, "3.1")
    new = provide(supply, downloads)
    repeated = pinned(supply, old, {supply.folder: digest(new)})
    assert provide(repeated, downloads) == old != new
    assert (output(repeated.path)[0], output(supply.path)[0]) == ("3.0", "3.1")
    assert pinned(supply, new, {supply.folder: digest(new)}).folder == supply.folder


def test_a_changed_package_is_refused_and_half_an_install_is_made_again(mirror, downloads, supplier):
    path, supply = publish_zip(mirror, "3.0"), supplier.program("zip")
    good, mirror.files[path] = mirror.files[path], b"changed"
    with pytest.raises(TfwizardError, match="SHA-256"):
        provide(supply, downloads)
    mirror.files[path] = good
    program(Path(supply.path), "echo half")
    assert not is_ready(supply)
    provide(supply, downloads)
    assert output(supply.path)[0] == "3.0"


def test_a_gathered_folder_installs_after_a_move_with_no_network(mirror, downloads, supplier, tmp_path):
    publish_zip(mirror, "3.0")
    lock = gather(supplier.program("zip"), downloads)
    moved = DownloadFolder(downloads.folder.rename(tmp_path / "moved here"), Reports(), offline=True)
    before = sorted(moved.folder.rglob("*"))
    mirror.requests.clear()
    assert provide(supplier.program("zip"), moved) == lock
    with pytest.raises(TfwizardError, match="packages of unzip"):
        provide(supplier.program("unzip"), moved)
    assert (mirror.requests, sorted(moved.folder.rglob("*"))) == ([], before)


def test_what_conda_forge_lacks_is_named(mirror, downloads, supplier):
    publish_zip(mirror, "3.0")
    with pytest.raises(TfwizardError, match=r"conda-forge has no Python 3\.12") as caught:
        provide(supplier.python("3.12"), downloads)
    assert caught.value.code == "tool-unavailable"


def test_a_tool_is_freed_unless_a_run_or_a_venv_needs_it_or_it_was_changed(mirror, downloads, supplier, tmp_path):
    publish_zip(mirror, "3.0")
    supply = supplier.program("zip")
    folder = Path(supply.folder)
    provide(supply, downloads)
    assert folder not in prune.free(needed=[supply.folder])
    (venv := tmp_path / "venv").mkdir()
    prune.note_user(folder, str(venv))
    assert folder not in prune.free(needed=[])
    venv.rmdir()
    os.utime(program(folder / "bin/mine", "true"), (time.time() + 1,) * 2)
    assert folder not in prune.free(needed=[])
    assert len(list(downloads.folder.glob("files/*"))) == 2
    (folder / "bin/mine").unlink()
    assert set(prune.free(needed=[])) == {folder, downloads.folder}
    assert not folder.exists()
    assert not list(downloads.folder.glob("*/*"))


def test_prune_frees_tools_only_on_request(mirror, downloads, supplier):
    publish_zip(mirror, "3.0")
    supply = supplier.program("zip")
    provide(supply, downloads)
    assert json.loads(tfwizard("prune", "--json").stdout)["removed_tools"] == []
    assert supply.folder in json.loads(tfwizard("prune", "--tools", "--dry-run", "--json").stdout)["removed_tools"]
    assert is_ready(supply)
    assert "zip-" in tfwizard("prune", "--tools").stdout
    assert not is_ready(supply)


def test_no_command_starts_by_importing_py_rattler():
    code = "import sys, tfwizard.cli.main, tfwizard.worker.steps; sys.exit('rattler' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_nvidias_archives_become_one_toolkit(mirror, downloads, supplier):
    supply, cudnn = supplier.cuda("11.8.0"), supplier.cudnn("8.6.0", "11")
    components = {name: {f"include/{name}.h": ""} for name in supply.parts[0].packages}
    components["cuda_nvcc"] = {"bin/nvcc": "#!/bin/sh\necho V11.8.89", "nvvm/libdevice/libdevice.10.bc": ""}
    components["cuda_cudart"] = {"lib/libcudart_static.a": "", "lib/stubs/libcuda.so": ""}
    components["libcusolver"] = {"include/cusolver_common.h": "  #define CUSOLVER_VER_MAJOR 11\n"}
    components["libcublas"] = {"lib/libcublas.so.11": "", "lib/libcublas_static.a": ""}
    mirror.add_redistributables("cuda", "11.8.0", components | {"cuda_gdb": {"bin/cuda-gdb": ""}})
    with pytest.raises(TfwizardError, match=r"redistrib_8\.6\.0\.json"):
        provide(cudnn, downloads)
    mirror.add_redistributables("cudnn", "8.6.0", {"cudnn": {"include/cudnn.h": "", "lib/libcudnn.so.8": ""}})
    provide(cudnn, downloads)
    provide(supply, downloads)
    assert output(f"{supply.path}/bin/nvcc") == ["V11.8.89"]
    assert os.listdir(supply.bin) == ["nvcc"]
    assert Path(supply.path, "include/cusolver_common.h").read_text() == "#define CUSOLVER_VER_MAJOR 11\n"
    assert set(os.listdir(f"{supply.path}/lib64")) == {
        "libcublas.so.11",
        "libcudart_static.a",
        "stubs",
    }
    assert Path(cudnn.path, "licences/cudnn").read_text() == "terms"
    assert sum("you accept NVIDIA's" in line for line in downloads.reporter.lines) == 2


@pytest.fixture
def bazels(mirror, supplier):
    mirror.files["/7.4.1/bazel-7.4.1-linux-x86_64"] = RELEASE
    mirror.files["/7.4.1/bazel-7.4.1-linux-x86_64.sha256"] = f"{sha256(RELEASE)}  bazel\n".encode()
    real = '#!/bin/sh\nprintf "%s\\n" "$JAVA_HOME" "$@"'
    for version in ("6.5.0", "7.4.1"):
        mirror.add_package("bazel", version, {"bin/bazel": "", "bin/bazel-real": real, "share/bazel/install/a.jar": ""})
    return lambda version: supplier.bazels(version, "auto")


def test_a_bazel_release_is_checked_and_kept(mirror, downloads, bazels):
    supply, _ = provide_bazel(bazels("7.4.1"), downloads)
    assert output(supply.path) == ["bazel", "7.4.1"]
    mirror.files.clear()
    assert provide_bazel(bazels("7.4.1"), downloads)[0] == supply


def test_a_bazel_release_with_the_wrong_checksum_is_not_replaced_by_another(mirror, downloads, bazels):
    mirror.files["/7.4.1/bazel-7.4.1-linux-x86_64"] += b"echo and more\n"
    with pytest.raises(TfwizardError, match="SHA-256"):
        provide_bazel(bazels("7.4.1"), downloads)
    assert not any(map(is_ready, bazels("7.4.1")))


def test_conda_forge_stands_in_for_a_release_out_of_reach_with_a_later_one_if_it_must(downloads, bazels, tmp_path):
    with pytest.raises(TfwizardError, match="BAZELISK_BASE_URL"):
        provide_bazel(bazels("6.1.0")[:1], downloads)
    supply, lock = provide_bazel(bazels("6.1.0"), downloads)
    assert "bazel-6.5.0" in lock[1]
    assert os.path.getmtime(f"{supply.folder}/share/bazel/install/a.jar") > time.time() + 9.5 * 365 * 86400
    wrapper = program(tmp_path / "wrapper", launcher(supply.path, "6.1.0"))
    assert subprocess.check_output([wrapper, "build", "--copt=-O2 -g"], text=True).splitlines() == [
        f"{supply.folder}/lib/jvm",
        f"--output_user_root={supply.folder}/share/bazel",
        "build",
        "--copt=-O2 -g",
    ]


@pytest.mark.parametrize("setting", ["installed", " Installed"])
def test_git_is_not_supplied_to_one_who_wants_only_installed_tools(mirror, tmp_path, monkeypatch, setting):
    harness = Harness(tmp_path)
    harness.run.answers_path.write_text('[source]\nref = "v2.21.0"\n')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TFWIZARD_TOOLS_SOURCE", setting)
    tools.provide_git(harness.context)
    assert not mirror.requests


def test_a_python_for_verify_comes_from_a_mirror_whose_ca_is_saved_as_der(tmp_path):
    ca, certificate = private_ca(tmp_path)
    (tmp_path / "ca.cer").write_bytes(ssl.PEM_cert_to_DER_cert(ca.read_text()))
    with serving(certificate) as server:
        server.add_package("python", "3.11.9", {"bin/python3.11": ""})
        server.add_package("pip", "24.0", {"bin/pip": ""})
        shell = {name: value for name, value in os.environ.items() if not is_about_connection(name)}
        named = {"TFWIZARD_CONDA_MIRROR": f"{server.url}/conda-forge", "SSL_CERT_FILE": str(tmp_path / "ca.cer")}
        with mock.patch.dict(os.environ, shell | named | {"TFWIZARD_TOOLS_SOURCE": "auto"}, clear=True):
            assert os.path.exists(supply_python("3.11", tmp_path / "venv", print))


def test_a_misspelt_source_of_tools_is_refused_before_a_python_is_supplied(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("TFWIZARD_TOOLS_SOURCE", "instaled")
    with pytest.raises(TfwizardError, match="TFWIZARD_TOOLS_SOURCE is 'instaled'"):
        supply_python("3.11", tmp_path / "venv", print)
    assert not mirror.requests
