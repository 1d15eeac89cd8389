"""Saving keeps what the user wrote, and writes what another machine can read."""

import pytest

from tfwizard.answers import files
from tfwizard.answers.validate import build, changed

LISTS = """[gpu]
capabilities = [  # the lab
  75,  # T4
  "sm_86",  # 3090
]  # all of them
[bazel]
flags = [
    # Loud
    "--verbose_failures",  # ticket 123
    "-c dbg",  # for gdb
    "--jobs=4",  # memory
    # "--keep_going",
]
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.toml"


def resave(path, content, changes):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    answers = changed(files.load(path), changes)
    files.save(answers, path)
    assert files.load(path) == answers
    return path.read_bytes()


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"gpu.capabilities": "7.5 8.6 9.0"}, "# 3090\n", '# 3090\n  "9.0",\n'),
        ({"gpu.capabilities": "8.6"}, "75,  # T4", "# T4"),
        ({"bazel.flags": "--verbose_failures -c dbg --jobs=8"}, "--jobs=4", "--jobs=8"),
        ({"bazel.flags": "--verbose_failures -s -c dbg --jobs=4"}, "123\n", '123\n    "-s",\n'),
        ({"bazel.flags": "--verbose_failures -c dbg"}, '"--jobs=4",  #', "#"),
    ],
)
def test_a_changed_list_keeps_its_comments_and_spelling(path, changes, old, new):
    assert resave(path, LISTS, changes).decode() == LISTS.replace(old, new)


def test_a_comment_moves_with_its_item(path):
    saved = resave(path, LISTS, {"bazel.flags": "--jobs=4 --verbose_failures -c dbg"}).decode()
    assert '"--jobs=4",  # memory\n    # Loud\n    "--verbose_failures",  # ticket 123\n' in saved


@pytest.mark.parametrize(("comment", "encoding"), [("Сборка Ѓ", "cp1251"), ("ビルド", "shift_jis"), ("café", "cp1252")])
def test_comments_keep_their_bytes(path, comment, encoding):
    before = f"# {comment}\n[bazel]\njobs = 4  # {comment}\nflags = [\n  '-s',  # {comment}\n]\n".encode(encoding)
    saved = resave(path, before, {"bazel.jobs": 8, "bazel.flags": "-s -k", "install.venv": "/srv/josé"})
    assert saved.count(comment.encode(encoding)) == 3


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_file_from_windows_keeps_its_comments_and_values(path, encoding):
    before = "# mine\r\n[install]\r\nvenv = “/srv/café”\r\n".encode(encoding)
    assert resave(path, before, {"bazel.jobs": 8}).startswith(b"# mine\r\n")


def test_paths_are_saved_from_the_file_or_from_home(path, tmp_path, private_home):
    patches = [f"{tmp_path}/fixes/a.patch", f"{private_home}/b.patch", "/srv/c.patch"]
    answers = build({"source.path": f"{tmp_path}/tf", "source.patches": patches})
    files.save(answers, path)
    assert 'path = "tf"\npatches = ["fixes/a.patch", "~/b.patch", "/srv/c.patch"]' in path.read_text()
    files.save(answers, tmp_path / "other/b.toml", like=path)
    assert files.load(path) == files.load(tmp_path / "other/b.toml") == answers
    files.save(build({"source.path": "~/src/tf"}), private_home / "a.toml")
    assert 'path = "~/src/tf"' in (private_home / "a.toml").read_text()


WITH_SECRET = """[env]
PROXY_PASS = 'hunter2'  # mine
# OLD_PASS = "hunter3"
[bazel]
flags = [
  "--repo_env=GITHUB_TOKEN=hunter4",  # for the fork
  # "--repo_env=GITHUB_TOKEN=hunter5",
]
"""


def test_a_plain_secret_stays_on_its_own_line(path):
    saved = resave(path, WITH_SECRET, {"bazel.flags": "--repo_env=GITHUB_TOKEN=hunter4 -s"})
    assert saved.decode() == WITH_SECRET.replace("fork\n", 'fork\n  "-s",\n')


@pytest.mark.parametrize("existing", ["", "[bazel]\njobs = 2\n"])
def test_a_plain_secret_is_never_copied(path, tmp_path, existing):
    path.write_text(WITH_SECRET)
    copy = tmp_path / "copy.toml"
    if existing:
        copy.write_text(existing)
    assert files.save(files.load(path), copy, like=path) == ["bazel.flags", "env.PROXY_PASS"]
    assert "hunter" not in copy.read_text()
    assert files.load(copy).env == {"PROXY_PASS": "${TFWIZARD_SECRET_2}"}
    assert existing or "# for the fork" in copy.read_text()
