"""Print, as one line of JSON, the NVIDIA GPUs that a program started here would see, and what may hide some."""

import ctypes
import json
import os
from ctypes import byref, c_int, c_size_t, c_void_p

#: The attributes that hold the two numbers of a compute capability.
MAJOR = 75
MINOR = 76
#: The driver's answers for a GPU that is out of memory, and for one that another process holds alone.
NO_ROOM = (2, 46)


def free_bytes(driver: ctypes.CDLL, device: c_int) -> int | None:
    context = c_void_p()
    free = c_size_t()
    total = c_size_t()
    if status := driver.cuCtxCreate_v2(byref(context), 0, device):
        return 0 if status in NO_ROOM else None
    status = driver.cuMemGetInfo_v2(byref(free), byref(total))
    driver.cuCtxDestroy_v2(context)
    return None if status else free.value


def describe(driver: ctypes.CDLL, number: int) -> dict[str, object]:
    device = c_int()
    major = c_int()
    minor = c_int()
    driver.cuDeviceGet(byref(device), number)
    driver.cuDeviceGetAttribute(byref(major), MAJOR, device)
    driver.cuDeviceGetAttribute(byref(minor), MINOR, device)
    return {"capability": f"{major.value}.{minor.value}", "free_bytes": free_bytes(driver, device)}


def gpus() -> list[dict[str, object]]:
    count = c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
        if driver.cuInit(0) or driver.cuDeviceGetCount(byref(count)):
            return []
        return [describe(driver, number) for number in range(count.value)]
    except (OSError, AttributeError):
        return []


variables = {name: value for name, value in os.environ.items() if name.endswith("_VISIBLE_DEVICES")}
print(json.dumps({"gpus": gpus(), "variables": variables}))
