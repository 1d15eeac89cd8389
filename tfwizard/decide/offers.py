"""Tools that can be supplied, presented to the rules as facts at the paths that they will have."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from tfwizard.decide.build import Build
from tfwizard.decide.compat import releases
from tfwizard.decide.compat import tool_packages as catalogue
from tfwizard.decide.compat.choose import nearest_first
from tfwizard.decide.compat.floor import GLIBCXX_OF_GCC
from tfwizard.decide.compat.tool_packages import Supplier, ToolPackage
from tfwizard.decide.resolve.resolver import Resolution
from tfwizard.decide.resolve.tools import release_pythons
from tfwizard.keys import Key
from tfwizard.machine.facts import Compiler, Fact, Library, Program, Python, Toolkit
from tfwizard.versions import agree, numbers, series, within

Need = Literal["python", "compiler", "cudnn", "cuda"]
#: The answer that names each tool. The smaller downloads come first.
PATH_KEYS: dict[Need, Key] = {
    "python": "python.path",
    "compiler": "compiler.path",
    "cudnn": "cuda.cudnn_path",
    "cuda": "cuda.path",
}
#: Earlier releases need CUDA 10 or older, for which nobody offers a compiler that installs without root.
CUDA_FROM = "2.4"
#: The fact that lists the installed ones.
FACTS: dict[Need, str] = {"python": "pythons", "compiler": "compilers", "cudnn": "cudnn", "cuda": "cuda"}
#: The releases before this are built for glibc 2.17.
_NEWER_GLIBC_FROM = "2.20"
#: For a tree that is not TensorFlow.
_USUAL_CUDA = "12.2"
_FOLDER = re.compile(r"/[^:=,]*?/tfwizard/tools/(\w+-([\d.]+)-[0-9a-f]{8})(?:-[0-9a-f]{8})?")


def supplier_for(build: Build) -> Supplier:
    """The build's own tools run here and its result runs on the target, so the older system sets the limit."""
    host = build.machine.host
    folders = build.surroundings.folders
    glibc = min(filter(None, [host.glibc, build.target.glibc]), key=numbers, default="")
    is_newer = within(build.tree.tensorflow, _NEWER_GLIBC_FROM) and within(glibc, "2.28")
    return Supplier(
        cache=str(folders.cache),
        data=str(folders.data),
        architecture=host.architecture,
        glibc="2.28" if is_newer else "2.17",
        gcc_for_clang="9.5.0" if _runs_output_of(build, "9") else "8.5.0",
        host_glibc=host.glibc,
    )


def _runs_output_of(build: Build, gcc: str) -> bool:
    floors = filter(None, [build.machine.host.libstdcxx, build.target.libstdcxx])
    return within(min(floors, key=numbers, default=GLIBCXX_OF_GCC["10"]), GLIBCXX_OF_GCC[series(gcc, 1)])


def available(build: Build, need: Need, cuda_version: str | None = None) -> list[ToolPackage]:
    """What the rules may choose from, the preferred one first where they have no preference."""
    supplier = supplier_for(build)
    asked = build.answers
    tested = releases.tested(build.tree.tensorflow)
    if need == "python":
        return [supplier.python(version) for version in _python_versions(build)]
    if need == "compiler":
        # No release was tested with a later gcc, and the rules would take the newest that is not known to fail.
        newest = "9" if tested and tested.compiler == "gcc" else ""
        gccs = [gcc for gcc in catalogue.GCCS if _runs_output_of(build, gcc) and within(gcc, "", newest)] or ["7.5.0"]
        return [*map(supplier.gcc, gccs), *map(supplier.clang, catalogue.CLANGS)]
    if need == "cudnn":
        major = series(cuda_version, 1)
        return [supplier.cudnn(version, major) for version in catalogue.CUDNNS.get(major, ())]
    if within(build.tree.tensorflow, "0") and not within(build.tree.tensorflow, CUDA_FROM):
        return []
    # conda-forge has more series of CUDA 12 than were tried. One of those is supplied only on request.
    wanted = [series(asked.cuda.version)] if within(asked.cuda.version, "12.0", "12") else []
    versions = dict.fromkeys([*catalogue.CUDAS, *(version for version in wanted if "." in version)])
    return [supplier.cuda(version) for version in nearest_first(versions, tested.cuda if tested else _USUAL_CUDA)]


