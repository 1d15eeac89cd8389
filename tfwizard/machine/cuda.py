"""Finding CUDA toolkits, cuDNN, NCCL and TensorRT, in NVIDIA's, Debian's, Fedora's, conda's and pip's layouts."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from tfwizard.machine.facts import Fact, Library, Toolkit
from tfwizard.machine.search import ask, describe_all, distinct, expand, from_environment, inside, macros, on_path
from tfwizard.system import is_program, read_optional
from tfwizard.versions import numbers, series

INCLUDE_DIRS = ("include", "targets/*/include", "include/cuda", "include/*-linux-gnu", "extras/CUPTI/include")
LIBRARY_DIRS = ("lib64", "lib", "targets/*/lib", "lib/*-linux-gnu")

_USUAL = ("/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", "/opt/cuda-*", "/opt/nvidia/hpc_sdk/*/*/cuda/*")
_SYSTEM = "/usr"
#: What TensorFlow's own search needs, and the CUDA from which it needs it.
_COMPONENTS = {"cublas_api.h": 0, "curand.h": 0, "cufft.h": 0, "cupti.h": 0, "cusolver_common.h": 11, "cusparse.h": 11}
_LATER_HEADERS = ("nvml.h", "nvrtc.h", "nvJitLink.h")
_LIBDEVICE_DIRS = ("nvvm/libdevice", "lib/cuda/nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice", "share/cuda")


def python_prefixes() -> list[str]:
    """Return the active Python environments, which may hold conda's or pip's CUDA packages."""
    # The folder is resolved, since /bin may be /usr/bin. The program is not, since a venv's is a link.
    python = shutil.which("python3")
    on_search_path = [str(Path(python).parent.resolve().parent)] if python else []
    return distinct([*from_environment("CONDA_PREFIX", "VIRTUAL_ENV"), *on_search_path])


def folders() -> list[str]:
    """Return the folders where a toolkit or its libraries may be, the likeliest first."""
    named = from_environment("CUDA_HOME", "CUDA_PATH", "CUDA_TOOLKIT_PATH", "TF_CUDA_PATHS")
    beside_nvcc = [str(Path(nvcc).resolve().parents[1]) for nvcc in on_path("nvcc")]
    environments = python_prefixes()
    wheels = [path for prefix in environments for path in inside(prefix, "lib/python3*/site-packages/nvidia/*")]
    # A versioned folder stands for its `cuda` link, so that a later install cannot change the build.
    return distinct(map(os.path.realpath, [*named, *beside_nvcc, *expand(*_USUAL), *environments, _SYSTEM, *wheels]))


def toolkits() -> Fact[Toolkit]:
    found = describe_all(describe, folders())
    return Fact(tuple(sorted(found, key=lambda toolkit: not toolkit.nvcc)), found.error)


def describe(path: str) -> Toolkit | None:
    headers = inside(path, *(f"{folder}/cuda.h" for folder in INCLUDE_DIRS))
    runtimes = inside(path, *(f"{folder}/libcudart.so.*.*" for folder in LIBRARY_DIRS))
    if not headers and not runtimes:
        return None
    nvcc = f"{path}/bin/nvcc" if is_program(f"{path}/bin/nvcc") else ""
    version = ""
    evidence = ""
    if headers and (packed := macros(read_optional(headers[0]), "CUDA_VERSION")):
        version = f"{int(packed[0]) // 1000}.{int(packed[0]) % 1000 // 10}"
        evidence = headers[0]
    elif nvcc and (release := re.search(r"release (\d+\.\d+)", ask(nvcc, "--version").stdout)):
        version = release[1]
        evidence = f"{nvcc} --version"
    elif runtimes:
        # The soname of all CUDA 11 says 11.0. The file that it leads to has the real version.
        evidence = max(runtimes, key=len)
        version = series(evidence.rpartition(".so.")[2])
    if not version:
        return None
    places = (*LIBRARY_DIRS, "extras/CUPTI/lib64")
    libraries = inside(path, *(f"{folder}/lib{name}.so*" for name in ("cudart", "cupti") for folder in places))
    library_dirs = tuple(dict.fromkeys(os.path.realpath(os.path.dirname(file)) for file in libraries))
    libdevice = next(iter(inside(path, *(f"{folder}/libdevice*.bc" for folder in _LIBDEVICE_DIRS))), "")
    missing = _missing_headers(path, version)
    if not libdevice:
        missing.append("libdevice")
    absent = [name for name in _LATER_HEADERS if not inside(path, *(f"{folder}/{name}" for folder in INCLUDE_DIRS))]
    if not os.path.isdir(f"{path}/nvml"):
        absent.append("nvml/")
    solver = inside(path, *(f"{folder}/cusolver_common.h" for folder in INCLUDE_DIRS))
    if solver and re.search(r"(?m)^[ \t]+#define CUSOLVER_VER_MAJOR", read_optional(solver[0])):
        absent.append("cusolver-version")
    return Toolkit(
        path,
        version,
        nvcc=nvcc,
        missing=tuple(missing),
        library_dirs=library_dirs,
        libdevice=libdevice,
        has_lib_dir=os.path.isdir(f"{path}/lib"),
        evidence=evidence,
        absent=tuple(absent),
    )


def _missing_headers(path: str, version: str) -> list[str]:
    def has(header: str) -> bool:
        # NVIDIA's packages for CUDA 10.1 and 10.2 put cuBLAS under /usr.
        bases = (path, _SYSTEM) if header.startswith("cublas") and series(version, 1) == "10" else (path,)
        return any(inside(base, f"{folder}/{header}") for base in bases for folder in INCLUDE_DIRS)

    return [header for header, first in _COMPONENTS.items() if numbers(version)[0] >= first and not has(header)]


@cache
def loader_dirs() -> tuple[str, ...]:
    files = re.findall(r"=> (/.*)", ask("/sbin/ldconfig", "-p").stdout)
    return tuple(dict.fromkeys(map(os.path.realpath, dict.fromkeys(map(os.path.dirname, files)))))


@dataclass(frozen=True)
class LibrarySearch:
    library: str
    headers: tuple[str, ...]
    version_macros: tuple[str, ...]
    variables: tuple[str, ...]
    usual_folders: tuple[str, ...]

    def installs(self) -> Fact[Library]:
        places = distinct([*from_environment(*self.variables), *folders(), *expand(*self.usual_folders)])
        return describe_all(self.describe, places)

    def describe(self, path: str) -> Library | None:
        # Old guides name the folder of the library itself.
        base = path.partition("/lib/")[0] if path.endswith("-linux-gnu") else path
        files = inside(base, *(f"{folder}/lib{self.library}.so*" for folder in (*LIBRARY_DIRS, ".")))
        readable = [file for file in files if os.path.exists(file)]
        dangling = tuple(os.path.normpath(file) for file in files if file not in readable)
        file = os.path.normpath(readable[0]) if readable else ""
        file_versions = tuple(name.partition(".so.")[2] for name in map(os.path.basename, readable))
        found = partial(Library, path, file=file, file_versions=file_versions, dangling=dangling)
        for header in inside(base, *(f"{folder}/{name}" for name in self.headers for folder in INCLUDE_DIRS)):
            if parts := macros(read_optional(header), *self.version_macros):
                return found(version=".".join(parts), header=header, evidence=header)
        if not files:
            return None
        fullest = max(files, key=len)
        return found(version=os.path.basename(fullest).partition(".so.")[2], evidence=fullest)


CUDNN = LibrarySearch(
    "cudnn",
    ("cudnn_version.h", "cudnn.h", "cudnn_version_v*.h"),
    ("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"),
    ("CUDNN_INSTALL_PATH", "CUDNN_HOME", "CUDNN_PATH", "CUDNN_ROOT"),
    ("/usr/local/cudnn*", "/opt/cudnn*"),
)
NCCL = LibrarySearch(
    "nccl",
    ("nccl.h",),
    ("NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"),
    ("NCCL_INSTALL_PATH", "NCCL_HOME", "NCCL_ROOT"),
    ("/usr/local/nccl*", "/opt/nccl*"),
)
TENSORRT = LibrarySearch(
    "nvinfer",
    ("NvInferVersion.h", "NvInfer.h"),
    ("NV_TENSORRT_MAJOR", "NV_TENSORRT_MINOR", "NV_TENSORRT_PATCH"),
    ("TENSORRT_INSTALL_PATH", "TENSORRT_HOME", "TENSORRT_ROOT"),
    ("/usr/local/[Tt]ensor[Rr][Tt]*", "/opt/[Tt]ensor[Rr][Tt]*"),
)
