"""The recipe for a checkout that has TensorFlow's configure script at its root. The sample is one too."""

from tfwizard.decide.build import Build
from tfwizard.decide.plan import common, configure, delivery, toolchain
from tfwizard.decide.plan.common import PlannedBuild


def draft(build: Build) -> PlannedBuild:
    script = build.tree.script
    assert script
    dialogue = configure.action(build, script)
    command = common.command_line(build, dialogue)
    toolchain.add_configs(build, command)
    toolchain.add_optimisation(build, command, configured="opt" in script.configs)
    if build.platform == "cuda" and "cuda_wheel" in build.tree.configs and build.answers.package.output:
        # Without it the result would lean on the CUDA in Bazel's cache. Every other CUDA config undoes it.
        command.add("--config=cuda_wheel")
        command.expect("", "Bundle CUDA", "false", "option", "@local_config_cuda//cuda:include_cuda_libs")
    toolchain.add_variables(build, command, configure.capabilities_variable(script))
    delivery.add_variables(build, command)
    common.add_resources(build, command)
    steps = common.native_steps(build, command, dialogue)
    return common.finish(build, command, steps, predicted_from=dialogue)
