"""The flags that this server really has. It would carry on past one that it does not know."""

import re
from collections.abc import Set

from tfwizard.codes import Code
from tfwizard.findings import Finding
from tfwizard.model_server.command import invocation
from tfwizard.model_server.failures import failure
from tfwizard.model_server.options import Options
from tfwizard.model_server.process import running

REST, PROFILER = "rest_api_port", "enable_profiler"
XLA_CPU, XLA_GPU = "xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled"


def ask_flags(options: Options) -> set[str]:
    with running(invocation(options, ["--help"])) as process:
        # The status says nothing: a healthy server leaves --help with 255.
        ended = process.wait(options.timeout) is not None
    flags = set(re.findall(r"^\s*--(\w+)", "\n".join(process.lines), re.MULTILINE))
    if "model_base_path" not in flags:
        how = "with a model server's flags" if ended else f"within {options.timeout:g} s"
        message = f"{options.target.path} did not answer --help {how}."
        remedy = "Check that it is a tensorflow_model_server that runs on this machine."
        raise failure(Code.SERVER_NOT_RUNNABLE, message, process.last_words(), remedy)
    return flags


def choose_flags(options: Options, known: Set[str]) -> tuple[list[str], list[Finding]]:
    chosen = [PROFILER] if PROFILER in known else []
    findings = []
    if options.xla and XLA_GPU in known and options.gpus != "none":
        chosen.append(XLA_GPU)
    elif options.xla and XLA_CPU in known:
        # Before the GPU flag existed, this one switched on every JIT that was linked in.
        chosen.append(XLA_CPU)
        if options.wants_gpu and not options.target.xla_gpu_jit:
            message = "This server has no XLA flag for the GPU. It compiles for the GPU only if it was built to."
            remedy = "If predictions fail, build it with serving.xla_gpu_jit = true."
            findings.append(Code.XLA_GPU_UNCONFIRMED.warning(message, remedy))
    elif options.xla:
        remedy = "Pass --no-xla, or build Serving 2.5.1 or newer."
        findings.append(Code.XLA_UNSUPPORTED.error("This server has no flag for XLA.", remedy))
    return [f"--{flag}=true" for flag in chosen], findings
