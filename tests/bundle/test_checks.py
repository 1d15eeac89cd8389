"""What `check` says of a bundle, and the answers that a bundle supplies."""

import json
import platform

import pytest

import tfwizard
from tests.support import commands
from tests.support.mirror import sha256
from tfwizard.workflow.asked import gather
from tfwizard.workflow.demo import copy_sample

COMMIT = "a" * 40
FILES = {"source.pack": b"pack", "bazel/00/eigen.tar.gz": b"eigen", "wheels/six-1.0-py3-none-any.whl": b"six"}


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "bundle"
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    made_for = {"gpu.platform": ["none"], "bazel.targets": ["//:wheel"], "bazel.source": ["conda-forge"]}
    made_for |= {"package.product": ["wheel"], "python.versions": [f"3.{minor}" for minor in range(8, 16)]}
    manifest = {
        "format": 1,
        "source": {"commit": COMMIT, "refs": ["v1", COMMIT], "title": "Sample (not TensorFlow)"},
        "architecture": platform.machine(),
        "request": "",
        "made_for": made_for,
        "defaults": {"bazel.source": "conda-forge"},
        "requirements": {},
        "left_out": [],
        "files": [
            {"path": name, "origin": "", "sha256": sha256(content), "size": len(content)}
            for name, content in FILES.items()
        ],
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def check(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("tfwizard.prove.trials._TRIALS", (lambda build: (),))
    sample = copy_sample(tmp_path / "sample")

    def check(settings=None, source=sample):
        own = {"downloads.bundle": str(bundle), "gpu.platform": "none", "install.enabled": False} | (settings or {})
        return [finding for finding in tfwizard.check(None, source=source, settings=own) if "bundle" in finding.code]

    return check


def test_a_whole_bundle_with_its_own_answers_has_no_finding(check):
    assert check() == []


def test_every_damaged_or_missing_file_is_named(bundle, check):
    (bundle / "source.pack").unlink()
    (bundle / "bazel/00/eigen.tar.gz").write_bytes(b"EIGEN")
    (bundle / "wheels/six-1.0-py3-none-any.whl").write_bytes(b"s")
    (finding,) = check()
    assert (finding.code, finding.severity) == ("bundle-damaged", "error")
    assert "source.pack is missing" in finding.message
    assert finding.evidence.splitlines() == [
        "bazel/00/eigen.tar.gz does not match its SHA-256",
        "wheels/six-1.0-py3-none-any.whl has 1 bytes in place of 3",
    ]


@pytest.mark.parametrize("text", [None, "", "[]", '{"format": 1}', "{\0"])
def test_a_missing_or_damaged_manifest_is_named(bundle, check, text):
    (bundle / "manifest.json").unlink()
    if text is not None:
        (bundle / "manifest.json").write_text(text)
    (finding,) = check()
    assert finding.code == "bundle-damaged" and "manifest.json" in finding.message


@pytest.mark.parametrize(
    ("key", "value", "severity", "fix"),
    [
        ("gpu.platform", "cuda", "error", {"gpu.platform": "none"}),
        ("bazel.targets", "//:other", "error", {"bazel.targets": ("//:wheel",)}),
        ("install.enabled", True, "error", {"install.enabled": False}),
        ("bazel.flags", "--copt=-g", "warning", {}),
    ],
)
def test_an_answer_that_the_bundle_was_not_made_for_is_named(check, key, value, severity, fix):
    (finding,) = (finding for finding in check({key: value}) if finding.key == key)
    assert (finding.code, finding.severity, finding.fix) == ("bundle-mismatch", severity, fix)
    assert key in finding.message


def test_before_the_clone_another_release_is_named_and_guesses_are_not_held_against_the_bundle(check, tmp_path):
    assert check(source=tmp_path / "new") == []
    (finding,) = check({"source.ref": "v2.16.1"}, source=tmp_path / "new")
    assert (finding.key, finding.fix) == ("source.ref", {"source.ref": "v1"})


def test_with_a_bundle_no_password_is_needed_and_its_choices_are_the_defaults(bundle, tmp_path):
    settings = {"source.url": "https://me:${TOKEN}@localhost/fork", "env.HTTPS_PROXY": "http://me:${WORD}@localhost"}
    answers = gather(
        None, tmp_path / "new", settings | {"downloads.bundle": str(bundle), "bazel.source": "auto"}
    ).answers
    assert (answers.source.url, answers.env) == ("https://localhost/fork", {})
    assert (answers.source.ref, answers.bazel.source) == ("v1", "conda-forge")


def test_nothing_is_called_a_download_and_a_script_says_that_it_cannot_use_the_bundle(bundle, tmp_path):
    options = ["--source", copy_sample(tmp_path / "sample"), "--set", f"downloads.bundle={bundle}"]
    shown = commands.tfwizard("plan", *options).stdout
    assert "out of the bundle" in shown and "a download of" not in shown
    assert "cannot use downloads.bundle" in commands.tfwizard("plan", "--script", *options).stderr
