"""Adding to a bundle the files of the tools that tfwizard supplies, including Bazel."""

from dataclasses import replace

from tfwizard.answers.secrets import without_secrets
from tfwizard.bundle.making.folder import BundleFolder
from tfwizard.decide.actions import GetBazel
from tfwizard.decide.compat.tool_packages import ToolPackage, lock_of
from tfwizard.machine.target import Target
from tfwizard.tools import install
from tfwizard.tools.downloads import Download, DownloadFolder, lock_text
from tfwizard.worker import tools
from tfwizard.worker.context import Context


def bazel_of(context: Context) -> ToolPackage | None:
    """Return the Bazel that the tools step installed, or None if the answers name their own."""
    (action,) = (action for action in context.plan.steps["tools"] if isinstance(action, GetBazel))
    choices = [] if action.program else install.own_supplier().bazels(action.version, action.source)
    return next(filter(install.is_ready, choices), None)


def of_run(context: Context) -> list[ToolPackage]:
    """Return the tools that the run installed, each with its lock. An optional one may have been unreachable."""
    supplies = filter(None, [*context.plan.supplies, bazel_of(context)])
    return tools.with_locks(context, filter(install.is_ready, supplies))


def add(context: Context, folder: BundleFolder, supply: ToolPackage, target: Target) -> None:
    cache = context.downloads
    bundled = DownloadFolder(folder.path, cache.reporter)
    if target.is_here or lock_of(supply, context.answers.tools.lock or ()):
        lock = list(supply.lock) or bundled.saved_lock(supply.id) or cache.saved_lock(supply.id)
    else:
        # The packages that were chosen for this machine may need a newer glibc than that one has.
        supply = replace(supply, host_glibc=target.glibc)
        lock = bundled.saved_lock(supply.id)
    for file in _files(lock):
        if not bundled.holds(file) and cache.holds(file):
            folder.copy(cache.path(file), str(bundled.path(file).relative_to(folder.path)))
    lock = install.gather(replace(supply, lock=tuple(lock)), bundled)
    folder.write(f"locks/{supply.id}", lock_text(lock).encode(), f"the packages of {supply.title}")
    for file in _files(lock):
        folder.add(str(bundled.path(file).relative_to(folder.path)), without_secrets(file.url))


def _files(lock: list[str]) -> list[Download]:
    return [Download.parse(line) for line in lock if not line.startswith("[")]
