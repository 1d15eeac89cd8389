import bz2
import gzip
import lzma
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfwizard.errors import UsageError
from tfwizard.explain import explain_file, explain_text, reader
from tfwizard.explain.patterns import FIRST_ERROR_RULES, RULES

LOG = "one\ntwo\na.h:9:3: \x1b[01;31m\x1b[Kerror: \x1b[m\x1b[K‘\x1b[01muint8_t\x1b[m’ does not name a type\nfour\n"
FORMS = {
    "utf-8": LOG.encode(),
    "crlf": LOG.replace("\n", "\r\n").encode(),
    "no-break spaces": LOG.replace(" ", "\xa0").encode(),
    "redrawn": LOG.replace("a.h", "[1 / 2]\r\x1b[1Aa.h").encode(),
    **{name: LOG.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{module.__name__: module.compress(LOG.encode()) for module in (gzip, bz2, lzma)},
    **{f"bzip2 -{level}": bz2.compress(LOG.encode(), level) for level in range(1, 9)},
}


@pytest.fixture
def explain(tmp_path):
    def write_and_explain(data, start=0):
        (tmp_path / "log").write_bytes(data)
        return [(finding.code, finding.line) for finding in explain_file(tmp_path / "log", start)]

    return write_and_explain


@pytest.mark.parametrize("form", FORMS)
def test_forms(explain, form):
    assert explain(FORMS[form]) == [("missing-cstdint", 3)]


@pytest.mark.parametrize("edge", [reader.CHUNK - reader.MARGIN, reader.CHUNK])
def test_a_line_across_two_windows(explain, edge):
    for shift in range(0, len(LOG), 3):
        lines, rest = divmod(edge - shift, 100)
        data = (b"x" * 99 + b"\n") * lines + b"x" * rest + LOG.encode() + b"x\n" * 20000
        assert explain(data) == [("missing-cstdint", lines + 3)]


def test_start_skips_earlier_attempts_but_counts_their_lines(explain):
    earlier = b"No space left on device\n" * 30000
    assert explain(earlier + LOG.encode(), len(earlier)) == [("missing-cstdint", 30003)]
    assert explain(earlier, len(earlier) + 5) == []


def test_a_huge_line_needs_little_memory(tmp_path):
    (tmp_path / "log").write_bytes(b"x" * 40_000_000 + b" No space left on device " + b"x" * 1_000_000)
    tracemalloc.start()
    (finding,) = explain_file(tmp_path / "log")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (finding.code, finding.line) == ("disk-full", 1)
    assert peak < 10_000_000


@pytest.mark.parametrize("data", [b"\x1f\x8bnot gzip", b"\xfd7zXZ broken..", b"PK\x03\x04zip"])
def test_a_damaged_or_foreign_archive_is_refused(explain, data):
    with pytest.raises(UsageError, match="Cannot read"):
        explain(data)


@given(
    st.lists(
        st.sampled_from([rule.sign.pattern for rule in RULES + FIRST_ERROR_RULES])
        | st.text(max_size=20)
        | st.just("\n")
    )
)
def test_any_text_gives_findings_that_point_into_it(parts):
    text = " ".join(parts)
    for finding in explain_text(text):
        assert "\x1b" not in finding.evidence + finding.message + finding.remedy
        assert (finding.line or 1) <= text.count("\n") + text.count("\r") + 1
