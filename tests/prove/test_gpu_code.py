"""Reading GPU code back from binaries that a real nvcc made."""

import subprocess
import zipfile

import pytest

from tests.support.real import need, nvcc_13
from tfwizard.decide.expected import Expected
from tfwizard.prove import gpu_code
from tfwizard.prove.proof import difference_errors

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("gpu-code")]
KERNEL = 'extern "C" __global__ void AddV2_GPU_DT_FLOAT_DT_FLOAT_kernel(int* x) { *x += 1; }\n'
BOTH = ("-gencode=arch=compute_89,code=sm_89", "-gencode=arch=compute_89,code=compute_89")
#: What TensorFlow's generator embeds for each list of names. For one name it makes no fatbin.
GENERATED = {
    "sm_89,compute_89": ("--fatbin", *BOTH),
    "sm_80,compute_89": ("--fatbin", "-gencode=arch=compute_80,code=sm_80", BOTH[1]),
    "compute_89": ("--ptx", "-arch=compute_89"),
    "sm_89": ("--cubin", "-arch=sm_89"),
}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """For each list, a library with a compiled kernel for 8.9 and an embedded one."""
    nvcc = f"{need(nvcc_13(), 'nvcc 13')}/bin/nvcc"
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "kernel.cu").write_text(KERNEL)
    (folder / "embed.s").write_text('.section .rodata\n.incbin "image"\n.byte 0\n')
    subprocess.run([nvcc, *BOTH, "-Xcompiler=-fPIC", "-c", "kernel.cu"], cwd=folder, check=True)
    for names, flags in GENERATED.items():
        subprocess.run([nvcc, *flags, "kernel.cu", "-o", "image"], cwd=folder, check=True)
        link = ["gcc", "-shared", "-Wa,--noexecstack", "kernel.o", "embed.s", "-o", f"{names}.so"]
        subprocess.run(link, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("names", GENERATED)
def test_generated_kernels_are_read_apart_from_compiled_ones(libraries, names):
    code = gpu_code.read(libraries / f"{names}.so")
    assert code.kinds == {"compiled": {"sm_89", "compute_89"}, "generated": set(names.split(","))}


@pytest.mark.parametrize(("names", "lacks"), [("compute_89", 1), ("sm_89,compute_89", 0), ("sm_80,compute_89", 0)])
def test_a_wheel_whose_generated_kernels_are_only_ptx_is_not_as_asked(libraries, tmp_path, names, lacks):
    wheel = tmp_path / "tensorflow-2.21.0-cp311-cp311-linux_x86_64.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.write(libraries / f"{names}.so", "tensorflow/libtensorflow_cc.so.2")
        header = "tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h"
        archive.writestr(header, '#define TF_CUDA_VERSION "12.5.1"\n')
    errors = list(difference_errors([], Expected(capabilities=["8.9"]), gpu_code.read(wheel)))
    assert len(errors) == lacks
    assert all("no machine code for capability 8.9 in its generated kernels" in error.message for error in errors)
    assert gpu_code.cuda_version(wheel) == "12.5.1"


def test_ptx_serves_later_gpus_and_machine_code_only_its_own_family(libraries):
    with_ptx = gpu_code.read(libraries / "sm_89,compute_89.so")
    without = gpu_code.read(libraries / "sm_89.so")
    assert [with_ptx.runs_on(gpu) for gpu in ("8.6", "8.9", "9.0")] == [False, True, True]
    assert [without.runs_on(gpu) for gpu in ("8.6", "8.9", "9.0")] == [False, True, False]
