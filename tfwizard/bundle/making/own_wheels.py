"""tfwizard and its dependencies as wheels, made from the installed copies, and the script that installs them."""

import base64
import csv
import hashlib
import io
import platform
import re
import sys
import zipfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import tfwizard
from tfwizard.answers.files import bundled_dir
from tfwizard.bundle.making.folder import BundleFolder
from tfwizard.bundle.making.wheels import Wheelhouse, is_installable_on
from tfwizard.bundle.manifest import INSTALLER, OWN_WHEELS
from tfwizard.machine.target import Target
from tfwizard.results.hashes import sha256
from tfwizard.versions import series, within

OLDEST_PYTHON = "3.11"
#: What an installer adds to a package's metadata.
_ADDED = ("INSTALLER", "REQUESTED", "RECORD", "direct_url.json")
_SCRIPT = """\
#!/bin/sh
# Install tfwizard from this folder into a new venv, with no network. Usage: sh install.sh [VENV]
set -eu
wheels=$(cd "$(dirname "$0")" && pwd)/{subfolder}
venv=${{1:-$HOME/tfwizard-venv}}
for python in ${{PYTHON:-{commands} python3 python}}; do
    version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null) || continue
    case " {versions} " in *" $version "*) ;; *) continue ;; esac
    if [ ! -e "$venv/pyvenv.cfg" ] && [ -n "$(ls -A "$venv" 2>/dev/null)" ]; then
        echo "$venv holds files but is no venv. Name a new folder." >&2
        exit 2
    fi
    [ -e "$venv/bin/python" ] || "$python" -m venv {venv_options}"$venv"
    PIP_CONFIG_FILE=/dev/null "$venv/bin/python" {pip} --isolated install --quiet --disable-pip-version-check \\
        --no-index --find-links "$wheels" --force-reinstall "$wheels/{wheel}"
    echo "Installed $venv/bin/tfwizard"
    exit
done
echo "This bundle's tfwizard needs Python {alternatives}. Put one on PATH, or name it in PYTHON." >&2
exit 1
"""


def add(folder: BundleFolder, wheelhouse: Wheelhouse, target: Target) -> None:
    own = metadata.distribution("tfwizard")
    name = _write_wheel(folder, own, _own_files(own))
    versions = list(dict.fromkeys([series(platform.python_version()), *_pythons_there(target)]))
    for dependency in _dependencies(own).values():
        pin = f"{dependency.name}=={dependency.version}"
        if not dependency.read_text("RECORD"):
            # A system's package manager has installed it, and lists its files elsewhere.
            wheelhouse.gather(["--no-deps", pin], target)
        elif not (wheelhouse.path / _wheel_name(dependency)).exists():
            _write_wheel(folder, dependency, _installed_files(dependency))
        wheel = Path(_wheel_name(dependency))
        if not target.is_here and not (is_installable_on(wheel, target) and re.search("-(none|abi3)-", wheel.name)):
            for version in _pythons_there(target):
                wheelhouse.gather_for(target, ["--no-deps", f"--python-version={version}", pin])
    pip = _bundled_pip()
    if pip:
        # Debian's Python makes a venv without pip unless an administrator has added python3-venv.
        folder.copy(pip, f"{OWN_WHEELS}/{pip.name}")
    for stale in set(wheelhouse.path.glob("tfwizard-*.whl")) - {wheelhouse.path / name}:
        stale.unlink()
    wheelhouse.list_files()
    folder.add(f"{OWN_WHEELS}/{name}", "the installed tfwizard")
    script = _SCRIPT.format(
        subfolder=OWN_WHEELS,
        commands=" ".join(f"python{version}" for version in versions),
        versions=" ".join(versions),
        alternatives=" or ".join(versions),
        venv_options="--without-pip " if pip else "",
        pip=f'"$wheels/{pip.name}/pip"' if pip else "-m pip",
        wheel=name,
    )
    folder.write(INSTALLER, script.encode(), "written by tfwizard")


def fingerprint() -> str:
    """Return a hash that changes when tfwizard is upgraded, or runs on another Python."""
    hashes = [f"{name} {sha256(file)}" for name, file in sorted(_own_files(metadata.distribution("tfwizard")))]
    return hashlib.sha256(repr([sys.version_info[:2], hashes]).encode()).hexdigest()


def _pythons_there(target: Target) -> list[str]:
    """Return the other machine's Python versions that can run tfwizard."""
    return [] if target.is_here else [version for version in target.pythons if within(version, OLDEST_PYTHON)]


def _bundled_pip() -> Path | None:
    places = (
        Path(sys.base_prefix).glob("lib/python3*/ensurepip/_bundled/pip-*.whl"),
        Path("/usr/share/python-wheels").glob("pip-*.whl"),
    )
    return next((wheel for found in places for wheel in sorted(found)), None)


def _dependencies(root: metadata.Distribution) -> dict[str, metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    pending: list[tuple[metadata.Distribution, set[str]]] = [(root, set())]
    while pending:
        distribution, extras = pending.pop()
        for requirement in map(Requirement, distribution.requires or ()):
            marker = requirement.marker
            name = canonicalize_name(requirement.name)
            applies = not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras))
            if applies and (name not in found or requirement.extras):
                found[name] = metadata.distribution(name)
                pending.append((found[name], requirement.extras))
    return found


def _installed_files(distribution: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    for file in distribution.files or ():
        is_added = file.parts[0].endswith(".dist-info") and file.name in _ADDED
        if not is_added and file.parts[0] != ".." and file.suffix != ".pyc" and Path(file.locate()).is_file():
            yield str(file), Path(file.locate())


def _own_files(own: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    """Yield tfwizard's files from the folder that it runs in, because an editable install lists none of them."""
    yield from ((name, file) for name, file in _installed_files(own) if ".dist-info/" in name)
    yield from ((f"tfwizard/answers/examples/{file.name}", file) for file in bundled_dir().glob("*.toml"))
    package = Path(tfwizard.__file__).parent
    for file in package.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            yield str(file.relative_to(package.parent)), file


def _wheel_name(distribution: metadata.Distribution) -> str:
    tags = [tag.split("-") for tag in re.findall(r"(?m)^Tag: (\S+)", distribution.read_text("WHEEL") or "")]
    parts = (".".join(dict.fromkeys(part)) for part in zip(*tags or [("py3", "none", "any")], strict=True))
    name = canonicalize_name(distribution.name).replace("-", "_")
    return f"{name}-{distribution.version}-{'-'.join(parts)}.whl"


def _write_wheel(folder: BundleFolder, distribution: metadata.Distribution, files: Iterator[tuple[str, Path]]) -> str:
    """Write a wheel and return its name. Its files are sorted and undated, so they always give the same bytes."""
    name = _wheel_name(distribution)
    by_name = dict(sorted(files))
    record = io.StringIO()
    metadata_name = next(path for path in by_name if re.fullmatch(r"[^/]+\.dist-info/METADATA", path))
    record_name = metadata_name.removesuffix("METADATA") + "RECORD"
    with folder.writing(f"{OWN_WHEELS}/{name}") as target, zipfile.ZipFile(target, "w") as wheel:
        for path, file in by_name.items():
            member = zipfile.ZipInfo(path)
            content = file.read_bytes()
            member.external_attr = (0o100755 if file.stat().st_mode & 0o100 else 0o100644) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED, compresslevel=1)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            csv.writer(record).writerow([path, f"sha256={digest}", len(content)])
        wheel.writestr(zipfile.ZipInfo(record_name), f"{record.getvalue()}{record_name},,\r\n")
    return name
