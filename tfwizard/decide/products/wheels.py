"""Wheels: packaged, installed into a venv, and proven there."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfwizard.decide.actions import Collect, Install, Steps, Verify
from tfwizard.decide.compat.releases import ceilings
from tfwizard.decide.expected import Expected
from tfwizard.decide.products.product import Product
from tfwizard.versions import numbers, series

if TYPE_CHECKING:
    from tfwizard.decide.build import Build
    from tfwizard.decide.plan.command import CommandLine


@dataclass(frozen=True, kw_only=True)
class Wheel(Product):
    name: str = "wheel"
    is_for_python: bool = True
    #: The package's name, unless an answer gives another.
    package: str
    #: The module of `tfwizard.scripts` that proves it.
    script: str

    def add_variables(self, build: "Build", command: "CommandLine") -> None:
        if not build.tree.packer:
            command.ensure("package.name", "Wheel name", "WHEEL_NAME", build.answers.package.name)
        if build.tree.versions_as_snapshot:
            _version_as_release(build, command)

    def steps(self, build: "Build", output: str, expected: Expected) -> Steps:
        answers = build.answers
        tree = build.tree
        name = build.answers.package.name
        # An earlier build for another Python, or under another name, leaves its wheel in the same folder.
        major, minor = (*numbers(build.toolchain.python.version), "*", "*")[:2]
        pattern = f"{name or self.package}-{series(tree.version)}*-cp{major}{minor}-*.whl"
        naming = ["--project_name", name] if name else []
        packer = [str(tree.path / tree.packer), *naming] if tree.packer else []
        folder = str(tree.path / tree.result_dir)
        steps: Steps = {
            "package": [Collect(product="wheel", folder=folder, pattern=pattern, output=output, packer=packer)]
        }
        if build.cross_cpu:
            steps["verify"] = [self.left_unproven(build)]
        elif venv := answers.install.venv:
            # It brings in the compatibility rows, which the wizard's first page does not wait for.
            from tfwizard.decide.products.nvidia_packages import cuda_packages, resolve_early

            extra, packages = cuda_packages(build)
            limits = [*packages, *(f"{package}<{limit}" for package, limit in ceilings(tree.tensorflow).items())]
            python = answers.python.path or ""
            steps["fetch"] = resolve_early(build, extra, packages)
            steps["install"] = [
                Install(python=python, venv=venv, output=output, pattern=pattern, extra=extra, limits=limits)
            ]
            steps["verify"] = [Verify(python=f"{venv}/bin/python", script=self.script, expected=expected)]
        return steps


def _version_as_release(build: "Build", command: "CommandLine") -> None:
    """Give the wheel its release's version. A snapshot's sorts below that, so pip would replace it with PyPI's."""
    kind = command.settings.variable("ML_WHEEL_TYPE")
    if build.answers.env.get("ML_WHEEL_TYPE", kind.value if kind else "snapshot") != "snapshot":
        return
    # A release candidate has a suffix of its own already.
    given = command.settings.variable("ML_WHEEL_VERSION_SUFFIX")
    suffix = build.answers.env.get("ML_WHEEL_VERSION_SUFFIX", given.value if given else "")
    command.variable("ML_WHEEL_TYPE", "release")
    command.variable("ML_WHEEL_VERSION_SUFFIX", suffix if "+" in suffix else f"{suffix}+selfbuilt")


TENSORFLOW = Wheel(summary="The Python package", package="tensorflow", script="prove_tensorflow")
SAMPLE = Wheel(summary="The sample's Python package", package="tfwizard_sample", script="prove_sample")
