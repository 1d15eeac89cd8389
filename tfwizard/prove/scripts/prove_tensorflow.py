"""Import TensorFlow, and compare what it computes with numpy. Works from 0.11 on.

The arguments are a report file, and CPU or GPU for the devices to check. Each fact goes to that file as soon as it is
known, so a crash loses only what follows it. Types are in comments because this may run in Python 2.
"""

import json
import operator
import os
import re
import sys
import time

if sys.version_info >= (3, 5):
    from typing import Any  # noqa: F401

SIZE = 1024
TIMING_SECONDS = 1.5
TOLERANCE = 1e-4
#: GPUs may multiply matrices in TF32, which keeps ten bits.
TF32_TOLERANCE = 1e-2
TRAINING_STEPS = 3
LEARNING_RATE = 0.1


class Skipped(Exception):
    """This release or build lacks what a check needs."""


def tell(kind, value):  # type: (str, object) -> None
    with open(sys.argv[1], "a") as report:
        report.write(json.dumps([kind, value]) + "\n")


def describe(tf):  # type: (Any) -> dict[str, Any]
    info = tf.sysconfig.get_build_info() if hasattr(getattr(tf, "sysconfig", None), "get_build_info") else {}
    rocm = info.get("is_rocm_build") or getattr(tf.test, "is_built_with_rocm", bool)()
    cuda = info.get("is_cuda_build", tf.test.is_built_with_cuda())
    platform = "cuda" if cuda else "none"
    compiler = getattr(tf, "__compiler_version__", "")
    version = re.search(r"\d+\.\d+[\d.]*", compiler.rpartition("lang ")[2])
    return {
        "name": "TensorFlow " + tf.__version__,
        "file": tf.__file__,
        # From 1.15 to 2.1 the binaries are in tensorflow_core.
        "folder": os.path.dirname(tf.sysconfig.get_include()),
        "platform": "rocm" if rocm else platform,
        "compiler": ("clang " if "clang" in compiler.lower() else "gcc ") + (version.group() if version else ""),
        "cuda": str(info.get("cuda_version") or ""),
        "cudnn": str(info.get("cudnn_version") or ""),
        "capabilities": list(info.get("cuda_compute_capabilities") or []),
    }


class Eager(object):
    """Runs functions as TensorFlow 2 does. An operation that a device cannot run is an error."""

    def __init__(self, tf):  # type: (Any) -> None
        self.tf = tf
        tf.config.set_soft_device_placement(False)

    def count_gpus(self):  # type: () -> int
        return len(self.tf.config.experimental.list_physical_devices("GPU"))

    def allow_other_devices(self):  # type: () -> None
        self.tf.config.set_soft_device_placement(True)

    def with_xla(self, function):  # type: (Any) -> Any
        for keyword in ("jit_compile", "experimental_compile"):
            try:
                return self.tf.function(function, **{keyword: True})
            except TypeError:
                continue
        raise Skipped("this release cannot be asked to use XLA")

    def gradient(self, function, tensor):  # type: (Any, Any) -> Any
        with self.tf.GradientTape() as tape:
            tape.watch(tensor)
            result = function(tensor)
        return tape.gradient(result, tensor)

    def prepare(self, device, function, arrays):  # type: (str, Any, Any) -> Any
        tf = self.tf
        with tf.device(device):
            tensors = [tf.identity(array) for array in arrays]

        def call():  # type: () -> Any
            with tf.device(device):
                result = function(*tensors)
            if not result.device.endswith(device[1:]):
                raise AssertionError("the result is on " + result.device)
            return result.numpy()

        return call


class Graph(object):
    """Runs functions as TensorFlow 1 does."""

    def __init__(self, tf):  # type: (Any) -> None
        self.tf = tf

    def count_gpus(self):  # type: () -> int
        from tensorflow.python.client import device_lib

        return sum(device.device_type == "GPU" for device in device_lib.list_local_devices())

    def allow_other_devices(self):  # type: () -> None
        """Keras makes a session of its own, which allows them."""

    def with_xla(self, function):  # type: (Any) -> Any
        raise Skipped("TensorFlow 1 cannot be made to fail when it skips XLA")

    def gradient(self, function, tensor):  # type: (Any, Any) -> Any
        return self.tf.gradients(function(tensor), tensor)[0]

    def prepare(self, device, function, arrays):  # type: (str, Any, Any) -> Any
        tf = self.tf
        graph = tf.Graph()
        with graph.as_default(), tf.device(device.lower()):
            # Placeholders, because constants would be folded on the CPU.
            inputs = [tf.placeholder(tf.float32, array.shape) for array in arrays]
            result = function(*inputs)
        config = tf.ConfigProto(allow_soft_placement=False)
        config.gpu_options.allow_growth = True
        session = tf.Session(graph=graph, config=config)
        return lambda: session.run(result, dict(zip(inputs, arrays)))


