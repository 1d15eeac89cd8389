"""Whatever a user does in a seeded order, nothing of theirs is lost and each record describes the code in its wheel.

They replay, kill, resume, fix, bundle, prune and undo.
Before and during builds they edit, add files, stash, commit and switch branches.
"""

import base64
import contextlib
import itertools
import json
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.commands import tfwizard, wait_for
from tests.support.repositories import git
from tests.support.stand_in import StandIn, built_with, code_in, installed_in, resumed, sha256
from tfwizard.bundle.making.source import commit_of
from tfwizard.checkout import identity
from tfwizard.results import rescue
from tfwizard.runs import events, store
from tfwizard.runs.pruning import prune
from tfwizard.workflow.start import cancel

STEPS = ("source", "check", "tools", "configure", "fetch", "rehearse", "build", "package", "install", "verify")
PATCH = "--- /dev/null\n+++ b/{word}.cc\n@@ -0,0 +1 @@\n+// code {word}\n"
CHANGES = ("edit_code", "add_file", "stash", "unstash", "commit", "switch")
#: A named venv that was cut off and then written to is refused, and a pruned wheel cannot be installed.
#: The user may have changed the source under a run, or committed its patch.
FAIR_ENDS = {"venv-unavailable", "result-missing", "checkout-changed", "patch-already-applied"}


def words_in(text):
    return set(re.findall(r"// code (\S+)", text))


