"""An installed wheel finds its CUDA. The loader and Python are real; the libraries are empty, in NVIDIA's layouts."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.trees import write_files
from tfwizard.decide.actions import Install
from tfwizard.prove import installing
from tfwizard.prove.wheel import find_python

CUDA_12 = {
    "cuda_runtime": "libcudart.so.12",
    "cuda_cupti": "libcupti.so.12",
    "cuda_nvrtc": "libnvrtc.so.12",
    "nvjitlink": "libnvJitLink.so.12",
    "cublas": "libcublas.so.12 libcublasLt.so.12",
    "cufft": "libcufft.so.11",
    "cusolver": "libcusolver.so.11",
    "cusparse": "libcusparse.so.12",
    "cudnn": "libcudnn.so.9",
    "nccl": "libnccl.so.2",
    "nvshmem": "libnvshmem_host.so.3",
}
CUDA_13 = {"cu13": "libcudart.so.13 libcusolver.so.12", "cudnn": "libcudnn.so.9"}
#: It opens each library by its name alone, as TensorFlow does, and prints the files that it got.
TENSORFLOW = """import ctypes, json, os, shutil, sys
import tensorflow.python
for name in sys.argv[1:]:
    ctypes.CDLL(name)
files = {line.split(None, 5)[5].strip() for line in open("/proc/self/maps") if "/libcu" in line or "/libn" in line}
print(json.dumps({"files": sorted(files), "xla": os.environ.get("XLA_FLAGS"), "ptxas": shutil.which("ptxas")}))
"""


def library(folder, soname, *flags):
    folder.mkdir(parents=True, exist_ok=True)
    link = ["gcc", "-shared", "-x", "c", "/dev/null", f"-Wl,-soname,{soname}", "-o", folder / soname, *flags]
    subprocess.run(link, check=True)
    return str(folder / soname)


def compiler(root):
    write_files(root, {"bin/ptxas": "#!/bin/sh\n", "nvvm/libdevice/libdevice.10.bc": ""})
    (root / "bin/ptxas").chmod(0o755)


class Venv:
    def __init__(self, root):
        self.path, self.wheel = root / "my venv é", root / "tensorflow-2.21.0-py3-none-any.whl"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.path], check=True)
        self.python = find_python(str(self.path))
        self.site = Path(self.python.site_packages)

    def nvidia(self, layout):
        folders = {self.site / "nvidia" / package / "lib": names for package, names in layout.items()}
        return [library(folder, name) for folder, names in folders.items() for name in names.split()]

    def install(self, cuda=12, **action):
        with zipfile.ZipFile(self.wheel, "w") as wheel:
            wheel.writestr("tensorflow/__init__.py", TENSORFLOW)
            wheel.writestr("tensorflow/python/__init__.py", "")
            metadata = f'Provides-Extra: and-cuda\nRequires-Dist: nvidia-cublas-cu{cuda}; extra == "and-cuda"\n'
            wheel.writestr("tensorflow-2.21.0.dist-info/METADATA", metadata)
            wheel.writestr("tensorflow-2.21.0.dist-info/RECORD", "this build's files")
        self.calls = []
        with zipfile.ZipFile(self.wheel) as wheel:
            wheel.extractall(self.site)
        install = Install(python="", venv="", output="", pattern="", **action)
        return installing.install(self.wheel, self.python, install, self.calls.append)

    def run(self, *files, code="import tensorflow", **env):
        argv = [self.python.path, "-E", "-s", "-c", code, *(Path(file).name for file in files)]
        result = subprocess.run(argv, env={"PATH": "/nonexistent", **env}, capture_output=True, text=True)
        return json.loads(result.stdout) if result.returncode == 0 else result.stderr


@pytest.fixture
def venv(tmp_path):
    return Venv(tmp_path)


@pytest.mark.parametrize(("cuda", "layout", "tools"), [(12, CUDA_12, "cuda_nvcc"), (13, CUDA_13, "cu13")])
def test_every_library_of_nvidias_packages_is_found_with_no_activation(venv, cuda, layout, tools):
    files, root = venv.nvidia(layout), venv.site / "nvidia" / tools
    compiler(root)
    venv.install(cuda)
    assert "cannot open shared object file" in venv.run(*files)
    venv.install(cuda, extra="and-cuda", limits=["numpy<3"])
    assert venv.calls[0][-2:] == [f"{venv.wheel}[and-cuda]", "numpy<3"]
    found = venv.run(*files)
    assert set(files) <= set(found["files"])
    assert (found["xla"], found["ptxas"]) == (f'--xla_gpu_cuda_data_dir="{root}"', f"{root}/bin/ptxas")


def test_an_installed_toolkit_comes_before_nvidias_packages_and_a_library_finds_those_it_needs(venv, tmp_path):
    toolkit = tmp_path / "cuda"
    needed = library(toolkit / "lib64", "libnvJitLink.so.12")
    own = library(toolkit / "lib64", "libcusolver.so.11", "-Wl,--no-as-needed", "-x", "none", needed)
    packaged, cudnn = venv.nvidia({"cusolver": "libcusolver.so.11", "cudnn": "libcudnn.so.9"})
    compiler(toolkit)
    venv.install(cuda_root=str(toolkit), library_dirs=[str(toolkit / "lib64"), str(tmp_path / "gone")])
    found = venv.run(own, cudnn)
    assert {own, needed, cudnn} <= set(found["files"]) and packaged not in found["files"]
    assert found["ptxas"] == f"{toolkit}/bin/ptxas"


def test_the_users_own_settings_win(venv, tmp_path):
    (packaged,), own = venv.nvidia({"cudnn": "libcudnn.so.9"}), library(tmp_path / "own", "libcudnn.so.9")
    compiler(venv.site / "nvidia/cuda_nvcc")
    venv.install(extra="and-cuda")
    found = venv.run(own, LD_LIBRARY_PATH=str(tmp_path / "own"), XLA_FLAGS="--xla_gpu_cuda_data_dir=/mine")
    assert own in found["files"] and packaged not in found["files"]
    assert found["xla"] == "--xla_gpu_cuda_data_dir=/mine"
    assert packaged not in venv.run(code=f"import ctypes; ctypes.CDLL({own!a}); import tensorflow")["files"]
    assert venv.run(XLA_FLAGS="--xla_dump_to=/d")["xla"].startswith("--xla_dump_to=/d --xla_gpu_cuda_data_dir=")


def test_a_program_that_does_not_import_tensorflow_loads_nothing(venv):
    venv.nvidia({"cudnn": "libcudnn.so.9"})
    venv.install(extra="and-cuda")
    code = "import importlib.util as u; u.find_spec('tensorflow'); print(open('/proc/self/maps').read().count('cudnn'))"
    assert venv.run(code=code) == 0


def test_a_broken_library_does_not_stop_the_import(venv):
    (cufft,) = venv.nvidia({"cufft": "libcufft.so.11"})
    write_files(venv.site, {"nvidia/cublas/lib/libcublas.so.12": "cut short"})
    venv.install(extra="and-cuda")
    assert cufft in venv.run()["files"]


def test_only_its_own_two_files_are_written_and_an_edit_to_them_is_kept(venv):
    venv.install()
    before = {path: path.read_bytes() for path in venv.path.rglob("*") if path.is_file()}
    assert venv.install(extra="and-cuda") == venv.install(13, extra="and-cuda") == venv.install(extra="and-cuda") == []
    after = {path: path.read_bytes() for path in venv.path.rglob("*") if path.is_file()}
    assert {path.name for path in after if after[path] != before.get(path)} == {"tfwizard_cuda.py", "tfwizard_cuda.pth"}
    (venv.site / "tfwizard_cuda.py").write_text("# mine")
    (finding,) = venv.install(extra="and-cuda")
    assert Path(finding.message.rpartition(" as ")[2].rstrip(".")).read_text() == "# mine"


def test_a_cpu_build_in_the_same_venv_loads_no_cuda(venv):
    (cudnn,) = venv.nvidia({"cudnn": "libcudnn.so.9"})
    venv.install(extra="and-cuda")
    venv.install()
    assert cudnn not in venv.run()["files"]


@pytest.mark.parametrize("record", ["the files of another build", None])
def test_another_tensorflow_does_not_get_the_cuda_of_the_wheel_that_it_replaced(venv, tmp_path, record):
    toolkit = tmp_path / "cuda"
    library(toolkit / "lib64", "libcudart.so.12")
    compiler(toolkit)
    venv.install(cuda_root=str(toolkit), library_dirs=[str(toolkit / "lib64")])
    assert venv.run()["xla"]
    (venv.site / "tensorflow-2.21.0.dist-info/RECORD").unlink()
    if record:
        (venv.site / "tensorflow-2.21.0.dist-info/RECORD").write_text(record)
    found = venv.run()
    assert (found["xla"], [file for file in found["files"] if "libcudart" in file]) == (None, [])
