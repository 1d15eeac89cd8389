"""Whether a result starts with the C and C++ libraries of the machine that it is for."""

from tfwizard.machine.facts import Compiler
from tfwizard.machine.target import Target
from tfwizard.versions import numbers

#: The GLIBCXX version that each gcc's libstdc++ brings. Source: the ABI page of its manual.
GLIBCXX_OF_GCC = {
    "5": "3.4.21",
    "6": "3.4.22",
    "7": "3.4.24",
    "8": "3.4.25",
    "9": "3.4.28",
    "10": "3.4.28",
    "11": "3.4.29",
    "12": "3.4.30",
    "13": "3.4.32",
    "14": "3.4.33",
    "15": "3.4.34",
}
#: What the clang that a release downloads links against.
DOWNLOADED_GLIBC = "2.27"
DOWNLOADED_GLIBCXX = GLIBCXX_OF_GCC["8"]
#: The versions that renewed a function which every TensorFlow calls: expf, exp, stat, dlopen, strtol; and in C++
#: std::string, std::thread, stringstream, allocators, condition_variable and iostream's start-up.
_ALWAYS_NEEDED = ("2.27", "2.29", "2.33", "2.34", "2.38", "3.4.21", "3.4.22", "3.4.26", "3.4.29", "3.4.30", "3.4.32")


def exceeds(linked: str, floor: str) -> bool:
    """Say whether a result linked against this version may need more than the floor. It does not if one is unknown."""
    return bool(floor) and numbers(linked) > numbers(floor)


def surely_exceeds(linked: str, floor: str) -> bool:
    return any(exceeds(version, floor) and numbers(version) <= numbers(linked) for version in _ALWAYS_NEEDED)


def suits(compiler: Compiler, target: Target) -> bool:
    """Say whether what this compiler links is sure to start on the target, as far as is known."""
    too_new = exceeds(compiler.links_glibc, target.glibc) or exceeds(compiler.links_glibcxx, target.libstdcxx)
    return target.is_here or not too_new
