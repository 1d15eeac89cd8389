"""A folder of downloads, each known by its origin and SHA-256. It can be shared, moved, and used read-only."""

import contextlib
import fcntl
import http.client
import os
import re
import threading
import time
import urllib.error
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self, TypeVar, cast

from rich import filesize

from tfwizard.answers.secrets import without_logins
from tfwizard.codes import Code
from tfwizard.decide.compat.tool_packages import DownloadSite
from tfwizard.errors import CancelledError, TfwizardError, UsageError
from tfwizard.results import hashes
from tfwizard.system import NO_ROOM, cache_dir, read_optional, write_atomic
from tfwizard.tools import network

_LINE = re.compile(rf"({'|'.join(network.MIRROR_VARIABLES)}) ((?:\w[\w.+!-]*/)*\w[\w.+!-]*) ([0-9a-f]{{64}}) (\d+)")
_TRIES = 3
_AT_ONCE = 4
_CHUNK = 1 << 18
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Reporter:
    log: Callable[[str], None]
    #: Given what is being done, the bytes so far, and the bytes in all.
    progress: Callable[[str, int, int], None] = lambda *_: None


@dataclass(frozen=True)
class Download:
    origin: DownloadSite
    #: Under the origin's address or its mirror's, so that a lock holds neither a host nor a login.
    path: str
    sha256: str
    #: 0 if it is not known.
    size: int = 0

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def url(self) -> str:
        return f"{network.base_url(self.origin)}/{self.path}"

    def __str__(self) -> str:
        """Return the download's line in a lock."""
        return f"{self.origin} {self.path} {self.sha256} {self.size}"

    @classmethod
    def parse(cls, line: str) -> Self:
        if not (found := _LINE.fullmatch(line.strip())):
            remedy = "It takes an origin, a path, a SHA-256 and a size. Without a lock, the packages are chosen anew."
            raise UsageError(f"This line of a lock cannot be read: {line[:200]}", remedy)
        return cls(origin=cast(DownloadSite, found[1]), path=found[2], sha256=found[3], size=int(found[4]))


def lock_text(lock: Sequence[str]) -> str:
    """Return a lock's lines as the text of a file."""
    return "".join(f"{line}\n" for line in lock)


def default_folder() -> Path:
    return cache_dir() / "downloads"


class DownloadFolder:
    """A folder that holds each file as `files/SHA256/NAME`, and the list of each tool's files as `locks/ID`."""

    def __init__(self, folder: Path, reporter: Reporter, *, offline: bool = False) -> None:
        """Open a folder of downloads. An `offline` one is never written to, and must hold every file."""
        self.folder = folder
        self.reporter = reporter
        self.offline = offline

    def path(self, download: Download) -> Path:
        return self.folder / "files" / download.sha256 / download.name

    def holds(self, download: Download) -> bool:
        try:
            return hashes.uncached_sha256(self.path(download)) == download.sha256
        except FileNotFoundError:
            return False

    def saved_lock(self, supply_id: str) -> list[str]:
        return read_optional(self.folder / "locks" / supply_id).splitlines()

    def save_lock(self, supply_id: str, lock: Sequence[str]) -> None:
        write_atomic(self.folder / "locks" / supply_id, lock_text(lock))

    def require_network(self, what: str) -> None:
        if self.offline:
            remedy = "Gather it again on a machine that has a network."
            raise TfwizardError(
                f"{self.folder} has no complete copy of {what}.", remedy, code=Code.DOWNLOAD_UNREACHABLE
            )

    def read(self, origin: DownloadSite, path: str) -> bytes:
        """Fetch and return a small index, which gives the hashes of other files and has none itself."""
        self.require_network(path)
        url = f"{network.base_url(origin)}/{path}"
        return _with_retries(origin, url, lambda: network.read_url(url))

    def reach(self, origin: DownloadSite, path: str) -> None:
        """Request a file without reading it, and raise an error with the reason if that fails."""
        url = f"{network.base_url(origin)}/{path}"
        _with_retries(origin, url, lambda: network.open_url(url).close())

    def get(self, downloads: Sequence[Download], what: str) -> None:
        """Download each of these files that is missing or does not match its hash."""
        missing = [download for download in dict.fromkeys(downloads) if not self.holds(download)]
        if not missing:
            return
        self.require_network(missing[0].name)
        total = sum(download.size for download in missing)
        size = f", {filesize.decimal(total)}" if total >= 1e6 else ""
        origins = dict.fromkeys(without_logins(network.base_url(download.origin)) for download in missing)
        self.reporter.log(f"tfwizard: downloading {what}{size}, from {' and '.join(origins)}")
        stop = threading.Event()
        transfers = [_Transfer(download, self.path(download), stop) for download in missing]
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            pending = {pool.submit(transfer.run) for transfer in transfers}
            while pending:
                finished, pending = wait(pending, timeout=0.5, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                done = sum(transfer.done for transfer in transfers)
                total = sum(transfer.size for transfer in transfers)
                self.reporter.progress(f"Downloading {what}", done, max(total, done))
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)


