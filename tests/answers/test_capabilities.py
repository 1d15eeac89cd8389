import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.corpus import corpus_files
from tfwizard import capabilities


@pytest.mark.parametrize(
    "typed",
    [
        "7.5,8.6",
        "8.6, 7.5,",
        "7.5 8.6",
        "7.5;8.6+PTX",
        "75 86",
        "SM_75,compute_86",
        "sm75 sm86 compute_86",
        "75-real;86-virtual",
        '["7.5", "8.6"]',
    ],
)
def test_every_spelling_gives_one_list(typed):
    assert capabilities.parse(typed) == ["7.5", "8.6"]


@pytest.mark.parametrize("typed", ["8,6", "12", "2.0", "8.60", "7.58.6", "860", "banana", "8.6 gfx90a", "gfx"])
def test_what_is_ambiguous_or_wrong_is_refused(typed):
    with pytest.raises(ValueError):
        capabilities.parse(typed)


def test_order_is_by_number_and_the_newest_gets_ptx():
    assert capabilities.parse("120 sm_90a 8.6") == ["8.6", "9.0a", "12.0"]
    assert capabilities.code_names(["12.0", "8.6"]) == ["sm_86", "sm_120", "compute_120"]
    assert capabilities.code_names(["12.0", "8.6"], ptx=False) == ["sm_86", "sm_120"]


@pytest.mark.parametrize(
    ("gpu", "built", "expected"),
    [
        ("8.6", ["8.0"], "native"),
        ("8.0", ["8.6"], "none"),
        ("9.0", ["8.6"], "jit"),
        ("9.0", ["9.0a"], "native"),
        ("10.0", ["9.0a"], "none"),
        ("10.3", ["10.0f"], "native"),
        ("9.0", [], "none"),
        ("gfx90a", ["gfx90a:xnack+"], "native"),
        ("gfx90c", ["gfx90a"], "none"),
        ("gfx1100", ["gfx908"], "none"),
    ],
)
def test_coverage(gpu, built, expected):
    assert capabilities.coverage(gpu, built) == expected


def test_without_ptx_a_later_gpu_is_not_covered():
    assert capabilities.coverage("9.0", ["8.6"], ptx=False) == "none"


@given(st.sets(st.from_regex(r"([3-9]|1[0-2])\.[0-9]a?", fullmatch=True)))
def test_code_names_read_back(targets):
    assert set(capabilities.parse(",".join(capabilities.code_names(list(targets))))) == targets


@pytest.mark.parametrize(
    ("typed", "targets"),
    [
        ("RTX 4090", "8.9"),
        ("rtx4070ti", "8.9"),
        ("4090, 7.5", "7.5 8.9"),
        ("RTX 3090 RTX 5090 sm_75", "7.5 8.6 12.0"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "8.9"),
        ("NVIDIA GeForce RTX 3050 Laptop GPU", "8.6"),
        ("NVIDIA A100-SXM4-80GB", "8.0"),
        ("NVIDIA H100 80GB HBM3", "9.0"),
        ("A10; A100", "8.0 8.6"),
        ("RTX A6000", "8.6"),
        ("Quadro RTX 5000", "7.5"),
        ("RTX 5000 Ada Generation", "8.9"),
        ("TITAN X (Pascal)", "6.1"),
        ("GTX TITAN X", "5.2"),
        ("AMD Instinct MI300X", "gfx942"),
        ("7900 XTX, gfx90a", "gfx90a gfx1100"),
    ],
)
def test_a_card_stands_for_its_target(typed, targets):
    assert capabilities.parse(typed) == targets.split()


@pytest.mark.parametrize("typed", ["RTX 6000", "RTX 9070", "GTX 960M", "RX 6800M", "RTX 4090 and more", "A11"])
def test_a_card_that_is_unknown_or_could_be_two_is_not_guessed(typed):
    with pytest.raises(ValueError, match=f"'{typed}' is not a GPU target, or a card"):
        capabilities.parse(typed)


@pytest.mark.corpus
@pytest.mark.parametrize("table", corpus_files("compat/gpus.tsv"))
def test_every_listed_card_is_known(table):
    rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
    assert [capabilities.parse(row["name"]) for row in rows] == [[row["target"]] for row in rows]


def test_a_generic_amd_target_covers_only_its_members():
    assert capabilities.coverage("gfx1102", ["gfx11-generic"]) == "native"
    assert capabilities.coverage("gfx90a", ["gfx11-generic", "gfx9-generic"]) == "none"
