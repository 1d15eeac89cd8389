"""The answers that a bundle supplies, and the checks that it is intact and suits the other answers."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from tfwizard.answers import secrets
from tfwizard.answers.connection import is_about_connection
from tfwizard.answers.model import SETTINGS, Answers
from tfwizard.answers.validate import changed
from tfwizard.bundle.manifest import ANSWERS, MAKE_AGAIN, Bundle, BundleFile, read_bundle
from tfwizard.checkout import git
from tfwizard.checkout.read import enclosing_checkout, is_checkout
from tfwizard.codes import Code
from tfwizard.decide.actions import Provide
from tfwizard.decide.build import Build
from tfwizard.decide.checks import remedies
from tfwizard.decide.decision import Decision
from tfwizard.errors import BlockedError
from tfwizard.findings import Finding
from tfwizard.keys import Fix, Key, table_key
from tfwizard.results.hashes import sha256
from tfwizard.text import count
from tfwizard.versions import series

KEY: Final = "downloads.bundle"
#: With another value, the build is sure to need other downloads.
_MUST_EQUAL: tuple[Key, ...] = ("package.product", "gpu.platform")
#: Each value of these needs its own downloads, so the bundle must have been made for it. It may hold more.
_MUST_BE_COVERED: tuple[Key, ...] = (
    *("python.versions", "python.build_env", "install.enabled", "cuda.version", "cuda.cudnn_version"),
    *("compiler.kind", "bazel.targets", "bazel.source"),
)
#: These may change what is downloaded, and often do not.
_MAY_MATTER: tuple[Key, ...] = (
    *("source.patches", "bazel.configs", "bazel.flags", "cuda.compiler", "cuda.tensorrt", "serving.xla_gpu_jit"),
)
#: Each of these chooses a tool, whatever the bundle's defaults say of it.
_CHOOSING: tuple[Key, ...] = ("python.path", "python.versions", "compiler.kind", "compiler.path", "cuda.path")
_MOST_NAMED = 10


def for_no_network(answers: Answers) -> Answers:
    """Return the answers without those that only serve to reach the network, and would need its passwords."""
    for name in (*filter(is_about_connection, answers.env), "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
        answers = answers.put(table_key("env", name), None)
    return answers.put("source.url", answers.source.url and secrets.without_secrets(answers.source.url))


def with_defaults(answers: Answers) -> Answers:
    """Return the answers with their bundle's defaults. A bundle that cannot be read is left to `findings`."""
    if not answers.downloads.bundle:
        return answers
    with contextlib.suppress(BlockedError):
        manifest = read_bundle(Path(answers.downloads.bundle)).manifest
        source = answers.source
        defaults = _open_defaults(answers, manifest.defaults)
        has_checkout = is_checkout(Path(source.path)) if source.path else enclosing_checkout(Path.cwd())
        if not (source.ref or has_checkout):
            defaults["source.ref"] = manifest.source.refs[0]
        answers = changed(answers, defaults)
    return for_no_network(answers)


def _open_defaults(answers: Answers, defaults: dict[str, Any]) -> dict[str, Any]:
    """Return the defaults that still apply, leaving out every tool for which the answers say something else."""
    given = {key: value for key, value in answers.flat().items() if key in defaults or key in _CHOOSING}
    # Where Bazel comes from was decided when the bundle was made.
    given.pop("bazel.source", None)
    otherwise = {key.partition(".")[0] for key, value in given.items() if value != defaults.get(key)}
    return {key: value for key, value in defaults.items() if key in SETTINGS and key.partition(".")[0] not in otherwise}


def made_for(build: Build) -> dict[str, Any]:
    """Return the answers that decide what this build downloads, each as a list of values."""
    answers = build.answers
    toolchain = build.toolchain
    values = {key: secrets.hidden(key, answers.get(key)) for key in (*_MUST_EQUAL, *_MUST_BE_COVERED, *_MAY_MATTER)}
    values["gpu.platform"] = build.platform
    values["source.patches"] = [_patch_name(Path(path)) for path in answers.source.patches or ()]
    values["bazel.targets"] = answers.bazel.targets or build.product.targets(build.tree)
    values["python.versions"] = answers.python.versions or series(toolchain.python.version)
    values["compiler.kind"] = "downloaded" if toolchain.compiler.origin == "downloaded" else None
    values["bazel.source"] = None if answers.bazel.path else answers.bazel.source
    if toolchain.cuda.origin == "installed":
        values["cuda.version"] = None
    if toolchain.cudnn.origin == "installed":
        values["cuda.cudnn_version"] = None
    return {key: list(value) if isinstance(value, list | tuple) else [value] for key, value in values.items() if value}


def _patch_name(path: Path) -> str:
    with contextlib.suppress(OSError):
        return f"{path.name} ({sha256(path)[:12]})"
    return path.name


def findings(decision: Decision) -> Iterator[Finding]:
    """Check the bundle against the build. This reads every file, so it is too slow to run at each key press."""
    build = decision.build
    if not build.answers.downloads.bundle:
        yield from remedies.unwritable(build, "downloads.cache", "tools")
        return
    try:
        bundle = read_bundle(Path(build.answers.downloads.bundle))
    except BlockedError as error:
        yield Finding(error.code, "error", error.message, error.remedy, key=KEY, blocks="source")
        return
    problems = [*damage(bundle), *_other_source(bundle, build), *_other_answers(bundle, decision)]
    problems += _lacking_tools(bundle, decision)
    yield from problems
    if not problems:
        yield Code.PASSED.info(f"The bundle's {count(len(bundle.manifest.files), 'file')} are intact.")


