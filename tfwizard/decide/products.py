"""What a build can deliver: a wheel, a library or the model server. `plan/delivery.py` plans the steps for each."""

from dataclasses import dataclass

from tfwizard.answers.model import Answers
from tfwizard.checkout.features import Checkout


@dataclass(frozen=True, kw_only=True)
class Product:
    name: str
    #: What the wizard says of it.
    summary: str
    #: Whether it is built for a Python, and installed into one.
    is_for_python: bool = False
    has_gpu_code: bool = True
    #: The disk that its build takes, where that is far less than the whole tree's.
    disk_gb: int | None = None

    def targets(self, tree: Checkout) -> tuple[str, ...]:
        """List the targets that build this product, or none if the checkout cannot."""
        return (tree.target,)

    def is_delivered(self, tree: Checkout, targets: tuple[str, ...] | None) -> bool:
        """Say whether a build of these targets, or of the product's own, leaves something to package."""
        built = {target.removeprefix("//") for target in targets or ()}
        own = [target.removeprefix("//") for target in self.targets(tree)]
        return not targets or all(built & {target, "...", target.partition("/")[0] + "/..."} for target in own)


@dataclass(frozen=True, kw_only=True)
class Wheel(Product):
    """A wheel, which is installed into a venv and proven there."""

    name: str = "wheel"
    is_for_python: bool = True
    #: The package's name, unless an answer gives another.
    package: str
    #: The module of `tfwizard.prove.scripts` that proves it.
    script: str


@dataclass(frozen=True, kw_only=True)
class LibraryProduct(Product):
    """A library, which is delivered with its headers and proven by a program compiled against it."""

    #: What follows -l.
    link_name: str
    #: Its label in each era, the latest first.
    labels: tuple[str, ...]
    #: A rule that declares that label without naming it.
    macro: str = ""
    #: The headers that a user includes. They are delivered with all that they include.
    headers: tuple[str, ...]
    #: A rule that gathers every header, generated ones too, into a folder named include.
    header_rule: str = ""
    #: The file in `prove/programs` that proves it.
    program: str

    def targets(self, tree: Checkout) -> tuple[str, ...]:
        labels = [label for label in self.labels if label in tree.rules or self.macro in tree.rules or not tree.present]
        if not self.header_rule:
            return tuple(labels[:1])
        return (labels[0], self.header_rule) if labels and (self.header_rule in tree.rules or not tree.present) else ()


TENSORFLOW_WHEEL = Wheel(summary="The Python package", package="tensorflow", script="prove_tensorflow")
SAMPLE_WHEEL = Wheel(summary="The sample's Python package", package="tfwizard_sample", script="prove_sample")
TENSORFLOW_LIBRARIES = (
    LibraryProduct(
        name="c-library",
        summary="libtensorflow, for C and for other languages' bindings",
        link_name="tensorflow",
        labels=("//tensorflow:libtensorflow.so",),
        macro="//tensorflow:tensorflow",
        headers=(
            "tensorflow/c/c_api.h",
            "tensorflow/c/c_api_experimental.h",
            "tensorflow/c/kernels.h",
            "tensorflow/c/ops.h",
            "tensorflow/c/eager/c_api.h",
            "tensorflow/c/eager/c_api_experimental.h",
            "tensorflow/c/eager/dlpack.h",
        ),
        program="c-library.c",
    ),
    LibraryProduct(
        name="cc-library",
        summary="libtensorflow_cc, the C++ API",
        link_name="tensorflow_cc",
        labels=("//tensorflow:libtensorflow_cc.so",),
        macro="//tensorflow:tensorflow_cc",
        headers=(
            "tensorflow/c/c_api.h",
            "tensorflow/cc/client/client_session.h",
            "tensorflow/cc/ops/standard_ops.h",
            "tensorflow/cc/saved_model/loader.h",
            "tensorflow/core/framework/node_def_builder.h",
            "tensorflow/core/public/session.h",
        ),
        header_rule="//tensorflow:install_headers",
        program="cc-library.cc",
    ),
    LibraryProduct(
        name="lite",
        summary="TensorFlow Lite's C library. It is small, and runs on the CPU",
        has_gpu_code=False,
        disk_gb=5,
        link_name="tensorflowlite_c",
        labels=(
            "//tensorflow/lite/c:tensorflowlite_c",
            "//tensorflow/lite/c:libtensorflowlite_c.so",
            "//tensorflow/lite/experimental/c:libtensorflowlite_c.so",
        ),
        headers=(
            "tensorflow/lite/c/c_api.h",
            "tensorflow/lite/c/c_api_experimental.h",
            "tensorflow/lite/c/c_api_opaque.h",
            "tensorflow/lite/c/builtin_op_data.h",
            "tensorflow/lite/c/common.h",
            "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h",
            "tensorflow/lite/experimental/c/c_api.h",
        ),
        program="lite.c",
    ),
)
SAMPLE_LIBRARY = LibraryProduct(
    name="c-library",
    summary="The sample's C library",
    link_name="sample",
    labels=("//:libsample.so",),
    headers=("sample.h",),
    program="sample.c",
)
SERVER = Product(name="server", summary="A binary, built with this machine's tools")
IMAGE = Product(name="image", summary="A runtime image")

#: The products of each project. The first is the default.
_PRODUCTS: dict[str, tuple[Product, ...]] = {
    "tensorflow": (TENSORFLOW_WHEEL, *TENSORFLOW_LIBRARIES),
    "serving": (SERVER, IMAGE),
    "sample": (SAMPLE_WHEEL, SAMPLE_LIBRARY),
}


def offered(tree: Checkout) -> list[Product]:
    """List the products that this checkout has targets for."""
    return [product for product in _PRODUCTS[tree.project] if not tree.present or product.targets(tree)]


def product_of(answers: Answers, tree: Checkout) -> Product:
    name = "image" if answers.serving.builds_image else answers.package.product
    products = _PRODUCTS[tree.project]
    return next((product for product in products if product.name == name), products[0])
