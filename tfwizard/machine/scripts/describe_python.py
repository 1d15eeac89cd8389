"""Print what tfwizard needs to know of this interpreter, importing little."""

import json
import os
import sys
import sysconfig

paths = sysconfig.get_paths()
# Each key but is_venv and search_path is a field of `facts.Python`.
about = {
    "version": ".".join(map(str, sys.version_info[:3])),
    "evidence": sys.executable,
    "prefix": sys.prefix,
    "is_venv": hasattr(sys, "real_prefix") or getattr(sys, "base_prefix", sys.prefix) != sys.prefix,
    "site_packages": paths["purelib"],
    "search_path": [folder for folder in sys.path if os.path.isdir(folder)],
    "has_headers": os.path.exists(os.path.join(paths["include"], "Python.h")),
    "makes_venvs": os.path.exists(os.path.join(paths["stdlib"], "ensurepip", "__main__.py"))
    and sys.version_info[0] > 2,
}
print(json.dumps(about))
