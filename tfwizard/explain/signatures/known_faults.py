"""The log lines of the compatibility rows, so that `explain` gives the cure that `check` would."""

from dataclasses import replace

from tfwizard.decide.compat.row import Row
from tfwizard.decide.compat.rows import ROWS
from tfwizard.explain.remedies import Remedies, add_flags, first_of, tested_compiler, when
from tfwizard.explain.signatures.types import Cause, Sign


def with_rows(cause: Cause) -> Cause:
    signs = {
        pattern: Sign(pattern, _remedies(row, cause)) for row in ROWS if row.code == cause.code for pattern in row.logs
    }
    return replace(cause, signs=(*signs.values(), *cause.signs))


def _remedies(row: Row, cause: Cause) -> Remedies:
    """Turn a row's flags into remedies. Where no flag helps there are none, and the cause's own remedy applies."""
    if not row.flags:
        return ()
    option, _, value = row.flags[0].partition("=")
    for_cmake = f"Add {value} to CMake's flags."
    if option == "--define":
        for_cmake = f"Turn off {value.partition('=')[0].upper().replace('XNN_', 'XNNPACK_')} in CMake."
    flags = when(lambda situation: situation.uses_cmake, for_cmake, add_flags(*row.flags))
    if option == "--per_file_copt":
        # This cure keeps all finished work, so no other is worth naming while it is untried.
        return first_of(add_flags(*row.flags), cause.remedy)
    others = cause.remedy if isinstance(cause.remedy, tuple) else (cause.remedy,)
    return (*others, flags) if row.partial else (flags, tested_compiler)