def _python_versions(build: Build) -> list[str]:
    if versions := build.answers.python.versions:
        # A release that lists a Python which is newer than the catalogue shows that it exists.
        return [version for version in versions[:1] if version in (*catalogue.PYTHONS, *build.tree.pythons)]
    fitting = [version for version in reversed(release_pythons(build)) if version in catalogue.PYTHONS]
    # The packages that TensorFlow depends on come late to a new Python, so the version in daily use is safer.
    default = next((python.version for python in build.machine.pythons), None)
    return sorted(fitting, key=lambda version: (not agree(version, default), within(version, "3.13")))


def with_offers(build: Build, need: Need, supplies: Sequence[ToolPackage]) -> Build:
    """The build on a machine that has these in place of its own tools of that kind."""
    supplies = [_pinned(build, supply) for supply in supplies]
    found = [_as_fact(supply) for supply in supplies]
    machine = build.machine
    if need == "python":
        # The check of the venv to install into needs this one. It is no candidate, and so it comes last.
        found += [python for python in machine.pythons if python.path == f"{build.answers.install.venv}/bin/python"]
        machine = replace(machine, pip_python="")
    changes: dict[str, Any] = {FACTS[need]: Fact(tuple(found))}
    return replace(build, machine=replace(machine, **changes), offers=(*build.offers, *supplies))


def with_programs(build: Build, *, everything: bool) -> Build:
    """The build with the everyday programs that it needs, and that are missing or locked."""
    supplier = supplier_for(build)
    machine = build.machine
    if machine.programs.status == "failed" and not everything:
        return build
    packs = build.product.is_for_python and build.product.is_delivered(build.tree, build.answers.bazel.targets)
    supplies = []
    to_clone = () if build.tree.present else ("git",)
    for name in build.tree.programs or to_clone:
        if name in catalogue.PROGRAMS and (packs or name not in ("patchelf", "rsync")):
            supply = _pinned(build, supplier.program(name))
            found = machine.program(name)
            if everything or supply.lock or not found or found.path.startswith(supply.root):
                supplies.append(supply)
    names = {supply.name for supply in supplies}
    programs = [program for program in machine.programs if program.name not in names]
    programs += [Program(supply.name, supply.path, system_wide=False) for supply in supplies]
    machine = replace(machine, programs=replace(machine.programs, items=tuple(programs)))
    return replace(build, machine=machine, offers=(*build.offers, *supplies))


def with_named(build: Build) -> Build:
    """A path of a supplied tool stands for that tool, even if it was saved under another home or has been deleted."""
    for need, key in PATH_KEYS.items():
        found = _FOLDER.match(build.answers.get(key) or "")
        if not found or build.machine.host.architecture not in catalogue.ARCHITECTURES:
            continue
        if supply := next((supply for supply in _variants(build, need, found[2]) if supply.id == found[1]), None):
            build = with_offers(build, need, [supply])
            supply = build.offers[-1]
            answers = build.answers
            for other, value in answers.flat().items():
                if isinstance(value, str) and found[0] in value:
                    answers = answers.put(other, value.replace(found[0], supply.folder))
            if need == "python" and build.tree.requirements and answers.python.build_env is None:
                answers = answers.put("python.build_env", True)
            build = replace(build, answers=answers.put(key, supply.path))
    return build


