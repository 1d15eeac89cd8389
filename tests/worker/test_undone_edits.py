"""Real Bazel hashes a file once, so it takes what it compiled from a passing edit for up to date."""

import pytest

from tests.support.commands import tfwizard, wait_for
from tests.support.project import Gate, project_in

pytestmark = pytest.mark.full
MEANT = 'const char* word = "meant";\n'


def waiting(project, name, srcs=()):
    folder = project.root / name
    folder.mkdir()
    wait = f"echo $$$$ >> {folder}/waiting; until [ -e {folder}/open ]; do sleep 0.1; done"
    return Gate(project.rule(wait, srcs), folder)


@pytest.mark.parametrize("undone", ["during the build", "before the resume"])
def test_nothing_that_was_made_from_an_undone_edit_is_kept(tmp_path, undone):
    with project_in(tmp_path) as project:
        header = project.path / "word.h"
        header.write_text(MEANT)
        (project.path / "word.cc").write_text('#include "word.h"\n')
        (project.path / "other.cc").write_text("int other;\n")
        first = waiting(project, "first")
        with (project.path / "BUILD").open("a") as file:
            file.write(
                f'genrule(name = "late", srcs = ["{first.target}", "word.h"], outs = ["late.h"], '
                'cmd = "cat $(SRCS) > $@")\n'
                'cc_library(name = "word", srcs = ["word.cc", "other.cc", "word.h", "late.h"], linkstatic = True)\n'
            )
        second = waiting(project, "second", ["//:word"])
        run = project.start(second.target, f"--set=bazel.disk_cache={tmp_path}/cache", "--until=build")
        first.reached()
        header.write_text(MEANT.replace("meant", "experiment"))
        first.open()
        second.reached()
        other = next(project.output_base.glob("execroot/*/bazel-out/*/bin/_objs/word/other*.o"))
        compiled = other.stat().st_mtime_ns
        if undone == "during the build":
            header.write_text(MEANT)
        second.open()
        wait_for(lambda: not run.alive)
        if undone == "before the resume":
            assert [finding.code for finding in run.state().failure] == ["checkout-changed"]
            header.write_text(MEANT)
            assert tfwizard("resume").returncode == 0
        assert run.state().status == "succeeded"
        for name in ("late.h", "libword.a"):
            made = (project.path / "bazel-bin" / name).read_bytes()
            assert (b"meant" in made, b"experiment" in made) == (True, False), name
        assert other.stat().st_mtime_ns == compiled
