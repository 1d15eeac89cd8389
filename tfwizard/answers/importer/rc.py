"""`.tf_configure.bazelrc`, as a file or as Bazel's log echoes it."""

import re
from collections.abc import Iterator

from tfwizard.answers.importer.collected import NAMES, Collected, Entry, brief
from tfwizard.answers.importer.flags import joined, take_flag, take_startup_flag
from tfwizard.answers.importer.shell import ShellScript, WrittenRcLine
from tfwizard.answers.questions import DEFINES, LATER_DEFINES
from tfwizard.codes import Code

LOG_LINE = re.compile(r"Reading rc options for '|'\w+' options: |Found applicable config definition ")
_LOG_FILE = re.compile(r"Reading rc options for '\w+' from (.{1,1000}):$")
_LOG_OPTIONS = re.compile(r"'(\w+)' options: (.*)")
_LOG_CONFIG = re.compile(r"Found applicable config definition \w+:([\w-]+) in file (.{1,1000}?): (.*)")
#: Flags that configure writes in place of a variable.
_IMPLIES = {
    "--config=cuda": {"TF_NEED_CUDA": "1"},
    "--config=cuda_clang": {"TF_NEED_CUDA": "1", "TF_CUDA_CLANG": "1"},
    "--config=rocm": {"TF_NEED_ROCM": "1"},
    "--config=tensorrt": {"TF_NEED_TENSORRT": "1"},
    "--config=xla": {"TF_ENABLE_XLA": "1"},
    "--config=download_clang": {"TF_DOWNLOAD_CLANG": "1"},
} | {f"--define={define}=true": {variable: "1"} for variable, define in (DEFINES | LATER_DEFINES).items()}
#: What configure writes whatever the answers are, and so will write again.
_CONFIGURES_OWN = re.compile(
    r"--(?:python3?_path|(?:host_)?force_python|copt=-Wno-(?:gnu-offsetof-extensions|c23-extensions)"
    r"|action_env=(?:ANDROID_NDK_VERSION|ROCBLAS_TENSILE_LIBPATH)|define=PYTHON_)"
)
#: The same for old releases only. In a script, these are the user's choice.
_OLD_DEFAULTS = re.compile(
    r"--(?:(?:spawn|genrule)_strategy=standalone|strip=always|define=(?:PREFIX=/usr$|\w+DIR=.?\$\(PREFIX\)"
    r"|framework_shared|allow_oversize|use_fast_cpp|grpc_no_ares))"
)
#: The configs that configure defines.
_ITS_CONFIGS = {
    *("opt", "cuda", "rocm", "v2", "xla", "mkl", "monolithic", "android", "android_arm", "android_arm64"),
    *(name.removeprefix("TF_NEED_").lower() for name in DEFINES | LATER_DEFINES),
}


def take_rc(collected: Collected, script: ShellScript, *, configs: set[str]) -> None:
    """`configs` are those that the file's build commands turn on."""
    rows = sorted([*script.rc_lines, *_logged(collected, script)], key=lambda row: row.line)
    for row in rows:
        for flag in joined(row.words) if row.head == "startup" else ():
            take_startup_flag(collected, flag, row.line)
    rows = [row for row in rows if row.head.startswith(("build", "common"))]
    plain = [(row, flag) for row in rows if not _config(row) for flag in joined(row.words)]
    for row, flag in plain:
        _imply(collected, _IMPLIES.get(flag, {}), row.line)
    chosen = configs | {"linux"} | {flag.removeprefix("--config=") for _, flag in plain}
    if collected.known().get("TF_NEED_CUDA") == "1" or chosen & {"cuda_clang", "cuda_nvcc", "nvcc_clang"}:
        chosen.add("cuda")
    for row, flag in plain:
        is_configures = _CONFIGURES_OWN.match(flag) or (_OLD_DEFAULTS.match(flag) and not row.in_heredoc)
        if flag not in _IMPLIES and not is_configures:
            take_flag(collected, flag.replace("=ANDROID_SDK_API_LEVEL=", "=ANDROID_API_LEVEL="), row.line)
    for row in filter(_config, rows):
        _take_config(collected, row, is_chosen=_config(row) in chosen)
    _infer(collected, rows, [(row.line, flag) for row, flag in plain])


def _config(row: WrittenRcLine) -> str:
    return row.head.partition(":")[2]


