"""Usage: python -m tfwizard.worker RUN_DIRECTORY LOCK_DESCRIPTOR..."""

import os
import sys
from pathlib import Path

from tfwizard.system import restart_in_utf_8
from tfwizard.worker import own_code

restart_in_utf_8()
for descriptor in sys.argv[2:]:
    # A Bazel server that inherited a lock would keep the run looking alive for hours.
    os.set_inheritable(int(descriptor), False)
folder = Path(sys.argv[1])
with own_code.copied_to(folder / "code"):
    from tfwizard.runs.run import Run
    from tfwizard.worker.attempt import attempt

    exit_code = attempt(Run(folder))
os._exit(exit_code)
