import pytest

from tfwizard.explain import explain_text
from tfwizard.explain.report import issue_report


@pytest.mark.parametrize(
    "line",
    [
        "/home/hidden/src/a.cc",
        "/data/.cache/bazel/_bazel_hidden/0123456789abcdef0123456789abcdef/external",
        "https://hidden:hidden@github.com/a/b.git",
        "https://mirror.hidden.example/hidden/a.zip",
        "https://storage.googleapis.com/a.zip?signature=hidden",
        "grpcs://hidden:443",
        "git@git.hidden.example:a.git",
        "Author: hidden@example.com",
        "--action_env=CACHE_TOKEN=hidden",
        "password: 'hidden hidden'",
        "--remote_header=x-key=hidden --jobs=2",
        "Authorization: Bearer hidden",
        "ghp_hidden0123456789012345678",
        "Could not resolve host: hidden.example",
        "ssh to hidden.corp failed",
        "-----BEGIN RSA PRIVATE KEY-----\nhidden\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_private_text_is_taken_out(line):
    assert "hidden" not in issue_report([], lines=[line])


def test_names_that_the_caller_knows_are_taken_out():
    report = issue_report(
        [],
        lines=["someuser@somebox:/srv/people/s/tf 10.1.2.3 on somebox.example with sesame"],
        answers={"bazel.remote_headers": ("x=y",), "env.MY_SECRET": "sesame2"},
        user="someuser",
        host="somebox.example",
        home="/srv/people/s",
        secrets=["sesame"],
    )
    assert [word for word in ("someuser", "somebox", "people", "10.1.2.3", "sesame", "x=y") if word in report] == []


def test_what_helps_a_reader_stays():
    error = "external/com_google_absl/absl/a.h:1:1: error: expected ';' before '}' token"
    lines = ["https://github.com/a/b/archive/1.zip", "@local_config_cuda//cuda:a", "cuDNN 8.9.7.29"]
    report = issue_report(
        explain_text(error), lines=lines, answers={"gpu.capabilities": ("7.5", "8.6")}, versions={"bazel": "6.5.0"}
    )
    for text in (error, *lines, "`compile-failed`", "gpu.capabilities = 7.5 8.6", "bazel: 6.5.0"):
        assert text in report
