"""Read a TensorFlow Serving checkout."""

import re
from pathlib import Path
from typing import Literal

from tfwizard.checkout import bazelrc, common
from tfwizard.checkout.common import first_match
from tfwizard.checkout.configure_script import read_script
from tfwizard.checkout.features import SERVER_TARGET, SERVERS, Checkout, ConfigureScript, CudaDownloads
from tfwizard.checkout.tensorflow import read_version as read_tensorflow_version
from tfwizard.system import read_optional

_DOCKERFILE = "tensorflow_serving/tools/docker/Dockerfile"
_ENDINGS = {("cuda", True): ".devel-gpu", ("none", True): ".devel", ("cuda", False): ".gpu", ("none", False): ""}
_SUBMODULE_VARIABLES = frozenset(
    {"PYTHON_BIN_PATH", "TF_NEED_CUDA", "GCC_HOST_COMPILER_PATH", "TF_CUDA_COMPUTE_CAPABILITIES"}
    | {"TF_CUDA_VERSION", "CUDA_TOOLKIT_PATH", "TF_CUDNN_VERSION", "CUDNN_INSTALL_PATH"}
)


def _versions(path: Path) -> tuple[str, str]:
    """Return Serving's version, which is empty on master, and the version of TensorFlow that it builds like."""
    setup = path / "tensorflow_serving/tools/pip_package/setup.py"
    version = common.declared_version(path / SERVERS / "version.h", "TF_MODELSERVER", setup)
    if version == "0.0.0":
        return "", first_match(r"^# Release (\d[\d.]*)", read_optional(path / "RELEASE.md"))
    return version, read_tensorflow_version(path / "tensorflow") or version


def read(path: Path) -> Checkout:
    version, tensorflow = _versions(path)
    script = _submodule_script(path)
    dockerfiles = {kind: path / f"{_DOCKERFILE}{ending}" for kind, ending in _ENDINGS.items()}
    devel = read_optional(dockerfiles["none", True])
    gpu_devel = read_optional(dockerfiles["cuda", True])
    need = common.bazel_need(path, "", first_match(r"^ENV BAZEL_VERSION[ =](\S+)", devel))
    rc_files = common.rc_files(path, need)
    lines = common.own_lines(path, rc_files)
    configs = bazelrc.defined_configs(lines)
    workspace = common.workspace_text(path)
    servers = read_optional(path / SERVERS / "BUILD")
    hermetic_cuda = "cuda_redist_init_repositories" in workspace
    hermetic_cc = bazelrc.evaluate(lines, []).variable("USE_HERMETIC_CC_TOOLCHAIN")
    locked = common.locked_pythons([workspace])
    has_server = 'name = "tensorflow_model_server"' in servers
    downloads_python = bool(locked) or "python_register_toolchains" in workspace
    programs = ["git", "zip", "unzip"]
    if script and "SWIG_PATH" in script.variables:
        programs.append("swig")
    return Checkout(
        path=path,
        project="serving",
        title="TensorFlow Serving",
        version=version,
        tensorflow=tensorflow,
        target=SERVER_TARGET if has_server else "//tensorflow_serving/...",
        script=script,
        bazel=need,
        rc_files=rc_files,
        configs=frozenset(configs),
        platforms=("cuda", "none") if "cuda" in configs else ("none",),
        cuda="hermetic" if hermetic_cuda else "searched",
        cuda_compilers=("clang", "nvcc") if "cuda_clang" in configs else ("nvcc",),
        downloads=common.downloads(path, lines) if hermetic_cuda else CudaDownloads(),
        lenient_nvcc=hermetic_cuda,
        tensorrt=not hermetic_cuda and "TENSORRT" in gpu_devel,
        hermetic_compiler=bool(hermetic_cc and hermetic_cc.value == "1"),
        compiler_architectures=common.compiler_architectures(workspace),
        python_variable="HERMETIC_PYTHON_VERSION" if locked else "",
        pythons=locked,
        requirements=() if downloads_python else ("numpy<2", "six"),
        programs=tuple(programs),
        result_dir=f"bazel-bin/{SERVERS}" if has_server else "",
        xla_gpu_jit=_xla_gpu_jit(servers),
        image_cuda=first_match(r"^FROM \S*nvidia/cuda:([\d.]+)", gpu_devel),
        dockerfiles=dockerfiles,
        containers=tuple(platform for platform in ("cuda", "none") if _can_derive(dockerfiles, platform)),
    )


def _xla_gpu_jit(build_file: str) -> Literal["linked", "addable", "unavailable"]:
    if ":xla_gpu_jit" in build_file:
        return "linked"
    return "addable" if ":xla_cpu_jit" in build_file else "unavailable"


def _submodule_script(path: Path) -> ConfigureScript | None:
    if not re.search(r"^\s*path = tensorflow$", read_optional(path / ".gitmodules"), re.MULTILINE):
        return None
    folder = path / "tensorflow"
    absent = ConfigureScript(folder / "configure", folder / "tools/bazel.rc", _SUBMODULE_VARIABLES, present=False)
    return read_script(folder) or absent


def _can_derive(dockerfiles: dict[tuple[str, bool], Path], platform: str) -> bool:
    devel, runtime = (read_optional(dockerfiles[platform, flag]) for flag in (True, False))
    return "TF_SERVING_BUILD_OPTIONS" in devel and "TF_SERVING_BUILD_IMAGE" in runtime
