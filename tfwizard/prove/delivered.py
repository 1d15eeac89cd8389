"""Prove a wheel or a library's folder that was built elsewhere, by the record that came with it."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from tfwizard.answers import secrets
from tfwizard.codes import Code
from tfwizard.decide import products
from tfwizard.decide.actions import Install
from tfwizard.decide.checks.install import obstacles
from tfwizard.decide.expected import Expected
from tfwizard.errors import BlockedError, TfwizardError, UsageError
from tfwizard.findings import Finding
from tfwizard.machine import host, pythons
from tfwizard.machine.facts import Python
from tfwizard.prove import installing, library, other_machine, wheel
from tfwizard.prove.devices import Runner
from tfwizard.prove.other_machine import Instructions
from tfwizard.prove.proof import Proof
from tfwizard.results import hashes, venvs
from tfwizard.results.record import FORMAT, SUFFIX, parse, record_path
from tfwizard.system import cache_dir, read_user_file
from tfwizard.versions import agree

_LARGEST_RECORD = 16 << 20
_COPY_AGAIN = "Copy it again from the machine that built it."


@dataclass(frozen=True)
class Prover:
    run: Runner
    #: Takes a line of progress.
    say: Callable[[str], None]
    #: Gives the path of a Python of this version for this venv, or None if none may be supplied.
    supply_python: Callable[[str, Path], str | None]

    def installed(self, python: Python, expected: Expected) -> Proof:
        self.say(f"Testing with {python.path} …")
        return wheel.prove(python, wheel.script_for(python), expected, self.run, lambda load: self.say(f"  {load}"))

    def call(self, argv: Sequence[str]) -> None:
        status, output = self.run(argv, "/", {})
        if status:
            said = "\n".join(output.strip().splitlines()[-15:])
            raise TfwizardError(f"{argv[2]} ended with status {status}:\n{said}", "Fix what it names, and try again.")


def runner(env: Mapping[str, str], hidden: Collection[str]) -> Runner:
    def run(argv: Sequence[str], folder: str, variables: Mapping[str, str]) -> tuple[int, str]:
        result = subprocess.run(
            argv,
            cwd=folder,
            env={**env, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return result.returncode, secrets.masked(result.stdout.decode(errors="replace"), hidden)

    return run


def is_result(name: str) -> bool:
    """Say whether the argument of `verify` is a build or its record, and not answers."""
    return name.endswith((".whl", SUFFIX)) or Path(name, "lib/pkgconfig").is_dir()


def prove_result(named: Path, prover: Prover, *, python: Python | None, venv: Path | None) -> Proof:
    """Prove a result. Given a record and a Python, prove what is installed there and not the file beside the record."""
    named = Path(os.path.abspath(named))
    if named.name.endswith(SUFFIX):
        beside = named.with_name(named.name.removesuffix(SUFFIX))
        if python and not venv:
            return _prove_installed(beside, prover, python, *_read(named))
        named = named.parent if is_result(str(named.parent)) else beside
    if not named.is_dir():
        return _prove_wheel(named, prover, python, venv)
    if python or venv:
        raise UsageError(f"{named} is a library, which needs no Python.", "Leave --python and --venv out.")
    return _prove_library(named, prover)


def _read(path: Path) -> tuple[Instructions, str]:
    """Read a record's instructions, and the hash of its result."""
    build = parse(path, read_user_file(path, _LARGEST_RECORD))
    if build and build.record.format != FORMAT:
        raise UsageError(f"{path} has a format that this tfwizard does not read.", "Upgrade tfwizard here.")
    with contextlib.suppress(ValueError):
        if build:
            return other_machine.of_record(build.record.to_json(), host.describe().cpu), build.record.sha256 or ""
    raise UsageError(f"{path} is not the record of a build, or is damaged.", _COPY_AGAIN)


def _prove_installed(file: Path, prover: Prover, python: Python, told: Instructions, digest: str) -> Proof:
    """Prove what a Python has installed, if that is the recorded wheel. The wheel itself need not be here."""
    prefix = Path(python.prefix)
    origin = venvs.installed_from(prefix, file)
    condition = hashes.condition(file, digest)
    if condition == "changed":
        raise UsageError(f"{file} is not the wheel that its record describes.", _COPY_AGAIN)
    if condition == "missing" and origin != digest:
        problem = "another build is installed there" if origin else "pip has not noted which wheel it installed"
    else:
        problem = venvs.difference(prefix, file)
    if problem:
        remedy = f"Put the wheel beside its record, and run `tfwizard verify {file} --venv DIR`."
        raise UsageError(f"{prefix} does not hold {file.name}: {problem}.", remedy, code=Code.RESULT_OF_OTHER_BUILD)
    return prover.installed(python, told.expected)