class Checks(object):
    """Each method computes on one device, and gives pairs of what came out and what numpy expects."""

    def __init__(self, tf, np, runner, device):  # type: (Any, Any, Any, str) -> None
        self.tf = tf
        self.np = np
        self.runner = runner
        self.device = device
        self.random = np.random.RandomState(0)
        self.a = self.numbers(64, 64)
        self.b = self.numbers(64, 64)

    def numbers(self, *shape):  # type: (int) -> Any
        return self.random.randn(*shape).astype("f")

    def compute(self, function, *arrays):  # type: (Any, Any) -> Any
        return self.runner.prepare(self.device, function, arrays)()

    def compute_with_xla(self, function, *arrays):  # type: (Any, Any) -> Any
        try:
            return self.compute(self.runner.with_xla(function), *arrays)
        except Exception as error:
            if not re.search("No registered|not linked in", str(error)):
                raise
        raise Skipped("this build has no XLA")

    def matmul(self):  # type: () -> Any
        yield self.compute(self.tf.matmul, self.a, self.b), self.np.dot(self.a, self.b)

    def convolution(self):  # type: () -> Any
        def convolve(images, filters):  # type: (Any, Any) -> Any
            return self.tf.nn.conv2d(images, filters, [1, 1, 1, 1], "VALID")

        image = self.numbers(1, 12, 12, 4)
        kernel = self.numbers(3, 3, 4, 8)
        parts = [self.np.dot(image[:, y : y + 10, x : x + 10], kernel[y, x]) for y in range(3) for x in range(3)]
        yield self.compute(convolve, image, kernel), sum(parts)

    def arithmetic(self):  # type: () -> Any
        """On a GPU these kernels come from TensorFlow's own generator, and not from clang or nvcc."""
        for function in (operator.add, operator.sub, operator.mul):
            yield self.compute(function, self.a, self.b), function(self.a, self.b)
        divisor = self.b * self.b + 1
        yield self.compute(operator.truediv, self.a, divisor), self.a / divisor

    def cast(self):  # type: () -> Any
        tens = self.a * 10
        yield self.compute(lambda x: self.tf.cast(x, self.tf.int64), tens), tens.astype("int64")
        yield self.compute(lambda x: self.tf.cast(x, self.tf.float64), tens), tens.astype("float64")

    def run_time_kernel(self):  # type: () -> Any
        """Recent releases compile this GPU kernel when it is first used, which needs ptxas and libdevice."""
        yield self.compute(self.tf.exp, self.a), self.np.exp(self.a)

    def xla(self):  # type: () -> Any
        tf = self.tf
        np = self.np
        result = self.compute_with_xla(lambda x, y: tf.matmul(tf.tanh(x), y), self.a, self.b)
        yield result, np.dot(np.tanh(self.a), self.b)

    def xla_with_libdevice(self):  # type: () -> Any
        """XLA computes tanh by itself, but on a GPU it takes these two functions from libdevice."""
        tf = self.tf
        np = self.np
        result = self.compute_with_xla(lambda x, y: tf.atan2(tf.sin(x), y), self.a, self.b)
        yield result, np.arctan2(np.sin(self.a), self.b)

    def gradients(self):  # type: () -> Any
        tf = self.tf
        np = self.np

        def gradient(inputs, weights):  # type: (Any, Any) -> Any
            return self.runner.gradient(lambda w: tf.reduce_sum(tf.tanh(tf.matmul(inputs, w))), weights)

        small = self.b / 16
        yield self.compute(gradient, self.a, small), np.dot(self.a.T, 1 - np.tanh(np.dot(self.a, small)) ** 2)

    def keras(self):  # type: () -> Any
        """Train a linear model for a few steps, as numpy does beside it, and then save and load it."""
        tf = self.tf
        np = self.np
        if [int(number) for number in re.findall(r"\d+", tf.__version__)[:2]] < [1, 13]:
            raise Skipped("the Keras in this release is too early")
        inputs = self.numbers(32, 4)
        wanted = self.numbers(32, 2)
        weights = self.numbers(4, 2) / 8
        # Keras reads its data on the CPU. This check comes last, so no other is affected.
        self.runner.allow_other_devices()
        keras = tf.keras
        is_keras_3 = hasattr(keras, "ops")
        file = "model.keras" if is_keras_3 else "model.h5"
        with tf.device(self.device):
            given = keras.Input((4,))
            model = keras.Model(given, keras.layers.Dense(2, use_bias=False)(given))
            model.set_weights([weights])
            model.compile(keras.optimizers.SGD(LEARNING_RATE), "mean_squared_error")
            model.fit(inputs, wanted, batch_size=len(inputs), epochs=TRAINING_STEPS, shuffle=False, verbose=0)
            model.save(file)
            predicted = keras.models.load_model(file).predict(inputs, verbose=0)
        for _ in range(TRAINING_STEPS):
            weights = weights - LEARNING_RATE * 2 * np.dot(inputs.T, np.dot(inputs, weights) - wanted) / wanted.size
        yield model.get_weights()[0], weights
        yield predicted, np.dot(inputs, weights)

    def measure_speed(self):  # type: () -> float
        def chain(matrix):  # type: (Any) -> Any
            product = matrix
            for _ in range(8):
                product = self.tf.matmul(product, matrix)
            return self.tf.reduce_sum(product)

        call = self.runner.prepare(self.device, chain, [self.np.eye(SIZE, dtype="f")])
        call()
        began = time.time()
        calls = 0
        while time.time() - began < TIMING_SECONDS:
            call()
            calls += 1
        return round(calls * 16 * SIZE**3 / (time.time() - began) / 1e9, 1)


