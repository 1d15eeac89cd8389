"""NVIDIA's driver: is it there, does it work, and will it survive the next boot?"""

from collections.abc import Iterator
from typing import Final

from tfwizard import capabilities
from tfwizard.answers.model import Key
from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.decide.checks import advice
from tfwizard.decide.compat.cuda import TOOLKITS
from tfwizard.decide.fits import driver_runs, hardware_of
from tfwizard.facts.machine.facts import Driver
from tfwizard.findings import Finding
from tfwizard.versions import agree, series

KEY: Final = "gpu.platform"


def health(build: Build) -> Iterator[Finding]:
    cards, driver = build.target.nvidia_gpus, build.target.driver.first or Driver()
    if build.platform != "cuda" or not build.target.is_here:
        return
    command = advice.install_line(build, "kernel-headers")
    rebuild = f"Install the headers with {command}, run `sudo dkms autoinstall`, and reboot."
    differs = driver.loaded_module and driver.library and not agree(driver.loaded_module, driver.library)
    if differs or "version mismatch" in driver.complaint:
        yield Code.DRIVER_LIBRARY_MISMATCH.error(
            "NVIDIA's kernel module and its libraries differ, so nothing can use the GPU.",
            "Reboot after a driver upgrade. In a container, take its own libcuda off LD_LIBRARY_PATH.",
            evidence=f"Module {driver.loaded_module}, libcuda {driver.library}. {driver.complaint}".strip(),
            key=KEY,
            blocks="verify",
        )
    elif any(card.usable for card in cards):
        if driver.kernels_with_module and driver.newest_kernel not in driver.kernels_with_module:
            message = (
                f"The newest kernel, {driver.newest_kernel}, has no NVIDIA module. The GPU will be gone after a reboot."
            )
            yield Code.DRIVER_GONE_AFTER_KERNEL_UPDATE.warning(message, rebuild, key=KEY)
    elif cards and driver.kernels_with_module and driver.running_kernel not in driver.kernels_with_module:
        yield Code.DRIVER_GONE_AFTER_KERNEL_UPDATE.error(
            f"The running kernel, {driver.running_kernel}, has no NVIDIA module.",
            f"{rebuild} Or boot {driver.kernels_with_module[-1]}. TensorFlow needs no rebuild.",
            evidence=driver.complaint,
            key=KEY,
            blocks="verify",
        )
    elif any(card.bound_to == "nouveau" for card in cards):
        remedy = (
            f"Add `blacklist nouveau` to /etc/modprobe.d, install {_driver_to_get(build)}, "
            "rebuild the initramfs and reboot."
        )
        yield Code.NOUVEAU_LOADED.warning("nouveau holds the GPU, and CUDA cannot use it.", remedy, key=KEY)
    elif cards and driver.secure_boot and driver.kernels_with_module and not driver.loaded_module:
        message = "NVIDIA's module is installed but not loaded, and Secure Boot refuses unsigned modules."
        remedy = (
            "Enrol DKMS's key with `sudo mokutil --import /var/lib/dkms/mok.pub` and reboot, or turn Secure Boot off."
        )
        yield Code.SECURE_BOOT_BLOCKS_DRIVER.warning(message, remedy, evidence=driver.complaint, key=KEY)
    elif cards or driver.complaint:
        opening = "An NVIDIA card is on the bus, but no" if cards else "No"
        message = f"{opening} driver answers, so the build cannot be proven here."
        remedy = f"Install {_driver_to_get(build)}, and reboot. In a container, start it with --gpus all."
        yield Code.DRIVER_MISSING.warning(message, remedy, evidence=driver.complaint, key=KEY)


def _driver_to_get(build: Build) -> str:
    cuda = build.answers.cuda.version
    row = TOOLKITS.get(series(cuda))
    fits = f"driver {series(row.driver, 1)} or newer, for CUDA {cuda}," if row else "NVIDIA's driver"
    return f"{fits} with {advice.install_line(build, 'nvidia-driver')}"


def version(build: Build) -> Iterator[Finding]:
    """A driver that cannot run this CUDA at all has its row in `compat`."""
    driver, cuda = build.target.driver.first, build.answers.cuda.version
    row = TOOLKITS.get(series(cuda))
    if not (driver and driver.version and row):
        return
    remedy = f"Install {_driver_to_get(build)}, or choose an older CUDA."
    key: Key = "cuda.version"
    built = build.answers.gpu.capabilities or ()
    if driver_runs(build.target, cuda) and int(series(driver.version, 1)) < int(series(row.driver, 1)):
        message = f"Driver {driver.version} is older than CUDA {cuda}. It runs the machine code, but cannot load PTX."
        if any(capabilities.coverage(gpu, built) == "jit" for gpu in hardware_of(build.target, "cuda").gpus):
            yield Code.DRIVER_TOO_OLD.warning(message, remedy, key=key)
        else:
            yield Code.DRIVER_TOO_OLD.info(f"{message} This build needs none here.", key=key)
