"""Check that a model folder is laid out as the server expects. If it is not, the server waits for ever."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tfwizard.codes import Code
from tfwizard.errors import UsageError
from tfwizard.findings import Finding
from tfwizard.model_server.command import quote

_GRAPHS = ("saved_model.pb", "saved_model.pbtxt")
_EXPORT = "Export it into a numbered folder, with `model.export('MODEL_DIR/1')` or `tf.saved_model.save`."
_OTHER_FORMATS = (".keras", ".h5", ".hdf5", ".ckpt", ".index", ".pb", ".tflite", ".onnx", ".pt", ".safetensors")


def model_folder(text: str) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(text)))
    if os.path.isfile(path):
        remedy = "Name the folder that holds the numbered versions." if path.name in _GRAPHS else _EXPORT
        raise UsageError(f"{text} is a file, and the server takes a folder of SavedModels.", remedy)
    if not text or not os.path.isdir(path):
        raise UsageError(f"There is no folder {text!r}.", "Name a local folder that holds 1/saved_model.pb.")
    return path


def check_layout(folder: Path, *, mounted: bool) -> list[Finding]:
    try:
        children = sorted(folder.iterdir())
        versions = [child for child in children if _is_number(child.name)]
        if not versions:
            return [_without_versions(folder, children)]
        # The server loads the highest number alone, and does not fall back to another.
        newest = max(versions, key=lambda path: int(path.name))
        return [*_check_version(newest), *(_check_links(folder, newest) if mounted else ())]
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.", "Check its rights.") from None


def _is_number(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9]+", name))


def _is_saved_model(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _GRAPHS)


def _without_versions(folder: Path, children: list[Path]) -> Finding:
    if _is_saved_model(folder):
        if _is_number(folder.name):
            message = f"{folder} is one version of a model; the server takes the folder above it."
            return Code.MODEL_IS_VERSION.error(message, f"Serve {quote(str(folder.parent))}.")
        message = f"{folder} holds a SavedModel directly; the server looks only in numbered folders."
        return Code.MODEL_UNVERSIONED.error(message, f"Move its contents into {folder / '1'}.")
    if named := [child.name for child in children if _is_saved_model(child)]:
        message = f"A version's folder must be named by a whole number, unlike {', '.join(named[:5])} in {folder}."
        return Code.MODEL_VERSION_NAME.error(message, f"Rename {named[-1]} to 1.")
    if models := sorted({path.parents[1] for path in folder.glob("*/[0-9]*/saved_model.pb*")}):
        message = f"{folder} holds models, and is not one itself: {', '.join(path.name for path in models[:5])}."
        return Code.MODEL_PARENT_FOLDER.error(message, f"Serve one, such as {quote(str(models[0]))}.")
    return _other_format(folder) or Code.MODEL_MISSING.error(f"{folder} has no numbered version.", _EXPORT)


def _other_format(folder: Path) -> Finding | None:
    for path in sorted(folder.glob("*")):
        if path.suffix in _OTHER_FORMATS:
            return Code.MODEL_FORMAT.error(f"{path} is not a SavedModel.", _EXPORT)
    return None


def _check_version(version: Path) -> Iterator[Finding]:
    if not _is_saved_model(version):
        if nested := sorted(version.glob("*/saved_model.pb*")):
            message = f"The SavedModel is one folder too deep, in {nested[0].parent}."
            yield Code.MODEL_NESTED.error(message, f"Move that folder's contents up into {version}.")
        else:
            message = f"{version} is the newest version, which the server loads, and it has no saved_model.pb."
            remedy = "Export the model there again, or move that version away."
            yield _other_format(version) or Code.MODEL_INCOMPLETE.error(message, remedy)
        return
    graph = next(version / name for name in _GRAPHS if (version / name).is_file())
    with graph.open("rb") as file:
        head = file.read(64)
    if not head:
        yield Code.MODEL_INCOMPLETE.error(f"{graph} is empty.", "Export or copy the model again.")
    elif head.startswith(b"version https://git-lfs"):
        yield Code.MODEL_INCOMPLETE.error(f"{graph} is only a Git LFS pointer.", "Run `git lfs pull`.")
    if not (version / "variables/variables.index").is_file():
        message = f"{version} has no variables/variables.index. That is right only for a model without weights."
        yield Code.MODEL_NO_VARIABLES.warning(message, "Copy the whole export, with its variables folder.")


def _check_links(folder: Path, version: Path) -> Iterator[Finding]:
    for path in (version, *version.rglob("*")):
        if path.is_symlink() and (
            path.readlink().is_absolute() or not Path(os.path.realpath(path)).is_relative_to(folder)
        ):
            message = f"{path} is a link to {path.readlink()}, which the container cannot see."
            yield Code.MODEL_LINK.error(message, "Serve a copy made with `cp -rL`.")
            return
