"""Link XLA's GPU compiler into the model server: one line in a BUILD file, placed by content."""

import difflib
import re

from tfwizard.checkout.features import SERVERS
from tfwizard.decide.actions import EditFile
from tfwizard.decide.build import Build

BUILD_FILE = f"{SERVERS}/BUILD"
AFTER = '"@org_tensorflow//tensorflow/compiler/jit:xla_cpu_jit",'
#: The comment lets `tfwizard undo` tell this line from one that upstream or the user wrote.
LINE = '"@org_tensorflow//tensorflow/compiler/jit:xla_gpu_jit",  # added by tfwizard'


def edit(build: Build) -> EditFile:
    file = build.tree.path / BUILD_FILE
    text = build.surroundings.text(file)
    before = text.splitlines()
    after = with_line(text, AFTER, LINE).splitlines()
    diff = difflib.unified_diff(before, after, f"a/{BUILD_FILE}", f"b/{BUILD_FILE}", n=2, lineterm="")
    return EditFile(path=str(file), after=AFTER, line=LINE, diff="\n".join(diff))


def with_line(text: str, after: str, line: str) -> str:
    if line in text:
        return text
    anchor = re.compile(rf"^([ \t]*){re.escape(after)}[^\r\n]*(\r?\n)", re.MULTILINE)
    return anchor.sub(lambda found: found[0] + found[1] + line + found[2], text)


def without_line(text: str, line: str) -> str:
    return re.sub(rf"^[ \t]*{re.escape(line)}\r?\n", "", text, flags=re.MULTILINE)
