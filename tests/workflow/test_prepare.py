"""An installed compiler that fails its trial."""

import pytest

from tests.support.commands import program
from tests.support.machines import fact, planned, workstation
from tfwizard.machine.facts import Compiler
from tfwizard.workflow.demo import SAMPLE
from tfwizard.workflow.prepare import with_trials


def tried(tmp_path, kind, complaint, answers):
    body = f"""[ "$1" = -v ] && echo "Selected GCC installation: /usr/lib/gcc/x86_64-linux-gnu/15" && exit
        echo "{complaint}" >&2; exit 1"""
    compiler = Compiler(str(program(tmp_path / kind, body)), kind, "12.2.0" if kind == "gcc" else "18.1.8")
    named = {key: value or compiler.path for key, value in answers.items()}
    return with_trials(planned(SAMPLE, workstation(compilers=fact(compiler)), {"gpu.platform": "none"} | named))


def test_it_is_replaced_and_the_reason_is_given(tmp_path):
    decision = tried(tmp_path, "gcc", "cannot execute cc1plus: No such file", {"tools.source": "auto"})
    assert decision.build.toolchain.compiler.origin == "supplied"
    assert not [finding for finding in decision.findings if finding.severity == "error"]
    assert any("cannot compile C++ here. A supplied tool" in finding.message for finding in decision.findings)


@pytest.mark.parametrize("answers", [{"tools.source": "installed"}, {"tools.source": "auto", "compiler.path": None}])
def test_one_that_was_chosen_stays_and_gets_a_fix(tmp_path, answers):
    decision = tried(tmp_path, "clang", "bits/stl_pair.h:9: error: no template named x", answers)
    (error,) = [finding for finding in decision.findings if finding.severity == "error"]
    assert decision.build.toolchain.compiler.origin == "installed"
    assert "library of gcc 15" in error.message
    assert "sudo" not in error.remedy
    assert "/tfwizard/tools/" in error.fix["compiler.path"]