def _variants(build: Build, need: Need, version: str) -> Iterator[ToolPackage]:
    supplier = supplier_for(build)
    if need == "python":
        yield supplier.python(version)
    elif need == "cuda":
        yield supplier.cuda(version)
    elif need == "cudnn":
        yield from (supplier.cudnn(version, cuda) for cuda, versions in catalogue.CUDNNS.items() if version in versions)
    else:
        for glibc, gcc in itertools.product(("2.17", "2.28"), ("8.5.0", "9.5.0")):
            other = replace(supplier, glibc=glibc, gcc_for_clang=gcc)
            yield from [other.gcc(version)] if version in catalogue.GCCS else []
            yield from [other.clang(version)] if version in catalogue.CLANGS else []


def supplied_needs(build: Build) -> set[Need]:
    return {need for need, key in PATH_KEYS.items() if build.supplied(build.answers.get(key))}


def with_reasons(resolution: Resolution, build: Build) -> Resolution:
    """The rules take a supplied tool for one that was found. Say what it is."""
    labels = {supply.path: describe(build, [supply]) for supply in build.offers}
    origins = dict(resolution.origins)
    for key in PATH_KEYS.values():
        if (path := resolution.answers.get(key)) in labels:
            options = {value: labels.get(value, label) for value, label in origins[key].options.items()}
            origins[key] = replace(origins[key], reason=labels[path], options=options)
    if resolution.answers.compiler.path in labels and "compiler.kind" in origins:
        origin = origins["compiler.kind"]
        options = {kind: label.replace("Found", "Can be supplied:") for kind, label in origin.options.items()}
        origins["compiler.kind"] = replace(
            origin, reason=origin.reason.replace("Found", "Can be supplied:"), options=options
        )
    return replace(resolution, origins=origins)


def describe(build: Build, supplies: Iterable[ToolPackage]) -> str:
    supplies = list(supplies)
    return f"{', '.join(supply.title for supply in supplies)} from {supplies[0].provider}, {to_get(build, supplies)}"


def bazel_to_supply(build: Build) -> ToolPackage | None:
    """Choose the Bazel that is here already, or else the preferred one. Its source may have none that works."""
    choices = supplier_for(build).bazels(build.tree.bazel.wanted or "0", build.answers.bazel.source or "")
    here = [choice for choice in choices if choice.folder in build.surroundings.supplied]
    return next(iter(here or choices), None)


def to_get(build: Build, supplies: Iterable[ToolPackage]) -> str:
    """What it takes to have these."""
    megabytes = sum(supply.megabytes for supply in supplies if supply.folder not in build.surroundings.supplied)
    if not megabytes:
        return "already downloaded"
    return "out of the bundle" if build.answers.downloads.bundle else f"a download of about {megabytes:,} MB"


def _pinned(build: Build, supply: ToolPackage) -> ToolPackage:
    lock = catalogue.lock_of(supply, build.answers.tools.lock or ())
    return catalogue.pinned(supply, lock, build.surroundings.supplied)


def _as_fact(supply: ToolPackage) -> Compiler | Python | Toolkit | Library:
    path = supply.path
    version = supply.version
    evidence = "supplied by tfwizard"
    match supply.kind:
        case "python":
            site_packages = f"{supply.folder}/lib/python{version}/site-packages"
            return Python(path, version, prefix=supply.folder, site_packages=site_packages, evidence=evidence)
        case "cuda":
            libdevice = f"{path}/nvvm/libdevice/libdevice.10.bc"
            folders = (f"{path}/lib",)
            return Toolkit(
                path, version, f"{path}/bin/nvcc", library_dirs=folders, libdevice=libdevice, evidence=evidence
            )
        case "cudnn":
            major = series(version, 1)
            header = f"{path}/include/cudnn.h"
            file = f"{path}/lib/libcudnn.so.{major}"
            return Library(path, version, header=header, file=file, file_versions=(major,), evidence=evidence)
        case _:
            gcc = supply.includes["gcc"]
            is_clang = supply.kind == "clang"
            return Compiler(
                path,
                supply.kind,
                version,
                evidence=evidence,
                own_lld=is_clang,
                libstdcxx=gcc if is_clang else "",
                links_glibc=supply.includes["glibc"],
                links_glibcxx=GLIBCXX_OF_GCC[series(gcc, 1)],
            )
