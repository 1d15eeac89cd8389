"""Which releases pin each commit of a bundled library. Source: the workspace files at TensorFlow's tags.

A fault in such a library belongs to its commit, not to TensorFlow's number. A fork or a development tree that pins a
listed commit is therefore judged as the releases that pin it. One that pins another is judged by its own number.
"""

from tfwizard.checkout.features import Dependency

#: The start of each pin, and the first and last release that has it.
RELEASES_BY_PIN: dict[Dependency, dict[str, tuple[str, str]]] = {
    "abseil": {
        "cc4bed2d74f7": ("1.5", "1.5"),
        "720c017e3033": ("1.6", "1.8"),
        "9613678332c9": ("1.9", "1.10"),
        "f0f15c2778b0": ("1.11", "1.11"),
        "48cd2c3f351f": ("1.12", "1.12"),
        "389ec3f906f0": ("1.13", "1.13"),
        "daf381e8535a": ("1.14", "1.14"),
        "43ef2148c093": ("1.15", "2.2"),
        "df3ea785d8c3": ("2.3", "2.4"),
        "6f9d96a1f414": ("2.5", "2.5"),
        "997aaf3a2830": ("2.6", "2.8"),
        "215105818dfd": ("2.9", "2.9"),
        "273292d1cfc0": ("2.10", "2.12"),
        "b971ac5250ea": ("2.13", "2.15"),
        "fb3621f4f897": ("2.16", "2.19"),
        "255c84dadd02": ("2.22", "2.22"),
    },
    "grpc": {
        "v1.13.0": ("1.10", "1.12"),
        "69b6c047bc76": ("1.13", "1.13"),
        "4566c2a29ebe": ("1.14", "2.1"),
        "b54a5b338637": ("2.2", "2.19"),
        "v1.78.0": ("2.22", "2.22"),
    },
    "cutlass": {"afa7b7241aab": ("2.16", "2.19")},
}


def releases_with(dependency: Dependency, pin: str) -> tuple[str, str] | None:
    """Find the first and the last release that pin this commit."""
    return RELEASES_BY_PIN[dependency].get(pin[:12])
