"""Long inputs take time in proportion to their length, and a path stays one path."""

import time

import pytest

from tfwizard.answers import files
from tfwizard.answers.validate import build, clean_value


def flags(number):
    clean_value("bazel.flags", [f"--copt=-DX{each}" for each in range(10 * number)])


def variables(number):
    files.dumps(build({f"env.K{each}": "v" for each in range(number)}))


@pytest.mark.parametrize("work", [flags, variables])
def test_ten_times_the_input_takes_far_less_than_a_hundred_times_as_long(work):
    def seconds(number):
        start = time.process_time()
        work(number)
        return time.process_time() - start

    seconds(10)
    assert seconds(3000) < 25 * seconds(300)


@pytest.mark.parametrize("name", ["José Smith/my fix.patch", "O'Brien.patch"])
def test_the_path_of_a_patch_is_not_split(tmp_path, name):
    (patch := tmp_path / name).parent.mkdir(exist_ok=True)
    patch.touch()
    assert build({"source.patches": str(patch)}).source.patches == (str(patch),)
    assert build({"source.patches": "/a.patch '/b c.patch'"}).source.patches == ("/a.patch", "/b c.patch")
