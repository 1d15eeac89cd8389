"""Turning typed `section.key` values into `Answers`, with every problem reported at once."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tfwizard.answers import secrets, values
from tfwizard.answers.model import SETTINGS, TABLES, Answers
from tfwizard.answers.questions import LEAKING_VARIABLES, VARIABLES, YES_NO_VARIABLES
from tfwizard.answers.variables import as_answer, key_of, owner_of
from tfwizard.capabilities import is_amd
from tfwizard.errors import UsageError
from tfwizard.text import tilde


@dataclass(frozen=True)
class InvalidAnswer:
    key: str
    message: str


class AnswerError(UsageError):
    def __init__(self, problems: list[InvalidAnswer], places: Mapping[str, str] | None = None) -> None:
        lines = [
            f"{(places or {}).get(problem.key, '')}{secrets.masked(problem.key)}: {problem.message}"
            for problem in problems
        ]
        super().__init__("\n".join(lines))
        self.problems = problems


def clean_key(typed: str) -> str:
    section, dot, key = typed.strip().partition(".")
    section = section.strip().lower()
    key = key.strip()
    if section == "configure":
        key = key.upper()
    elif section not in TABLES:
        key = key.lower().replace("-", "_")
    return section + dot + key


def clean_value(key: str, value: Any, base: Path | None = None) -> Any:
    """Validate and normalise one value, resolving relative paths from `base`. Raise ValueError if it is invalid."""
    try:
        return _cleaned(key, value, base)
    except ValueError as error:
        found = secrets.plain_secrets(key, value)
        if not found:
            raise
        message = secrets.masked(str(error), found)
    # A message may quote a part of the value, so the one about the value without its secret is safer.
    _cleaned(key, secrets.hidden(key, value), base)
    raise ValueError(message)


def _cleaned(key: str, value: Any, base: Path | None) -> Any:
    section, _, name = key.partition(".")
    if key not in SETTINGS and not (section in TABLES and name):
        raise ValueError(f"is not an answer{_hint(key)}")
    is_unknown = section == "configure" and name not in VARIABLES
    if is_unknown and (hint := values.did_you_mean(name, VARIABLES, likeness=0.9)):
        raise ValueError(f"is not a variable of configure's (a fork's own goes in [env]){hint}")
    try:
        parsed = Answers.model_validate({section: {name: value}}, context={"base": str(base or "")})
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    cleaned = next(iter(parsed.flat().values()), None)
    if section == "configure" and name in YES_NO_VARIABLES:
        return values.boolean(cleaned)
    is_copied = section == "configure" or (section == "env" and name in LEAKING_VARIABLES)
    if is_copied and isinstance(cleaned, str):
        # TensorFlow's own variables are paths and versions, which the checks must be able to read.
        is_free = (section == "configure" and name not in VARIABLES) or all(secrets.references(key, cleaned).values())
        values.safe_for_configure(secrets.REFERENCE.sub("", cleaned) if is_free else cleaned)
    return cleaned


def _hint(key: str) -> str:
    name = key.rpartition(".")[2]
    if name.upper() in VARIABLES:
        return f"; did you mean {owner_of('configure.' + name.upper())}?"
    if key in ("python.version", "compiler.version", "bazel.version"):
        return f"; name the program in {key.replace('version', 'path')}"
    same_name = [known for known in SETTINGS if known.endswith(f".{name}")]
    if len(same_name) == 1:
        return f"; did you mean {same_name[0]}?"
    return values.did_you_mean(key, SETTINGS) or "; `tfwizard answers --keys` lists them"


def build(loose: Mapping[str, Any], base: Path | None = None) -> Answers:
    """Return the answers for values as they were typed. Raise AnswerError with every problem among them."""
    cleaned: dict[Any, Any] = {}
    typed_as: dict[str, str] = {}
    problems = []
    variables = {key.partition(".")[2]: value for key, value in loose.items() if key.startswith(("configure.", "env."))}
    for typed_key, typed in loose.items():
        try:
            key, value = _owner(typed_key, typed, variables)
            if value is None:
                continue
            value = clean_value(key, value, base)
            if cleaned.setdefault(key, value) != value:
                raise ValueError(f"contradicts {typed_as[key]}; keep one of them")
            typed_as[key] = typed_key
        except ValueError as error:
            problems.append(InvalidAnswer(typed_key, str(error)))
    problems += [InvalidAnswer(typed_as[key], message) for key, message in _contradictions(cleaned)]
    if problems:
        raise AnswerError(problems)
    answers = Answers.empty()
    for key, value in cleaned.items():
        answers = answers.put(key, value)
    return answers


def _owner(key: str, value: Any, variables: Mapping[str, Any]) -> tuple[str, Any]:
    """Return the key and value to store. A variable in [configure] or [env] may stand for an answer of its own."""
    owner = owner_of(key)
    if owner != key and owner in SETTINGS and value is not None:
        return owner, as_answer(key.partition(".")[2], value, variables)
    return owner, value


def _contradictions(cleaned: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    platform = cleaned.get("gpu.platform")
    targets = cleaned.get("gpu.capabilities")
    if targets and platform in ("cuda", "rocm") and is_amd(targets[0]) != (platform == "rocm"):
        wanted = "targets such as gfx90a" if platform == "rocm" else "capabilities such as 8.6"
        yield "gpu.capabilities", f"contradicts gpu.platform = {platform}, which takes {wanted}"
    if cleaned.get("compiler.kind") == "downloaded" and "compiler.path" in cleaned:
        yield "compiler.path", "contradicts compiler.kind = downloaded; keep one of them"


def changed(answers: Answers, changes: Mapping[str, Any]) -> Answers:
    """Return the answers with some values replaced; None or "" removes one. Raise AnswerError if any is invalid."""
    loose = answers.flat()
    for typed_key, value in changes.items():
        key = clean_key(typed_key)
        section, _, name = key.partition(".")
        owner = key_of(name) if section in ("configure", "env") else None
        # "No ROCm" leaves a CUDA build as it is.
        if owner and (name != "TF_NEED_ROCM" or loose.get(owner) == "rocm" or values.yes_or_no(value)):
            loose.pop(owner, None)
        elif section == "env" and name in VARIABLES:
            loose.pop(f"configure.{name}", None)
        if value is None or (value == "" and key in SETTINGS):
            loose.pop(key, None)
        else:
            loose[key] = value
    return build(loose)


def as_text(value: Any, home: Path | None = None) -> str:
    """Return a value as it would be typed into a field or after --set."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        return " ".join(shlex.quote(word) for word in value)
    return "" if value is None else tilde(str(value), home)


def set_options(changes: Mapping[str, Any]) -> str:
    """Return the --set options that make these changes."""
    texts = {key: "[]" if value in ((), []) else as_text(value) for key, value in changes.items()}
    return " ".join("--set " + shlex.quote(f"{key}={text}") for key, text in texts.items())
