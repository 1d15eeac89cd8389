"""Shared caches and remote workers."""

from collections.abc import Iterator

from tfwizard.answers.model import Answers
from tfwizard.answers.secrets import LIFTED, lift, missing
from tfwizard.codes import Code
from tfwizard.decide.build import Build
from tfwizard.decide.compatibility import NATIVE
from tfwizard.findings import Finding
from tfwizard.steps import Step

_SHARED = ("disk_cache", "remote_cache", "remote_executor")
_FIRST_NEEDED: dict[str, Step] = {"source": "source", "env": "tools", "bazel": "fetch"}


def secrets(build: Build) -> Iterator[Finding]:
    for key, value in build.answers.flat().items():
        # A checkout that is already there needs no login.
        for variable in missing(key, value, build.environ) if key != "source.url" or not build.tree.present else ():
            message = f"{key} refers to ${{{variable}}}, which is not set."
            remedy = f"Export {variable}."
            if variable.startswith(LIFTED):
                remedy = f"It stands for a secret that was kept out of this file. {remedy}"
            step = _FIRST_NEEDED.get(key.partition(".")[0], "configure")
            yield Code.SECRET_MISSING.error(message, remedy, key=key, blocks=step)


def plain_secrets(asked: Answers) -> Iterator[Finding]:
    """This takes the answers as they were given. Those of a `Build` have references in these places."""
    for key in lift(asked.flat())[0]:
        message = f"{key} holds a secret in plain text. It is kept out of the plan, the log and the record."
        yield Code.PLAIN_SECRET.warning(message, "Write ${NAME} in its place, and export NAME.", key=key)


def no_native(build: Build) -> Iterator[Finding]:
    """The answers' own flags have been spelt out by now. This is for an rc file or a config that says native."""
    if any((option := build.effective.last(name)) and option.value for name in _SHARED):
        for option in build.effective.options:
            if option.name.endswith("opt") and NATIVE.search(option.value):
                yield Code.NATIVE_IN_SHARED_CACHE.error(
                    f"{option.value} would reach a shared cache, which would hand this CPU's code to other CPUs.",
                    f"Use -march={build.target.cpu} there, or build without the cache.",
                    evidence=f"--{option.name}={option.value}, from {option.origin}",
                    key="compiler.opt_flags",
                    blocks="fetch",
                )
                return
