"""Secrets in whole runs: they reach what needs them, and nothing else."""

import base64
import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support.commands import program, tfwizard, wait_for
from tests.support.project import project_in, worker_pid
from tests.support.repositories import commit_all, git
from tests.support.serving import SERVERS, serving_tree
from tests.support.trees import tensorflow_tree
from tests.worker.dialogue.harness import Harness
from tfwizard.errors import TfwizardError
from tfwizard.runs import store
from tfwizard.workflow import shell
from tfwizard.workflow.source import is_at

#: It tells what it was given, in its output and in a file outside the run.
BAZEL = f"""case "$*" in *--version*) echo "bazel 6.4.0"; exit;; *" info "*) exit;; esac
[ ! -e ../fail ] || exit 1
echo "$*" >> ../arguments
for word; do case "$word" in --bazelrc=*|*VMOptionsFile=*) cat "${{word##*=}}";; esac; done | tee ../given
echo "$HTTPS_PROXY $RPATH" | tee -a ../given
[ ! -e ../hang ] || {{ touch ../hanging; sleep 60; }}
mkdir -p bazel-bin/{SERVERS}; touch bazel-bin/{SERVERS}/tensorflow_model_server"""
ANSWERS = """[env]
HTTPS_PROXY = "bob:SECRET@127.0.0.1:9"
RPATH = "${ORIGIN}/lib"
[bazel]
flags = ["--repo_env=GITHUB_TOKEN=SECRET"]
startup_flags = ["--host_jvm_args=-Dhttps.proxyPassword=SECRET"]
"""


def answer_file(tmp_path, secret):
    serving_tree(tmp_path / "tree", "2.15")
    bazel = program(tmp_path / "bazel", BAZEL)
    path = tmp_path / "mine.toml"
    path.write_text(
        ANSWERS.replace("SECRET", secret)
        + f'path = "{bazel}"\n[source]\npath = "tree"\n[gpu]\nplatform = "none"\n[python]\npath = "{sys.executable}"\n'
    )
    return path


def holders(folder):
    return {path.name for path in folder.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()}


def assert_delivered(tmp_path):
    given = (tmp_path / "given").read_text()
    for text in ("GITHUB_TOKEN=hunter2", "proxyPassword=hunter2", "bob:hunter2@127.0.0.1:9 ${ORIGIN}/lib"):
        assert text in given
    assert "hunter2" not in (tmp_path / "arguments").read_text()
    (tmp_path / "given").unlink()


def test_a_plain_secret_builds_and_stays_in_the_runs_own_answers(tmp_path, private_home):
    file = answer_file(tmp_path, "hunter2")
    results = [tfwizard("replay", file, "--force"), *(tfwizard("plan", file, form) for form in ("--json", "--script"))]
    assert results[0].returncode == 0, results[0].stdout
    assert_delivered(tmp_path)
    assert not [result for result in results if "hunter2" in result.stdout + result.stderr]
    warned = {found["key"] for found in json.loads(results[1].stdout)["findings"] if found["code"] == "plain-secret"}
    assert warned == {"env.HTTPS_PROXY", "bazel.flags", "bazel.startup_flags"}
    assert tfwizard("replay", store.find().resolved_path, "--force").returncode == 0
    assert_delivered(tmp_path)
    assert holders(private_home) == {"answers.toml"}


def test_a_reference_is_expanded_and_must_be_set(tmp_path, private_home):
    file = answer_file(tmp_path, "${PW}")
    findings = json.loads(tfwizard("plan", file, "--json").stdout)["findings"]
    unset = {found["key"] for found in findings if found["code"] == "secret-missing"}
    assert unset == {"env.HTTPS_PROXY", "bazel.flags", "bazel.startup_flags"}
    assert tfwizard("replay", file, "--force", env=os.environ | {"PW": "hunter2"}).returncode == 0
    assert_delivered(tmp_path)
    assert not holders(private_home)


def test_the_private_files_go_when_the_worker_is_killed(tmp_path):
    (tmp_path / "hang").touch()
    tfwizard("replay", answer_file(tmp_path, "${PW}"), "--force", "--detach", env=os.environ | {"PW": "hunter2"})
    run = store.find()
    wait_for((tmp_path / "hanging").exists)
    assert {path.stat().st_mode & 0o777 for path in run.path.glob("private-*")} == {0o600}
    os.kill(worker_pid(run), signal.SIGKILL)
    try:
        wait_for(lambda: not list(run.path.glob("private-*")), 20)
    finally:
        tfwizard("cancel", run.id)


def test_a_plan_that_holds_its_secrets_as_1_0_wrote_them_leaks_none(tmp_path, private_home):
    file = answer_file(tmp_path, "hunter2")
    (tmp_path / "fail").touch()
    assert tfwizard("replay", file, "--force").returncode == 1
    (tmp_path / "fail").unlink()
    run = store.find()
    for path in (run.plan_path, run.resolved_path):
        path.write_text(path.read_text().replace("${TFWIZARD_SECRET_1}", "hunter2"))
    assert tfwizard("resume", run.id).returncode == 0
    assert_delivered(tmp_path)
    assert list(private_home.rglob("*.build.json"))
    assert holders(private_home) == {"answers.toml", "plan.json", "resolved.toml"}


