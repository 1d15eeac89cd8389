import os

import pytest

from tests.support.mirror import Reports, serving
from tfwizard.decide.compat.tool_packages import Supplier
from tfwizard.system import cache_dir, data_dir
from tfwizard.tools.downloads import DownloadFolder, default_folder


@pytest.fixture
def mirror(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with serving() as server:
        monkeypatch.setenv("TFWIZARD_CONDA_MIRROR", f"{server.url}/conda-forge")
        monkeypatch.setenv("TFWIZARD_NVIDIA_MIRROR", server.url)
        monkeypatch.setenv("BAZELISK_BASE_URL", f"{server.url}/")
        yield server


@pytest.fixture
def downloads(mirror):
    return DownloadFolder(default_folder(), Reports())


@pytest.fixture
def supplier():
    return Supplier(cache=str(cache_dir()), data=str(data_dir()))
