"""The process in which py-rattler runs, because it can crash as Python exits and cannot be interrupted.

A request comes as JSON on standard input, and the reply goes to standard output.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import SolverError


async def solve(request: dict[str, Any]) -> list[list[object]]:
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName.unchecked(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in request["system"].items()
    ]
    records = await rattler.solve(
        [request["channel"]],
        request["packages"],
        gateway=rattler.Gateway(cache_dir=Path(request["index"])),
        platforms=[request["platform"], "noarch"],
        virtual_packages=virtual,
    )
    return sorted(
        [f"{record.subdir}/{record.file_name}", (record.sha256 or b"").hex(), record.size or 0] for record in records
    )


async def install(request: dict[str, Any]) -> None:
    records = [await rattler.RepoDataRecord.from_package_archive(file) for file in request["files"]]
    await rattler.install(
        records, request["prefix"], cache_dir=Path(request["scratch"]), execute_link_scripts=False, show_progress=False
    )


def main() -> None:
    request = json.load(sys.stdin)
    reply: dict[str, object]
    try:
        reply = {"result": asyncio.run(solve(request) if request["job"] == "solve" else install(request))}
    except SolverError as error:
        reply = {"unsolvable": str(error)}
    except Exception as error:
        reply = {"failed": str(error)}
    print(json.dumps(reply), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
