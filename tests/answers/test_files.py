import pytest

from tfwizard.answers import files
from tfwizard.answers.validate import AnswerError, build, changed
from tfwizard.errors import UsageError

CLEAN = """format = 1
[gpu]
platform = "cuda"
capabilities = ["7.5", "8.6"]
[cuda]
version = "12.10"
tensorrt = true
[python]
path = "/opt/my café/python3"
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.toml"


@pytest.fixture
def load(path):
    def run(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return files.load(path)

    return run


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    assert load(CLEAN.replace("\n", "\r\n").encode(encoding)) == load(CLEAN)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("[gpu]", "[GPU]"),
        ('platform = "cuda"', "Platform = CUDA  # for now"),
        ('"cuda"', "“cuda”"),
        ('["7.5", "8.6"]', "[7.5, 8.6]"),
        ('["7.5", "8.6"]', "[75, 86]"),
        ('["7.5", "8.6"]', "[sm_75, sm_86]"),
        ('["7.5", "8.6"]', "7.5;8.6+PTX"),
        ('"12.10"', "12.10"),
        ("true", "yes"),
        ("true", '"True"'),
        ("format = 1", ""),
        ('"/opt/my café/python3"', "/opt/my café/python3"),
        ("[python]\npath", "[configure]\npython_bin_path"),
    ],
)
def test_as_typed_equals_clean(load, clean, typed):
    assert load(CLEAN.replace(clean, typed)) == load(CLEAN)


def test_paths_start_at_home_or_beside_the_file(load, tmp_path, private_home):
    answers = load("[source]\npath = 'src/tf'\n[install]\nvenv = '~/v'\n[python]\npath = 'python3.11'")
    assert answers.flat() == {
        "source.path": f"{tmp_path}/src/tf",
        "install.venv": f"{private_home}/v",
        "python.path": "python3.11",
    }


def test_mending_leaves_the_items_of_a_long_list_alone(load):
    assert load('[bazel]\ndisk_cache = /c\nflags = [\n"--x=it’s",\n]').bazel.flags == ("--x=it’s",)


def test_no_cuda_beside_rocm_is_a_rocm_build(load):
    for section in ("configure", "env"):
        assert load(f"[{section}]\nTF_NEED_CUDA = 0\nTF_NEED_ROCM = 1").flat() == {"gpu.platform": "rocm"}


def test_all_problems_come_at_once_with_their_lines(load, path):
    with pytest.raises(AnswerError) as caught:
        load('[gpu]\nplatfrom = "cuda"\ncapabilities = "8,6"\n[bazel]\njobs = 0\n[configure]\nTF_NEED_GPC = false')
    lines = caught.value.message.split("\n")
    assert [line.split(": ")[0] for line in lines] == [f"{path}:{number}" for number in (2, 3, 5, 7)]
    assert "did you mean gpu.platform?" in lines[0]
    assert "did you mean TF_NEED_GCP?" in lines[3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gpu]\nplatform = 'cuda'\nplatform = 'none'", ":3: gpu.platform is set twice"),
        ("[gpu]\nplatform = 'cuda'\nPLATFORM = 'none'", "set twice"),
        ("[gpu]\nplatform = 'none'\n[configure]\nTF_NEED_CUDA = 1", "contradicts gpu.platform"),
        ("[gpu]\nplatform = 'rocm'\ncapabilities = 8.6", "contradicts gpu.platform"),
        ("[source]\npath = '$SRC/tf'", "not expanded"),
        ("[source]\npath = '~nobody-here/tf'", "not expanded"),
        ("[python]\npath = 'C:\\Python\\python.exe'", "Windows path"),
        ("[python]\npath = '/a/$(b)'", "unescaped"),
        ("[env]\nLD_LIBRARY_PATH = '/a\" --copt=\"b'", "unescaped"),
        ("[env]\nPATH = '/a:${PATH}'", "not expanded"),
        ('[compiler]\nopt_flags = "-O2\\n-O3"', "control character"),
        ("[source]\nref = '--upload-pack=x'", "not a tag"),
        ("[bazel]\nremote_cache = 'https://me:hunter2@cache.invalid'", "holds a password"),
        ("[env]\nMY_TOKEN = 'hunter2'", "looks like a secret"),
        ("export TF_NEED_CUDA=1", "tfwizard import"),
        ("format = 2", "newer"),
        pytest.param("format = 0x" + "f" * 9000, "must be 1", id="huge-number"),
        pytest.param("#" * 70_000, "larger than the limit", id="large"),
        pytest.param("a = " + "[" * 5000, "nests deeper", id="deep"),
        pytest.param("a." * 5000 + "a = 1", "nests deeper", id="dotted"),
        pytest.param("a = ['''\n#''', " + "[" * 5000, "nests too deeply", id="deep-after-a-string"),
        pytest.param('a = "' + '\\"' * 30_000, "not TOML", id="open-string"),
    ],
)
def test_refusals_name_the_cause(load, text, message):
    with pytest.raises(UsageError, match=message) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)


def test_a_newer_format_is_never_overwritten(path):
    path.write_text("format = 2\n")
    with pytest.raises(UsageError, match="newer"):
        files.save(build({"bazel.jobs": 2}), path)
    assert path.read_text() == "format = 2\n"


def test_saving_keeps_comments_and_spelling(load, path):
    answers = load("# Lab box\n[GPU]\ncapabilities = 86  # the A40\n\n[bazel]\nJobs = 4  # shared\n")
    files.save(answers.put("bazel.jobs", 8), path)
    assert path.read_text() == "# Lab box\n[GPU]\ncapabilities = 86  # the A40\n\n[bazel]\nJobs = 8  # shared\n"


def test_a_copy_elsewhere_keeps_the_meaning_of_relative_paths(load, path, tmp_path):
    answers = load("[source]\npath = 'tf'")
    files.save(answers, tmp_path / "other" / "b.toml", like=path)
    assert files.load(tmp_path / "other" / "b.toml") == answers


def test_a_bare_name_is_saved_and_found():
    files.save(build({}), files.destination("lab"))
    assert files.locate("lab") == files.saved_dir() / "lab.toml"
    for name in ("lap", "~nobody-here/x", "x" * 5000):
        with pytest.raises(UsageError, match="no answer file"):
            files.locate(name)


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ({"gpu.platform": "cuda"}, {"configure.TF_NEED_ROCM": "0"}, {"gpu.platform": "cuda"}),
        ({"gpu.platform": "cuda"}, {"configure.TF_NEED_ROCM": "1"}, {"gpu.platform": "rocm"}),
        ({"gpu.platform": "rocm"}, {"configure.TF_NEED_ROCM": "0"}, {}),
        ({"configure.TF_NEED_GCP": True}, {"env.TF_NEED_GCP": "0"}, {"configure.TF_NEED_GCP": False}),
        ({"bazel.jobs": 4}, {"Bazel.Jobs": ""}, {}),
        ({}, {"bazel.workarounds": "[]"}, {"bazel.workarounds": ()}),
    ],
)
def test_changes(before, changes, after):
    assert changed(build(before), changes).flat() == after


def test_a_flag_and_its_value_in_one_item_are_two_words(load):
    flags = load("[bazel]\nflags = ['-c dbg', '--copt', '-D X', '--copt=-DY=\"a b\"']").bazel.flags
    assert flags == ("-c", "dbg", "--copt", "-D X", '--copt=-DY="a b"')


@pytest.mark.parametrize("name", ["~nobody-here/a.toml", "~typo", "/"])
def test_a_place_that_cannot_be_meant_is_not_saved_to(name):
    with pytest.raises(UsageError, match="Give a name"):
        files.destination(name)
