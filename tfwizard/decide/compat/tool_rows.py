"""Releases against Python, NumPy and Bazel."""

from functools import partial

from tfwizard.codes import Code
from tfwizard.decide.compat.row import Row, When, read, shown

_OTHER_PYTHON = "Build for a Python that the release supports."
_OWN_BAZEL = "Leave bazel.path out, and tfwizard gets the Bazel that the checkout wants."
_bazel = partial(Row, Code.BAZEL_VERSION_MISMATCH, change="bazel", remedy=_OWN_BAZEL, lite=True)


def _numpy(needs: str, *, release: str, python: str) -> Row:
    return Row(
        Code.PYTHON_PACKAGE_UNAVAILABLE,
        f"{{release}} needs NumPy {needs}, which has no package for Python {{python}}.",
        when=When(release=release, python=python, test=lambda build: not build.numpy),
        evidence=read("The release's setup.py, and the Pythons of NumPy's wheels"),
        change="python",
        remedy=_OTHER_PYTHON,
    )


ROWS = (
    Row(
        Code.PYTHON_BUILD_DEPENDENCY_MISSING,
        "The API generation of {release} imports requests, which its setup.py does not list.",
        when=When(release="2.10..2.13"),
        evidence=shown("The import fails in a venv with only the listed packages"),
        packages=("requests",),
        change="python",
    ),
    _numpy("below 1.19", release="1.5..2.3", python="3.9.."),
    _numpy("1.19", release="2.4..2.6", python="3.10.."),
    _numpy("below 1.25", release="2.12..2.13", python="3.12.."),
    _numpy("1.20 or newer", release="2.8..2.11", python="..3.6"),
    _numpy("1.22 or newer", release="2.12..2.13", python="..3.7"),
    Row(
        Code.PYTHON_TOO_NEW,
        "{release} reads Python's frame objects, whose fields Python {python} hides.",
        when=When(release="2.4..2.11", python="3.11.."),
        evidence=read("stack_trace.h, which 2.12 is the first to adapt"),
        change="python",
        remedy=_OTHER_PYTHON,
    ),
    _bazel(
        "{release} uses cc_shared_library, which Bazel {bazel} does not have.",
        when=When(release="2.11..", bazel="..4"),
        evidence=read("Bazel's changelog"),
    ),
    _bazel(
        "The .bazelrc of {release} has flags that Bazel {bazel} does not know.",
        when=When(release="2.20..", bazel="..5"),
        evidence=read("--host_features came with Bazel 6.1"),
    ),
    _bazel(
        "{release} is built from its WORKSPACE file, which Bazel {bazel} does not read.",
        when=When(release="..2.20", bazel="8.."),
        evidence=read("Bazel 8's release notes"),
    ),
    Row(
        Code.PLATFORM_UNSUPPORTED,
        "{release} needs Bazel {bazel}, and none before 3.4 was published for aarch64.",
        when=When(architecture="aarch64", bazel="..3.3", test=lambda build: build.bazel_downloaded),
        evidence=read("Bazel's releases"),
        change="bazel",
        remedy="Build that Bazel from source and name it in bazel.path, or build 2.3 or newer.",
        blocks="tools",
        lite=True,
    ),
)