def _with_retries(
    origin: DownloadSite, url: str, attempt: Callable[[], _Result], received: Callable[[], int] = lambda: 0
) -> _Result:
    """Call `attempt`, and retry after a temporary failure. An attempt that made progress does not count."""
    failures = 0
    furthest = received()
    while True:
        try:
            return attempt()
        except network.ERRORS as error:
            names_a_file = getattr(error, "filename", None) and not isinstance(error, urllib.error.URLError)
            if names_a_file or getattr(error, "errno", None) in NO_ROOM:
                # The disk refused, not the network.
                raise
            failures = 0 if received() > furthest else failures + 1
            furthest = max(furthest, received())
            if failures == _TRIES or not network.is_temporary(error):
                raise network.download_error(origin, url, error) from None
            time.sleep(failures / 2)


class _Transfer:
    """The download of one file. What has arrived is kept in a `.part` file, from which the next attempt resumes."""

    def __init__(self, download: Download, target: Path, stop: threading.Event) -> None:
        self.done = 0
        self.size = download.size
        self._download = download
        self._url = download.url
        self._target = target
        self._stop = stop
        self._partial = target.with_name(f"{target.name}.part")

    def run(self) -> None:
        self._target.parent.mkdir(parents=True, exist_ok=True)
        with self._partial.open("a+b", buffering=0) as file:
            self._wait_for_others(file)
            if self._target.exists() and os.path.samestat(os.fstat(file.fileno()), self._target.stat()):
                # Another run has finished it, and renamed the file that is open here.
                self.done = self.size
                return
            resumed = file.seek(0, os.SEEK_END) > 0
            matches = self._complete(file)
            if resumed and not matches:
                # The fault may have been in what an earlier attempt left, so start again from nothing.
                matches = self._complete(file)
            if not matches:
                remedy = "Nothing was kept. Try again, or check the mirror."
                message = f"{without_logins(self._url)} does not match its SHA-256."
                raise TfwizardError(message, remedy, code=Code.DOWNLOAD_CHECKSUM_MISMATCH)
            self._partial.replace(self._target)

    def _wait_for_others(self, file: BinaryIO) -> None:
        while True:
            with contextlib.suppress(BlockingIOError):
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.done = os.fstat(file.fileno()).st_size
            if self._stop.wait(0.1):
                raise CancelledError

    def _complete(self, file: BinaryIO) -> bool:
        """Download the rest of the file, and say whether it matches its hash. Empty it if it does not."""
        _with_retries(self._download.origin, self._url, lambda: self._append(file), lambda: self.done)
        if hashes.uncached_sha256(self._partial) == self._download.sha256:
            return True
        file.truncate(0)
        return False

    def _append(self, file: BinaryIO) -> None:
        self.done = file.seek(0, os.SEEK_END)
        try:
            response = network.open_url(self._url, {"Range": f"bytes={self.done}-"} if self.done else {})
        except urllib.error.HTTPError as error:
            if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            raise
        with response:
            if response.status != http.HTTPStatus.PARTIAL_CONTENT:
                self.done = file.truncate(0)
            promised = self.done + int(response.headers.get("Content-Length", 0))
            self.size = self.size or promised
            while data := response.read(_CHUNK):
                if self._stop.is_set():
                    raise CancelledError
                if self.done + len(data) > (self._download.size or network.LARGEST_OF_UNKNOWN_SIZE):
                    # The hash decides on what has come so far.
                    return
                self._write(file, data)
        if self.done < promised:
            raise ConnectionError("the connection broke off")

    def _write(self, file: BinaryIO, data: bytes) -> None:
        try:
            while data:
                written = file.write(data)
                self.done += written
                data = data[written:]
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._partial)) from None
