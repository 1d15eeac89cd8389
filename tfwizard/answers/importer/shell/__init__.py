"""The shell parser. `parse` is its one entry point, and returns plain data.

It reads words, quotes and continued lines; assignments, in shell, Dockerfiles, .env files and batch files; `$NAME` and
`${NAME:-default}` from earlier assignments; `cd`; the text given to `bash -c` or `eval`; and which `if` or `case` a
command stands under. It decides a condition only when that compares values which the file states.

It will never run anything, open another file, read the environment, call a function, repeat a loop, or work out
`$(…)`, arrays, globs or arithmetic. A value that needs one of those is marked UNKNOWN. When a script is misread for
lack of one, the cure is to name that line in the report (`left_out.py`), and not to add grammar here.
"""

from tfwizard.answers.importer.shell.parser import parse
from tfwizard.answers.importer.shell.script import Assignment, ShellCommand, ShellScript, WrittenRcLine

__all__ = ["Assignment", "ShellCommand", "ShellScript", "WrittenRcLine", "parse"]
