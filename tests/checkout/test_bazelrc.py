from pathlib import Path

import pytest

from tests.support.trees import write_files
from tfwizard.checkout import bazelrc
from tfwizard.errors import UsageError
from tfwizard.system import read_optional


def settings(root, text, flags="", env=None):
    return bazelrc.evaluate(
        bazelrc.read([write_files(root, {"rc": text}) / "rc"], root, read_optional), flags.split(), env
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("a  b\tc # d", ["a", "b", "c"]),
        ("""x="a b"'c "d'""", ['x=a bc "d']),
        (r"a\ b '\'' \#", ["a b", "'", "#"]),
        ("'#' a#b", ["#", "a"]),
        ("'open quote", ["open quote"]),
    ],
)
def test_words(line, words):
    assert bazelrc.split_line(line) == words


@pytest.mark.parametrize(
    ("text", "flags", "order"),
    [
        ("build --copt=3\ncommon --copt=2\nalways --copt=1\ntest --copt=0", "--copt 4", "1234"),
        ("build --copt=1 \\\r\n --copt=2\r\n# build --copt=0 \\\nbuild --copt=0", "", "12"),
        ("build:a --copt=2 --config=b --copt=4\nbuild:b --copt=3", "--copt=1 --config a --config=b", "12343"),
        ("build:a --copt=2\ncommon:a --copt=1\nbuild --config=a --copt=3", "", "123"),
        ("build --copt=1 --enable_platform_specific_config --copt=3\nbuild:linux --copt=2", "", "123"),
        ("build --enable_platform_specific_config\nbuild:linux --copt=0", "--noenable_platform_specific_config", ""),
        ("build:a --copt=1 -- //target --copt=0", "--config=a", "1"),
    ],
)
def test_order(tmp_path, text, flags, order):
    assert "".join(option.value for option in settings(tmp_path, text, flags).all("copt")) == order


@pytest.mark.parametrize(
    ("flags", "value"),
    [
        ("", "shell"),
        ("--action_env=V=a", "a"),
        ("--repo_env=V=r --action_env=V=a", "r"),
        ("--repo_env=V=r --repo_env=V=", ""),
        ("--repo_env=V=r --repo_env=V", "shell"),
        ("--action_env=V=a --action_env=V", "a"),
    ],
)
def test_what_repository_rules_see(tmp_path, flags, value):
    assert settings(tmp_path, "", flags, {"V": "shell"}).variable("V").value == value


def test_imports_stand_in_place_and_name_the_origin(tmp_path):
    write_files(tmp_path, {"sub/other": "build:a --copt=2"})
    text = "build:a --copt=1\ntry-import %workspace%/absent\nimport %workspace%/sub/other\nbuild:a --copt=3"
    origins = [option.origin for option in settings(tmp_path, text, "--config=a").options]
    assert origins == ["rc (config a)", "sub/other (config a)", "rc (config a)"]


def test_a_config_for_another_command_is_undefined(tmp_path):
    assert [option.value for option in settings(tmp_path, "test:a --copt=1", "--config=a").undefined] == ["a"]


@pytest.mark.parametrize("text", ["import %workspace%/rc", "build --config=a\nbuild:a --config=b\nbuild:b --config=a"])
def test_loops_are_errors(tmp_path, text):
    with pytest.raises(UsageError, match="itself"):
        settings(tmp_path, text)


@pytest.mark.parametrize(
    ("startup", "names"),
    [
        ("", "bazel.bazelrc own .bazelrc"),
        ("--nosystem_rc --nohome_rc --bazelrc a --bazelrc=/dev/null --bazelrc=b", "own a"),
        ("--ignore_all_rc_files --bazelrc=a", ""),
    ],
)
def test_files_read(startup, names):
    assert [
        path.name for path in bazelrc.files_read(Path("/w"), [Path("/w/own")], startup.split(), Path.home())
    ] == names.split()
