"""Bazel's flags, from a command line or an rc file, as variables and answers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tfwizard.answers.importer.collected import NAMES, UNKNOWN, Collected, Entry, brief
from tfwizard.answers.importer.references import with_references
from tfwizard.answers.importer.shell import ShellCommand, ShellScript
from tfwizard.answers.model import SETTINGS
from tfwizard.answers.validate import clean_value
from tfwizard.codes import Code

_TAKES_VALUE = re.compile(
    r"-[cj]|--(?:\w*(?:copt|cxxopt|conlyopt|linkopt|_env|_cache)|config|define|jobs|remote_(?:executor|header))"
)
_LONG_NAMES = {"-j": "--jobs", "-c": "--compilation_mode"}
_TARGET = re.compile(r"-?(?://|@)|:\w|[\w./-]+(?::[\w./+-]+|/\.\.\.)$")
_WHEEL = re.compile(r"(?://)?tensorflow/tools/pip_package(?:/v2)?:(?:wheel|build_pip_package)")
_SERVER = re.compile(r"(?://)?tensorflow_serving/model_servers:tensorflow_model_server")
_LIBRARIES = {
    "c-library": re.compile(r"(?://)?tensorflow(?::libtensorflow\.so|/tools/lib_package:libtensorflow(?:\.tar\.gz)?)"),
    "cc-library": re.compile(r"(?://)?tensorflow:libtensorflow_cc\.so"),
    "lite": re.compile(r"(?://)?tensorflow/lite/c:(?:tensorflowlite_c|libtensorflowlite_c\.so)"),
}
_FLAG_KEYS = {
    **{setting.flag: key for key, setting in SETTINGS.items() if setting.flag and setting.kind != "list"},
    "--repo_env=WHEEL_NAME": "package.name",
    "--repo_env=CC": "compiler.path",
}
_CUDA = {"gpu.platform": "cuda"}
#: The configs that tfwizard passes by itself, and the answers that make it do so.
_CONFIGS: dict[str, dict[str, Any]] = {
    "opt": {},
    "clang_local": {},
    "cuda": _CUDA,
    "cuda_wheel": _CUDA,
    "cuda_clang": _CUDA | {"cuda.compiler": "clang"},
    "cuda_nvcc": _CUDA | {"cuda.compiler": "nvcc"},
    "nvcc_clang": _CUDA | {"cuda.compiler": "nvcc", "compiler.kind": "clang"},
    "rocm": {"gpu.platform": "rocm"},
    "tensorrt": {"cuda.tensorrt": True},
}


@dataclass(frozen=True, kw_only=True)
class BazelInvocation:
    program: str
    startup: tuple[str, ...]
    flags: tuple[str, ...]
    targets: tuple[str, ...]
    command: ShellCommand

    @property
    def line(self) -> int:
        return self.command.line

    @property
    def is_usual(self) -> bool:
        return any(_WHEEL.fullmatch(target) or _SERVER.fullmatch(target) for target in self.targets)

    @property
    def uses_cuda(self) -> bool:
        return any(re.match(r"--config=\w*(?:cuda|nvcc)", flag) for flag in self.flags)


def joined(words: Iterable[str]) -> list[str]:
    """`--flag value` as `--flag=value`."""
    result: list[str] = []
    for word in filter(None, words):
        last = result[-1] if result else ""
        is_value = re.fullmatch(r"--[\w-]+", last) and not (word.startswith(("-", UNKNOWN)) or _TARGET.match(word))
        if is_value or _TAKES_VALUE.fullmatch(last):
            result[-1] = f"{_LONG_NAMES.get(last, last)}={word}"
        else:
            # Blogs turn two hyphens into a dash.
            result.append(re.sub(r"^-j=?(?=[0-9])", "--jobs=", re.sub("^[–—]-?", "--", word)))
    return result


def builds_of(script: ShellScript) -> list[BazelInvocation]:
    return [build for command in script.commands if (build := find_build(command))]


def find_build(command: ShellCommand) -> BazelInvocation | None:
    words = command.words
    if "build" not in words:
        return None
    program = next((at for at, word in enumerate(words) if re.search(r"(?i)(?:^|[/{])bazel[\w.-]*\}?$", word)), None)
    if program is None or words[0] in ("echo", "printf") or "build" not in words[program:]:
        return None
    verb = words.index("build", program)
    startup = joined(words[program + 1 : verb])
    rest = joined(words[verb + 1 :])
    is_prose = not rest or not (rest[0].startswith(("-", UNKNOWN)) or _TARGET.match(rest[0]))
    if is_prose or not all(word.startswith(("-", UNKNOWN)) for word in startup):
        return None
    flags = [word for word in rest if word.startswith(("-", UNKNOWN)) and not _TARGET.match(word) and word != "--"]
    targets = [re.sub(r"(?<=\w)[.,]$", "", word) for word in rest if word != "--" and not word.startswith(UNKNOWN)]
    targets = [word for word in targets if _TARGET.match(word) or (UNKNOWN in word and not word.startswith("-"))]
    return BazelInvocation(
        program=words[program], startup=tuple(startup), flags=tuple(flags), targets=tuple(targets), command=command
    )


def rivals_among(builds: Sequence[BazelInvocation]) -> list[BazelInvocation]:
    """Those that build the wheel or the server, or else something of TensorFlow's, or else all."""
    usual = [build for build in builds if build.is_usual]
    own = [build for build in builds if any("tensorflow" in target for target in build.targets)]
    return usual or own or list(builds)


