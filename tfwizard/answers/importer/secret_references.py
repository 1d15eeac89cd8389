"""Replacing an imported file's secrets with `${NAME}`. `answers/secrets.py` decides what counts as one."""

import re

from tfwizard.answers import secrets
from tfwizard.answers.importer.collected import UNKNOWN, Collected
from tfwizard.answers.importer.shell import ShellScript
from tfwizard.codes import Code

_EXPORT = "Export {} before you run tfwizard."


def note_secret_variables(collected: Collected, script: ShellScript) -> None:
    """Report the variables that are named like a secret, and remember the others in case one is used as one."""
    for assignment in script.assignments:
        name = assignment.name
        value = assignment.value
        if not value or UNKNOWN in value:
            continue
        if not secrets.is_secret_name(name):
            collected.holders[value] = name
        elif secrets.plain_spans(value, f"{name}="):
            collected.secret_variables[name] = value
            message = f"{name} holds a secret, so its value was left out."
            collected.note(assignment.line, Code.IMPORT_SECRET, message, _EXPORT.format("it"))


def with_references(collected: Collected, text: str, *, key: str, line: int) -> str:
    """Return an answer, or an item of one, with a reference in place of each secret."""
    section, _, variable = key.partition(".")
    lead = f"{variable}=" if section in ("env", "configure") else ""
    if key == "bazel.remote_headers":
        lead = "--remote_header="
    text = text[:10_000]
    for name, is_in_place in secrets.references(key, lead + text.replace(UNKNOWN, "")).items():
        if is_in_place or secrets.is_secret_name(name):
            text = text.replace(f"{UNKNOWN}${{{name}}}", f"${{{name}}}")
    for start, end in reversed(secrets.plain_spans(text, lead)):
        if UNKNOWN not in text[start:end]:
            name = _name_for(collected, text[start:end], before=lead + text[:start])
            message = f"A secret in {key} was left out, and ${{{name}}} stands in its place."
            collected.note(line, Code.IMPORT_SECRET, message, _EXPORT.format(name))
            text = f"{text[:start]}${{{name}}}{text[end:]}"
    return text


def _name_for(collected: Collected, secret: str, *, before: str) -> str:
    """Return a variable name for a secret: the script's own, or else one that tells its use."""
    if secret in collected.holders:
        stem = collected.holders[secret]
    elif assigned := re.search(r"\b([A-Z][A-Z0-9_]*)=$", before):
        stem = assigned[1]
    elif "proxy" in before.lower():
        stem = "PROXY_PASSWORD"
    else:
        stem = "BUILD_SECRET"
    name = stem
    number = 1
    while collected.secret_variables.setdefault(name, secret) != secret:
        number += 1
        name = f"{stem}_{number}"
    return name