def fault_of(folder: Path, entry: BundleFile) -> str:
    """Say what is wrong with a file of a bundle, or return an empty string if it is intact."""
    path = folder / entry.path
    try:
        if path.stat().st_size != entry.size:
            return f"has {path.stat().st_size:,} bytes in place of {entry.size:,}"
        return "" if sha256(path) == entry.sha256 else "does not match its SHA-256"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"


def damage(bundle: Bundle) -> Iterator[Finding]:
    faults = {entry.path: fault for entry in bundle.manifest.files if (fault := fault_of(bundle.folder, entry))}
    if fault := faults.pop(ANSWERS, ""):
        # People edit it, and its answers are compared with the manifest like any others.
        message = f"The bundle's {ANSWERS} is not as it was made: it {fault}."
        yield Code.BUNDLE_DAMAGED.warning(message, "If you did not edit it, copy it again.", key=KEY)
    if faults:
        first, *others = [f"{path} {fault}" for path, fault in faults.items()]
        more = f", and {len(others):,} more of its files are damaged or missing" if others else ""
        yield Code.BUNDLE_DAMAGED.error(
            f"In the bundle {bundle.folder}, {first}{more}.",
            "Copy it again. On a connected machine, `tfwizard bundle` fetches only what is damaged or missing.",
            evidence="\n".join(others[:_MOST_NAMED]),
            key=KEY,
            blocks="source",
        )


def other_release(bundle: Bundle, ref: str) -> Iterator[Finding]:
    refs = bundle.manifest.source.refs
    if ref not in refs:
        message = f"The bundle was made for source.ref = {refs[0]}, and these answers have {ref}."
        yield Code.BUNDLE_MISMATCH.error(
            message, MAKE_AGAIN, key="source.ref", fix={"source.ref": refs[0]}, blocks="source"
        )


def _other_source(bundle: Bundle, build: Build) -> Iterator[Finding]:
    source = bundle.manifest.source
    tree = build.tree
    if (architecture := bundle.manifest.architecture) != build.machine.host.architecture:
        message = f"The bundle was made for {architecture}, and this machine is {build.machine.host.architecture}."
        yield Code.BUNDLE_MISMATCH.error(message, "Make one on a connected machine of this kind.", key=KEY)
    if not tree.present:
        yield from other_release(bundle, build.answers.source.ref or source.commit)
    elif tree.name != source.title:
        message = f"The bundle was made for {source.title}, and {tree.path} is {tree.name}."
        yield Code.BUNDLE_MISMATCH.error(message, "Name a new folder for the bundle's source.", key="source.path")
    elif (commit := git.commit(tree.path)) and commit not in source.refs:
        message = f"The bundle was made for the commit {source.commit[:12]}, and {tree.path} is at {commit[:12]}."
        remedy = "It may lack a download. Name a new folder for the bundle's own source."
        yield Code.BUNDLE_MISMATCH.warning(message, remedy, key="source.path")


def _other_answers(bundle: Bundle, decision: Decision) -> Iterator[Finding]:
    gathered = bundle.manifest.made_for
    wanted = made_for(decision.build)
    for key in (*_MUST_EQUAL, *_MUST_BE_COVERED, *_MAY_MATTER):
        if not decision.build.tree.present and not _is_asked(decision, key):
            # What is suggested rests on a guess at the source. The run checks again once that is here.
            continue
        had = gathered.get(key, [])
        now = wanted.get(key, [])
        may_matter = key in _MAY_MATTER
        if had == now or (not may_matter and set(now) <= set(had)):
            continue
        message = f"The bundle was made for {key} = {_shown(had)}, and these answers have {_shown(now)}."
        if may_matter:
            yield Code.BUNDLE_MISMATCH.warning(message, "It may lack a download. The fetch step will tell.", key=key)
        else:
            yield Code.BUNDLE_MISMATCH.error(message, MAKE_AGAIN, key=key, fix=_fix_to_match(key, had, now))


def _lacking_tools(bundle: Bundle, decision: Decision) -> Iterator[Finding]:
    if not decision.draft:
        return
    actions = decision.draft.plan.steps["tools"]
    optional = [action.supply for action in actions if isinstance(action, Provide) and action.optional]
    held = {Path(entry.path).name for entry in bundle.entries("locks")}
    for supply in decision.supplies:
        if supply.id not in held and supply.folder not in decision.build.surroundings.supplied:
            yield Code.BUNDLE_INCOMPLETE.finding(
                "warning" if supply in optional else "error",
                f"This build needs {supply.title}, which is neither installed here nor in the bundle.",
                "Install it, or make the bundle with target.machine or tools.source = conda-forge.",
                key=KEY,
                blocks="tools",
            )


def _fix_to_match(key: Key, had: list[Any], now: list[Any]) -> Fix:
    if not had:
        return {key: False} if now == [True] else {}
    if key == "python.versions":
        return {key: tuple(had), "python.path": None}
    return {key: tuple(had) if SETTINGS[key].kind == "list" else had[0]}


def _is_asked(decision: Decision, key: Key) -> bool:
    keys = [key, "python.path"] if key == "python.versions" else [key]
    origins = [decision.resolution.origins.get(name) for name in keys]
    return any(origin and origin.source in ("file", "command line") for origin in origins)


def _shown(values: list[Any]) -> str:
    return " ".join(str(value).lower() if value is True else str(value) for value in values) or "nothing"