def _logged(collected: Collected, script: ShellScript) -> Iterator[WrittenRcLine]:
    """In a log, the tree's own .bazelrc holds defaults, which are not answers."""
    path = ""
    for line in script.lines:
        if found := _LOG_FILE.search(line.text):
            path = found[1]
            head = ""
            flags = ""
        elif found := _LOG_OPTIONS.search(line.text):
            head, flags = found.groups()
        elif found := _LOG_CONFIG.search(line.text):
            path = found[2]
            head = f"build:{found[1]}"
            flags = found[3]
            if found[1] in ("cuda", "cuda_clang", "rocm"):
                _imply(collected, _IMPLIES[f"--config={found[1]}"], line.number)
        else:
            continue
        if head and path.endswith(".tf_configure.bazelrc"):
            yield WrittenRcLine(line.number, head, script.split(flags), in_heredoc=False)
        elif head and path.endswith(".user"):
            message = f"The flags from {brief(path)} were left out: {brief(flags)}."
            collected.note(line.number, Code.IMPORT_NOT_TAKEN, message, "Import that file.")


def _take_config(collected: Collected, row: WrittenRcLine, *, is_chosen: bool) -> None:
    config = _config(row)
    flags = joined(row.words)
    variables = [flag for flag in flags if "".join(flag.split("=")[1:2]) in NAMES]
    for flag in variables if is_chosen else ():
        take_flag(collected, flag, row.line)
    others = [flag for flag in flags if flag not in variables]
    if config == "opt":
        others = [flag for flag in others if not re.match(r"--(?:(?:host_)?copt=|define=with_default|cxxopt=-m)", flag)]
    elif config in _ITS_CONFIGS and not row.in_heredoc:
        others = []
    if not is_chosen and config != "opt" and (variables or others):
        message = f"Nothing in the file turns on --config={config}, so its flags were left out."
        collected.note(row.line, Code.IMPORT_UNUSED, message, severity="warning" if variables else "info")
    elif others:
        message = f"The file adds {brief(' '.join(others))} to --config={config}, which was left out."
        collected.note(row.line, Code.IMPORT_NOT_TAKEN, message, "Add those you need to bazel.flags.")


def _infer(collected: Collected, rows: list[WrittenRcLine], plain: list[tuple[int, str]]) -> None:
    """Answers that show only in what configure wrote because of them."""
    opt = [row for row in rows if _config(row) == "opt"]
    copts = [flag.removeprefix("--copt=") for row in opt for flag in joined(row.words) if flag.startswith("--copt=")]
    if copts:
        _imply(collected, {"CC_OPT_FLAGS": " ".join(dict.fromkeys(copts))}, opt[0].line)
        if others := [flag for flag in copts if flag not in collected.variables["CC_OPT_FLAGS"].value]:
            message = f"CC_OPT_FLAGS was taken over the {brief(' '.join(others))} of build:opt."
            collected.note(opt[0].line, Code.IMPORT_COMPETING, message)
    for line, flag in plain:
        if flag.startswith("--action_env=CLANG_COMPILER_PATH="):
            _imply(collected, {"TF_NEED_CLANG": "1"}, line)
        elif flag.startswith("--action_env=GCC_HOST_COMPILER_PATH="):
            _imply(collected, {"TF_CUDA_CLANG": "0"}, line)
        elif flag.startswith("--action_env=ANDROID_NDK_HOME="):
            _imply(collected, {"TF_SET_ANDROID_WORKSPACE": "1"}, line)
    # Up to 2.1, "no" leaves a feature's define under a config that nothing turns on.
    for row in filter(_config, rows):
        for flag in joined(row.words):
            if flag.startswith("--define="):
                _imply(collected, dict.fromkeys(_IMPLIES.get(flag, ()), "0"), row.line)
    # Python comes first and `opt` last, so with both the file is whole, and no GPU in it means none.
    is_whole = opt and any(flag.startswith("--python_path=") for _, flag in plain)
    switches = [collected.variables.get(name) for name in ("TF_NEED_CUDA", "TF_NEED_ROCM")]
    if is_whole and all(entry.value == "0" for entry in switches if entry):
        collected.answers.setdefault("gpu.platform", Entry("none", opt[0].line, "implied"))


def _imply(collected: Collected, variables: dict[str, str], line: int) -> None:
    for name, value in variables.items():
        collected.variables.setdefault(name, Entry(value, line, "implied"))