def test_a_container_gets_a_plain_secret_through_the_environment(tmp_path, private_home):
    engine = program(
        tmp_path / "bin/docker", 'echo "$*" >> ../arguments; echo $TF_SERVING_BUILD_OPTIONS | tee -a ../given'
    )
    env = os.environ | {"PATH": f"{engine.parent}:{os.environ['PATH']}"}
    result = tfwizard("replay", answer_file(tmp_path, "hunter2"), "--force", "--set=serving.container=docker", env=env)
    assert result.returncode == 0, result.stdout
    assert "--repo_env=GITHUB_TOKEN=hunter2" in (tmp_path / "given").read_text()
    assert "hunter2" not in (tmp_path / "arguments").read_text()
    assert holders(private_home) == {"answers.toml"}


def test_configure_gets_references_as_variables_and_replies(tmp_path, monkeypatch):
    script = tmp_path / "configure.py"
    script.write_text(
        "import os\nreply = input('Your token: ')\n"
        "open('.tf_configure.bazelrc', 'w').write(reply + ' ' + os.environ['FORK_TOKEN'])\n"
    )
    harness, given = Harness(tmp_path), {"env": {"FORK_TOKEN": "${PW}"}, "other_replies": {"Your token": "${PW}"}}
    with pytest.raises(TfwizardError, match="PW is not set"):
        harness.configure(script, **given)
    monkeypatch.setenv("PW", "hunter2")
    harness.configure(script, **given)
    assert harness.rc.read_text() == "hunter2 hunter2"


def test_the_activation_hint_leaves_references_to_the_shell():
    hint = shell.exports({"MODEL_URL": "http://bob:${PW}@h", "RPATH": "${ORIGIN}", "MY_PASS": "hunter2"})
    script = "\n".join([*hint, 'echo "$MODEL_URL $RPATH $MY_PASS"'])
    assert subprocess.check_output(["/bin/sh", "-c", script], env={"PW": "a"}) == b"http://bob:a@h ${ORIGIN} \n"


def test_git_gets_its_login_and_keeps_none(tmp_path, private_home):
    upstream = tensorflow_tree(tmp_path / "upstream")
    commit = commit_all(upstream, "v2.21.0")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(b"me:hunter2 @/").decode():
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="git"')
                self.end_headers()
                return
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_HTTP_EXPORT_ALL": "1"}
            reply = subprocess.check_output(
                ["git", "http-backend"],
                input=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                env=os.environ | request | {"GIT_PROJECT_ROOT": str(tmp_path)},
            )
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        def do_POST(self):
            self.do_GET()

    (private_home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:${{PW}}@127.0.0.1:{server.server_port}/upstream"
        (tmp_path / "a.toml").write_text(f'[source]\npath = "clone"\nref = "v2.21.0"\nurl = "{url}"\n')
        env = os.environ | {"PW": "hunter2 @/", "no_proxy": "127.0.0.1"}
        result = tfwizard("replay", tmp_path / "a.toml", "--until", "source", env=env)
        server.shutdown()
    assert result.returncode == 0, result.stdout
    assert git(tmp_path / "clone", "rev-parse", "HEAD") == commit
    assert not holders(tmp_path / "clone")
    assert not holders(private_home)
    assert git(tmp_path / "clone", "config", "remote.origin.url") == f"http://127.0.0.1:{server.server_port}/upstream"
    assert is_at(tmp_path / "clone", "v2.21.0", url.replace("PW", "OTHER"))
    assert not is_at(tmp_path / "clone", "v2.21.0", url.replace("upstream", "fork"))


@pytest.mark.full
def test_real_bazel_gets_a_startup_secret_and_keeps_its_log_private(tmp_path, monkeypatch):
    password = "hunter2 'a\" \\b"
    monkeypatch.setenv("PW", password)
    with project_in(tmp_path) as project:
        # An rc file moves the output base, so that Bazel has to be asked for it.
        (project.path / ".bazelrc").write_text(
            f"startup --output_base={project.output_base}\n" + (project.path / ".bazelrc").read_text()
        )
        settings = ["bazel.output_base=", "bazel.startup_flags=--host_jvm_args=-Dhttps.proxyPassword=${PW}"]
        settings += ["bazel.flags=--action_env MY_TOKEN=${PW}"]
        target = project.rule(f'printf %s "$$MY_TOKEN" > {tmp_path}/given')
        run = project.start(target, *(f"--set={setting}" for setting in settings))
        assert run.wait() == 0, run.log_path.read_text()
        server = psutil.Process(project.server_pid())
        assert "hunter2" not in " ".join(server.cmdline())
        properties = subprocess.check_output(
            [Path(server.exe()).with_name("jcmd"), str(server.pid), "VM.system_properties"], text=True
        )
        assert "https.proxyPassword=" + password.replace("\\", "\\\\") in properties
        assert (tmp_path / "given").read_text() == password
        assert project.output_base.stat().st_mode & 0o077 == 0
        assert not holders(run.path)
