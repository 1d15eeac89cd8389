"""Getting files from loopback servers: hashes, broken connections, proxies and certificates."""

import base64
import io
import random
import time
from concurrent.futures import ThreadPoolExecutor
from email.message import Message

import pytest

from tests.support.mirror import Reports, private_ca, serving, sha256
from tfwizard.errors import TfwizardError
from tfwizard.tools import install, network
from tfwizard.tools.downloads import Download, DownloadFolder

CONTENT = random.Random(1).randbytes(1_000_000)
FILE = Download("bazel", "7/bazel", sha256(CONTENT), len(CONTENT))


@pytest.fixture(autouse=True)
def published(mirror):
    mirror.files["/7/bazel"] = CONTENT


def refused(action, *arguments):
    with pytest.raises(TfwizardError) as caught:
        action(*arguments)
    return caught.value


def test_a_file_is_downloaded_once_with_progress_in_bytes(mirror, downloads):
    for _ in range(2):
        downloads.get([FILE], "Bazel")
    assert downloads.path(FILE).read_bytes() == CONTENT
    assert len(mirror.requests) == 1
    assert downloads.reporter.amounts[-1] == ("Downloading Bazel", 1_000_000, 1_000_000)


def test_a_file_with_another_hash_is_not_kept(mirror, downloads):
    mirror.files["/7/bazel"] = CONTENT[::-1]
    assert refused(downloads.get, [FILE], "Bazel").code == "download-checksum-mismatch"
    assert not any(file.stat().st_size for file in downloads.path(FILE).parent.iterdir())


def test_an_interrupted_download_goes_on_where_it_stopped(mirror, downloads):
    mirror.break_after = 300_000
    downloads.get([FILE], "Bazel")
    ranges = [headers["Range"] for headers in mirror.asked_for("bazel")]
    assert ranges == [None, "bytes=300000-", "bytes=600000-", "bytes=900000-"]
    assert downloads.holds(FILE)


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("left", [b"rubbish", CONTENT[:5], CONTENT, CONTENT * 2], ids=["bad", "start", "whole", "long"])
@pytest.mark.parametrize("name", ["bazel.part", "bazel"])
def test_whatever_an_earlier_attempt_left_the_file_ends_whole(mirror, downloads, name, left, ranges):
    mirror.ranges = ranges
    downloads.path(FILE).parent.mkdir(parents=True)
    downloads.path(FILE).with_name(name).write_bytes(left)
    downloads.get([FILE], "Bazel")
    assert downloads.path(FILE).read_bytes() == CONTENT


def test_two_runs_share_one_download(mirror, downloads):
    mirror.on_file = lambda _: time.sleep(0.5)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: downloads.get([FILE], "Bazel"), range(2)))
    assert len(mirror.requests) == 1
    assert downloads.holds(FILE)


def test_an_offline_folder_names_its_damaged_file_and_asks_nobody(mirror, downloads, tmp_path):
    downloads.get([FILE], "Bazel")
    moved = DownloadFolder(downloads.folder.rename(tmp_path / "moved"), Reports(), offline=True)
    moved.get([FILE], "Bazel")
    moved.path(FILE).write_bytes(b"damaged")
    assert "no complete copy of bazel" in refused(moved.get, [FILE], "Bazel").message
    assert len(mirror.requests) == 1


def test_a_mirrors_login_is_sent_and_never_shown(mirror, downloads, monkeypatch):
    monkeypatch.setenv("BAZELISK_BASE_URL", mirror.url.replace("//", "//me:s%40cret@"))
    downloads.get([FILE], "Bazel")
    assert mirror.requests[0][1]["Authorization"] == f"Basic {base64.b64encode(b'me:s@cret').decode()}"
    assert "cret" not in f"{refused(downloads.read, 'bazel', 'absent')} {downloads.reporter.lines}"


def test_a_proxy_gets_the_request_and_its_login(mirror, downloads, monkeypatch):
    with serving() as proxy:
        proxy.files[f"{mirror.url}/7/bazel"] = CONTENT
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//me:secret@"))
        downloads.get([FILE], "Bazel")
    assert proxy.requests[0][1]["Proxy-Authorization"] == f"Basic {base64.b64encode(b'me:secret').decode()}"
    assert not mirror.requests


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_password_is_named(mirror, downloads, supplier, monkeypatch, scheme):
    for name in ("BAZELISK_BASE_URL", "TFWIZARD_CONDA_MIRROR"):
        monkeypatch.setenv(name, mirror.url.replace("http", scheme))
    with serving() as proxy:
        proxy.status = 407
        monkeypatch.setenv(f"{scheme}_proxy", proxy.url)
        assert refused(downloads.get, [FILE], "Bazel").code == "proxy-needs-password"
        assert refused(install.gather, supplier.program("zip"), downloads).code == "proxy-needs-password"


def test_a_server_that_has_gone_is_no_route(downloads, supplier, monkeypatch):
    with serving() as gone:
        monkeypatch.setenv("TFWIZARD_CONDA_MIRROR", gone.url)
    error = refused(install.gather, supplier.program("zip"), downloads)
    assert (error.code, "TFWIZARD_CONDA_MIRROR" in error.remedy) == ("download-unreachable", True)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_companys_certificate_is_trusted_once_its_file_is_named(downloads, supplier, monkeypatch, tmp_path, variable):
    ca, certificate = private_ca(tmp_path)
    with serving(certificate) as server:
        server.add_package("zip", "3.0", {"bin/zip": "zip"})
        monkeypatch.setenv("TFWIZARD_CONDA_MIRROR", f"{server.url}/conda-forge")
        assert refused(install.gather, supplier.program("zip"), downloads).code == "download-tls-untrusted"
        monkeypatch.setenv(variable, str(ca))
        assert "noarch/zip-3.0-0.tar.bz2" in install.gather(supplier.program("zip"), downloads)[1]


def test_the_alias_that_conda_uses_is_honoured(mirror, monkeypatch, private_home):
    monkeypatch.delenv("TFWIZARD_CONDA_MIRROR")
    (private_home / ".condarc").write_text(f"channels:\n  - defaults\nchannel_alias: '{mirror.url}/'  # ours\n")
    assert network.base_url("conda-forge") == f"{mirror.url}/conda-forge"


@pytest.mark.parametrize("line", ["", "bazel 7/bazel 00 1", f"bazel ../x {'0' * 64} 1", f"ftp x {'0' * 64} 1"])
def test_a_damaged_line_of_a_lock_is_refused(line):
    assert Download.parse(str(FILE)) == FILE
    assert refused(Download.parse, line).exit_code == 2


def test_a_link_that_always_breaks_at_the_same_place_is_given_up(mirror, downloads):
    mirror.break_after, mirror.ranges = 300_000, False
    assert refused(downloads.get, [FILE], "Bazel").code == "download-unreachable"


def test_a_mirror_that_keeps_sending_is_cut_off_at_the_known_size(mirror, downloads, monkeypatch):
    class Endless(io.RawIOBase):
        status, sent = 200, 0
        headers = Message()

        def read(self, size):
            self.sent += size
            assert self.sent < 2 * FILE.size
            return bytes(size)

    monkeypatch.setattr(network, "open_url", lambda *_: Endless())
    assert refused(downloads.get, [FILE], "Bazel").code == "download-checksum-mismatch"
    assert not any(file.stat().st_size for file in downloads.path(FILE).parent.iterdir())
