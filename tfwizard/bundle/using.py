"""Give pip and Bazel their downloads from a bundle, and leave them no way to the network."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tfwizard.answers.secrets import without_secrets
from tfwizard.bundle.manifest import BAZEL, CLONES, WHEELS, Bundle, BundleFile
from tfwizard.system import cache_dir
from tfwizard.tools.shared_cache import cached_file
from tfwizard.versions import within

DOWNLOADER_CONFIG_FROM = "4.0"
#: From 7.0 on, Bazel would take a file from its cache only if it had itself put it there, from the same addresses.
BY_HASH_ALONE = {"BAZEL_HTTP_RULES_URLS_AS_DEFAULT_CANONICAL_ID": "0"}


@dataclass
class BazelDownloads:
    """What one command of Bazel is told about downloading."""

    #: The user's own flags come after `defaults`, and before `flags`.
    defaults: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    #: The URLs that Bazel requested and the bundle lacks.
    missed: list[str] = field(default_factory=list)


def pip_variables(wheels: Path) -> dict[str, str]:
    """Return the variables that confine pip to this folder, also where rules_python would isolate it."""
    settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels.as_uri(), "PIP_CONFIG_FILE": os.devnull}
    return settings | {"RULES_PYTHON_PIP_ISOLATED": "0"}


def variables(bundle: Bundle) -> dict[str, str]:
    return pip_variables(bundle.folder / WHEELS) | BY_HASH_ALONE


def link_into_cache(files: Iterable[tuple[str, Path]], repository_cache: Path) -> None:
    """Fill a repository cache with links to these files, each given with its SHA-256, since Bazel writes there."""
    for sha256, file in files:
        link = cached_file(repository_cache, sha256)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(file)


@contextmanager
def for_bazel(bundle: Bundle, scratch: Path, bazel_version: str) -> Iterator[BazelDownloads]:
    """Serve the bundle to Bazel while the block runs, and yield the flags and variables that point Bazel at it.

    A cache cannot answer for a download that has no checksum, so every address leads to a server on loopback.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    link_into_cache(((entry.sha256, bundle.folder / entry.path) for entry in bundle.entries(BAZEL)), scratch)
    flags = [f"--repository_cache={scratch}"]
    flags += [
        f"--override_repository={Path(clone.path).stem}={_unpacked(bundle, clone)}" for clone in bundle.entries(CLONES)
    ]
    with _Server(bundle) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        if within(bazel_version, DOWNLOADER_CONFIG_FROM):
            (scratch / "downloader.cfg").write_text(f"rewrite (.*) {address}/$1\n")
            flags.append(f"--experimental_downloader_config={scratch / 'downloader.cfg'}")
        # An older Bazel, and a program that a repository rule runs, meet the same server as their proxy.
        proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), address) | {"no_proxy": "127.0.0.1"}
        env = proxies | {name.upper(): value for name, value in proxies.items()}
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield BazelDownloads(flags=flags, env=env, missed=server.missed)
        finally:
            server.shutdown()


def _unpacked(bundle: Bundle, clone: BundleFile) -> Path:
    folder = cache_dir() / "clones" / clone.sha256[:16]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        unfinished = tempfile.mkdtemp(dir=folder.parent)
        subprocess.run(["tar", "-xf", bundle.folder / clone.path, "-C", unfinished], check=True)
        os.rename(unfinished, folder)
    return folder


def _without_scheme(url: str) -> str:
    """Return a URL without its scheme and its secrets, so that it can be compared with the manifest's."""
    rest = url.removeprefix("/").removeprefix("https://").removeprefix("http://")
    return without_secrets(f"https://{rest}").removeprefix("https://")


class _Server(ThreadingHTTPServer):
    def __init__(self, bundle: Bundle) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        entries = bundle.entries(BAZEL)
        self.files = {_without_scheme(url): bundle.folder / entry.path for entry in entries for url in entry.urls}
        self.missed: list[str] = []


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        if not (file := self.server.files.get(_without_scheme(self.path))):
            return self.do_CONNECT()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(file.stat().st_size))
        self.end_headers()
        with file.open("rb") as content:
            return shutil.copyfileobj(content, self.wfile)

    def do_CONNECT(self) -> None:
        self.server.missed.append(_without_scheme(self.path))
        self.send_error(HTTPStatus.NOT_FOUND, "Not in the bundle")

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since Bazel reports its own downloads."""
