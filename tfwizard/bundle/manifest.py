"""A bundle, as its manifest describes it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StringConstraints

from tfwizard.codes import Code
from tfwizard.errors import BlockedError

FORMAT = 1
MANIFEST = "manifest.json"
ANSWERS = "answers.toml"
INSTALLER = "install.sh"
SOURCE = "source.pack"
#: The folders of Bazel's downloads, of what Bazel clones, of pip's packages, and of tfwizard's own.
BAZEL = "bazel"
CLONES = "clones"
WHEELS = "wheels"
OWN_WHEELS = "tfwizard"
MAKE_AGAIN = "Run `tfwizard bundle` with these answers on a connected machine, and copy the whole folder again."


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class BundleFile(_Data):
    #: From the bundle's folder.
    path: Annotated[str, StringConstraints(pattern=r"^[^\x00]+$")]
    origin: str
    sha256: Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
    size: int
    #: Every address by which Bazel asks for it.
    urls: list[str] = []


class BundledSource(_Data):
    commit: Annotated[str, StringConstraints(pattern="^[0-9a-f]{40}$")]
    #: What `source.ref` may call it. The first is the name that the bundle's own answers use.
    refs: Annotated[list[str], Field(min_length=1)]
    title: str


class Manifest(_Data):
    format: Literal[1] = 1
    source: BundledSource
    architecture: str
    #: A hash of all that `bundle` was given. With the same again, it has nothing to gather.
    request: str
    #: The answers that decide what is downloaded, as they were resolved.
    made_for: dict[str, Annotated[list[str | StrictBool], Field(min_length=1)]]
    #: Answers that a build takes from here unless it has its own, so that it chooses what was gathered.
    defaults: dict[str, Any]
    #: For each Python, the sets of requirements that pip will be given.
    requirements: dict[str, list[list[str]]]
    #: The installed tools that the build used where the bundle was made.
    left_out: list[str]
    files: list[BundleFile]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def entries(self, subfolder: str) -> list[BundleFile]:
        return [entry for entry in self.manifest.files if entry.path.startswith(f"{subfolder}/")]


def read_bundle(folder: Path) -> Bundle:
    file = folder / MANIFEST
    try:
        data = json.loads(file.read_bytes())
        if data["format"] > FORMAT:
            raise BlockedError(f"{folder} was made by a newer tfwizard.", f"Install that one with {INSTALLER} there.")
        manifest = Manifest.model_validate(data)
        if any(Path(entry.path).is_absolute() or ".." in Path(entry.path).parts for entry in manifest.files):
            raise ValueError
        if "gpu.platform" not in manifest.made_for:
            raise ValueError
        return Bundle(folder, manifest)
    except FileNotFoundError:
        message = f"{file} is missing, so {folder} is not a bundle, or is an unfinished one."
    except OSError as error:
        message = f"Cannot read {file}: {error.strerror}."
    except (ValueError, LookupError, TypeError, RecursionError):
        message = f"{file} is damaged."
    raise BlockedError(message, f"Check downloads.bundle. Otherwise: {MAKE_AGAIN}", code=Code.BUNDLE_DAMAGED)
