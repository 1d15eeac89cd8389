"""Bundles of the sample, made with real git, Bazel and pip against a loopback server."""

import json
import os
import shutil
import signal
import subprocess
import threading
from types import SimpleNamespace

import pytest

from tests.support.commands import TFWIZARD, tfwizard
from tests.support.downloading import DEPENDENCY, publish_sample, serving_folder
from tests.support.mirror import private_ca, sha256
from tests.support.stranger import run_as_stranger

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("bundles")]
SECRET = "hunter2-of-the-mirror"
PATCH = "--- /dev/null\n+++ b/NOTE\n@@ -0,0 +1 @@\n+patched\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("bundles")
    ca, certificate = private_ca(root)
    with serving_folder(root / "served", certificate) as server:
        env = os.environ | publish_sample(server, root / "published") | {"SSL_CERT_FILE": str(ca)}
        env = {name: value for name, value in env.items() if not name.startswith("XDG_")} | {"HOME": str(root / "home")}
        (root / "note.patch").write_text(PATCH)
        url = server.url.replace("://", "://me:${MIRROR_PASSWORD}@")
        (root / "answers.toml").write_text(
            f'[source]\nref = "v1"\nurl = "{url}/sample.git"\npatches = ["note.patch"]\n[gpu]\nplatform = "none"\n'
        )
        options = {"cwd": root, "env": env | {"MIRROR_PASSWORD": SECRET}}
        result = tfwizard("bundle", "answers.toml", "-o", "first", timeout=1200, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        yield SimpleNamespace(root=root, server=server, options=options, folder=root / "first")


def bundle_again(made, folder):
    made.server.requests.clear()
    result = tfwizard("bundle", "answers.toml", "-o", folder, timeout=1200, **made.options)
    assert result.returncode == 0, result.stdout + result.stderr
    return (folder / "manifest.json").read_text()


def test_the_manifest_lists_every_file_with_its_origin_and_hash_and_nothing_holds_a_secret(made):
    entries = {entry["path"]: entry for entry in json.loads((made.folder / "manifest.json").read_text())["files"]}
    files = {str(path.relative_to(made.folder)): path for path in made.folder.rglob("*") if path.is_file()}
    assert entries.keys() == files.keys() - {"manifest.json"}
    assert all(entry["sha256"] == sha256(files[name].read_bytes()) for name, entry in entries.items())
    origins = {entry["origin"].removeprefix(made.server.url) for entry in entries.values()}
    assert {"/sample.git v1", "/gone/pinned.tar.gz", "/unpinned.txt?format=text", "/cloned.git"} <= origins
    assert entries[f"wheels/{DEPENDENCY}"]["origin"] == "pip: sample-dependency==1.0"
    assert [name for name, path in files.items() if SECRET.encode() in path.read_bytes()] == []


def test_another_user_with_no_network_installs_tfwizard_and_proves_a_build_from_a_moved_read_only_bundle(
    made, tmp_path
):
    script = """
        sh '/media/the bundle/install.sh'
        tfwizard-venv/bin/tfwizard replay '/media/the bundle/answers.toml' --set install.venv=$HOME/venv
        venv/bin/python -c 'import sample_dependency, tfwizard_sample'
        cat tensorflow/NOTE
    """
    result = run_as_stranger(tmp_path / "home", script, {"/media/the bundle": made.folder})
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Proven" in result.stdout and result.stdout.endswith("patched\n")


def test_a_second_run_fetches_only_what_is_missing_or_damaged(made, tmp_path):
    folder, manifest = shutil.copytree(made.folder, tmp_path / "copy"), (made.folder / "manifest.json").read_text()
    assert bundle_again(made, folder) == manifest
    assert made.server.requests == []

    (archive,) = folder.glob("bazel/*/pinned.tar.gz")
    archive.write_bytes(archive.read_bytes()[::-1])
    assert bundle_again(made, folder) == manifest
    # Bazel keeps neither a clone nor a file that has no checksum.
    fetched = {path for path in made.server.requests if not path.startswith(("/cloned.git", "/unpinned.txt"))}
    assert fetched == {"/gone/pinned.tar.gz", "/pinned.tar.gz"}


def test_killed_half_way_and_run_again_it_gives_the_same_manifest(made, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def hold(path):
        if path == "/pinned.tar.gz" and not killed.is_set():
            reached.set()
            killed.wait()

    made.server.on_request = hold
    command = [TFWIZARD, "bundle", "answers.toml", "-o", tmp_path / "bundle"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **made.options) as process:
        was_reached = reached.wait(600)
        process.send_signal(signal.SIGKILL)
    killed.set()
    assert was_reached and not (tmp_path / "bundle/manifest.json").exists()
    assert bundle_again(made, tmp_path / "bundle") == (made.folder / "manifest.json").read_text()


def test_a_download_that_the_bundle_lacks_is_named_and_never_asked_of_the_network(made, tmp_path):
    rule = f'http_file(name = "unpinned", urls = ["{made.server.url}/other.txt"])'
    workspace = (made.root / "published/sample/WORKSPACE").read_text()
    checkout = shutil.copytree(made.root / "published/sample", tmp_path / "checkout")
    (checkout / "WORKSPACE").write_text(f"{workspace}{rule}\n")
    made.server.requests.clear()
    settings = ("--set", "bazel.startup_flags=--max_idle_secs=1", "--source", checkout, "--until", "fetch", "--json")
    result = tfwizard("replay", made.folder / "answers.toml", *settings, timeout=1200, **made.options)
    (finding,) = json.loads(result.stdout.splitlines()[-1])["findings"]
    assert finding["code"] == "bundle-incomplete" and "/other.txt" in finding["message"]
    assert made.server.requests == []


def test_a_second_checkout_in_another_home_takes_its_downloads_from_a_shared_cache(made, tmp_path):
    for name in ("first", "second"):
        made.server.requests.clear()
        settings = ["--set", f"downloads.cache={tmp_path}/cache", "--set", "bazel.startup_flags=--max_idle_secs=1"]
        options = made.options | {"env": made.options["env"] | {"HOME": str(tmp_path / name)}, "timeout": 1200}
        result = tfwizard(
            "replay", "answers.toml", "--source", tmp_path / name / "src", "--until", "fetch", *settings, **options
        )
        assert result.returncode == 0, result.stdout
        fetched = [path for path in made.server.requests if "/pinned" in path or "/bazel-" in path]
        assert bool(fetched) == (name == "first")
