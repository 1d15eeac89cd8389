"""A Debian root with no compiler, binutils, git, Python or conda, entered as an ordinary user with no network.

tfwizard's own interpreter is a supplied one, outside PATH. The tools that tests ask for there are in a folder of
downloads that was gathered beforehand.
"""

import os
import shutil
import site
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from tests.support.machines import driver_only, planned
from tests.support.mirror import Reports
from tests.support.real import BAZELS, TOOLS, need
from tfwizard.decide.compat.tool_packages import Supplier
from tfwizard.machine.facts import Fact
from tfwizard.tools import install
from tfwizard.tools.downloads import DownloadFolder
from tfwizard.workflow.demo import SAMPLE

BARE = TOOLS.resolve() / "bare"
ROOT, DOWNLOADS = BARE / "root", BARE / "downloads"
PROJECT = Path(__file__).parents[2]
#: Those that a test may ask for.
PYTHONS, CLANG = ("3.11", "3.12"), "17.0.6"
NOBODY = 65534
HOME = "/home/user"
_SUPPLIER = Supplier(cache=str(BARE), data=str(BARE))
_PYTHON = _SUPPLIER.python("{}.{}".format(*sys.version_info))


def prepare():
    """Making the root takes an administrator and debootstrap. Without them the tests that need it skip."""
    if not (BARE / "ready").exists():
        if os.getuid() or not shutil.which("debootstrap"):
            return
        shutil.rmtree(ROOT, ignore_errors=True)
        subprocess.run(["debootstrap", "--variant=minbase", "bookworm", ROOT], check=True, stdout=subprocess.DEVNULL)
        (BARE / "ready").touch()
    downloads = DownloadFolder(DOWNLOADS, Reports())
    install.provide(_PYTHON, downloads)
    machine = driver_only(nvidia_gpus=Fact())
    machine = replace(machine, host=replace(machine.host, glibc="2.36", libstdcxx="3.4.30"))
    demo = planned(SAMPLE, machine, {"tools.source": "auto", "python.versions": list(PYTHONS)})
    for supply in (*demo.supplies, _SUPPLIER.clang(CLANG), _SUPPLIER.bazel(BAZELS[0], "conda-forge")):
        install.gather(supply, downloads)


class BareRoot:
    def __init__(self, folder):
        need((BARE / "ready").exists() and shutil.which("bwrap"), "a bare root; run `make test-full` as root")
        self.home, self._venv = folder / "home", folder / "venv"
        (self.home / ".cache/tfwizard").mkdir(parents=True, exist_ok=True)
        if not os.getuid():
            for path in (self.home, self.home / ".cache", self.home / ".cache/tfwizard"):
                os.chown(path, NOBODY, NOBODY)
        self._libraries = [str(PROJECT), *(path for path in sys.path if path.endswith("-packages"))]
        subprocess.run([_PYTHON.path, "-m", "venv", "--without-pip", self._venv], check=True)
        (packages,) = site.getsitepackages([str(self._venv)])[:1]
        Path(packages, "project.pth").write_text("\n".join(self._libraries) + "\n")

    def command(self, *argv, binds=(), env=None, own_network=True):
        """`binds` are folders to be seen read-only, each at its own path."""
        options = ["--tmpfs", "/", "--die-with-parent", "--unshare-pid", *(["--unshare-net"] if own_network else [])]
        for name in ("usr", "etc", "var"):
            options += ["--ro-bind", ROOT / name, f"/{name}"]
        for name in ("bin", "sbin", "lib", "lib64"):
            options += ["--symlink", f"usr/{name}", f"/{name}"]
        options += ["--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys"]
        options += ["--perms", "1777", "--tmpfs", "/tmp", "--perms", "1777", "--tmpfs", "/dev/shm"]
        mounts = [(self._venv, "/opt/tfwizard"), *((path, path) for path in (_PYTHON.folder, *self._libraries, *binds))]
        for parent in sorted({parent for _, target in [*mounts, (self.home, HOME)] for parent in Path(target).parents}):
            options += ["--dir", parent]
        options += ["--bind", self.home, HOME, "--chdir", HOME, "--clearenv"]
        for source, target in [*mounts, (DOWNLOADS, f"{HOME}/.cache/tfwizard/downloads")]:
            options += ["--ro-bind", source, target]
        variables = {"HOME": HOME, "USER": "nobody", "PATH": "/usr/bin:/bin", "TFWIZARD_BAZEL_SOURCE": "conda-forge"}
        for name, value in (variables | (env or {})).items():
            options += ["--setenv", name, value]
        as_nobody = [] if os.getuid() else ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return list(map(str, ["bwrap", *options, *as_nobody, *argv]))

    def run(self, *argv, **options):
        command = self.command(*argv, **options)
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1200)

    def tfwizard(self, *arguments, **options):
        return self.run("/opt/tfwizard/bin/python", "-m", "tfwizard", *arguments, **options)
