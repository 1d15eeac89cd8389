"""What every product has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfwizard.checkout.features import Checkout
from tfwizard.decide.actions import Steps, Unproven
from tfwizard.decide.expected import Expected

if TYPE_CHECKING:
    from tfwizard.decide.build import Build
    from tfwizard.decide.plan.command import CommandLine


@dataclass(frozen=True, kw_only=True)
class Product(ABC):
    name: str
    #: What the wizard says of it.
    summary: str
    #: Whether it is built for a Python, and installed into one.
    is_for_python: bool = False
    has_gpu_code: bool = True
    #: The disk that its build takes, where that is far less than the whole tree's.
    disk_gb: int | None = None

    def targets(self, tree: Checkout) -> tuple[str, ...]:
        """Empty if this checkout cannot build it."""
        return (tree.target,)

    def is_delivered(self, tree: Checkout, targets: tuple[str, ...] | None) -> bool:
        """Whether a build of these targets, or of its own, leaves something to package."""
        built = {target.removeprefix("//") for target in targets or ()}
        own = [target.removeprefix("//") for target in self.targets(tree)]
        return not targets or all(built & {target, "...", target.partition("/")[0] + "/..."} for target in own)

    def add_variables(self, build: "Build", command: "CommandLine") -> None:  # noqa: B027
        """What else the tree's rules must be told."""

    @staticmethod
    def left_unproven(build: "Build") -> Unproven:
        return Unproven(reason=f"It is built for {build.cross_cpu}, and cannot run here.")

    @abstractmethod
    def steps(self, build: "Build", output: str, expected: Expected) -> Steps:
        """The steps after the build, which deliver it to `output` and prove that it is what was `expected`."""
