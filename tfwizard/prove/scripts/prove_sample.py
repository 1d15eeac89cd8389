"""Import the sample, and check its matrix product on each device. It reports as prove_tensorflow.py does."""

import json
import os
import sys
import time

import tfwizard_sample as sample

SIZE = 256


def tell(kind: str, value: object) -> None:
    with open(sys.argv[1], "a") as report:
        print(json.dumps([kind, value]), file=report)


about = {"name": "The sample (not TensorFlow)", "file": sample.__file__, "folder": os.path.dirname(sample.__file__)}
tell("build", {**sample.build_info(), **about})
devices = [device for device in sample.devices() if device.startswith(sys.argv[2])]
numbers = [float(index % 7) for index in range(SIZE * SIZE)]
first_row = [sum(numbers[k] * numbers[k * SIZE + column] for k in range(SIZE)) for column in range(SIZE)]
for device in devices:
    tell("device", device)
    try:
        right = sample.square(numbers, SIZE, device)[:SIZE] == first_row
        outcome = {"computed": True, "detail": "exact" if right else "the product is wrong"}
    except RuntimeError as error:
        print(error, file=sys.stderr)
        right = False
        outcome = {"computed": False, "detail": str(error)}
    tell("checks", {"name": "matmul", "device": device, "status": "passed" if right else "failed", **outcome})
    if right:
        began = time.time()
        sample.square(numbers, SIZE, device, repeat=100)
        tell("timings", {"device": device, "gflops": round(200 * SIZE**3 / (time.time() - began) / 1e9, 1)})
tell("finished", True)