def take_builds(
    collected: Collected, builds: Sequence[BazelInvocation], preferred: Sequence[BazelInvocation]
) -> BazelInvocation | None:
    """Takes one of the preferred commands, and names the others."""
    if not builds:
        return None
    rivals = rivals_among(preferred)
    build = rivals[-1]
    outcome = "This one was taken."
    if build.command.condition and any(rival.flags != build.flags for rival in rivals):
        shared = set(build.flags).intersection(*(rival.flags for rival in rivals))
        apart = dict.fromkeys(flag for rival in rivals for flag in rival.flags if flag not in shared)
        outcome = (
            f"Conditions choose between them, so only what they share was taken, without {brief(' '.join(apart))}."
        )
        targets = set(build.targets).intersection(*(rival.targets for rival in rivals))
        build = replace(
            build,
            flags=tuple(flag for flag in build.flags if flag in shared),
            targets=tuple(target for target in build.targets if target in targets),
        )
    if len({(other.flags, other.targets) for other in builds}) > 1:
        lines = ", ".join(str(other.line) for other in builds[:30])
        message = f"The file has {len(builds)} bazel build commands, on lines {lines}. {outcome}"
        collected.note(build.line, Code.IMPORT_COMPETING, message, "Import the one you want from a file of its own.")
    if build.program.startswith("/"):
        collected.answers["bazel.path"] = Entry(build.program, build.line)
    for flag in build.startup:
        take_startup_flag(collected, flag, build.line)
    for flag in build.flags:
        take_flag(collected, flag, build.line)
    if any("tensorflow_serving/" in target for target in build.targets):
        collected.answers["source.project"] = Entry("serving", build.line)
    if len(build.targets) > 1 or not build.is_usual:
        for target in build.targets:
            _append(collected, "bazel.targets", target, build.line)
    products = [name for name, library in _LIBRARIES.items() if any(map(library.fullmatch, build.targets))]
    # The script of a plan repeats its answers, and adds none.
    if len(products) == 1 and not build.is_usual and not collected.is_complete:
        collected.answers["package.product"] = Entry(products[0], build.line, "implied")
    return build


def take_startup_flag(collected: Collected, flag: str, line: int) -> None:
    if flag.startswith("--output_base="):
        collected.answers["bazel.output_base"] = Entry(flag.partition("=")[2], line)
    else:
        _append(collected, "bazel.startup_flags", flag, line)


def take_flag(collected: Collected, flag: str, line: int) -> None:
    name, _, value = flag.partition("=")
    if name in ("--repo_env", "--action_env") and "=" in value:
        variable, _, value = value.partition("=")
        name = f"--repo_env={variable}"
        if variable in NAMES:
            # NAME=$NAME only passes the variable on.
            if value != f"{UNKNOWN}${{{variable}}}" or variable not in collected.variables:
                collected.set(variable, Entry(value, line))
            return
    if name.startswith("--remote_") or collected.is_complete:
        # These answers may refer to the environment, which is how they keep secrets out of the file.
        flag, value = (text.replace(UNKNOWN + "${", "${") for text in (flag, value))
    if name == "--config" and value in _CONFIGS:
        collected.answers |= {key: Entry(meant, line) for key, meant in _CONFIGS[value].items()}
    elif name == "--config":
        _append(collected, "bazel.configs", value, line)
    elif name == "--remote_header":
        _append(collected, "bazel.remote_headers", value, line)
    elif name == "--copt" and re.fullmatch(r"-m(?!llvm)[\w=.+-]+", value):
        _append(collected, "compiler.opt_flags", value, line)
    elif megabytes := re.fullmatch(r"--local_(?:ram_resources|resources=memory)=([0-9]{4,7})", flag):
        collected.answers["bazel.memory_gb"] = Entry(max(int(megabytes[1]) // 1024, 1), line)
    elif name in _FLAG_KEYS and (name != "--jobs" or value.isdigit()) and value:
        collected.answers[_FLAG_KEYS[name]] = Entry(value, line)
    elif flag != "--compilation_mode=opt" and name != "--repo_env=BAZEL_COMPILER":
        _append(collected, "bazel.flags", flag, line)


def _append(collected: Collected, key: str, item: str, line: int) -> None:
    """Items are judged one by one, so that a bad one does not cost the list."""
    item = with_references(collected, item, key=key, line=line)
    label = "A header" if key == "bazel.remote_headers" else brief(item)
    if UNKNOWN in item:
        collected.note(line, Code.IMPORT_NEEDS_SHELL, f"{label} in the build flags needs a shell, and was left out.")
        return
    try:
        clean_value(key, [item])
    except ValueError as error:
        collected.note(line, Code.IMPORT_UNUSABLE, f"{label} was left out of {key}: {error}.")
    else:
        collected.answers.setdefault(key, Entry([], line)).value.append(item)
