"""Run the probe kernel from a fatbin through the driver alone. Prints a line for each GPU: "ok", or what went wrong."""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    status = getattr(driver, name)(*arguments)
    if status:
        message = c_char_p()
        driver.cuGetErrorString(status, byref(message))
        raise RuntimeError((message.value or b"error %d" % status).decode())


def run(number: int, image: bytes) -> str:
    device = c_int()
    value = c_int()
    context = c_void_p()
    module = c_void_p()
    kernel = c_void_p()
    memory = c_void_p()
    call("cuDeviceGet", byref(device), number)
    call("cuCtxCreate_v2", byref(context), 0, device)
    try:
        call("cuModuleLoadData", byref(module), image)
        call("cuModuleGetFunction", byref(kernel), module, b"tfwizard_answer")
        call("cuMemAlloc_v2", byref(memory), c_size_t(4))
        call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, (c_void_p * 1)(ctypes.addressof(memory)), None)
        call("cuMemcpyDtoH_v2", byref(value), memory, c_size_t(4))
    finally:
        driver.cuCtxDestroy_v2(context)
    return "ok" if value.value == 42 else "a wrong result"


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        image = file.read()
    count = c_int()
    call("cuInit", 0)
    call("cuDeviceGetCount", byref(count))
    for number in range(count.value):
        try:
            print(run(number, image))
        except RuntimeError as error:
            print(error)


try:
    main()
except RuntimeError as error:
    print(error)