class History:
    """Does what a user might, and remembers what must survive it."""

    def __init__(self, root, seed):
        self.project, self.root, self.random = StandIn(root), root, random.Random(seed)
        self.numbers = itertools.count(1)
        #: The lines that the user wrote, and the file that must still hold each, unless it may be rescued instead.
        self.written = {}
        self.flags, self.finished = {}, {}
        #: The words of the user's code, and the code that each source was seen to have.
        self.words = set()
        self.code_of = {}

    def options(self):
        number = next(self.numbers)
        flags, places = f"-DBUILD_{number}_", {}
        if self.random.random() < 0.5:
            places = {"output": self.root / "out", "venv": self.root / "venv"}
        # A new patch gives the source step something to do.
        patch = self.root / f"{number}.patch"
        patch.write_text(PATCH.format(word=f"patch-{number}"))
        return {"flags": flags, "more": {"source.patches": [str(patch)]}, **places}

    def replay(self, kill_in=None):
        options = self.options()
        run = self.project.start(**options)
        self.flags[run.id] = options["flags"]
        if kill_in:
            self.kill(run, kill_in)
        else:
            self.finish(run)

    def change_during_build(self, change):
        options = self.options()
        with self.project.compiling(**options) as run:
            self.flags[run.id] = options["flags"]
            self.note_source()
            getattr(self, change)()
        self.finish(run)

    def fix(self):
        """Answers that would switch the checkout off the user's work stop, and their fix builds that work."""
        self.edit_code()
        self.commit()
        head = self.git("rev-parse", "HEAD")
        stopped = self.project.start("-DFIXED_", more={"source.ref": "v1.0"})
        assert stopped.wait() == 3
        assert tfwizard("resume", "--fix", "--no-save", stopped.id).returncode == 0
        self.flags[store.find().id] = "-DFIXED_"
        assert self.git("rev-parse", "HEAD") == head
        self.note_source()

    def bundle(self):
        made = commit_of(self.project.path, self.root / "snapshot.git")
        bundled = words_in(git(made.repository, "grep", "-h", "", made.id, "--", "*.cc"))
        assert bundled == (self.code_now() & self.words) | self.committed("HEAD")

    def git(self, *arguments):
        return git(self.project.path, *arguments)

    def code_now(self):
        return words_in("".join(path.read_text() for path in self.project.path.glob("*.cc")))

    def committed(self, commit):
        return words_in(self.git("grep", "-h", "", commit, "--", "*.cc"))

    def note_source(self):
        source = identity.identify(self.project.path)
        code = self.code_now() & self.words
        assert self.code_of.setdefault((source.commit, source.local_changes), code) == code

    def edit_code(self, name="cpu.cc"):
        word = f"mine-{next(self.numbers)}"
        self.project.add_code(word, name)
        self.words.add(word)

    def add_file(self):
        self.edit_code(f"op_{next(self.numbers)}.cc")

    def stash(self):
        self.edit_code()
        self.git("stash")

    def unstash(self):
        self.git("commit", "--all", "--allow-empty", "--message=mine")
        try:
            self.git("stash", "apply")
        except subprocess.CalledProcessError:
            # Nothing is stashed, or it conflicts. The stash still has it.
            self.git("reset", "--hard")

    def commit(self):
        self.git("add", self.random.choice(["--all", "--update"]))
        self.git("commit", "--allow-empty", "--message=mine")

    def switch(self):
        self.edit_code()
        self.git("commit", "--all", "--message=mine")
        self.git("switch", "--create", f"work-{next(self.numbers)}", self.random.choice(["v1.0", "HEAD~"]))

    def kill(self, run, step):
        while run.alive:
            seen = events.read(run.events_path)[0]
            if any(event.get("step") == step for event in seen):
                time.sleep(self.random.choice([0, 0, 0.01, 0.1]))
                with contextlib.suppress(ProcessLookupError):
                    os.kill(seen[0]["pid"], signal.SIGKILL)
                break
            time.sleep(0.002)
        wait_for(lambda: not run.alive)

    def finish(self, run):
        code = run.wait()
        codes = {finding.code for finding in run.state().failure}
        assert code == 0 or codes <= FAIR_ENDS, run.log_path.read_text()[-2000:]

    def edit(self):
        names = (".bazelrc", "WORKSPACE", ".tf_configure.bazelrc")
        folders = [*self.root.glob("out"), *self.root.glob("venv"), *rescue.rescued_dir().parent.glob("[bv]*/*")]
        paths = [*(self.project.path / name for name in names), *(folder / "notes.txt" for folder in folders)]
        for path in self.random.sample(paths, 3):
            line = f"# the user's line {next(self.numbers)}."
            with path.open("a") as file:
                file.write(f"\n{line}\n")
            self.written[line] = path

    def unfinished(self):
        runs = [run for run in store.all_runs() if run.status != "succeeded" and run.id in self.flags]
        return self.random.sample(runs, min(len(runs), 1))

    def resume(self):
        for run in self.unfinished():
            self.finish(resumed(run))

    def cancel(self):
        for run in self.unfinished():
            cancel(run)

    def prune(self):
        with_builds = self.random.random() < 0.3
        gone = prune(self.random.randrange(1, 4), with_builds=with_builds).builds
        if with_builds:
            self.finished = {digest: path for digest, path in self.finished.items() if path not in gone}

    def undo(self):
        assert tfwizard("undo", "--source", self.project.path).returncode == 0

    def check_files(self):
        copies = [file.read_text() for file in rescue.rescued_dir().glob("*/*")]
        for file in store.runs_dir().glob("*/backup.json"):
            copies += [
                base64.b64decode(saved.get("content", "")).decode() for saved in json.loads(file.read_text()).values()
            ]
        stashes = self.git("stash", "list", "--format=%H").split()
        in_git = self.git("log", "--patch", "-m", "--branches", *stashes)
        assert self.words <= self.code_now() | words_in(in_git)
        for line, path in self.written.items():
            in_place = line in in_git or (path.exists() and line in path.read_text())
            assert in_place or (path == self.project.rc and any(line in copy for copy in copies)), (line, path)

    def check_source(self, build):
        record = build.record
        compiled = set(code_in(build.path))
        patched = words_in("".join(Path(path).read_text() for path in build.answers.get("source.patches", ())))
        assert len(patched) == len(record.patches)
        assert compiled - self.words == patched | (self.committed(record.commit) - self.words)
        assert compiled & self.words == self.code_of[record.commit, record.local_changes]
        assert record.local_changes or compiled == self.committed(record.commit) | patched
        assert build.answers["source.ref"] == record.commit

    def check_builds(self):
        kept = {}
        for build in store.all_builds():
            if build.path.exists():
                assert build.record.sha256 == sha256(build.path)
                assert build.answers["compiler.opt_flags"] == self.flags[build.run]
                assert self.flags[build.run] in built_with(build.path)
                self.check_source(build)
                kept[build.record.sha256] = build.path
        assert self.finished.keys() <= kept.keys()
        self.finished = kept
        for run in store.all_runs():
            state = run.state()
            if "wheel" in state.outputs and "wheel" not in state.lost:
                assert self.flags[run.id] in built_with(state.outputs["wheel"]["path"])
            if "venv" in state.outputs and state.status == "succeeded":
                assert self.flags[run.id] in installed_in(self.root / state.outputs["venv"]["path"])


@pytest.mark.full
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_nothing_is_lost_and_every_record_is_true(tmp_path, seed):
    history = History(tmp_path, seed)
    history.note_source()
    moves = [("replay", step) for step in (*STEPS, None, None)]
    moves += [("edit",), ("resume",)] * 5 + [("cancel",), ("prune",), ("bundle",)] * 2 + [("undo",), ("fix",)]
    moves += [(change,) for change in CHANGES] + [("change_during_build", change) for change in CHANGES]
    history.random.shuffle(moves)
    for name, *arguments in moves:
        print(name, *arguments)
        getattr(history, name)(*arguments)
        history.note_source()
        history.check_files()
        history.check_builds()
    assert history.finished
    assert history.written
