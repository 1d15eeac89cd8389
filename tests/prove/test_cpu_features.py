import pytest

from tfwizard.decide.expected import Expected
from tfwizard.prove import cpu_features
from tfwizard.prove.proof import judge

HASWELL = {"SSE4.2", "AVX", "AVX2", "FMA"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-O2", set()),
        ("-march=x86-64", set()),
        ("-march=x86-64-v3", HASWELL),
        ("-march=haswell -mno-avx2", HASWELL - {"AVX2"}),
        ("-march=haswell -mno-avx", {"SSE4.2"}),
        ("-march=znver1", HASWELL),
        ("-march=icelake-server", HASWELL | {"AVX512F"}),
        ("-march=native -march=sandybridge", {"SSE4.2", "AVX"}),
        ("-mavx2", HASWELL - {"FMA"}),
        ("-march=some-future-cpu", None),
        ("-msse4.1 -msse4.2 -mavx", {"SSE4.2", "AVX"}),
        ("-march=haswell -mno-avx512f", HASWELL),
        ("-mavxvnni", None),
        ("-march=haswell -mno-sse4.1", None),
    ],
)
def test_what_flags_turn_on(flags, expected):
    assert cpu_features.asked_for(flags, HASWELL) == expected


@pytest.mark.parametrize(
    ("account", "log", "flags", "outcome"),
    [
        ({"cpu_features": sorted(HASWELL)}, "", "-march=x86-64", "failed"),
        ({"cpu_features": sorted(HASWELL)}, "", "-march=haswell", "proven"),
        ({"cpu_features": ["SSE4.2"]}, "", "", "proven"),
        ({"cpu_features": ["SSE4.2"]}, "", "-march=haswell", "failed"),
        ({"cpu_features": ["SSE4.2", "AVX", "AVX2", "AVX512F"]}, "", "-march=x86-64 -mavx512f", "proven"),
        ({"cpu_features": [*HASWELL, "AVX512F"]}, "", "-march=x86-64 -mavx512f", "proven"),
        ({"cpu_features": ["SSE4.2", "AVX", "AVX2", "AVX512F"]}, "", "-march=skylake-avx512 -mno-fma", "proven"),
        ({}, "CPU instructions in performance critical operations:  AVX2 FMA\n", "-mavx", "proven"),
        ({}, "", "-mavx", "failed"),
        ({}, "", "-march=native", "proven"),
        ({}, "To enable the following instructions: AVX2 FMA, in other operations", "-mavx", "proven"),
        ({}, "to use the following CPU instructions in performance-critical operations:  AVX2 FMA\n", "", "failed"),
    ],
)
def test_instructions_beyond_those_asked_for_fail_the_proof(account, log, flags, outcome):
    build = {"name": "TensorFlow 2.16.1", "platform": "none", "compiler": "gcc 11.3.0", **account}
    checks = [{"name": "matmul", "device": "CPU", "status": "passed", "detail": ""}]
    report = {"build": build, "devices": ["CPU"], "checks": checks, "finished": True}
    expected = Expected(opt_flags=flags or "-O2", cpu_flags=flags)
    assert judge(report, expected, log, explained=[], has_gpu=False, cpu_here=HASWELL).outcome == outcome
