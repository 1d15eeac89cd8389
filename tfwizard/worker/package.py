"""The package step copies the result out of the tree, with a record of how it was made.

A library becomes a folder that stands alone, with lib/, include/, a pkg-config file and a CMake config.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tfwizard.checkout.identity import SourceIdentity
from tfwizard.codes import Code
from tfwizard.decide.actions import BazelBuild, Collect, LibraryLayout
from tfwizard.errors import TfwizardError
from tfwizard.prove import binaries, other_machine
from tfwizard.prove.binaries import SharedLibrary, shared_library
from tfwizard.results import builds, places
from tfwizard.results.hashes import sha256
from tfwizard.results.record import FORMAT, BuildRecord, record_path
from tfwizard.system import cache_dir, writing_to
from tfwizard.worker import resolved_file, source_identity
from tfwizard.worker.context import Context
from tfwizard.worker.process import call

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)
#: Where TensorFlow keeps the projects that it includes by a path of their own.
_VENDORED = ("third_party/xla", "third_party/xla/third_party/tsl")


def stage(layout: LibraryLayout, checkout: Path, built: Path, folder: Path) -> Path:
    """Fill `folder` from `built`, the library's package under bazel-bin."""
    main = built / f"lib{layout.link_name}.so"
    if not main.exists():
        raise TfwizardError(
            f"There is no {main.name} in {built}.", "Run the build step first.", code=Code.RESULT_MISSING
        )
    (folder / "lib").mkdir(parents=True)
    try:
        link_names = _copy_libraries(main, folder / "lib")
    except ValueError as error:
        raise TfwizardError(f"{error}.", "Run the build step again.", code=Code.RESULT_MISSING) from None
    if layout.header_tree:
        include_dirs = _copy_header_tree(built / layout.header_tree, layout.headers, checkout, folder / "include")
    else:
        roots = [checkout, *(checkout / name for name in _VENDORED), checkout / "bazel-bin"]
        _copy_headers(layout.headers, roots, folder / "include")
        include_dirs = ["include"]
    # Even part of the C API, such as TF_NewStatus, is in libtensorflow_framework.
    _describe(layout, folder, include_dirs, link_names)
    return folder


def _copy_libraries(main: Path, target: Path) -> list[str]:
    """Copy a library and those of the same build that it loads, and return the names to link with."""
    pending = [main]
    link_names = []
    while pending:
        file = pending.pop(0)
        library = shared_library(file)
        plain_name = re.sub(r"\.so\..*", ".so", file.name)
        if (target / plain_name).exists():
            continue
        real_name = file.resolve().name if file.resolve().name.startswith(plain_name) else library.soname
        shutil.copyfile(file, target / real_name)
        for name in {plain_name, library.soname, file.name} - {real_name}:
            (target / name).symlink_to(real_name)
        link_names.append(plain_name.removeprefix("lib").removesuffix(".so"))
        pending += _needed_from_build(file, library)
    return link_names


def _needed_from_build(file: Path, library: SharedLibrary) -> Iterator[Path]:
    """Find the libraries of the same build that this one loads. Those lie relative to it, and the system's do not."""
    relative = [folder for folder in library.search_path if "$ORIGIN" in folder]
    folders = [file.parent, *(Path(folder.replace("$ORIGIN", str(file.resolve().parent))) for folder in relative)]
    for name in library.needed:
        yield from [folder / name for folder in folders if (folder / name).exists()][:1]


def _includes(header: Path) -> Iterator[tuple[str, bool]]:
    """List each name that a header includes, and whether it is in quotes."""
    for quoted, bracketed in _INCLUDE.findall(header.read_bytes()):
        yield os.fsdecode(quoted or bracketed), bool(quoted)


