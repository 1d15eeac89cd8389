"""Model folders, request files and options, right and wrong."""

import json

import pytest

from tfwizard.errors import UsageError
from tfwizard.model_server.layout import check_layout
from tfwizard.model_server.rest import read_request


def codes(folder, mounted=False):
    return [finding.code for finding in check_layout(folder, mounted=mounted)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("1/saved_model.pb 1/variables/variables.index README.md", []),
        ("9/notes 10/saved_model.pbtxt", ["model-no-variables"]),
        ("saved_model.pb", ["model-unversioned"]),
        ("v1/saved_model.pb", ["model-version-name"]),
        ("1.0/saved_model.pb", ["model-version-name"]),
        ("resnet/1/saved_model.pb", ["model-parent-folder"]),
        ("1/export/saved_model.pb", ["model-nested"]),
        ("model.keras", ["model-format"]),
        ("1/model.h5", ["model-format"]),
        ("1/saved_model.pb 2/notes", ["model-incomplete"]),
        ("1/saved_model.pb 2", ["model-incomplete"]),
        ("", ["model-missing"]),
    ],
)
def test_layout(tmp_path, files, expected):
    for name in files.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("data")
    assert codes(tmp_path) == expected


@pytest.mark.parametrize("content", ["", "version https://git-lfs.github.com/spec/v1\n"])
def test_graph_that_is_not_there(harness, content):
    (harness.model / "1/saved_model.pb").write_text(content)
    assert codes(harness.model) == ["model-incomplete"]


def test_links_must_stay_inside_a_mounted_folder(harness):
    (harness.model / "2").symlink_to("1")
    assert codes(harness.model, mounted=True) == []
    (harness.model / "3").symlink_to(harness.save(harness.root / "other") / "1")
    assert (codes(harness.model), codes(harness.model, mounted=True)) == ([], ["model-link"])


def test_bad_layout_stops_the_start(harness):
    code, _, findings = harness.prove(model=harness.model / "1")
    assert (code, findings["model-is-version"]["remedy"], harness.trace("pids")) == (3, f"Serve {harness.model}.", [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_request_is_sent_as_utf8(tmp_path, encoding):
    (tmp_path / "r.json").write_bytes('{\r\n"instances": ["café", 1.10]\r\n}\r\n'.encode(encoding))
    assert read_request(tmp_path / "r.json").decode() == '{\n"instances": ["café", 1.10]\n}\n'


@pytest.mark.parametrize(
    "text", ["", "{'inputs': 1}", "[1]", "{}", '{"inputs": 1, "instances": []}', "[" * 5000], ids=len
)
def test_bad_request(tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(UsageError, match="Write one object"):
        read_request(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--binary", "a", "--image", "b"], "only one"),
        (["--binary", "nowhere"], "no program"),
        (["--binary", "half/1/saved_model.pb"], "chmod"),
        (["--image", "--rm"], "not the name of an image"),
        (["--engine", "podman"], "is a binary"),
        (["--host", "127.0.0.1"], "every interface"),
        (["--host", "not an address"], "not an IP address"),
        (["--gpus", "some"], "nvidia-smi"),
        (["--name", "a/b"], "URL"),
        (["--name", ".."], "URL"),
        (["--rest-port", "70000"], "range"),
        (["--print", "--rest-port", "9000", "--grpc-port", "9000"], "share"),
        (["--timeout", "nan"], "range"),
        (["--predict", "absent.json"], "Cannot read"),
    ],
)
def test_bad_option(harness, args, words):
    result = harness.serve("--json", *args, cwd=harness.root)
    assert result.returncode == 2
    assert words in result.stderr
    assert json.loads(result.stdout)["findings"][0]["remedy"]
    assert not harness.trace("pids") + harness.trace("calls")


@pytest.mark.parametrize(("path", "words"), [("absent", "no folder"), ("half/1/saved_model.pb", "is a file")])
def test_model_that_is_no_folder(harness, path, words):
    result = harness.serve(model=harness.root / path)
    assert result.returncode == 2
    assert words in result.stderr
