"""Libraries: delivered as a folder with their headers, and proven by a program compiled against it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfwizard.checkout.features import Checkout
from tfwizard.decide.actions import Collect, LibraryLayout, Steps, VerifyLibrary
from tfwizard.decide.expected import Expected
from tfwizard.decide.products.product import Product
from tfwizard.versions import within

if TYPE_CHECKING:
    from tfwizard.decide.build import Build
    from tfwizard.decide.plan.command import CommandLine

_PYWRAP = "USE_PYWRAP_RULES"


@dataclass(frozen=True, kw_only=True)
class LibraryProduct(Product):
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

    def add_variables(self, build: "Build", command: "CommandLine") -> None:
        pywrap = command.settings.variable(_PYWRAP)
        if self.has_gpu_code and pywrap and pywrap.value:
            # Under the wheel's way of linking, TensorFlow's own libraries are not declared, or lack their symbols.
            command.variable(_PYWRAP, "")

    def steps(self, build: "Build", output: str, expected: Expected) -> Steps:
        package = self.targets(build.tree)[0].removeprefix("//").partition(":")[0]
        layout = LibraryLayout(
            link_name=self.link_name,
            version=build.tree.version or "0",
            summary=self.summary,
            headers=list(self.headers),
            header_tree="include" if self.header_rule else "",
            abi_flags=_abi_flags(build) if self.header_rule else [],
        )
        collect = Collect(
            product=self.name,
            folder=str(build.tree.path / "bazel-bin" / package),
            pattern=f"lib{self.link_name}",
            output=output,
            library=layout,
            about={"link_name": self.link_name},
        )
        if build.cross_cpu:
            return {"package": [collect], "verify": [self.left_unproven(build)]}
        verify = VerifyLibrary(
            product=self.name,
            folder=f"{output}/{collect.pattern}",
            program=self.program,
            compiler=build.answers.compiler.path or "",
            expected=expected,
            downloaded_cuda=build.platform == "cuda" and not build.local_cuda,
        )
        return {"package": [collect], "verify": [verify]}


def _abi_flags(build: "Build") -> list[str]:
    """Before C++17 absl has a string_view of its own, which changes the names in the library."""
    flags = build.effective.compiler_flags
    unnamed = "-std=c++17" if within(build.tree.version, "2.1") else "-std=c++11"
    standard = [unnamed, *(flag for flag in flags if flag.startswith("-std="))][-1]
    old_standard = [standard] if standard.endswith(("0x", "11", "14")) else []
    return [*old_standard, *[flag for flag in flags if flag.startswith("-D_GLIBCXX_USE_CXX11_ABI")][-1:]]


TENSORFLOW = (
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
SAMPLE = LibraryProduct(
    name="c-library",
    summary="The sample's C library",
    link_name="sample",
    labels=("//:libsample.so",),
    headers=("sample.h",),
    program="sample.c",
)
