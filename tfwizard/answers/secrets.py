"""The one rule for secrets: where a value holds one, and how `${NAME}` stands in for it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, Protocol, Self, TypeVar
from urllib.parse import quote, unquote

from tfwizard.codes import Code
from tfwizard.errors import TfwizardError


class _HasAnswers(Protocol):
    """What this module needs of `model.Answers`, whose validators import it."""

    def flat(self) -> dict[Any, Any]: ...

    def put(self, dotted_key: Any, value: Any) -> Self: ...


_Answers = TypeVar("_Answers", bound=_HasAnswers)

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
#: The start of the variables that stand in for secrets which were written out.
LIFTED = "TFWIZARD_SECRET_"
#: Masking a shorter value would spoil a log, and show the value by its gaps.
_SHORTEST_MASKED = 4
#: In these answers every reference must be set. Elsewhere `${ORIGIN}` may be meant as it is written.
_ALWAYS_EXPANDED = ("bazel.flags", "bazel.workarounds", "bazel.remote_", "source.url")
_EXPANDED = (*_ALWAYS_EXPANDED, "bazel.startup_flags", "env.", "configure.", "replies.")

_SECRET_NAME = re.compile(
    r"TOKEN(?!I[SZ])|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|PRIVATE|AUTH|LICENSE)[_-]?KEY"
    r"|[_.-](?:PASS|PWD|PW|PAT|AUTH|KEY)$|AUTH[_-]?HEADER$|^(?:PASS|SIG)$|SIGNATURE$",
    re.IGNORECASE,
)
_NAMES_A_PLACE = re.compile(r"[_.-](?:FILE|PATH|DIR|URL|SOCK|HELPER\w*|CREDENTIALS)$", re.IGNORECASE)
_NAMES_A_COUNT = re.compile(
    r"(?:MAX|MIN|NUM)[_.-]?(?:\w+_)?TOKENS$|TOKENS?[_.-](?:COUNT|LIMIT|SIZE|LEN|LENGTH|PER_\w+)$", re.IGNORECASE
)
#: Bazel's --tls_client_key names a file.
_NAMES_AN_OPEN_KEY = re.compile(r"(?:CACHE|SILO|SORT|PUBLIC|TLS_CLIENT)[_.-]KEY$", re.IGNORECASE)
_NO_SECRET = re.compile(r"(?:0|1|y|n|true|false|yes|no|none|on|off|bearer|basic|token)?", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://)[^/\s]{1,2000}@")
_NAME_BEFORE_VALUE = re.compile(r"(?<![\w.-])([\w.-]+)=")
HEADER_FLAG = re.compile(r"--(?:remote|bes)\w*_header\b")
#: The group `secret` of each pattern is the part to hide.
_FORMS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # A password may hold / or @, so it ends at the last @. Digits before a slash are a port.
        r"://[^\s/:]*:(?!\d+(?:[/?]|$))(?P<secret>(?:(?!://)\S)+)@",
        r"(?:https?|grpcs?)://(?P<secret>[^\s/:@]+)@[^\s/@]*(?:[/\s]|$)",
        r"PROXY=(?!\w+://)[^\s/:]+:(?P<secret>\S+)@",
        rf"{HEADER_FLAG.pattern}[= ][\w.-]+ ?[=:] ?(?:(?:Bearer|Basic) )?(?P<secret>.+)",
        r"Authorization ?[=:] ?(?:(?:Bearer|Basic|token) )?(?P<secret>[^\s'\"]+)",
        r"=['\"]?Bearer (?P<secret>[^\s'\"]+)",
        # A conda channel has its token in the path.
        r"/t/(?P<secret>[^\s/]+(?=/conda-forge)|[a-z]{2}-[0-9a-f-]{36})",
        r"\b(?P<secret>(?:gh[pousr]_|github_pat_|glpat-|pypi-AgE)[\w-]{16,})",
    )
)


def is_secret_name(name: str) -> bool:
    exceptions = (_NAMES_A_PLACE, _NAMES_A_COUNT, _NAMES_AN_OPEN_KEY)
    return bool(_SECRET_NAME.search(name)) and not any(pattern.search(name) for pattern in exceptions)


def is_secret_parameter(name: str) -> bool:
    """Say whether a parameter of this name in a URL's query holds a secret."""
    return name.lower() == "key" or is_secret_name(name)


