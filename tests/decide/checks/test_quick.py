"""Each check fires on its trouble, is cured by its fix, and is quiet without it."""

import json
from dataclasses import replace

import pytest

from tests.decide.checks import troubles as t
from tests.support.corpus import CORPUS
from tests.support.machines import fact, planned, workstation
from tests.support.trees import tensorflow_tree
from tfwizard.machine import facts as f

#: What only a compiler can show. test_trials.py has these.
TRIED = {"cxx-headers-missing", "glibcxx-not-found"}


def alarms(*arguments):
    return [finding for finding in planned(*arguments).findings if finding.severity != "info"]


def cure_of(finding):
    if not finding.fix:
        return None
    # These machines may use only what is installed, so a package needs that answer changed.
    return "package" if finding.fix.get("tools.source") == "auto" else "answer"


@pytest.mark.parametrize("trouble", t.TROUBLES, ids=lambda trouble: trouble.code)
def test_it_fires_and_its_fix_cures_it(tree, trouble):
    path, machine = tree(trouble.release), trouble.machine
    before = alarms(path, machine, trouble.answers)
    finding = next(one for one in before if (one.code, one.severity) == (trouble.code, trouble.severity))
    assert finding.remedy and "None" not in finding.message + finding.remedy
    assert cure_of(finding) == trouble.cure
    if finding.fix:
        after = alarms(path, machine, trouble.answers | finding.fix)
        assert trouble.code not in {one.code for one in after}
        assert {one.code for one in after if one.severity == "error"} <= {one.code for one in before}


@pytest.mark.parametrize("release", ["2.5", "2.9", "2.15", "2.19", "2.21"])
@pytest.mark.parametrize("platform", ["cuda", "none"])
def test_all_are_quiet_on_a_healthy_machine(tree, release, platform):
    assert alarms(tree(release), workstation(), {"gpu.platform": platform}) == []


@pytest.mark.corpus
def test_every_preventable_kind_has_a_check():
    failures = json.loads((CORPUS / "failures.json").read_text())
    kinds = {one["kind"] for one in failures if not one["preventable"].startswith("no")}
    # Only Bazel's own downloads can show these two, so the fetch step comes before the build.
    unforeseen = {"download-tls-untrusted", "download-unreachable"}
    assert kinds - TRIED - {trouble.code for trouble in t.TROUBLES} == unforeseen
    assert not any(one["preventable"].startswith("yes") for one in failures if one["kind"] in unforeseen)


@pytest.mark.parametrize(
    ("release", "answers", "changes"),
    [
        pytest.param("2.9", {}, {"cudnn": t.cudnn(dangling=("/x/libcudnn.so.7",))}, id="an older cuDNN's link"),
        pytest.param("2.21", t.CPU, {"nvidia_gpus": fact(t.CARD), "driver": fact()}, id="no driver, CPU build"),
        pytest.param(
            "2.21",
            t.KNOWN,
            {"nvidia_gpus": fact(), "driver": t.driver("", running_kernel="6.2", **t.KERNELS)},
            id="an old module, and no card",
        ),
        pytest.param("2.15", {}, {"programs": f.Fact(error="hung")}, id="programs unknown"),
        pytest.param("2.15", {"bazel.targets": "//x:y"}, {"programs": t.without("patchelf")}, id="no wheel"),
        pytest.param("2.21", {"bazel.flags": "--copt=-g0"}, {}, id="no debug information"),
        pytest.param("2.21", {"gpu.capabilities": "8.0"}, {}, id="an earlier minor"),
        pytest.param(
            "2.9",
            {"python.path": "/venv/bin/python"},
            t.venv(**t.PACKAGES | {"wheel": ""}),
            id="metadata without a version",
        ),
        pytest.param(
            "2.21",
            {"install.enabled": False},
            {"pip_python": "/opt/py/bin/python3.9", "pythons": fact(t.python(prefix="/opt/py"))},
            id="a linked python3",
        ),
    ],
)
def test_near_misses_are_no_alarm(tree, release, answers, changes):
    assert alarms(tree(release), workstation(**changes), answers) == []


def test_a_cure_in_the_checkouts_rc_file_counts(tmp_path):
    path = tensorflow_tree(tmp_path, "2.15")
    (path / ".bazelrc.user").write_text("build --linkopt=-Wl,--undefined-version\n")
    found = alarms(path, workstation(**t.compiler("clang", "17.0.4", own_lld=True)), t.BARE_CC)
    assert "lld-undefined-version" not in {one.code for one in found}


def test_native_from_an_rc_file_must_not_reach_a_cache(tmp_path):
    path, answers = tensorflow_tree(tmp_path), {"bazel.disk_cache": "/cache"}
    assert alarms(path, workstation(), answers) == []
    (path / ".bazelrc.user").write_text("build --host_copt=-march=native\n")
    assert [one.code for one in alarms(path, workstation(), answers)] == ["native-in-shared-cache"]


def test_a_display_card_beside_the_one_that_computes_only_warns(tree):
    machine = workstation(nvidia_gpus=fact(f.Gpu("Quadro P400", "6.1"), f.Gpu("H200", "9.0")))
    assert [one.severity for one in alarms(tree("2.21"), machine, {"gpu.capabilities": "9.0"})] == ["warning"]


@pytest.mark.parametrize(
    ("family", "command", "packages"),
    [
        ("ubuntu", "apt install", ["patchelf", "python3.9-dev", "g++", "cuda-toolkit-11-2", "libcudnn8-dev"]),
        ("fedora", "dnf install", ["patchelf", "python3-devel", "gcc-c++", "cuda-toolkit-11-2", "libcudnn8-devel"]),
        ("arch", "pacman -S", ["patchelf", "python", "gcc", "cuda", "cudnn"]),
    ],
)
def test_remedies_give_this_distributions_install_line(tree, family, command, packages):
    bare = workstation(cuda=fact(), cudnn=fact(), compilers=fact(), pythons=fact(t.python(has_headers=False)))
    bare = replace(bare, host=t.host(families=(family,)), programs=t.without("patchelf"))
    remedies = " ".join(one.remedy for release in ("2.9", "2.15") for one in alarms(tree(release), bare))
    assert [name for name in packages if f"`sudo {command} {name}`" not in remedies] == []


@pytest.mark.parametrize("release", ["2.15", "2.21"])
def test_a_checkout_that_does_not_give_its_version_is_planned_with_a_warning(tmp_path, release):
    for file in [*tensorflow_tree(tmp_path, release).rglob("*version.*")]:
        file.unlink()
    assert [finding.code for finding in alarms(tmp_path, workstation(), t.CPU)] == ["release-unknown"]


def test_a_checkout_that_bazel_or_configure_cannot_use(tmp_path):
    tree = tensorflow_tree(tmp_path / "café")
    machine = workstation(**t.plus("disks", f.Disk(str(tree), 800, "ext4", writable=False)))
    assert {finding.code for finding in alarms(tree, machine)} == {"path-not-ascii", "output-unusable"}
