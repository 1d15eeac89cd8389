"""configure's variables, as the answers that stand for them."""

from collections.abc import Mapping
from typing import Any

from tfwizard.answers.model import SETTINGS
from tfwizard.answers.questions import VARIABLES
from tfwizard.answers.values import boolean
from tfwizard.keys import Key

_KEYS = {name: key for key, setting in SETTINGS.items() for name in (*setting.variables, *setting.switches)}
_SWITCHES = {name: values for setting in SETTINGS.values() for name, values in setting.switches.items()}


def key_of(variable: str) -> Key | None:
    """Return the answer that stands for a variable, or None if the variable belongs in [configure]."""
    return _KEYS.get(variable)


def owner_of(key: str) -> str:
    """Return the key that this one really sets. Each of configure's variables has one, wherever it is written."""
    section, _, name = key.partition(".")
    if section in ("configure", "env") and name in VARIABLES:
        return key_of(name) or f"configure.{name}"
    return key


def as_answer(variable: str, value: Any, others: Mapping[str, Any]) -> Any:
    """Convert a variable's value to that of `key_of(variable)`, or to None if it says nothing. May raise ValueError."""
    if variable not in _SWITCHES:
        return None if value == "" else value
    when_yes, when_no = _SWITCHES[variable]
    if boolean(value):
        return when_yes
    # "No CUDA" beside "ROCm: yes" does not mean "no GPU".
    return None if variable == "TF_NEED_CUDA" and boolean(others.get("TF_NEED_ROCM", False)) else when_no
