"""The tools that a build uses, and where each comes from. One that does not exist yet is an ordinary value."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from tfwizard.answers.model import Answers
from tfwizard.checkout.features import Checkout
from tfwizard.decide.compat.cuda import DOWNLOADED_CLANG
from tfwizard.decide.compat.tool_packages import conda_bazel
from tfwizard.machine.facts import Compiler, Machine, Python, at

#: Already here, to be supplied by tfwizard, downloaded by the build itself, or in a container image.
ToolOrigin = Literal["installed", "supplied", "downloaded", "image"]


@dataclass(frozen=True)
class Tool:
    """One tool of a build. It is false if none is needed, and has no version if it is missing or in an image."""

    kind: str = ""
    version: str = ""
    path: str = ""
    origin: ToolOrigin | None = None

    def __bool__(self) -> bool:
        return self.origin is not None

    def __str__(self) -> str:
        return f"{self.kind} {self.version}".strip()


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    compiler: Tool
    python: Tool
    bazel: Tool
    cuda: Tool
    cudnn: Tool
    rocm: Tool


def toolchain_of(
    answers: Answers,
    tree: Checkout,
    machine: Machine,
    compiler: Compiler | None,
    python: Python | None,
    supplied: Collection[str],
) -> Toolchain:
    """Return the tools that resolved answers stand for. `supplied` holds the paths of those that tfwizard installs."""
    platform = answers.gpu.platform
    cuda = answers.cuda

    def tool(kind: str, version: str | None, path: str | None, otherwise: ToolOrigin = "installed") -> Tool:
        origin = "installed" if path else otherwise
        if path in supplied:
            origin = "supplied"
        return Tool(kind, version or "", path or "", "image" if answers.serving.builds_image else origin)

    bazel = at(machine.bazels, answers.bazel.path)
    rocm = at(machine.rocm, answers.rocm.path)
    nvidia: ToolOrigin = "downloaded" if tree.downloads_cuda else "installed"
    if answers.compiler.kind == "downloaded":
        compiler_tool = Tool("clang", DOWNLOADED_CLANG, origin="downloaded")
    else:
        kind = compiler.kind if compiler else answers.compiler.kind or ""
        compiler_tool = tool(kind, compiler.version if compiler else "", answers.compiler.path)
    supplied_bazel = conda_bazel(tree.bazel.wanted) if answers.bazel.source == "conda-forge" and not bazel else ""
    bazel_version = bazel.version if bazel and bazel.version else supplied_bazel or tree.bazel.wanted
    rocm_version = rocm.version if rocm else ""
    uses_cudnn = platform == "cuda" and tree.uses_cudnn
    return Toolchain(
        compiler=compiler_tool,
        python=tool("python", python.version if python else "", answers.python.path),
        bazel=tool("bazel", bazel_version, answers.bazel.path, "supplied"),
        cuda=tool("cuda", cuda.version, cuda.path, nvidia) if platform == "cuda" else Tool(),
        cudnn=tool("cudnn", cuda.cudnn_version, cuda.cudnn_path, nvidia) if uses_cudnn else Tool(),
        rocm=tool("rocm", rocm_version, answers.rocm.path) if platform == "rocm" else Tool(),
    )