#: Each check's name, its method, and whether it multiplies matrices.
CHECKS = (
    ("matmul", Checks.matmul, True),
    ("convolution", Checks.convolution, True),
    ("arithmetic", Checks.arithmetic, False),
    ("cast", Checks.cast, False),
    ("run-time kernel", Checks.run_time_kernel, False),
    ("XLA", Checks.xla, True),
    ("XLA with libdevice", Checks.xla_with_libdevice, False),
    ("gradients", Checks.gradients, True),
    ("Keras", Checks.keras, True),
)


def relative_error(np, result, expected):  # type: (Any, Any, Any) -> float
    if result.shape != expected.shape or not np.isfinite(result).all():
        return float("inf")
    return float(np.abs(result - expected).max()) / float(np.abs(expected).max())


def outcome(checks, method, tolerance):  # type: (Checks, Any, float) -> dict[str, Any]
    try:
        error = max(relative_error(checks.np, result, expected) for result, expected in method(checks))
    except Skipped as reason:
        return {"status": "skipped", "computed": False, "detail": str(reason)}
    except Exception as failure:
        sys.stderr.write("%s: %s\n" % (type(failure).__name__, failure))
        return {"status": "failed", "computed": False, "detail": str(failure).strip()[:600]}
    status = "passed" if error <= tolerance else "failed"
    return {"status": status, "computed": True, "detail": "relative error %.0e" % error}


def check_device(checks, label):  # type: (Checks, str) -> None
    tell("device", label)
    statuses = []
    for name, method, multiplies in CHECKS:
        result = outcome(checks, method, TF32_TOLERANCE if multiplies and label != "CPU" else TOLERANCE)
        tell("checks", dict(result, name=name, device=label))
        statuses.append(result["status"])
    if "failed" not in statuses:
        tell("timings", {"device": label, "gflops": checks.measure_speed()})


def main():  # type: () -> None
    os.environ.update(
        # The instructions that a build leaves unused are named only in its log.
        TF_CPP_MIN_LOG_LEVEL="0",
        TF_FORCE_GPU_ALLOW_GROWTH="true",
        # Keras would write its settings to the user's home, and take another backend from them.
        KERAS_HOME=os.getcwd(),
        KERAS_BACKEND="tensorflow",
    )
    import numpy as np
    import tensorflow as tf

    tell("build", describe(tf))
    runner = (Graph if hasattr(tf, "Session") else Eager)(tf)
    if sys.argv[2] == "CPU":
        check_device(Checks(tf, np, runner, "/CPU:0"), "CPU")
    else:
        for number in range(runner.count_gpus()):
            check_device(Checks(tf, np, runner, "/GPU:%d" % number), "GPU:%d" % number)
    tell("finished", True)


if __name__ == "__main__":
    main()
