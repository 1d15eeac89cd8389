"""GPU targets: NVIDIA compute capabilities, kept as `8.6`, and AMD targets, kept as `gfx90a`."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from tfwizard import gpu_models
from tfwizard.versions import numbers

_DOTTED = re.compile(r"(?:sm_?|compute_?)?([1-9][0-9]?)\.([0-9])([af]?)")
_PACKED = re.compile(r"(?:sm_?|compute_?)?([2-9]|[1-9][0-9])([0-9])([af]?)")
_GFX = re.compile(r"gfx[0-9]{1,2}(?:[0-9a-f]{2}|(?:-[0-9])?-generic)(?::(?:xnack|sramecc)[+-])*")
_CARD = re.compile(r"(?i)[gr]tx|\brx|nvidia|geforce|tesla|quadro|titan|jetson|radeon|instinct|\b(?:[a-z]|mi)[0-9]{2}")
#: The processors that run each of AMD's generic targets. Source: LLVM's AMDGPU guide.
_GENERIC = {
    "gfx9-generic": ("900", "902", "904", "906", "909", "90c"),
    "gfx9-4-generic": ("942", "950"),
    "gfx10-1-generic": ("1010", "1011", "1012", "1013"),
    "gfx10-3-generic": ("1030", "1031", "1032", "1033", "1034", "1035", "1036"),
    "gfx11-generic": ("1100", "1101", "1102", "1103", "1150", "1151", "1152", "1153"),
    "gfx12-generic": ("1200", "1201"),
}


def parse(text: str) -> list[str]:
    """Read a list of targets or cards in any common spelling, and return it in order. Raise ValueError if it is bad."""
    items = re.findall(r"[^,;\[\]\"']+", re.sub(r"(?i)\+ ?ptx|-real|-virtual", "", text))
    targets = {target for item in items for target in _parse_item(item.strip())}
    if len({is_amd(target) for target in targets}) > 1:
        raise ValueError("mixes NVIDIA capabilities with AMD targets; one build serves one of them")
    return ordered(targets)


def _parse_item(item: str) -> list[str]:
    try:
        return [_parse_one(word) for word in item.lower().split()]
    except ValueError:
        if (named := gpu_models.as_targets(item)) == item and not _CARD.search(item):
            raise
    try:
        return [_parse_one(word) for word in named.lower().split()]
    except ValueError:
        raise ValueError(
            f"{item[:80]!r} is not a GPU target, or a card that tfwizard knows; write a target such as 8.6 or gfx90a"
        ) from None


def _parse_one(word: str) -> str:
    if _GFX.fullmatch(word):
        return word
    found = _DOTTED.fullmatch(word) or _PACKED.fullmatch(word)
    if not found:
        hint = f"{word}.0 if you mean that, with a dot" if re.fullmatch("[0-9]{1,2}", word) else "8.6, sm_86 or gfx90a"
        raise ValueError(f"{word!r} is not a GPU target; write {hint}")
    if not 3 <= int(found[1]) <= 29:
        raise ValueError(f"{word!r} is not a capability that TensorFlow can target; they start at 3.0")
    return f"{found[1]}.{found[2]}{found[3]}"


def is_amd(target: str) -> bool:
    return target.startswith("gfx")


def ordered(targets: Iterable[str]) -> list[str]:
    return sorted(set(targets), key=lambda target: (numbers(target), target))


def packed(capability: str) -> str:
    """Write `8.6` as `86`."""
    return capability.replace(".", "")


def code_names(capabilities: Sequence[str], *, ptx: bool = True) -> list[str]:
    """Name machine code for each capability, and PTX for the highest: `sm_75, sm_86, compute_86`.

    The highest is named twice because TensorFlow's kernel generator reads `compute_86` as PTX alone, where clang and
    nvcc add machine code. Dotted names will not do: the build sorts them as text, which gives PTX to 8.6 over 12.0.
    """
    ascending = [packed(target) for target in ordered(capabilities)]
    names = [f"sm_{target}" for target in ascending]
    if ptx and ascending:
        names.append(f"compute_{ascending[-1]}")
    return names


def coverage(gpu: str, built: Sequence[str], *, ptx: bool = True) -> Literal["native", "jit", "none"]:
    """Say how a GPU runs this build. Machine code runs on later minors of its major, and PTX on anything later.

    AMD code runs only on the target that it was compiled for, or on the members of a generic one.
    """
    if is_amd(gpu):
        targets = [target.partition(":")[0] for target in built]
        members = [f"gfx{member}" for target in targets for member in _GENERIC.get(target, ())]
        return "native" if gpu.partition(":")[0] in (*targets, *members) else "none"
    have = numbers(gpu)
    for capability in built:
        target = numbers(capability)
        if target == have or (not capability.endswith("a") and target[0] == have[0] and target <= have):
            return "native"
    newest = ordered(built)[-1:]
    return "jit" if ptx and newest and newest[0][-1].isdigit() and numbers(newest[0]) <= have else "none"