def _prove_library(folder: Path, prover: Prover) -> Proof:
    known = (*products.TENSORFLOW_LIBRARIES, products.SAMPLE_LIBRARY)
    product = next((product for product in known if (folder / f"lib/pkgconfig/{product.link_name}.pc").exists()), None)
    if not product or not (folder / f"lib/lib{product.link_name}.so").exists():
        raise UsageError(f"{folder} is not a complete library that tfwizard delivered.", _COPY_AGAIN)
    record = folder / f"lib{product.link_name}{SUFFIX}"
    notes = []
    if record.exists():
        told, digest = _read(record)
        if hashes.condition(folder, digest, f"lib{product.link_name}") != "kept":
            remedy = "Copy it again with tar or `rsync -a`, which keep links."
            message = f"{folder} is not the library that its record describes."
            raise UsageError(message, remedy, code=Code.RESULT_OF_OTHER_BUILD)
    else:
        told = Instructions(expected=Expected())
        notes.append(Code.UNCHECKED.info(f"There is no {record.name} in it, so it was not compared with its answers."))
    prover.say(f"Testing a program against {folder} …")
    return _with(library.prove(folder, product.program, "", told.expected, prover.run), notes)


def _prove_wheel(file: Path, prover: Prover, python: Python | None, venv: Path | None) -> Proof:
    record = record_path(file)
    if missing := next((path for path in (file, record) if not path.is_file()), None):
        raise UsageError(f"There is no {missing}.", "Copy the wheel and its record here, side by side.")
    told, digest = _read(record)
    if hashes.condition(file, digest) != "kept":
        raise UsageError(f"{file} is not the wheel that its record describes.", _COPY_AGAIN)
    if python and not venv and venvs.holds(Path(python.prefix), file):
        return _prove_installed(file, prover, python, told, digest)
    cache_dir().mkdir(parents=True, exist_ok=True)
    # Not in /tmp, which is often too small for NVIDIA's packages.
    with tempfile.TemporaryDirectory(prefix="verify-", dir=cache_dir()) as scratch:
        place = Path(os.path.abspath(venv or scratch))
        ready = _venv_for(file, place, python, prover)
        prover.say(f"Installing {file.name} into {place if venv else 'a temporary venv'} …")
        action = Install(python="", venv=str(place), output="", pattern="", extra=told.extra, limits=told.limits)
        notes = installing.install(file, ready, action, prover.call)
        return _with(prover.installed(wheel.find_python(str(place)), told.expected), notes)


def _venv_for(file: Path, place: Path, base: Python | None, prover: Prover) -> Python:
    try:
        name, _, _, tags = parse_wheel_filename(file.name)
    except InvalidWheelFilename:
        raise UsageError(f"pip installs no wheel under the name {file.name}.", "Give it back its own name.") from None
    tag = next(iter(tags)).interpreter
    version = f"{tag[2:3]}.{tag[3:]}"
    if not (place / "bin/python").exists():
        if place.is_file() or any(place.glob("*")):
            raise UsageError(f"{place} holds files but no working Python.", "Name a venv, or a new folder.")
        fitting = [python for python in ([base] if base else pythons.installs()) if agree(python.version, version)]
        maker = next((python.path for python in fitting if python.makes_venvs), None)
        if not maker and (base or not (maker := prover.supply_python(version, place))):
            message = f"The wheel needs a Python {version} that can make a venv, and none was found."
            remedy = "Install it with its venv module, or name it with --python."
            raise BlockedError(message, remedy, code=Code.WHEEL_TAG_MISMATCH)
        prover.call([maker, "-m", "venv", str(place)])
    python = wheel.find_python(str(place))
    if refusal := next(iter(obstacles(python, version, name)), None):
        raise BlockedError(refusal.message, refusal.remedy, code=Code(refusal.code))
    return python


def _with(proof: Proof, notes: list[Finding]) -> Proof:
    return replace(proof, findings=[*proof.findings, *notes])
