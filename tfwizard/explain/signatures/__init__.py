"""The failures that a log can show, by finding code. To add one, add a `Code` and a `Cause`, or extend `signs`."""

from tfwizard.explain.signatures import (
    compiling,
    fetching,
    general,
    loading,
    phases,
    resources,
    running,
    setup,
    toolchain,
)
from tfwizard.explain.signatures.known_faults import with_rows
from tfwizard.explain.signatures.types import Cause, Sign

__all__ = ["CAUSES", "Cause", "Sign"]

#: Where two causes match one line the earlier wins, so the general ones come last.
_MODULES = (resources, fetching, loading, setup, toolchain, compiling, running, general, phases)
CAUSES: dict[str, Cause] = {cause.code.value: with_rows(cause) for module in _MODULES for cause in module.CAUSES}
