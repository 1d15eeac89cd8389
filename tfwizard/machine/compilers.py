"""Every gcc and clang."""

import os
import re
from dataclasses import replace
from functools import partial

from tfwizard.machine.c_libraries import linked_by
from tfwizard.machine.facts import Compiler, Fact
from tfwizard.machine.search import ask, describe_all, distinct, expand, macros, on_path
from tfwizard.system import is_program
from tfwizard.versions import series

_WRAPPERS = ("ccache", "sccache", "distcc", "icecc")
_NAME = r"(?:\w+-conda-linux-gnu-)?(?:gcc|clang)(?:-?\d+(?:\.\d+)*)?"
_OFF_PATH = ("/usr/lib/llvm-*/bin/clang", "/usr/lib64/llvm*/bin/clang", "/opt/rh/*toolset-*/root/usr/bin/gcc")


def installs() -> Fact[Compiler]:
    candidates = [path for path in distinct([*on_path(_NAME), *expand(*_OFF_PATH)]) if not _wrapper(path)]
    return describe_all(describe, candidates)


def _wrapper(path: str) -> str:
    name = os.path.basename(os.path.realpath(path))
    return name if name in _WRAPPERS else ""


def describe(path: str) -> Compiler | None:
    if not (compiler := _identify(path)):
        return None
    glibc = linked_by(path, "libc.so.6", "GLIBC")
    glibcxx = linked_by(path, "libstdc++.so", "GLIBCXX")
    return replace(compiler, links_glibc=glibc, links_glibcxx=glibcxx)


def _identify(path: str) -> Compiler | None:
    if not is_program(path):
        return None
    # What a compiler defines is the truth: `cc` may be either, and banners vary by vendor.
    defined = ask(path, "-dM", "-E", "-x", "c", os.devnull, "-v")
    found = partial(Compiler, path, wrapper=_wrapper(path), evidence="its predefined macros")
    if version := macros(defined.stdout, "__clang_major__", "__clang_minor__", "__clang_patchlevel__"):
        own_lld = is_program(os.path.join(os.path.dirname(os.path.realpath(path)), "ld.lld"))
        selected = re.search(r"^Selected GCC installation: .*/(\d[\d.]*)[^/\n]*$", defined.stderr, re.MULTILINE)
        library = series(selected[1]) if selected else ""
        return found(kind="clang", version=".".join(version), own_lld=own_lld, libstdcxx=library)
    if version := macros(defined.stdout, "__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"):
        return found(kind="gcc", version=".".join(version), assembler=_assembler(path))
    said = "" if defined.code is None else ask(path, "--version").stdout
    if banner := re.search(r"(clang) version ([\d.]+)|(gcc)\S* \(.*?\) ([\d.]+)", said):
        return found(kind=banner[1] or banner[3], version=banner[2] or banner[4], evidence=f"{path} --version")
    return None


def _assembler(gcc: str) -> str:
    program = ask(gcc, "-print-prog-name=as").stdout.strip()
    banner = re.match(r"GNU assembler (?:\(.*\)|version) (\S+)", ask(program, "--version").stdout) if program else None
    return series(banner[1]) if banner else ""
