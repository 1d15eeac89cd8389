"""One proxy and one CA file for git, Bazel's Java, pip and tfwizard."""

import json
import os
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.support.commands import tfwizard, wait_for
from tests.support.downloading import DEPENDENCY, publish_sample, serving_folder
from tests.support.mirror import private_ca
from tests.support.real import need
from tfwizard.answers.connection import CA_VARIABLES, is_about_connection
from tfwizard.bundle.making.private_run import stop_server
from tfwizard.errors import TfwizardError
from tfwizard.runs import store
from tfwizard.tools import connection

PASSWORD = "pass-word.99"


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ({"HTTPS_PROXY": "proxy:3128"}, "http://proxy:3128"),
        ({"https_proxy": "http://me:a+b@c@proxy:3128"}, "http://me:a%2Bb%40c@proxy:3128"),
        ({"https_proxy": "http://me:a%40b@proxy"}, "http://me:a%40b@proxy"),
        ({"ALL_PROXY": "http://proxy:1"}, "http://proxy:1"),
        ({"ALL_PROXY": "http://other:1", "https_proxy": "http://proxy:1"}, "http://proxy:1"),
    ],
)
def test_a_proxy_under_any_name_gets_every_name_in_one_spelling(given, address):
    found = connection.variables(given, {})
    assert found["https_proxy"] == found["HTTPS_PROXY"] == address


def test_the_answers_win_over_the_shell_in_either_letter_case():
    found = connection.variables({"https_proxy": "shell:1", "no_proxy": "a, .b"}, {"HTTPS_PROXY": "answers:1"})
    assert (found["https_proxy"], found["NO_PROXY"]) == ("http://answers:1", "a,.b")


def test_with_no_proxy_and_no_ca_nothing_is_changed():
    assert connection.variables({"SSL_CERT_FILE": "/of/another/machine.pem"}, {}) == {}
    assert connection.java_flags({}, with_system_certificates=False) == []


@pytest.mark.parametrize("form", ["pem", "der", "utf-16"])
def test_a_ca_file_as_people_save_it_is_added_to_the_systems_for_every_program(tmp_path, form):
    ca, _ = private_ca(tmp_path)
    text = ca.read_text()
    saved = {"pem": text.encode(), "der": ssl.PEM_cert_to_DER_cert(text), "utf-16": text.encode("utf-16")}
    ca.write_bytes(saved[form])
    found = connection.variables({}, {"GIT_SSL_CAINFO": str(ca)})
    (merged,) = {found[name] for name in CA_VARIABLES}
    trusted = ssl.create_default_context(cafile=merged).get_ca_certs(binary_form=True)
    assert ssl.PEM_cert_to_DER_cert(text) in trusted and len(trusted) > 1


def test_a_ca_file_without_a_certificate_is_refused_by_name(tmp_path):
    (tmp_path / "ca.pem").write_text("<html>Please log in</html>")
    with pytest.raises(TfwizardError, match=r"ca\.pem") as refusal:
        connection.variables({"SSL_CERT_FILE": str(tmp_path / "ca.pem")}, {})
    assert refusal.value.code == "download-tls-untrusted"


@contextmanager
def tinyproxy(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings, log = folder / "tinyproxy.conf", folder / "tinyproxy.log"
    settings.write_text(f'Port {port}\nListen 127.0.0.1\nBasicAuth me {PASSWORD}\nLogLevel Info\nLogFile "{log}"\n')
    with subprocess.Popen([need(shutil.which("tinyproxy"), "tinyproxy"), "-d", "-c", settings]) as process:
        try:
            wait_for(lambda: log.exists() and "Accepting connections" in log.read_text())
            yield SimpleNamespace(address=f"127.0.0.1:{port}", log=log)
        finally:
            process.terminate()


@pytest.fixture
def company(tmp_path):
    """An HTTPS server with a private CA, which counts its connections, and a proxy that demands a password."""
    ca, certificate = private_ca(tmp_path)
    with serving_folder(tmp_path / "served", certificate) as server, tinyproxy(tmp_path) as proxy:
        env = {name: value for name, value in os.environ.items() if not is_about_connection(name)}
        env |= publish_sample(server, tmp_path / "published") | {"PROXY_PASSWORD": PASSWORD}
        (tmp_path / "answers.toml").write_text(
            f'[source]\npath = "checkout"\nref = "v1"\nurl = "{server.url}/sample.git"\n[gpu]\nplatform = "none"\n'
            f'[bazel]\noutput_base = "{tmp_path}/base"\n[install]\nvenv = "{tmp_path}/venv"\n'
            f'[env]\nHTTPS_PROXY = "http://me:${{PROXY_PASSWORD}}@{proxy.address}"\nSSL_CERT_FILE = "{ca}"\n'
        )

        def replay(*more):
            result = tfwizard("replay", tmp_path / "answers.toml", "--json", *more, env=env, timeout=1200)
            return json.loads(result.stdout.splitlines()[-1])

        yield SimpleNamespace(server=server, proxy=proxy, replay=replay)
    stop_server(tmp_path / "base")


@pytest.mark.full
def test_all_four_downloaders_use_the_proxy_and_the_ca_and_each_says_why_it_was_refused(company, tmp_path):
    with socket.socket() as closed:
        # Bound and not listening, so that it refuses.
        closed.bind(("127.0.0.1", 0))
        refusals = {
            "proxy-needs-password": f"env.HTTPS_PROXY=http://{company.proxy.address}",
            "download-tls-untrusted": "env.SSL_CERT_FILE=",
            "download-unreachable": f"env.HTTPS_PROXY=http://127.0.0.1:{closed.getsockname()[1]}",
        }
        # git, tfwizard itself, Bazel and pip, each with the steps before it done.
        turns = {"source": "/sample.git/", "tools": "/7.7.1/bazel", "fetch": "/pinned.tar.gz", "install": DEPENDENCY}
        codes = {}
        for step, download in turns.items():
            for code, setting in refusals.items():
                steps = ("--from", "install") if step == "install" else ()
                codes[step, code] = company.replay(*steps, "--until", step, "--set", setting)["findings"][0]["code"]
            assert not any(download in path for path in company.server.requests)
            end = company.replay("--until", "package" if step == "fetch" else step)
            assert end["status"] == "succeeded", end
            assert any(download in path for path in company.server.requests)
    assert codes == {(step, code): code for step, code in codes}
    through_proxy = company.proxy.log.read_text().count("Established connection")
    assert len(company.server.connections) == through_proxy
    assert [run for run in store.all_runs() if PASSWORD in run.log_path.read_text()] == []
