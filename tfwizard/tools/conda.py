"""Packages from conda-forge. py-rattler chooses and unpacks them, and `DownloadFolder` fetches them."""

import json
import os
import platform
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import certifi

from tfwizard.answers.secrets import without_logins
from tfwizard.codes import Code
from tfwizard.decide.compat.tool_packages import PackageGroup, ToolPackage
from tfwizard.errors import TfwizardError
from tfwizard.system import NO_ROOM, cache_dir
from tfwizard.tools import network
from tfwizard.tools.downloads import Download, DownloadFolder


def index_folder() -> Path:
    return cache_dir() / "conda-index"


def choose(supply: ToolPackage, part: PackageGroup, downloads: DownloadFolder) -> list[Download]:
    downloads.require_network(f"the packages of {supply.title}")
    system = {"__glibc": supply.host_glibc or platform.libc_ver()[1] or "2.17", "__linux": "4.18", "__unix": "0"}
    request = {"job": "solve", "platform": supply.platform, "system": system, "index": str(index_folder())}
    request["channel"] = network.base_url("conda-forge")
    # py-rattler writes the channel's whole address into its index, with any password or token.
    index_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    index_folder().chmod(0o700)
    reply = _ask(request | {"packages": part.packages})
    if "unsolvable" in reply and part.fallback:
        downloads.reporter.log(f"tfwizard: conda-forge has no {supply.title}. Taking {' '.join(part.fallback)}")
        reply = _ask(request | {"packages": part.fallback})
    if "unsolvable" in reply:
        message = f"conda-forge has no {supply.title} for this machine. {without_logins(reply['unsolvable']).strip()}"
        remedy = "Choose another version, or install one and name it in the answers."
        raise TfwizardError(message, remedy, code=Code.TOOL_UNAVAILABLE)
    if "result" not in reply:
        reason = without_logins(next(iter(reply.values())))
        if _is_disk_full(reason):
            raise TfwizardError(f"Cannot write to {index_folder()}: {reason}", "Free some space.", code=Code.DISK_FULL)
        # Asking once more tells a missing route from a proxy's or a certificate's refusal.
        downloads.reach("conda-forge", f"{supply.platform}/repodata.json")
        message = f"Cannot read conda-forge's index: {reason}"
        raise TfwizardError(message, "Try again, or check the mirror.", code=Code.DOWNLOAD_UNREACHABLE)
    if unhashed := [path for path, sha256, _ in reply["result"] if not sha256]:
        remedy = "Use a mirror whose index has them."
        message = f"The index gives no SHA-256 for {unhashed[0]}."
        raise TfwizardError(message, remedy, code=Code.DOWNLOAD_CHECKSUM_MISMATCH)
    files = [Download("conda-forge", *fields) for fields in reply["result"]]
    return [file for file in files if part.only in ("", file.name.rsplit("-", 2)[0])]


def unpack(files: Sequence[Path], prefix: Path, lock: int) -> None:
    """Unpack packages into a prefix, without running their link scripts.

    The child process inherits `lock`, so that nobody clears the folder while it is still writing.
    """
    prefix.mkdir(parents=True, exist_ok=True)
    # With a package cache of its own, no install waits for another, and its files can be edited in place.
    with tempfile.TemporaryDirectory(dir=prefix, prefix=".packages-") as scratch:
        request = {"job": "install", "files": list(map(str, files)), "prefix": str(prefix), "scratch": scratch}
        reply = _ask(request, [lock])
    if "result" not in reply:
        reason = next(iter(reply.values()))
        code = Code.DISK_FULL if _is_disk_full(reason) else Code.STEP_FAILED
        raise TfwizardError(f"Cannot unpack into {prefix}: {reason}", "Check the space there, then resume.", code=code)


def _is_disk_full(reason: str) -> bool:
    """Say whether py-rattler's message, which is all that it reports of a failure, names a full disk."""
    return any(f"os error {number})" in reason or os.strerror(number) in reason for number in NO_ROOM)


def _ask(request: dict[str, Any], descriptors: Sequence[int] = ()) -> dict[str, Any]:
    env = dict(os.environ)
    with tempfile.NamedTemporaryFile(prefix="tfwizard-ca-") as certificates:
        if named := network.ca_files():
            # py-rattler reads one file, in place of the system's.
            system = filter(os.path.isfile, [ssl.get_default_verify_paths().openssl_cafile])
            certificates.write(b"\n".join(Path(file).read_bytes() for file in (*named, *system)))
            certificates.flush()
            env["SSL_CERT_FILE"] = certificates.name
        elif request["job"] == "install":
            # It connects to nothing then, but panics on a system that has no certificates at all.
            env["SSL_CERT_FILE"] = certifi.where()
        child = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("conda_child.py")],
            input=json.dumps(request),
            capture_output=True,
            text=True,
            env=env,
            pass_fds=descriptors,
            check=False,
        )
    try:
        return dict(json.loads(child.stdout))
    except ValueError:
        return {"failed": f"py-rattler ended with status {child.returncode}. {child.stderr[-500:]}"}
