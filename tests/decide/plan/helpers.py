"""Plans for stand-in trees, and their configure step run in this process."""

import sys

from tests.support.machines import PACKAGES, fact, library, planned, workstation
from tests.worker.dialogue.harness import Harness
from tfwizard.checkout import bazelrc
from tfwizard.machine.facts import Compiler, Python
from tfwizard.system import read_optional
from tfwizard.worker import configure

CLANG, GCC = "/opt/llvm 17/bin/clang", "/opt/gcc-10/bin/gcc"
WITH_CLANG = {"gpu.platform": "cuda", "cuda.compiler": "clang", "compiler.path": CLANG}
WITH_NVCC = {"gpu.platform": "cuda", "cuda.compiler": "nvcc"}
CPU = {"gpu.platform": "none"}
ROCM = {"gpu.platform": "rocm", "gpu.capabilities": "gfx90a", "rocm.path": "/opt/rocm"}
MACHINE = workstation(
    compilers=fact(
        Compiler(GCC, "gcc", "10.5.0"), *(Compiler(path, "clang", "17.0.6") for path in (CLANG, "/opt/llvm/bin/clang"))
    ),
    pythons=fact(Python(sys.executable, "3.10.12", packages=PACKAGES)),
    tensorrt=fact(library("nvinfer", "8.4.3", "/opt/tensorrt")),
)


def plan(tree, answers, environ=None):
    return planned(tree, MACHINE, answers, environ)


def flags(prepared):
    return prepared.draft.plan.steps["build"][-1].flags


def codes(prepared, severity):
    return {finding.code for finding in prepared.findings if finding.severity == severity}


def context_for(prepared):
    context = Harness(prepared.build.tree.path).context
    context.plan = prepared.draft.plan
    return context


def run_configure(prepared):
    """Returns what Bazel would see with the plan's flags, and without them."""
    context, tree = context_for(prepared), prepared.build.tree
    dialogue, read_back = context.plan.steps["configure"]
    configure.perform(context, dialogue)
    configure.read_back(context, read_back)
    lines = bazelrc.read(tree.rc_files, tree.path, read_optional)
    return bazelrc.evaluate(lines, flags(prepared)), bazelrc.evaluate(lines, [])
