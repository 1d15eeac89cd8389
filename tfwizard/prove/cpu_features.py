"""Compare the instruction sets that a binary uses with those that its compiler flags ask for."""

import re
from collections.abc import Collection

from tfwizard.machine.cpu_flags import features_of

#: The sets that both TensorFlow and the probes report. Each implies those that it lists.
_IMPLIED = {
    "SSE4.2": (),
    "AVX": ("SSE4.2",),
    "AVX2": ("SSE4.2", "AVX"),
    "FMA": ("SSE4.2", "AVX"),
    "AVX512F": ("SSE4.2", "AVX", "AVX2"),
}
TRACKED = tuple(_IMPLIED)
#: Some distributions' compilers turn this on unasked.
_OFTEN_DEFAULT = "SSE4.2"
#: Other sets that turn none of the tracked ones on, or off.
_HARMLESS_ON = re.compile(r"s?sse[23]?|sse4\.1|popcnt|bmi2?|aes|pclmul|lzcnt")
_HARMLESS_OFF = re.compile(r"(avx512|amx|avxvnni).*|bmi2?|aes|pclmul|lzcnt|f16c")
_LACKS = re.compile(
    r"(?:To enable the following instructions:|was not compiled to use:|wasn't compiled to use"
    r"|in performance[- ]critical operations:) +([A-Z][A-Z0-9_. ]+)"
)


def of_cpu(features: Collection[str]) -> set[str]:
    """Pick the tracked sets among a CPU's features, as /proc/cpuinfo and archspec spell them."""
    return {name for name in TRACKED if name.lower().replace(".", "_") in features}


def asked_for(flags: str, native: Collection[str]) -> set[str] | None:
    """List the tracked sets that these flags turn on. Return None if they name a CPU or set whose effect is unknown."""
    model = ["x86-64", *re.findall(r"-march=(\S+)", flags)][-1]
    if model not in ("native", "x86-64") and not features_of(model):
        return None
    features = set(native) if model == "native" else of_cpu(features_of(model))
    for negated, word in re.findall(r"(?<!\S)-m(no-)?([a-z][\w.-]*)(?!\S)", flags):
        name = "AVX512F" if word.startswith("avx512") and not negated else word.upper()
        if name in _IMPLIED and negated:
            features = {feature for feature in features if name not in (feature, *_IMPLIED[feature])}
        elif name in _IMPLIED:
            features |= {name, *_IMPLIED[name]}
        elif not (_HARMLESS_OFF if negated else _HARMLESS_ON).fullmatch(word):
            return None
    return features


def unused_in_log(log: str) -> set[str]:
    """Read which sets this CPU has and the build does not use. TensorFlow says so as it starts."""
    return {name for listed in _LACKS.findall(log) for name in listed.split()} & set(TRACKED)


def differences(flags: str, used: Collection[str], unused: Collection[str], native: Collection[str]) -> tuple[str, str]:
    """Name the sets that were asked for and are missing, and those that are used without being asked for."""
    asked = asked_for(flags, native)
    if asked is None:
        return "", ""
    # An old compiler knows a new CPU only in part.
    promised = asked - {"AVX512F"} if "-march=native" in flags else asked
    # clang, unlike gcc, ties AVX512F to FMA and F16C.
    if re.search("-mno-(fma|f16c)", flags):
        promised = promised - {"AVX512F"}
    allowed = {*asked, _OFTEN_DEFAULT, *(["FMA"] if "-mavx512" in flags else [])}
    missing = [name for name in TRACKED if name in promised and name in unused]
    extra = [name for name in TRACKED if name in used and name not in allowed]
    return " or ".join(missing), " and ".join(extra)
