"""The rc evaluator against real Bazel, on generated rc files."""

import json
import random
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.real import BAZELS, bazel_bin
from tests.support.trees import write_files
from tfwizard.checkout import bazelrc
from tfwizard.errors import UsageError
from tfwizard.system import read_optional

pytestmark = pytest.mark.full

CASES = 100
VARIABLES = ("V_A", "V_B", "V_C", "V_D")
CLIENT = {"V_A": "from the shell", "V_B": "from the shell too"}
#: A config uses only those after it, apart from a rare loop.
CONFIGS = ("one", "linux", "two", "three")
VALUES = (
    "v{}",
    '"a {}"',
    "'b {}'",
    r"c\ {}",
    '"#{}"',
    r"\#{}",
    "d={}",
    '"it\'s {}"',
    r'"e\"{}"',
    r"'f\\{}'",
    "g\\\n{}",
)
SWITCHES = (
    "--enable_platform_specific_config",
    "--enable_platform_specific_config={}",
    "--noenable_platform_specific_config",
)
# The rule fails, so Bazel runs it anew each time and needs no other repository.
WORKSPACE = {
    "WORKSPACE": 'load("//:show.bzl", "show")\nshow(name = "show")\nload("@show//:x.bzl", "x")\n',
    "BUILD": "",
    "show.bzl": """
def _show(ctx):
    fail("SEEN" + json.encode({name: value for name, value in ctx.os.environ.items() if name.startswith("V_")}))
show = repository_rule(_show)
""",
}


def option(rng, configs, values=VALUES):
    value, name = rng.choice(values).format(rng.randrange(1000)), rng.choice(VARIABLES)
    flag, text = rng.choice(
        [
            *[(flag, f"{name}={value}") for flag in ("repo_env", "repo_env", "action_env", "action_env")],
            (rng.choice(["repo_env", "action_env"]), rng.choice([name, f"{name}="])),
            *[("copt", f"-D{value}")] * 2,
            *[("config", rng.choice(configs)) for _ in range(3) if configs],
        ]
    )
    # Inside a config, Bazel refuses `--config NAME`.
    return f"--{flag}{'=' if flag == 'config' else rng.choice('= ')}{text}"


def rc_line(rng):
    at = rng.randrange(-3, len(CONFIGS))
    command = rng.choice(["build", "build", "build", "common", "common", "always", "test"])
    usable = CONFIGS[max(at + 1, 0) :] if rng.random() > 0.02 else (*CONFIGS, "undefined")
    options = [option(rng, usable) for _ in range(rng.randint(1, 3))]
    if at < 0 and rng.random() < 0.3:
        options.insert(rng.randrange(2), rng.choice(SWITCHES).format(rng.choice(["true", "false", "0", "yes"])))
    line = rng.choice([" ", " ", "\t", " \\\n    "]).join([command + (f":{CONFIGS[at]}" if at >= 0 else ""), *options])
    return rng.choice(["{}", "{}", "{}", "  {}", "# {}", "{} # --copt=-Dno", "{}#no", "{}\n"]).format(line)


def generate(rng):
    imports = {
        ".bazelrc": ["import %workspace%/a.rc", "try-import %workspace%/absent.rc", "try-import sub/b.rc"],
        "a.rc": ['try-import "%workspace%/sub/b.rc"'],
        "sub/b.rc": [],
        "named.rc": [f"build:{name} --copt=-D{name}" for name in CONFIGS],
    }
    files = {}
    for name, lines in imports.items():
        lines = [*lines, *(rc_line(rng) for _ in range(rng.randint(1, 6)))]
        rng.shuffle(lines)
        files[name] = "\n".join(lines).replace("\n", rng.choice(["\n", "\n", "\r\n"]))
    return files, " ".join(option(rng, CONFIGS, ["v{}"]) for _ in range(rng.randint(0, 3))).split()


def evaluated(workspace, startup, flags):
    try:
        lines = bazelrc.read(
            bazelrc.files_read(workspace, [workspace / ".bazelrc"], startup, Path.home()), workspace, read_optional
        )
        settings = bazelrc.evaluate(lines, flags, CLIENT)
    except UsageError:
        return None
    seen = {name: found.value for name in VARIABLES if (found := settings.variable(name))}
    return None if settings.undefined else (seen, [one.value for one in settings.all("copt")])


def observed(bazel, workspace, flags):
    events = workspace / "events.json"
    argv = [*bazel, "build", "--noenable_bzlmod", f"--build_event_json_file={events}", *flags, "//:all"]
    env = {"PATH": "/usr/bin:/bin", "HOME": str(workspace), **CLIENT}
    done = subprocess.run(argv, cwd=workspace, env=env, capture_output=True, text=True, timeout=300)
    if re.search("Config expansion has a cycle|is not defined in any .rc file", done.stderr):
        return None
    seen = re.search(r"SEEN(\{.*\})", done.stderr)
    assert seen, done.stderr
    parsed = next(event for event in map(json.loads, events.read_text().splitlines()) if "optionsParsed" in event)
    words = parsed["optionsParsed"]["cmdLine"]
    return json.loads(seen[1]), [word.removeprefix("--copt=") for word in words if word.startswith("--copt=")]


@pytest.mark.parametrize("version", BAZELS)
def test_the_evaluator_agrees_with_bazel(version, tmp_path):
    workspace = write_files(tmp_path / "workspace", WORKSPACE)
    startup = [f"--output_base={tmp_path}/base", "--max_idle_secs=60", "--nosystem_rc", "--bazelrc=named.rc"]
    bazel, accepted = [bazel_bin(version) / "bazel", *startup], 0
    try:
        for seed in range(CASES):
            files, flags = generate(random.Random(seed))
            real = observed(bazel, write_files(workspace, files), flags)
            assert evaluated(workspace, startup, flags) == real, f"seed {seed}: {flags} in {workspace}"
            accepted += real is not None
    finally:
        subprocess.run([*bazel, "shutdown"], cwd=write_files(workspace, {".bazelrc": ""}), capture_output=True)
    assert accepted > CASES * 0.7
