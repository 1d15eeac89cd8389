"""What to tell a configure script, and what it will write in return."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path

from tfwizard.answers.questions import QUESTIONS
from tfwizard.checkout.features import ConfigureScript
from tfwizard.decide.actions import Configure
from tfwizard.decide.build import Build
from tfwizard.decide.plan import environment, toolchain
from tfwizard.folders import Folders

_YES_NO: dict[object, str] = {True: "y", False: "n"}
_ASKED = frozenset(question.variable for question in QUESTIONS)


def as_variable(value: str | bool) -> str:
    if isinstance(value, bool):
        return "1" if value else "0"
    return value


def action(build: Build, script: ConfigureScript, *, preset: bool = False) -> Configure:
    """Plan the dialogue with a configure script.

    `preset` exports the CUDA answers too, for a script whose own `bazel fetch` must already see them.
    """
    values = {name: value for name, value in _values(build, script).items() if value and name in script.variables}
    replies = {name: value for name, value in values.items() if name in _ASKED}
    env = {name: value for name, value in values.items() if name not in _ASKED}
    if capabilities := env.pop("HERMETIC_CUDA_COMPUTE_CAPABILITIES", None):
        replies["HERMETIC_CUDA_COMPUTE_CAPABILITIES"] = capabilities
    if build.platform == "cuda" and (preset or build.tree.cuda == "searched"):
        # A script that searches asks nothing once it finds any toolkit. Only variables can choose one.
        chosen = [*(name for name, _ in toolchain.cuda_variables(build).values()), *toolchain.search_variables(build)]
        if preset:
            chosen.append("TF_NEED_CUDA")
        env |= {name: values[name] for name in chosen if name in values}
    # Some scripts have a variable for what others ask, and a variable is understood by both.
    env |= {name: values[name] for name in build.answers.configure if name in values}
    is_python = script.file.suffix == ".py"
    return Configure(
        argv=[build.build_python or "python3", script.file.name] if is_python else ["bash", f"./{script.file.name}"],
        cwd=str(script.file.parent),
        replies=replies,
        other_replies={words: _YES_NO.get(reply, str(reply)) for words, reply in build.answers.replies.items()},
        env=env,
        tool_dirs=environment.tool_dirs(build),
        result=str(script.result),
        touches=list(map(str, script.touches)),
    )


def _values(build: Build, script: ConfigureScript) -> dict[str, str | None]:
    answers = build.answers
    kind = build.answers.compiler.kind
    compiler = answers.compiler.path and build.surroundings.real(answers.compiler.path)
    values: dict[str, str | None] = {
        "PYTHON_BIN_PATH": build.build_python,
        "TF_NEED_ROCM": as_variable(build.platform == "rocm"),
        "TF_NEED_CUDA": as_variable(build.platform == "cuda"),
        "TF_DOWNLOAD_CLANG": "0",
        "CC_OPT_FLAGS": answers.compiler.opt_flags,
    }
    if build.platform == "cuda":
        # The script insists on an installed clang even where the build downloads its own.
        installed = next((found.path for found in build.installed_compilers("clang") if not found.wrapper), None)
        clang = compiler or installed
        with_clang = answers.cuda.compiler == "clang" and bool(clang)
        # It insists on a path that exists, though such a build never reads it.
        gcc = compiler or (None if build.installed_compilers("gcc") else "/bin/sh")
        values |= {
            "TF_NEED_TENSORRT": as_variable(bool(answers.cuda.tensorrt)) if build.tree.tensorrt else None,
            "TF_NCCL_VERSION": script.downloaded_nccl,
            **dict(toolchain.cuda_variables(build).values()),
            **toolchain.search_variables(build),
            capabilities_variable(script): ",".join(target.rstrip("af") for target in answers.gpu.capabilities or ()),
            "TF_CUDA_CLANG": as_variable(with_clang),
        }
        if with_clang:
            values["CLANG_CUDA_COMPILER_PATH"] = clang
        else:
            values["GCC_HOST_COMPILER_PATH"] = gcc
    else:
        # The script writes this path unquoted. One that an rc file would split is left to the final flags.
        with_clang = kind == "clang" and not re.search("[ '#]", compiler or "")
        values["TF_NEED_CLANG"] = as_variable(with_clang)
        values["CLANG_COMPILER_PATH"] = compiler if with_clang else None
        values["ROCM_PATH"] = answers.rocm.path
    return values | {name: as_variable(value) for name, value in answers.configure.items()}


def capabilities_variable(script: ConfigureScript | None) -> str:
    hermetic = "HERMETIC_CUDA_COMPUTE_CAPABILITIES"
    return hermetic if script and hermetic in script.variables else "TF_CUDA_COMPUTE_CAPABILITIES"


def fingerprint(configure: Configure, text_of: Callable[[Path], str]) -> str:
    """Return a hash of the answers, the script and its result."""
    files = (text_of(Path(configure.cwd) / configure.argv[-1]), text_of(Path(configure.result)))
    return hashlib.sha256(repr((configure.model_dump_json(exclude={"tool_dirs"}), files)).encode()).hexdigest()


def stamp(folders: Folders, result: str | Path) -> Path:
    """Return the file that holds the fingerprint of the last configure that ended well in this checkout."""
    return folders.cached("configured", str(result))


def has_run(configure: Configure, folders: Folders, text_of: Callable[[Path], str]) -> bool:
    return text_of(stamp(folders, configure.result)) == fingerprint(configure, text_of)


def predict(configure: Configure, script: ConfigureScript) -> str:
    """Return the configs that the script will turn on and define. Final flags set all its variables anyway."""
    values = configure.replies | configure.env
    optimised = [f"build:opt --copt={word}" for word in values.get("CC_OPT_FLAGS", "").split()]
    if script.result.name == "bazel.rc":
        # The shell scripts up to 1.1 save no other answer.
        return "\n".join([*optimised, ""])
    lines = [f"build:{name} --define=configured={name}" for name in script.configs]
    if values.get("TF_NEED_ROCM") == "1" and script.enables_rocm:
        lines.append("build --config=rocm")
    if values.get("TF_NEED_CUDA") == "1":
        lines.append(f"build --config={'cuda_clang' if values.get('TF_CUDA_CLANG') == '1' else 'cuda'}")
    lines += optimised
    if script.optimises_host_tools:
        lines += [line.replace("--copt", "--host_copt") for line in optimised]
    if script.native_host_tools:
        lines.append("build:opt --host_copt=-march=native")
    return "\n".join(lines) + "\n"
