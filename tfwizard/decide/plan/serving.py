"""The recipe for TensorFlow Serving's model server."""

from tfwizard.answers.questions import DEFINES
from tfwizard.answers.setting import table_key
from tfwizard.checkout.bazelrc import evaluate
from tfwizard.decide.build import Build
from tfwizard.decide.plan import common, configure, container, toolchain, xla
from tfwizard.decide.plan.command import CommandLine
from tfwizard.decide.plan.common import Draft


def draft(build: Build) -> Draft:
    script = build.tree.script
    dialogue = configure.action(build, script, preset=True) if script else None
    given = container.own_configs(build) if build.builds_image else ()
    command = common.command_line(build, None, given)
    _add_flags(build, command)
    if build.builds_image:
        steps = container.steps(build, [*command.flags[len(given) :], *(build.answers.bazel.flags or ())])
        steps["configure"] = [common.read_back(build, command)]
    else:
        steps = common.native_steps(build, command, dialogue)
    if build.answers.serving.xla_gpu_jit and build.tree.xla_gpu_jit == "addable":
        steps["configure"].insert(0, xla.edit(build))
    return common.finish(build, command, steps)


def _add_flags(build: Build, command: CommandLine) -> None:
    toolchain.add_configs(build, command)
    if build.platform == "cuda":
        crosstool = command.settings.last("crosstool_top")
        # From 0.5 to 1.7 the rc file names a target that TensorFlow had already moved.
        if crosstool and "third_party/gpus/crosstool" in crosstool.value:
            toolchain.use_cuda_toolchain(command)
        command.add("--copt=-fPIC")
        if build.tree.downloads_cuda and build.answers.cuda.compiler == "nvcc" and not toolchain.nvcc_with_clang(build):
            # TensorFlow's cuda_nvcc config, which Serving's rc file lacks. Without it clang gets the device code.
            command.add("--action_env=TF_NVCC_CLANG=1", "--@local_config_cuda//:cuda_compiler=nvcc")
            # Only clang's config names this download.
            if nvshmem := evaluate(command.rc_lines, ["--config=cuda_clang"]).variable("HERMETIC_NVSHMEM_VERSION"):
                command.variable(nvshmem.name, nvshmem.value)
    toolchain.add_optimisation(build, command, configured=False)
    # Downloaded CUDA prefers its own variable, and falls back on the one that Serving's rc file sets.
    hermetic = command.settings.variable("HERMETIC_CUDA_COMPUTE_CAPABILITIES")
    toolchain.add_variables(build, command, hermetic.name if hermetic else "TF_CUDA_COMPUTE_CAPABILITIES")
    _add_other_answers(build, command)
    if build.build_python and command.settings.last("python2_path"):
        # The rc file has every Python tool of the build run by this one.
        command.add(f"--python2_path={build.build_python}")
    if build.build_python and command.settings.assigned("define", "PYTHON_BIN_PATH"):
        command.add(f"--define=PYTHON_BIN_PATH={build.build_python}")
    libraries = build.answers.env.get("LD_LIBRARY_PATH")
    if libraries and command.settings.assigned("action_env", "LD_LIBRARY_PATH"):
        command.add(f"--action_env=LD_LIBRARY_PATH={libraries}")
    common.add_resources(build, command)


def _add_other_answers(build: Build, command: CommandLine) -> None:
    script = build.tree.script
    for name, value in build.answers.configure.items():
        key, text = table_key("configure", name), configure.as_variable(value)
        if (define := DEFINES.get(name)) and script and script.result.name == ".tf_configure.bazelrc":
            # configure leaves this in the submodule's rc file, which Serving does not read.
            wanted = str(text == "1").lower()
            command.add(f"--define={define}={wanted}")
            command.expect(key, name, wanted, "define", define)
        else:
            command.ensure(key, name, name, text)
