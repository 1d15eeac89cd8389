"""NVIDIA's redistributable archives, which its manifests list by component and platform."""

import json
import lzma
import shutil
import tarfile
from pathlib import Path, PurePosixPath

from tfwizard.codes import Code
from tfwizard.decide.compat.tool_packages import PackageGroup, ToolPackage
from tfwizard.errors import TfwizardError
from tfwizard.tools.downloads import Download, DownloadFolder

_PLATFORMS = {"x86_64": "linux-x86_64", "aarch64": "linux-sbsa"}
#: The other static libraries are half of the toolkit, and TensorFlow links none of them.
_STATIC_LIBRARIES = ("libcudart_static.a", "libcudadevrt.a", "libculibos.a")


def choose(supply: ToolPackage, part: PackageGroup, downloads: DownloadFolder) -> list[Download]:
    name = f"redistrib_{part.release}.json"
    platform = _PLATFORMS[supply.architecture]
    content = downloads.read(part.origin, name)
    chosen = []
    for component in part.packages:
        try:
            entry = json.loads(content)[component][platform]
            # cuDNN has an archive for each major version of CUDA.
            entry = entry.get(f"cuda{supply.includes.get('cuda')}", entry)
            chosen.append(Download(part.origin, entry["relative_path"], entry["sha256"], int(entry.get("size", 0))))
        except (ValueError, LookupError, TypeError, AttributeError):
            remedy = "Check the mirror, or install CUDA and name it in cuda.path."
            message = f"{name} lists no {component} for {platform}."
            raise TfwizardError(message, remedy, code=Code.TOOL_UNAVAILABLE) from None
    return chosen


def unpack(archive: Path, folder: Path) -> None:
    """Unpack one component's archive, without its top folder, into the toolkit's bin, include, lib and nvvm."""
    try:
        with tarfile.open(archive) as members:
            for member in members:
                _unpack_member(members, member, folder, component=archive.name.partition("-")[0])
    except (tarfile.TarError, lzma.LZMAError, EOFError) as error:
        raise TfwizardError(f"Cannot unpack {archive.name}: {error}.", "Check the mirror.") from None


def _unpack_member(members: tarfile.TarFile, member: tarfile.TarInfo, folder: Path, component: str) -> None:
    name = PurePosixPath(*PurePosixPath(member.name).parts[1:])
    if member.isdir() or (name.suffix == ".a" and name.name not in _STATIC_LIBRARIES):
        return
    target = folder / (f"licences/{component}" if str(name) == "LICENSE" else name)
    if not target.parent.resolve().is_relative_to(folder.resolve()):
        raise tarfile.TarError(f"{member.name} lies outside its folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    if member.issym():
        target.symlink_to(member.linkname)
    elif content := members.extractfile(member):
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)
        target.chmod(member.mode & 0o755)
