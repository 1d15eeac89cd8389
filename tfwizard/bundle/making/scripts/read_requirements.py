"""Print, as JSON, what a setup.py gives to setup(). This runs in the Python being built for.

Usage: read_requirements.py SETUP_PY
"""

import json
import os
import runpy
import sys
import types


def setup(install_requires=(), extras_require=None, **_):  # type: ignore[no-untyped-def]
    print("\n" + json.dumps({"": install_requires, "extras": extras_require or {}}))


# Stand-ins, because the real setuptools may be missing, and would look for files that are not built yet.
for name in ("setuptools", "setuptools.command", "setuptools.command.install", "setuptools.dist"):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(setup=setup, Command=object, install=object, Distribution=object)
    vars(module).update(dict.fromkeys(("find_packages", "find_namespace_packages"), lambda *_, **__: []))
sys.argv = [os.path.abspath(sys.argv[1])]
runpy.run_path(sys.argv[0], run_name="__main__")
