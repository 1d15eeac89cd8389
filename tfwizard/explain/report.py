"""A failure as text for a public issue tracker, without private names or secrets."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfwizard.answers.secrets import without_logins
from tfwizard.findings import Finding
from tfwizard.text import plain

#: Hosts that say nothing about the user. Every other one is taken out.
_PUBLIC_HOSTS = re.compile(
    r"(?:^|\.)(?:github\.com|githubusercontent\.com|gitlab\.com|tensorflow\.org|bazel\.build|googleapis\.com"
    r"|googlesource\.com|google\.com|nvidia\.com|pypi\.org|pythonhosted\.org|python\.org|anaconda\.org|llvm\.org"
    r"|gnu\.org|radeon\.com|amd\.com|golang\.org|go\.dev|docker\.io|sqlite\.org|localhost)$",
    re.IGNORECASE,
)
_SECRET_NAME = r"[\w.-]*(?:token|secret|passw|credential|(?:api|access|private)[-_]?key|authorization|cookie)[\w.-]*"
_URL = re.compile(
    r"(?P<scheme>\b[a-z][a-z0-9+]{1,15}://)(?:\*\*\*@)?(?P<host>\[[\da-f:]+\]|[\w.-]+)[^\s'\"\])>,]*", re.I
)
_REPLACEMENTS = (
    (r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)", "<secret>"),
    (r"(?i)(--\w*_header[= ]['\"]?[\w-]+=)[^\n'\"]*?(?= --|['\"\n]|$)", r"\1<secret>"),
    (r"(?i)\b(Bearer|Basic) (?=\S*[\d=])[\w.~+/=-]{6,}", r"\1 <secret>"),
    (
        rf"(?i)(?<![\w.-])({_SECRET_NAME}['\"]?(?: ?= ?|: ))(?:(?:Bearer|Basic|token) )?(?:\"[^\"\n]*\"|'[^'\n]*'|\S+)",
        r"\1<secret>",
    ),
    (r"(?i)(--[\w-]*(?:token|password) )\S+", r"\1<secret>"),
    (r"\b(?:gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-|AKIA|AIza|pypi-Ag|eyJ)[\w.-]{16,}", "<secret>"),
    (r"(?<![\w.+-])[\w.+-]+(?::\S+)?@[a-zA-Z][\w-]*(?:\.[\w-]+)*\.[a-zA-Z]{2,}\b", "<address>"),
    (r"(?:/home|/Users|/mnt/[a-z]/Users)/[^/\s:'\"]+", "~"),
    (r"_bazel_(?!rules|tools)[^/\s]+(?=/(?:[0-9a-f]{32}|install|cache))", "_bazel_<user>"),
    (r"(?i)\b(unknown ?host(?:Exception)?:? |resolve (?:host|proxy):? |connect to |host=')[\w.-]+", r"\1<host>"),
    (r"(?i)(?<![\w.-])[\w.-]+\.(?:internal|local|lan|corp|intranet|localdomain)\b(?:\.[a-z]+)*", "<host>"),
    (r"(?<![\w./-])[a-zA-Z][\w-]*(?:\.[\w-]+)*\.(?:com|net|org|edu|gov|io|de|cn|uk):\d{2,5}\b", "<host>"),
    # Versions such as 8.9.7.29 look the same, so an address must be a private one or have a port.
    (r"(?<![\w.=-])(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+\b|\b\d+\.\d+\.\d+\.\d+:\d+", "<host>"),
)
#: Answers whose values are the user's own business, whatever they look like.
_WITHHELD = ("bazel.remote_headers", "bazel.remote_cache", "bazel.remote_executor", "serving.image")


def issue_report(
    findings: Sequence[Finding],
    *,
    lines: Iterable[str] = (),
    answers: Mapping[str, Any] | None = None,
    versions: Mapping[str, str] | None = None,
    user: str = "",
    host: str = "",
    home: str = "",
    secrets: Iterable[str] = (),
) -> str:
    """Write Markdown. `lines` are lines of the log beyond the evidence, and `secrets` are values known to be secret."""
    parts = ["## What failed"]
    for finding in findings:
        parts.append(f"{finding.severity.capitalize()} `{finding.code}`:")
        parts.append(_block([finding.message, *finding.evidence.splitlines()]))
    sections = {
        "From the log": list(lines),
        "Versions": [f"{name}: {version}" for name, version in (versions or {}).items()],
        "Answers": [f"{key} = {_shown(key, value)}" for key, value in (answers or {}).items()],
    }
    for title, rows in sections.items():
        if rows:
            parts += [f"## {title}", _block(rows)]
    text = plain("\n\n".join(parts)) + "\n"
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "<secret>")
    if home.strip("/"):
        text = re.sub(re.escape(home.rstrip("/")) + r"(?![\w.-])", "~", text)
    text = _URL.sub(_public_url, without_logins(text))
    for regex, replacement in _REPLACEMENTS:
        text = re.sub(regex, replacement, text)
    for name, mark in ((host, "<host>"), (host.partition(".")[0], "<host>"), (user, "<user>")):
        if name:
            text = re.sub(rf"(?i)(?<![a-z0-9<]){re.escape(name)}(?![a-z0-9>])", mark, text)
    return text


def _shown(key: str, value: Any) -> str:
    if key in _WITHHELD or key.startswith("replies."):
        return "<withheld>"
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _block(rows: Iterable[str]) -> str:
    """Indent lines as a code block, so that no text of a log can end the block or mention someone."""
    return "\n".join(f"    {line}" for row in rows for line in row.splitlines())


def _public_url(url: re.Match[str]) -> str:
    if not _PUBLIC_HOSTS.search(url["host"]):
        return f"{url['scheme']}<host>"
    # A query can hold a signature.
    return url[0].replace("***@", "").partition("?")[0]