def _places(text: str) -> Iterator[tuple[int, int]]:
    for form in _FORMS:
        yield from (found.span("secret") for found in form.finditer(text))
    for assignment in _NAME_BEFORE_VALUE.finditer(text):
        in_query = text.endswith(("?", "&"), 0, assignment.start())
        is_secret = is_secret_parameter if in_query else is_secret_name
        if not is_secret(assignment[1]):
            continue
        # One flag is one word, spaces and all. Anywhere else a space ends the value.
        bare = r".*?(?= -|$|\n)" if text.startswith("--") else r"\S*"
        start = assignment.end()
        value = re.match(r"[^\s&]*" if in_query else rf"\"[^\"]*\"|'[^']*'|{bare}", text[start:])
        assert value
        end = start + value.end()
        if re.fullmatch(r"(['\"]).*\1", value[0], re.DOTALL):
            # The quotes are no part of the secret.
            yield start + 1, end - 1
        else:
            yield start, end


def _spans(text: str, lead: str) -> list[tuple[int, int]]:
    """Return the spans where a secret or a reference to one stands. `lead` is the `NAME=` or flag before the text."""
    if lead.endswith("=") and is_secret_name(lead[:-1]):
        return [(0, len(text))]
    spans: list[tuple[int, int]] = []
    for start, end in sorted((start - len(lead), end - len(lead)) for start, end in _places(lead + text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        elif start >= 0:
            spans.append((start, end))
    return spans


def plain_spans(text: str, lead: str = "") -> list[tuple[int, int]]:
    """Return the spans of the text that hold a secret in plain text."""
    return [
        (start, end)
        for start, end in _spans(text, lead)
        if not REFERENCE.search(text[start:end]) and not _NO_SECRET.fullmatch(text[start:end])
    ]


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    """Yield each string in an answer, with the `NAME=` or the flag that comes before it."""
    if isinstance(value, str):
        section, _, name = key.partition(".")
        yield value, f"{name}=" if section in ("env", "configure", "replies") else ""
    elif isinstance(value, tuple | list):
        words = list(map(str, value))
        for before, word in zip(["", *words], words, strict=False):
            takes_secret = before.startswith("--") and "=" not in before and not word.startswith("-")
            yield word, f"{before}=" if takes_secret else ""


def hidden(key: str, value: Any, stand_in: Callable[[str], str] = lambda _: "***") -> Any:
    """Return an answer with `***`, or another stand-in, in place of each plain secret."""
    if not isinstance(value, str | tuple | list):
        return value
    texts = tuple(_replaced(text, lead, stand_in) for text, lead in _texts(key, value))
    return texts[0] if isinstance(value, str) else texts


def _replaced(text: str, lead: str, stand_in: Callable[[str], str]) -> str:
    pieces = []
    position = 0
    for start, end in plain_spans(text, lead):
        pieces += [text[position:start], stand_in(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])


def plain_secrets(key: str, value: Any) -> list[str]:
    return [text[start:end] for text, lead in _texts(key, value) for start, end in plain_spans(text, lead)]


def lift(values: Mapping[str, Any]) -> tuple[dict[Any, Any], dict[str, str]]:
    """Replace each plain secret with a reference. Return the changed answers, and the variables that they refer to."""
    taken = {name for key, value in values.items() for name in references(key, value)}
    free = (name for number in count(1) if (name := f"{LIFTED}{number}") not in taken)
    names: dict[str, str] = {}

    def reference(secret: str) -> str:
        if secret not in names:
            names[secret] = next(free)
        return f"${{{names[secret]}}}"

    changes: dict[str, Any] = {}
    # Sorted, so that a secret has the same variable whatever the order of the file.
    for key, value in sorted(values.items()):
        if key.startswith(_EXPANDED) and plain_secrets(key, value):
            changes[key] = hidden(key, value, reference)
    return changes, {name: secret for secret, name in names.items()}


def lifted(answers: _Answers, environ: Mapping[str, str]) -> tuple[_Answers, dict[str, str]]:
    """Return answers with references in place of their secrets, and the environment in which they mean the same."""
    changes, variables = lift(answers.flat())
    for key, value in changes.items():
        answers = answers.put(key, value)
    return answers, {**environ, **variables}


def with_folders(answers: _Answers, environ: Mapping[str, str]) -> _Answers:
    """Write out the folders that [env] refers to. They are no secrets, and checks must see where TMPDIR points."""
    for key, value in answers.flat().items():
        folders = {name: environ[name] for name in references(key, value) if _is_folder(environ.get(name, ""))}
        if folders and key.startswith("env."):
            answers = answers.put(key, expand(value, folders))
    return answers


def restored(answers: _Answers, variables: Mapping[str, str]) -> _Answers:
    """Return the answers with the references to these variables replaced by their secrets again."""
    for key, value in answers.flat().items():
        if references(key, value).keys() & variables.keys():
            texts = tuple(expand(text, variables) for text, _ in _texts(key, value))
            answers = answers.put(key, texts[0] if isinstance(value, str) else texts)
    return answers


def _is_folder(value: str) -> bool:
    return os.path.isabs(value) and os.path.isdir(value)


def references(key: str, value: Any) -> dict[str, bool]:
    """Return the variables that an answer refers to, and whether each stands in the place of a secret."""
    found: dict[str, bool] = {}
    if not key.startswith(_EXPANDED):
        return found
    for text, lead in _texts(key, value):
        for reference in REFERENCE.finditer(text):
            is_secret = any(start <= reference.start() < end for start, end in _spans(text, lead))
            found[reference[1]] = is_secret or found.get(reference[1], False)
    return found


def missing(key: str, value: Any, environ: Mapping[str, str]) -> list[str]:
    """List the variables that this answer needs and the environment lacks."""
    return [
        name
        for name, is_secret in references(key, value).items()
        if name not in environ and (is_secret or key.startswith(_ALWAYS_EXPANDED))
    ]


def require(key: str, value: Any, environ: Mapping[str, str]) -> None:
    if names := missing(key, value, environ):
        message = f"{names[0]} is not set in this shell."
        raise TfwizardError(message, "Export it, and try again.", code=Code.SECRET_MISSING)
    if names := [name for name in references(key, value) if "\n" in environ.get(name, "").strip()]:
        raise TfwizardError(f"{names[0]} holds a line break.", "Remove it.", code=Code.SECRET_MISSING)


def expanded_table(section: str, table: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    """Return [env], [configure] or [replies] with its references expanded. Raise TfwizardError if one is unset."""
    for name, value in table.items():
        require(f"{section}.{name}", value, environ)
    return {name: expand(value, environ) for name, value in table.items()}


def in_use(values: Mapping[str, Any], environ: Mapping[str, str]) -> set[str]:
    """Return every secret that these answers give to a build, in plain text or by reference."""
    found = {secret for key, value in values.items() for secret in plain_secrets(key, value)}
    for key, value in values.items():
        for name, is_secret in references(key, value).items():
            secret = environ.get(name, "")
            if is_secret or not (_is_folder(secret) or name in ("USER", "LOGNAME")):
                # The variable may hold a whole URL, of which a program prints only the password.
                found |= {secret, *plain_secrets(f"env.{name}", secret)}
    return found - {""}


def expand(text: str, environ: Mapping[str, str]) -> str:
    """Return the text with each reference replaced by its value, if that variable is set."""

    def value(found: re.Match[str]) -> str:
        if found[1] not in environ:
            return found[0]
        secret = environ[found[1]].strip()
        before = text[: found.start()]
        after = text[found.end() :]
        in_login = re.search(r"://[^/\s]*$|^[^/\s]+:$", before) and re.match(r"[^/\s]*@", after)
        # A lifted secret was already spelt as its URL needs it.
        return quote(secret, safe=":") if in_login and not found[1].startswith(LIFTED) else secret

    return REFERENCE.sub(value, text)


def spellings(secrets: Iterable[str]) -> list[str]:
    """Return every form in which a program might print these secrets, the longest first."""
    forms = {form for secret in map(str.strip, secrets) for form in _forms(secret)}
    return sorted((form for form in forms if len(form) >= _SHORTEST_MASKED), key=len, reverse=True)


def _forms(secret: str) -> tuple[str, ...]:
    return secret, unquote(secret), quote(secret, safe=""), quote(secret, safe=":")


def masked(text: str, known: Iterable[str] = ()) -> str:
    """Return the text with `***` in place of the known secrets, and of any other that it holds."""
    for secret in spellings(known):
        text = text.replace(secret, "***")
    return _replaced(text, "", lambda _: "***")


def without_logins(text: str) -> str:
    """Mask the text's secrets, and the user names in its URLs too."""
    return _LOGIN.sub("***@", masked(text))


def without_secrets(url: str) -> str:
    """Make a URL fit to be stored. The result is the same whether its secrets were written out or referred to."""
    # The user of an ssh URL is a part of the address.
    url = re.sub(r"^(https?://)[^/]*@|^(\w+://[^/:@]*):[^/]*(@)", r"\1\2\3", masked(url))
    address, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not is_secret_parameter(pair.partition("=")[0]))
    return f"{address}?{kept}" if kept else address


def with_quoted_password(url: str) -> str:
    """Percent-encode a URL's password, since a parser would take the part around `/`, `@` or `#` for the host."""
    for start, end in plain_spans(url):
        if url.startswith("@", end):
            return url[:start] + quote(unquote(url[start:end]), safe="") + url[end:]
    return url
