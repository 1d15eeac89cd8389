"""The one rule for secrets, on answers as people write them."""

import pytest

from tfwizard.answers import files, git_login, secrets
from tfwizard.answers.validate import build
from tfwizard.errors import UsageError
from tfwizard.explain import explain_text
from tfwizard.explain.report import issue_report
from tfwizard.workflow.asked import parse_settings

PLAIN = [
    ("env.HTTPS_PROXY", "bob:hunter2@proxy:3128"),
    ("env.HTTP_PROXY", "http://bob@corp.example:hunter2@proxy:3128"),
    ("env.ALL_PROXY", "http://bob:hunter2/x@proxy:3128"),
    ("env.PROXY_PASS", "hunter2"),
    ("env.JAVA_TOOL_OPTIONS", "-Dhttps.proxyPassword=hunter2 -Xmx2g"),
    ("env.PIP_INDEX_URL", "https://hunter2token@pypi.example/simple"),
    ("env.ARTIFACTORY_KEY", "hunter2"),
    ("env.GITHUB_AUTH_HEADER", "Bearer hunter2"),
    ("env.MIRROR_LOGIN", "Bearer hunter2"),
    ("source.url", "https://git.example/tf?key=hunter2"),
    ("configure.GITHUB_TOKEN", "hunter2"),
    ("replies.Your access token", "hunter2"),
    ("bazel.flags", ["--repo_env=GITHUB_TOKEN=hunter2"]),
    ("bazel.flags", ["--action_env", "AWS_SECRET_ACCESS_KEY=hunter2"]),
    ("bazel.flags", ["--remote_cache=https://hunter2@cache.example"]),
    ("bazel.remote_cache", "https://cache.example/?token=hunter2&x=1"),
    ("bazel.startup_flags", ["--host_jvm_args=-Dhttps.proxyPassword=my hunter2"]),
]


@pytest.mark.parametrize(("key", "value"), PLAIN)
def test_a_plain_secret_is_accepted_and_lifted(key, value, tmp_path):
    answers = build({key: value})
    safe, environ = secrets.lifted(answers, {})
    (tmp_path / "a.toml").write_text(files.dumps(safe))
    assert "hunter2" not in (tmp_path / "a.toml").read_text()
    assert secrets.restored(files.load(tmp_path / "a.toml"), environ) == answers
    assert secrets.missing(key, safe.get(key), {}) == ["TFWIZARD_SECRET_1"]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("env.TOKENIZERS_PARALLELISM", "false"),
        ("env.BUILD_CACHE_KEY", "nightly"),
        ("bazel.flags", ["--copt=-DMAX_TOKENS=4096", "--copt=-DTOKEN_LIMIT=512", "--copt=-DTOKENIZER=wordpiece"]),
        ("bazel.flags", ["--tls_client_key=/etc/client.pem", "--define=key=value"]),
        ("env.GOOGLE_APPLICATION_CREDENTIALS", "/etc/key.json"),
        ("env.HTTPS_PROXY", "http://proxy:3128/a@b"),
        ("env.GITHUB_TOKEN", "${GITHUB_TOKEN}"),
        ("env.HTTPS_PROXY", "http://bob:${PW}@proxy:3128"),
        ("configure.GITHUB_TOKEN", "${TOKEN}"),
        ("bazel.flags", ["--remote_header", "x-api-key=${KEY}"]),
        ("bazel.flags", ["--action_env=GITHUB_TOKEN", "--credential_helper=/bin/helper"]),
        ("source.url", "https://me:${TOKEN}@git.example/tf"),
        ("source.url", "ssh://git@git.example/tf"),
    ],
)
def test_these_hold_no_plain_secret(key, value):
    assert secrets.lift(build({key: value}).flat()) == ({}, {})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("bazel.remote_cache", "https://ci:hunter2/x@cache.example"),
        ("bazel.remote_cache", "https://ci:hunter2#x@cache.example"),
        ("bazel.flags", ["--remote_header", "x-api-key=hunter2"]),
        ("bazel.flags", ["GITHUB_TOKEN=hunter2"]),
        ("bazel.jobs", "https://hunter2@cache.example"),
        ("gpu.platform", "TOKEN=HUNTER2"),
        ("cuda.tensorrt", "https://me:hunter2@cache.example"),
        ("source.url", "https://${ME}:hunter2@git.example/tf"),
        ("https://me:hunter2@cache.example", "x"),
    ],
)
def test_a_refusal_never_echoes_the_secret(key, value):
    with pytest.raises(UsageError) as caught:
        build({key: value})
    assert "hunter2" not in str(caught.value).lower()


