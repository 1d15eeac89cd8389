"""Turns the variables that reach repository rules into build settings, as TensorFlow's own rules do."""

def _quoted(words):
    return " ".join(["'%s'" % word.replace("'", "'\\''").replace("$", "$$") for word in words])

def _cuda_compile(env, toolkit):
    names = env["TF_CUDA_COMPUTE_CAPABILITIES"].split(",")
    targets = [("compute_" + name.replace(".", "") if "." in name else name).split("_") for name in names]
    if env.get("TF_CUDA_CLANG") == "1":
        command = [env["CLANG_CUDA_COMPILER_PATH"], "--cuda-path=" + toolkit, "-Wno-unknown-cuda-version", "-fPIC"]
        command += ["--cuda-gpu-arch=sm_" + number for _, number in targets]
        command.append("--no-cuda-include-ptx=all")
        command += ["--cuda-include-ptx=sm_" + number for kind, number in targets if kind == "compute"]
        return command + ["-DCLANG_TARGETS=" + ",".join([number + "0" for _, number in targets])]
    command = [toolkit + "/bin/nvcc", "-ccbin", env["GCC_HOST_COMPILER_PATH"], "-Xcompiler", "-fPIC"]
    for kind, number in targets:
        command += ["-gencode=arch=compute_{0},code={1}_{0}".format(number, code) for code in depset(["sm", kind]).to_list()]
    return command

def _settings(context):
    env = context.os.environ
    python = env.get("PYTHON_BIN_PATH") or fail("Run ./configure.py first.")
    tag = context.execute([python, "-c", "import sys; print('cp%d%d' % sys.version_info[:2])"]).stdout.strip()
    toolkit = env["CUDA_TOOLKIT_PATH"] if env.get("TF_NEED_CUDA") == "1" else ""
    values = {
        "PYTHON": _quoted([python]),
        "WHEEL": "tfwizard_sample-1.0-%s-none-linux_%s.whl" % (tag, context.execute(["uname", "-m"]).stdout.strip()),
        "CUDA_COMPILE": _quoted(_cuda_compile(env, toolkit)) if toolkit else "",
        "CUDA_LINK": [_quoted(["-L%s/%s" % (toolkit, folder)]) for folder in ["lib64", "lib"]] if toolkit else [],
    }
    context.file("BUILD")
    context.file("values.bzl", "".join(["%s = %r\n" % pair for pair in values.items()]))

settings = repository_rule(
    _settings,
    environ = [
        "CLANG_CUDA_COMPILER_PATH",
        "CUDA_TOOLKIT_PATH",
        "GCC_HOST_COMPILER_PATH",
        "PYTHON_BIN_PATH",
        "TF_CUDA_CLANG",
        "TF_CUDA_COMPUTE_CAPABILITIES",
        "TF_NEED_CUDA",
    ],
)
