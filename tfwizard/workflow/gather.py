"""Look at everything that a decision about these answers depends on, so that deciding need not."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tfwizard.answers import secrets
from tfwizard.answers.model import SETTINGS, Answers
from tfwizard.checkout import bazelrc
from tfwizard.checkout.tree import Tree
from tfwizard.decide.build import Build
from tfwizard.decide.plan import configure, xla
from tfwizard.errors import UsageError
from tfwizard.facts.machine import saved
from tfwizard.facts.machine.detect import including
from tfwizard.facts.machine.facts import Machine
from tfwizard.facts.machine.target import Target
from tfwizard.facts.surroundings import Surroundings
from tfwizard.system import folders, is_program, read_optional
from tfwizard.workflow.trying import supplied_tools


def gather_facts(answers: Answers, tree: Tree, machine: Machine) -> Build:
    answers = secrets.with_folders(_with_programs_found(answers), os.environ)
    expanded, _ = secrets.lifted(answers, os.environ)
    machine = including(machine, _named_places(expanded, tree))
    surroundings = surroundings_of(expanded, tree, machine, os.environ)
    return Build(answers, tree, machine, target_of(answers, machine), surroundings)


def target_of(answers: Answers, machine: Machine) -> Target:
    """A file that cannot be read becomes a finding, so that the wizard stays open for its name to be corrected."""
    if not (file := answers.target.machine):
        return Target.of(machine)
    try:
        return saved.load(Path(file))
    except UsageError as error:
        return replace(Target.of(machine), file=file, error=error.as_finding())


def surroundings_of(answers: Answers, tree: Tree, machine: Machine, environ: Mapping[str, str]) -> Surroundings:
    places = folders()
    return Surroundings(
        folders=places,
        environ=dict(environ),
        texts=_texts(answers, tree) if tree.present else {},
        links={path: os.path.realpath(path) for path in _compared_paths(answers, tree, machine)},
        taken=frozenset([*places.builds.glob("*"), *places.venvs.glob("*")]),
        supplied=supplied_tools(places),
    )


def _with_programs_found(answers: Answers) -> Answers:
    for key, setting in SETTINGS.items():
        if setting.kind == "program" and (name := answers.get(key)) and "/" not in name:
            answers = answers.put(key, os.path.abspath(found) if (found := shutil.which(name)) else name)
    # Bazel gives C files to the same program, and g++ would compile them as C++.
    folder, name = os.path.split(answers.compiler.path or "")
    for_c = os.path.join(folder, name.replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc"))
    return answers.put("compiler.path", for_c) if is_program(for_c) else answers


def _named_places(answers: Answers, tree: Tree) -> Iterator[tuple[str, str | None]]:
    """Each path to look at, after the fact of `Machine` that it adds to."""
    for key, setting in SETTINGS.items():
        if setting.kind in ("folder", "program"):
            yield from ((fact, answers.get(key)) for fact in setting.facts)
    yield "pythons", answers.install.venv and f"{answers.install.venv}/bin/python"
    places = folders()
    others = (tree.path, places.builds, places.venvs, places.cache, answers.env.get("TMPDIR") or places.temporary)
    yield from (("disks", str(path)) for path in (*others, answers.configure.get("PYTHON_LIB_PATH")) if path)


def _texts(answers: Answers, tree: Tree) -> dict[Path, str]:
    texts: dict[Path, str] = {}

    def read(path: Path) -> str:
        return texts.setdefault(path, read_optional(path))

    rc_files = bazelrc.files_read(tree.path, tree.rc_files, answers.bazel.startup_flags or (), folders().home)
    others = [tree.path / xla.BUILD_FILE, *tree.dockerfiles.values()] if tree.project == "serving" else []
    if script := tree.script:
        rc_files += [script.result, script.rc_template]
        others += [script.file, configure.stamp(folders(), script.result)]
    bazelrc.read([*tree.rc_files, *rc_files], tree.path, read)
    return texts | {path: read_optional(path) for path in others}


def _compared_paths(answers: Answers, tree: Tree, machine: Machine) -> Iterator[str]:
    yield str(tree.path)
    yield from filter(None, answers.env.get("LD_LIBRARY_PATH", "").split(":"))
    tool_keys = [key for key, setting in SETTINGS.items() if setting.variables and setting.is_path]
    yield from filter(None, map(answers.get, tool_keys))
    yield from (tool.path for tools in (machine.compilers, machine.cuda, machine.cudnn, machine.rocm) for tool in tools)
    yield from (os.path.dirname(library.file) for library in (*machine.cudnn, *machine.tensorrt))
    yield os.path.dirname(machine.pip_python)
    for python in machine.pythons:
        yield from (os.path.dirname(python.path), f"{python.prefix}/bin")