def test_a_header_with_a_dot_in_its_name_is_masked():
    assert secrets.masked("--remote_header=x_a.b=hunter2") == "--remote_header=x_a.b=***"


def test_git_has_no_secret_in_its_arguments():
    remote = git_login.remote("https://me:${PW}@git.example/tf?p=1", {"PW": "hunter2"})
    assert remote.url == "https://git.example/tf?p=1"
    assert "hunter2" not in " ".join(remote.options)


def test_a_setting_without_a_key_is_not_echoed():
    with pytest.raises(UsageError, match=r"me:\*\*\*@"):
        parse_settings(["https://me:hunter2@cache.example"])


def test_a_new_secret_does_not_take_the_variable_of_an_earlier_one():
    changes, variables = secrets.lift({"env.A_PASS": "hunter2", "env.B_PASS": "${TFWIZARD_SECRET_1}"})
    assert (changes, variables) == ({"env.A_PASS": "${TFWIZARD_SECRET_2}"}, {"TFWIZARD_SECRET_2": "hunter2"})


def test_only_a_secret_must_be_set(tmp_path):
    assert secrets.expanded_table("env", {"RPATH": "${ORIGIN}/lib"}, {}) == {"RPATH": "${ORIGIN}/lib"}
    assert secrets.expanded_table("env", {"P": "http://bob:${PW}@h"}, {"PW": "a@b"}) == {"P": "http://bob:a%40b@h"}
    assert secrets.missing("env.HTTPS_PROXY", "bob:${PW}@h:1", {}) == ["PW"]
    answers = secrets.with_folders(build({"env.TMPDIR": "${SCRATCH}/tmp"}), {"SCRATCH": str(tmp_path)})
    assert answers.env == {"TMPDIR": f"{tmp_path}/tmp"}


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("https://bob:hun@ter2@host/x", "https://host/x"),
        ("https://bob:hun/ter2@host/x", "https://host/x"),
        ("ssh://git:hunter2@host:22/x", "ssh://git@host:22/x"),
        ("https://host/x?token=hunter2&p=1", "https://host/x?p=1"),
        ("https://host/t/hunter2/conda-forge/noarch", "https://host/t/***/conda-forge/noarch"),
    ],
)
def test_evidence_reports_and_stored_urls_hide_the_same_secrets(url, stored):
    findings = explain_text(f"ERROR: cannot write {url}: No space left on device\n")
    for text in (findings[0].evidence, issue_report([], lines=[url.replace("host", "github.com")])):
        assert "hun" not in text and "ter2" not in text
    assert secrets.without_secrets(url) == stored


@pytest.mark.parametrize("url", ["https://git.example/tf?private_token=${PW}", "ssh://git:${PW}@git.example/tf"])
def test_a_secret_that_git_would_show_in_its_arguments_is_refused(url):
    with pytest.raises(UsageError, match=r"USER:\$\{TOKEN\}@") as caught:
        git_login.remote(url, {"PW": "hunter2"})
    assert "hunter2" not in str(caught.value)


def test_lifting_does_not_depend_on_the_disk(tmp_path):
    answers = build({"env.TMPDIR": "${SCRATCH}/tmp"})
    assert secrets.lifted(answers, {"SCRATCH": str(tmp_path)})[0] == answers
