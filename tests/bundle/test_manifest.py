"""A damaged manifest is named, and takes no command down."""

import json
from pathlib import Path

import pytest

from tfwizard.bundle.manifest import read_bundle
from tfwizard.errors import BlockedError

MANIFEST = json.loads((Path(__file__).parents[1] / "released/1.1/manifest.json").read_text())


@pytest.mark.parametrize(
    "damage",
    [
        {"source": MANIFEST["source"] | {"refs": []}},
        {"made_for": MANIFEST["made_for"] | {"python.versions": 3}},
        {"made_for": MANIFEST["made_for"] | {"python.versions": [["3.11"]]}},
        {"made_for": MANIFEST["made_for"] | {"gpu.platform": []}},
        {"files": [MANIFEST["files"][0] | {"path": "a\0b"}]},
    ],
)
def test_a_manifest_with_an_impossible_value_is_damaged(tmp_path, damage):
    (tmp_path / "manifest.json").write_text(json.dumps(MANIFEST | damage))
    with pytest.raises(BlockedError, match=r"manifest\.json is damaged"):
        read_bundle(tmp_path)
