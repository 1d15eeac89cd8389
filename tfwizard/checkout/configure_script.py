"""Read a configure script without running it."""

import ast
import re
import warnings
from pathlib import Path

from tfwizard.checkout.features import ConfigureScript
from tfwizard.system import read_optional

_VARIABLE = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|PREFIX|LIBDIR|INCLUDEDIR|PYTHONPATH")
_OPTIONAL_FEATURE = r"'with_\w+_support',\s+\w+,\s+'(\w+)'\)"
_WRITTEN = (
    *(".tf_configure.bazelrc", ".bazelrc", "WORKSPACE", "tools/python_bin_path.sh"),
    *("tools/bazel.rc", "tensorflow/tools/swig/swig_path", "tensorflow/tools/git/gen_git_source.py"),
    *("util/python/python_include", "util/python/python_lib", "third_party/py/numpy/numpy_include"),
    *(f"tensorflow/tools/git/gen/{name}" for name in ("spec.json", "head", "branch_ref")),
)


def read_script(folder: Path) -> ConfigureScript | None:
    """Describe a folder's configure script. Prefer configure.py, whose wrapper may not be executable or have CRLF."""
    file = next((folder / name for name in ("configure.py", "configure") if (folder / name).is_file()), None)
    if not file:
        return None
    text = read_optional(file)
    in_shell = file.suffix != ".py"
    keeps_own_rc = not in_shell or ".tf_configure.bazelrc" in text
    edited = dict.fromkeys(
        re.findall(r"^[^#\n]*(?:perl -pi|sed_hyphen_i|sed -i).* (\S+/\S+\.bzl)$", text, re.MULTILINE)
    )
    adds_import = bool(re.search(r"""(?:write\(|echo )['"]import (?:%|\.tf_)""", text))
    if adds_import and _is_shipped(folder / ".bazelrc"):
        edited[".bazelrc"] = None
    return ConfigureScript(
        file=file,
        result=folder / (".tf_configure.bazelrc" if keeps_own_rc else "tools/bazel.rc"),
        variables=frozenset(_VARIABLE.findall(text) if in_shell else _reachable_variables(text)),
        touches=tuple(folder / name for name in dict.fromkeys((*_WRITTEN, *edited))),
        wipes_cache=bool(re.search(r"^[^#\n]*bazel'?,? '?clean", text, re.MULTILINE)),
        edits_tracked=tuple(edited),
        adds_import=adds_import,
        configs=tuple(dict.fromkeys(re.findall(r'build:(\w+)[ "]', text) + re.findall(_OPTIONAL_FEATURE, text))),
        enables_rocm="bazel_config_name='rocm'" in text.replace('"', "'"),
        native_host_tools="--host_copt=-march=native" in text,
        optimises_host_tools=bool(re.search("build:opt --host_copt=(?!-march=native)", text)),
        downloaded_nccl="1.3" if re.search(r"_DEFAULT_NCCL_VERSION = '\d", text) else "",
    )


def _is_shipped(rc_file: Path) -> bool:
    """Say whether the tree brings its own .bazelrc, to which the script has not added its import line yet."""
    text = read_optional(rc_file)
    return "build" in text and ".tf_configure.bazelrc" not in text


def _reachable_variables(text: str) -> set[str]:
    """Return the variables in the code that can run on Linux. Scripts keep functions that they no longer call."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError):
        return set(_VARIABLE.findall(text))
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    pending: list[ast.AST] = [node for node in module.body if not isinstance(node, ast.FunctionDef)]
    variables = set()
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and ast.unparse(node.test) in ("is_windows()", "is_macos()"):
            pending += node.orelse
            continue
        if isinstance(node, ast.Name) and node.id in functions:
            pending.append(functions.pop(node.id))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _VARIABLE.fullmatch(node.value):
            variables.add(node.value)
        pending += ast.iter_child_nodes(node)
    return variables