def _copy_header(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _copy_headers(names: Iterable[str], roots: Sequence[Path], target: Path) -> None:
    """Copy these headers, where the tree has them, and all that they include from it."""
    pending = list(names)
    while pending:
        name = os.path.normpath(pending.pop())
        source = next((root / name for root in roots if (root / name).is_file()), None)
        if source and not name.startswith(("..", "/")) and not (target / name).exists():
            _copy_header(source, target / name)
            for included, _ in _includes(source):
                pending += [included, os.path.join(os.path.dirname(name), included)]


def _copy_header_tree(tree: Path, headers: Sequence[str], checkout: Path, target: Path) -> list[str]:
    """Copy Bazel's gathered headers, and return the folders that the compiler must search for them.

    Releases nest the headers of other projects at different depths, and leave a few of their own out.
    """
    if not tree.is_dir():
        raise TfwizardError(f"There is no {tree}.", "Run the build step first.", code=Code.RESULT_MISSING)
    by_name: dict[str, list[str]] = {}
    for folder, _, files in os.walk(tree, followlinks=True):
        for file in files:
            relative = os.path.relpath(os.path.join(folder, file), tree)
            _copy_header(tree / relative, target / relative)
            by_name.setdefault(file, []).append(relative)
    roots = [""]

    @cache
    def find(name: str, quoted: bool) -> Path | None:
        if found := next((target / root / name for root in roots if (target / root / name).is_file()), None):
            return found
        # A name in brackets is the system's, unless it has a folder that is none of the system's.
        may_be_nested = "/" in name and (quoted or not name.startswith(("sys/", "linux/", "bits/", "ext/")))
        nested = [path for path in by_name.get(os.path.basename(name), ()) if path.endswith(f"/{name}")]
        if may_be_nested and nested:
            roots.append(min(nested, key=len).removesuffix(f"/{name}"))
            return target / roots[-1] / name
        _copy_headers([name] if quoted else [], [checkout, *(checkout / vendored for vendored in _VENDORED)], target)
        return target / name if (target / name).is_file() else None

    pending = [found for name in headers if (found := find(name, True))]
    seen = set(pending)
    while pending:
        header = pending.pop()
        for name, quoted in _includes(header):
            beside = Path(os.path.normpath(header.parent / name))
            included = beside if quoted and beside.is_file() else find(name, quoted)
            if included and included not in seen:
                seen.add(included)
                pending.append(included)
    return [os.path.normpath(f"include/{root}") for root in roots]


def _describe(layout: LibraryLayout, folder: Path, include_dirs: Sequence[str], link_names: Sequence[str]) -> None:
    """Write the pkg-config file and the CMake config. Both find the folder from their own place, so it can be moved."""
    name = layout.link_name
    needs_17 = layout.header_tree and not any(flag.startswith("-std=") for flag in layout.abi_flags)
    pkg_config = f"""\
prefix=${{pcfiledir}}/../..
libdir=${{prefix}}/lib

Name: {name}
Description: {layout.summary}
Version: {layout.version}
Cflags: {" ".join([*layout.abi_flags, *(f"-I${{prefix}}/{include}" for include in include_dirs)])}
Libs: -L${{libdir}} -Wl,-rpath,${{libdir}} {" ".join(f"-l{library}" for library in link_names)}
"""
    cmake = f"""\
get_filename_component(_prefix "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
set({name}_VERSION {layout.version})
if(NOT TARGET {name}::{name})
  add_library({name}::{name} SHARED IMPORTED)
  set_target_properties({name}::{name} PROPERTIES
    IMPORTED_LOCATION "${{_prefix}}/lib/lib{name}.so"
    INTERFACE_INCLUDE_DIRECTORIES "{";".join(f"${{_prefix}}/{include}" for include in include_dirs)}"
    INTERFACE_LINK_LIBRARIES "{";".join(f"${{_prefix}}/lib/lib{library}.so" for library in link_names[1:])}"
    INTERFACE_COMPILE_OPTIONS "{";".join(layout.abi_flags)}"
    INTERFACE_COMPILE_FEATURES "{"cxx_std_17" if needs_17 else ""}")
endif()
unset(_prefix)
"""
    for path, text in ((f"pkgconfig/{name}.pc", pkg_config), (f"cmake/{name}/{name}-config.cmake", cmake)):
        (folder / "lib" / path).parent.mkdir(parents=True)
        (folder / "lib" / path).write_text(text)


def newest(folder: str | Path, pattern: str) -> Path:
    found = max(Path(folder).glob(pattern), key=lambda path: path.stat().st_mtime, default=None)
    if not found:
        raise TfwizardError(
            f"There is no {pattern} in {folder}.", "Run the earlier steps first.", code=Code.RESULT_MISSING
        )
    return found


def collect(context: Context, action: Collect) -> None:
    reads_source = bool(action.packer or action.library)
    if context.snapshot:
        source = context.snapshot.identity
    else:
        source = source_identity.source_of_tree(context, _in_tree(context, action), reads_source=reads_source)
        resolved_file.pin_source(context, source)
    output = resolved_file.claim_place(context, "package.output", action.output)
    output.mkdir(parents=True, exist_ok=True)
    # Made beside its final place, so that it arrives whole or not at all. A killed attempt may have left one.
    staging = output / f".tfwizard-{context.run.id}"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir()
        made = None if action.product == "image" else _stage(context, action, staging)
        if reads_source and context.snapshot:
            source_identity.hold_source(context)
        _deliver(context, action, source, made, output)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        resolved_file.release_place(context, output)


def _deliver(context: Context, action: Collect, source: SourceIdentity, made: Path | None, output: Path) -> None:
    """Put a staged file or folder in its place. An image has only a record there."""
    place = output / (made.name if made else action.pattern.replace("/", "_").replace(":", "_"))
    result, digest = (str(place), sha256(made)) if made else (action.pattern, None)
    needs = binaries.needs_of(made) if made else binaries.Needs()
    about_result = {"result": result, "sha256": digest, "needs": needs.versions}
    fields = context.secrets.scrubbed(_about_build(context, source)) | about_result
    record = BuildRecord.model_validate(fields | other_machine.for_record(context.plan, result))
    with builds.changing():
        record = builds.with_kept_patches(record)
        builds.register(context.run.id, output)
        if not made:
            # The result is an image, and the earlier images of this tag have lost the tag.
            for folder in set(places.siblings(output)) - {output}:
                builds.make_room(folder / place.name, context.run.id, None)
        moved = builds.make_room(place, context.run.id, digest)
        builds.write(record_path(place), record)
        if made and not place.exists():
            made.rename(place)
            builds.copy_record_into(place)
    if moved:
        context.report(Code.EARLIER_BUILD_MOVED.info(f"What was at {place} is now in {moved.parent}."))
    context.log(f"tfwizard: made {result}")
    context.emit(
        "output", kind=action.product, path=result, record=str(record_path(place)), sha256=digest, **action.about
    )
    if leaning := sorted(folder for folder in needs.search_path if folder.startswith(f"{cache_dir()}/tools/")):
        message = f"{result} looks for libraries in {leaning[0]}, and may stop working when that cache is deleted."
        context.report(Code.RESULT_NEEDS_CACHE.warning(message, "Take that -rpath out of your flags, and build again."))


def _in_tree(context: Context, action: Collect) -> Path | None:
    """Return the file that the build leaves for this step."""
    if action.library:
        return Path(action.folder) / f"{action.pattern}.so"
    if action.packer:
        return Path(action.packer[0])
    return _built(context, action) if action.product in ("wheel", "server") else None


def _stage(context: Context, action: Collect, staging: Path) -> Path:
    if action.library:
        with writing_to(staging.parent):
            return stage(action.library, context.source, Path(action.folder), staging / action.pattern)
    # The packer splits its argument at spaces, so it cannot be given the user's folder.
    with tempfile.TemporaryDirectory(prefix="tfwizard-") as scratch:
        built = _pack(context, action.packer, scratch) if action.packer else _built(context, action)
        copy = staging / built.name
        # Created first, so that its mode follows the umask.
        with writing_to(staging.parent):
            copy.touch(0o777 if action.product == "server" else 0o666)
            shutil.copyfile(built, copy)
    return copy


def _pack(context: Context, packer: Sequence[str], folder: str) -> Path:
    if not os.path.exists(packer[0]):
        raise TfwizardError(f"{packer[0]} has not been built.", "Run the build step first.", code=Code.RESULT_MISSING)
    call(context, [packer[0], folder, *packer[1:]], cwd=context.source, env=context.build_env)
    return newest(folder, "*.whl")


def _built(context: Context, action: Collect) -> Path:
    # A result that Bazel found up to date can be older than a stale one beside it.
    named = [path for path in map(context.source.joinpath, context.state.built) if path.match(action.pattern)]
    return named[0] if named else newest(action.folder, action.pattern)


def _about_build(context: Context, source: SourceIdentity) -> dict[str, object]:
    plan = context.plan
    build = next((action for action in plan.steps.get("build", ()) if isinstance(action, BazelBuild)), None)
    return {
        "format": FORMAT,
        "project": plan.title,
        "made": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "run": context.run.id,
        "built_by_this_run": "build" in context.state.steps,
        "commit": source.commit,
        "patches": source.patches,
        "local_changes": source.local_changes,
        "answers": resolved_file.recorded_answers(context),
        "flags": build.flags if build else [],
        "effective": context.state.effective,
        "tools": plan.tool_versions | {"tfwizard": version("tfwizard")},
        "verify": None,
    }
