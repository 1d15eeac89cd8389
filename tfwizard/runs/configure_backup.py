"""The files that configure may touch, kept in the run directory so that even a killed worker loses none.

`backup.json` holds them as they were. `backup.seen` has a hash of each state that they took while configure ran.
A file in any other state was changed by someone else, and is not restored.
"""

import base64
import contextlib
import hashlib
import json
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from tfwizard.codes import Code
from tfwizard.findings import Finding, has_errors
from tfwizard.results import rescue
from tfwizard.runs import store
from tfwizard.runs.run import Run
from tfwizard.system import as_user_error, read_optional, write_atomic

#: `link` if it is a symbolic link, and `content` in base64 and `mode` if it leads to a file. Empty if it is absent.
Snapshot = dict[str, Any]

_FILE = "backup.json"
_SEEN_FILE = "backup.seen"
_WATCH_SECONDS = 0.01


def _snapshot(path: Path) -> Snapshot:
    saved: Snapshot = {"link": os.readlink(path)} if path.is_symlink() else {}
    if path.is_file():
        saved |= {"content": base64.b64encode(path.read_bytes()).decode(), "mode": path.stat().st_mode & 0o777}
    return saved


def _content(snapshot: Snapshot) -> bytes:
    return base64.b64decode(snapshot.get("content", ""))


def _hash(path: Path, snapshot: Snapshot) -> str:
    return hashlib.sha256(json.dumps([str(path), snapshot], sort_keys=True).encode()).hexdigest()


def _change_time(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


class Backup:
    def __init__(self, run: Run, files: dict[Path, Snapshot], seen: Iterable[str] = ()) -> None:
        self.run = run
        self.files = files
        self.seen = set(seen)
        #: The files that changed while the script waited for a person, so not by the script.
        self._edited: set[Path] = set()
        self._times = {path: _change_time(path) for path in files}
        self._looking = threading.RLock()

    @classmethod
    def save(cls, run: Run, paths: Iterable[Path]) -> Self:
        files = {path: _snapshot(path) for path in paths}
        write_atomic(run.path / _SEEN_FILE, "", 0o600)
        write_atomic(run.path / _FILE, json.dumps({str(path): saved for path, saved in files.items()}), 0o600)
        return cls(run, files)

    def note_changes(self) -> None:
        with self._looking:
            for path in self.files.keys() - self._edited:
                if (now := _change_time(path)) == self._times[path]:
                    continue
                # What cannot be noted counts as someone else's, which loses nothing.
                with contextlib.suppress(OSError):
                    state = _hash(path, _snapshot(path))
                    self._times[path] = now
                    self.seen.add(state)
                    with (self.run.path / _SEEN_FILE).open("a") as file:
                        file.write(state + "\n")

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Note each change at once, because the worker may be killed at any moment."""
        finished = threading.Event()

        def watch() -> None:
            while not finished.wait(_WATCH_SECONDS):
                self.note_changes()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
            self.note_changes()

    @contextlib.contextmanager
    def script_waiting(self) -> Iterator[None]:
        with self._looking:
            self.note_changes()
            try:
                yield
            finally:
                self._edited |= {path for path in self.files if _change_time(path) != self._times[path]}

    def accept(self) -> list[Finding]:
        """Keep configure's changes, and save a copy of any content that it replaced and tfwizard had not written."""
        findings = []
        for path, saved in self.files.items():
            now = _snapshot(path)
            was_replaced = _content(saved) not in _content(now)
            if was_replaced:
                findings += rescue.keep_unless_own(path, _content(saved), "before-configure")
            if "content" in now and (was_replaced or not saved):
                rescue.mark_own(path)
        discard(self.run)
        return findings

    def restore(self) -> list[Finding]:
        """Restore each file that nobody has changed since configure did. If that fails, keep the backup."""
        findings = []
        for path, saved in self.files.items():
            try:
                findings += self._restore_file(path, saved)
            except OSError as error:
                message = f"{path} could not be put back as it was before configure. {as_user_error(error).message}"
                remedy = f"It is still in {self.run.path / _FILE}. Fix that, then run `tfwizard cancel {self.run.id}`."
                findings.append(Code.RESTORE_FAILED.error(message, remedy))
        if not has_errors(findings):
            discard(self.run)
        return findings

    def _restore_file(self, path: Path, saved: Snapshot) -> list[Finding]:
        now = _snapshot(path)
        if now == saved:
            return []
        holds_nothing = not _content(now) and now.get("link") in (None, saved.get("link"))
        is_ours = holds_nothing or _hash(path, now) in self.seen
        if not (is_ours and os.path.isdir(self.run.request.source)):
            return [self._leave(path, saved)]
        findings = []
        if _content(now) and _content(now) != _content(saved):
            # Someone may have edited it while the script ran. A full disk must not stop the restore, though.
            with contextlib.suppress(OSError):
                copy = rescue.keep_bytes(path, _content(now), "unfinished-configure")
                message = f"{path} is back as it was. What the unfinished configure left there is kept as {copy}."
                findings.append(Code.FILE_COPY_KEPT.info(message))
        if now.get("link") != saved.get("link") or not saved:
            path.unlink(missing_ok=True)
            if "link" in saved:
                path.symlink_to(saved["link"])
                if _content(_snapshot(path)):
                    # The link's target was out of the script's reach from then on.
                    return findings
        if "content" in saved:
            write_atomic(path, _content(saved), saved["mode"])
            path.chmod(saved["mode"])
        return findings

    def _leave(self, path: Path, saved: Snapshot) -> Finding:
        message = f"{path} is not as the unfinished configure of the run {self.run.id} left it, so it was not restored."
        if content := _content(saved):
            message += f" The version from before that run is kept as {rescue.keep_bytes(path, content, self.run.id)}."
        return Code.FILE_NOT_RESTORED.warning(message, "Look at it before you build by hand.")


def is_pending(run: Run) -> bool:
    return (run.path / _FILE).exists()


def discard(run: Run) -> None:
    (run.path / _FILE).unlink(missing_ok=True)
    (run.path / _SEEN_FILE).unlink(missing_ok=True)


def restore(run: Run) -> list[Finding]:
    """Undo the run's unfinished configure, if it has one. The caller holds the checkout's lock."""
    if not is_pending(run):
        return []
    try:
        files = {Path(name): dict(saved) for name, saved in json.loads((run.path / _FILE).read_bytes()).items()}
        if any(_content(saved) and not isinstance(saved["mode"], int) for saved in files.values()):
            raise ValueError
    except (ValueError, TypeError, AttributeError, KeyError):
        message = f"The backup of the run {run.id} is damaged, so its unfinished configure cannot be undone."
        if (run.path / _FILE).stat().st_size:
            message += f" What is left of it is kept as {rescue.keep_copy(run.path / _FILE, run.id)}."
        discard(run)
        return [Code.BACKUP_DAMAGED.warning(message, "A resume or a replay configures the checkout again.")]
    return Backup(run, files, read_optional(run.path / _SEEN_FILE).split()).restore()


def restore_checkout(source: Path) -> list[Finding]:
    """Undo every unfinished configure in a checkout, the latest first. The caller holds the checkout's lock."""
    checkout = source.resolve()
    runs = [run for run in store.all_runs() if is_pending(run) and Path(run.request.source).resolve() == checkout]
    return [finding for run in runs for finding in restore(run)]
